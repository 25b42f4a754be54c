"""Two Gloo ranks; rank 0 waits in backward() for rank 1, which sleeps. Arguments: rank, store."""

import sys
import time

import torch
import torch.distributed as dist

rank = int(sys.argv[1])
dist.init_process_group("gloo", init_method=f"file://{sys.argv[2]}", rank=rank, world_size=2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 8))
print("ready", flush=True)
if rank == 1:
    time.sleep(3600)
model(torch.ones(8)).sum().backward()
