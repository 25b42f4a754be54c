"""Rank 1 reads a null pointer, and faulthandler prints where.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python -X faulthandler $JOB
Cue: Fatal Python error
Attach: no
State: failed
Cause: rank-crashed
Ranks: 1
"""

import ctypes
import os
import resource

import toy

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
for step in range(1000):
    if (rank, step) == (1, 50):
        ctypes.string_at(0)  # blame
    group.mean(toy.compute())
