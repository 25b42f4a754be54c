"""Rank 1 has fewer batches, rank 0 fails on its loss, and their launcher then fails as well.

Launch: python $JOB
Cue: EOFError
Attach: no
State: failed
Cause: rank-exited
Ranks: 1
"""

import multiprocessing
import sys
import time

import toy


def train(rank):
    group = toy.Group(rank, 2)
    for _ in range(60 if rank == 1 else 100):
        group.mean(toy.compute())


ranks = [multiprocessing.Process(target=train, args=(rank,)) for rank in range(2)]
for process in ranks:
    process.start()
for process in ranks:
    process.join()
time.sleep(0.9)
sys.exit(1)
