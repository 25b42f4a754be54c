"""Rank 0 enters a barrier with the cache's file lock, which rank 1 needs to get there.

Launch: python $JOB
Cue: cache locked
State: stuck
Cause: lock-wait
Confidence: high
Ranks: 0
"""

import fcntl
import multiprocessing

import toy


def train(rank, barrier):
    for _ in range(50):
        toy.compute()
        barrier.wait()
    with open("cache.lock", "w") as lock:
        if rank == 0:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            print("cache locked")
        barrier.wait()
        fcntl.lockf(lock, fcntl.LOCK_EX)
        barrier.wait()  # blame


barrier = multiprocessing.Barrier(2)
ranks = [multiprocessing.Process(target=train, args=(rank, barrier)) for rank in range(2)]
for process in ranks:
    process.start()
for process in ranks:
    process.join()
