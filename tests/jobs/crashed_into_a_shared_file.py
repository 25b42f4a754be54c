"""Rank 1 crashes. Both ranks append to one file, which rank 0 has opened first.

Launch: export WORLD_SIZE=2; RANK=0 python $JOB 2>>errors & RANK=1 python $JOB 2>>errors; wait $!
Cue: step 50
Attach: no
State: failed | stuck
Cause: rank-crashed
Ranks: 1
Says: KeyError
"""

import os

import toy

group = toy.Group(int(os.environ["RANK"]), 2, notices_after=2)
for step in range(1000):
    if (group.rank, step) == (1, 50):
        print("step 50", flush=True)
        label = {}["label"]  # blame
    group.mean(toy.compute())
