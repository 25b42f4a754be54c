"""Rank 1 runs out of work and exits, and rank 0 waits for its next key in a bare TCPStore.

Env: frameworks
Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: nothing left
State: stuck
Cause: rank-exited
Ranks: 1
"""

import os

import toy
from torch.distributed import TCPStore

rank = int(os.environ["RANK"])
store = TCPStore("127.0.0.1", 29500, 2, is_master=rank == 0)
for step in range(1000 if rank == 0 else 50):
    store.set(f"loss/{step}/{rank}", str(toy.compute()))
    store.get(f"loss/{step}/{1 - rank}")
print("nothing left")
