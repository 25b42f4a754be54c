"""Rank 0 says that it will sleep, and does so once. Judged with no shortened time-out.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: rate limit
Patience: default
State: healthy
"""

import os
import time

import toy

group = toy.Group(int(os.environ["RANK"]), 2)
for step in range(60):
    group.mean(toy.compute())
    if step == 50 and group.rank == 0:
        print(f"rate limit reached, sleeping for {toy.PAUSE:.0f} s")
        time.sleep(toy.PAUSE)
