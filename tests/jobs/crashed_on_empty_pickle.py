"""Rank 1's own error is an EOFError, just as the echo in rank 0 is, and rank 0 is slow to exit.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: Ran out of input
Attach: no
State: failed
Cause: rank-crashed
Ranks: 1
"""

import atexit
import os
import pickle
import time

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
if rank == 0:
    atexit.register(time.sleep, 3)
for step in range(1000):
    if (rank, step) == (1, 50):
        pickle.loads(b"")  # blame
    group.mean(toy.compute())
