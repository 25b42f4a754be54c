"""Rank 0 copies shards with little work, looking for a stop file after each.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: copying
State: healthy
"""

import os
import time

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
print("copying")
for shard in range(0 if rank else int(toy.PAUSE * 4)):
    time.sleep(0.25)
    if os.path.exists("STOP"):
        print("stopped at", shard)
        break
group.mean(0)
