"""Reading the data set keeps the cgroup at its memory limit, with pages that can be dropped.

Needs: cgroup
Setup: truncate -s 1G tokens.bin
Launch: echo $$ >$CGROUP/cgroup.procs; python $JOB
Cue: step 60
State: healthy
"""

import os

import toy

tokens = os.open("tokens.bin", os.O_RDONLY)
for step in toy.for_a_while():
    os.pread(tokens, 4 << 20, (step % 256) << 22)
    print(f"step {step} loss {toy.compute():.2f}")
