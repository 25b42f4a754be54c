"""Rank 1 reads a null pointer, and faulthandler prints where. Rank 0 is the first to exit.

Launch: export WORLD_SIZE=2 PYTHONFAULTHANDLER=1; RANK=0 python $JOB & RANK=1 exec python $JOB
Cue: Fatal Python error
Attach: no
State: failed
Cause: rank-crashed
Ranks: 1
"""

import ctypes
import os
import resource
import time

import toy

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
for step in range(1000):
    if (rank, step) == (1, 50):
        group.close()
        time.sleep(1)
        ctypes.string_at(0)  # blame
    group.mean(toy.compute())
