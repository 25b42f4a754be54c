"""Rank 1 keeps every prediction until the kernel kills it. Its peer dies of the broken link.

Needs: cgroup
Launch: echo $$ >$CGROUP/cgroup.procs; each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: step 50
Attach: no
State: failed | stuck
Cause: out-of-memory
Ranks: 1
"""

import os

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
predictions = []
for step in range(150):
    print(f"step {step} loss {group.mean(toy.compute()):.2f}")
    if rank == 1 and step >= 50:
        predictions.append(b"p" * (8 << 20))
