"""Rank 1's own error is an EOFError, just as the echo in rank 0 is.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: Ran out of input
Attach: no
State: failed
Cause: rank-crashed
Ranks: 1
"""

import os
import pickle

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
for step in range(1000):
    if (rank, step) == (1, 50):
        pickle.loads(b"")  # blame
    group.mean(toy.compute())
