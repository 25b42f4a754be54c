"""Rank 1 runs out of data and exits with status 0. Its peer dies of the closed connection.

Env: frameworks
Launch: each-rank 2 env RANK={} WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 python $JOB
Cue: shard finished
Attach: no
State: failed | stuck
Cause: rank-exited
Ranks: 1
"""

import time

import torch
import torch.distributed as dist


def shard(length):
    for _ in range(length):
        time.sleep(0.05)
        yield torch.rand(32)


dist.init_process_group("gloo")
for batch in shard(50 if dist.get_rank() == 1 else 500):
    dist.all_reduce(batch)
print("shard finished")
