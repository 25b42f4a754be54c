"""After the warm-up, each of two pipeline stages receives before it sends.

Env: frameworks
Launch: slurm-tasks 2 python $JOB
Cue: warm-up over
State: stuck
Cause: collective-mismatch
Confidence: high
Ranks: 0 1
"""

import os
import time

import torch
import torch.distributed as dist

stage = int(os.environ["SLURM_PROCID"])
dist.init_process_group("gloo", "tcp://127.0.0.1:29500", rank=stage, world_size=2)
activations, gradients = torch.ones(32), torch.ones(32)
for microbatch in range(1000):
    if microbatch == 50:
        print("warm-up over")
    if stage == 1:
        dist.recv(activations, src=0)  # blame
        dist.send(gradients, dst=0)
    elif microbatch < 50:
        dist.send(activations, dst=1)
        dist.recv(gradients, src=1)
    else:
        dist.recv(gradients, src=1)  # blame
        dist.send(activations, dst=1)
    time.sleep(0.05)
