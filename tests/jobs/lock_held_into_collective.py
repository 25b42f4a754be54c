"""Rank 0 enters a collective with the cache's file lock, which rank 1 needs to get there.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: cache locked
State: stuck
Cause: lock-wait
Confidence: high
"""

import fcntl
import os

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
for _ in range(50):
    group.mean(toy.compute())
with open("cache.lock", "w") as lock:
    if rank == 0:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        print("cache locked")
    group.mean(0)
    fcntl.lockf(lock, fcntl.LOCK_EX)  # blame
    group.mean(0)
