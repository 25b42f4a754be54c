"""Ray Train runs each worker's loop in a thread. There, rank 1 asks a server that never answers.

Env: trainers
Setup: python support/late_server.py
Launch: RAY_USAGE_STATS_ENABLED=0 python $JOB
Cue: asking
State: stuck
Cause: remote-wait
Ranks: 1
Step: 39
"""

import os
import time
import urllib.request

import ray.train.torch
import torch


def work():
    for step in range(1000):
        torch.distributed.all_reduce(torch.ones(4))
        time.sleep(0.1)
        if step == 40 and ray.train.get_context().get_world_rank() == 1:
            os.write(2, b"asking\n")
            urllib.request.urlopen("http://127.0.0.1:8081/never")  # blame


ray.init(num_cpus=3, include_dashboard=False, object_store_memory=100 << 20)
workers = ray.train.ScalingConfig(num_workers=2)
ray.train.torch.TorchTrainer(work, scaling_config=workers).fit()
