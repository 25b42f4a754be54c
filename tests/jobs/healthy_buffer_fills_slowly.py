"""Rank 1 fills a buffer with next to no work and no counter, while rank 0 waits for it.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: filling
State: healthy
"""

import os
import time

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
replay = []
print("filling")
while len(replay) < rank * toy.PAUSE * 5:
    replay.append(None)
    time.sleep(0.2)
group.mean(toy.compute())
