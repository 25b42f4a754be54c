"""Each rank works its number out from its host's, as Lightning does. One is then stopped.

Env: frameworks
Hosts: 2
Launch: NODE_RANK=$HOST LOCAL_RANK=0 python $JOB
Cue: freezing
State: stuck
Cause: rank-stopped
Ranks: 1
Guilty: host1
"""

import os
import signal
import time

import torch
import torch.distributed as dist

node = int(os.environ["NODE_RANK"])
# With a store made beforehand, joining is too quick to be seen.
store = dist.TCPStore("host0", 29500, 2, is_master=node == 0)
dist.init_process_group("gloo", store=store, rank=node, world_size=2)
for step in range(1000):
    dist.all_reduce(torch.ones(4))
    time.sleep(0.05)
    if step == 40 and node == 1:
        print("freezing")
        os.kill(os.getpid(), signal.SIGSTOP)  # blame
