"""Rank 0 asks whether to overwrite a folder. torchrun sends the question to a log file.

Env: frameworks
Launch: torchrun --nproc-per-node 2 --redirects 1 --log-dir logs $JOB
Cue: preparing the output folder
State: stuck
Cause: waiting-for-input
Confidence: high
Ranks: 0
"""

import os
import sys

import torch.distributed as dist


def prepare(folder):
    print("preparing the output folder", file=sys.stderr)
    if os.path.exists(folder) and input(f"{folder} exists. Overwrite? [y/N] ") != "y":  # blame
        sys.exit(1)


dist.init_process_group("gloo")
if dist.get_rank() == 0:
    prepare("logs")
dist.barrier()
