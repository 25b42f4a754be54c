"""Rank 0 builds a table that does not fit under the limit on its address space.

Launch: ulimit -v 1000000; each-rank 2 python $JOB --local_rank={}
Cue: MemoryError
Attach: no
State: failed | stuck
Cause: out-of-memory
Ranks: 0
"""

import argparse

import toy

parser = argparse.ArgumentParser()
parser.add_argument("--local_rank", type=int)
args = parser.parse_args()
group = toy.Group(args.local_rank, 2, notices_after=2)
for step in range(1000):
    group.mean(toy.compute())
    if step == 50 and args.local_rank == 0:
        distances = bytearray(50_000**2)  # blame
