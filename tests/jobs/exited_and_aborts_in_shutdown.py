"""Rank 1 stops early. Its shutdown aborts, as it does now and then while Gloo's threads run.

Env: frameworks
Launch: export MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 WORLD_SIZE=2;
  RANK=1 python $JOB & RANK=0 exec python $JOB
Cue: good enough
Attach: no
State: failed | stuck
Cause: rank-exited
Ranks: 1
Confidence: medium
Says: and then aborted
"""

import atexit
import ctypes

import torch
import torch.distributed as dist
import toy

dist.init_process_group("gloo")
for step in range(1000):
    dist.all_reduce(torch.tensor(toy.compute()))
    if (dist.get_rank(), step) == (1, 60):
        print("good enough", flush=True)
        atexit.register(ctypes.CDLL("libstdc++.so.6")._ZSt9terminatev)
        break
