"""Rank 1 keeps waking and sleeping. With no variables to read, it may be a poll or light work.

Env: python3.7
Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: step 50
State: unknown
"""

import os
import time

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
for step in range(1000):
    print(f"step {step}")
    while (rank, step) == (1, 50) and not os.path.exists("shard.ready"):
        time.sleep(0.5)
    group.mean(toy.compute())
