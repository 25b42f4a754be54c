"""A trainer gathers its metrics inside the branch that only rank 0 takes.

Env: frameworks
Launch: torchrun --nproc-per-node 3 $JOB
Cue: logging metrics
State: stuck
Cause: collective-mismatch
Confidence: high
Ranks: 0
"""

import time

import torch
import torch.distributed as dist


class Trainer:
    def __init__(self):
        self.model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 2))
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)
        self.global_step = 0

    def log(self, loss):
        print("logging metrics")
        losses = [None] * dist.get_world_size()
        dist.all_gather_object(losses, loss.item())  # blame
        print(losses)

    def fit(self):
        while True:
            loss = self.model(torch.rand(4, 8)).sum()
            loss.backward()
            self.optimizer.step()
            self.global_step += 1
            if dist.get_rank() == 0 and self.global_step % 50 == 0:
                self.log(loss)
            time.sleep(0.05)


dist.init_process_group("gloo")
Trainer().fit()
