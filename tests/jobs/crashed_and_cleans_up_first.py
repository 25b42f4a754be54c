"""Rank 1 leaves the group in a `finally`, so that rank 0 is gone before the error is printed.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: KeyError
Attach: no
State: failed
Cause: rank-crashed
Ranks: 1
Says: KeyError
"""

import os
import time

import toy

group = toy.Group(int(os.environ["RANK"]), 2)
try:
    for step in range(1000):
        if (group.rank, step) == (1, 50):
            label = {}["label"]  # blame
        group.mean(toy.compute())
finally:
    group.close()
    if group.rank == 1:
        time.sleep(6)
