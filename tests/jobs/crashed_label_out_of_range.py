"""A label is out of range on rank 1. torchrun then ends the other rank, and adds its own trace.

Env: frameworks
Launch: torchrun --nproc-per-node 2 $JOB
Cue: out of bounds
Attach: no
State: failed | stuck
Cause: rank-crashed
Ranks: 1
"""

import time

import torch
import torch.distributed as dist
import torch.nn.functional as F

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 10))
labels = torch.zeros(1000, 4, dtype=torch.long)
labels[50, 0] = 9 + dist.get_rank()
for target in labels:
    loss = F.cross_entropy(model(torch.rand(4, 8)), target)  # blame
    loss.backward()
    time.sleep(0.05)
