"""A container's small /dev/shm cannot hold the larger batches that a DataLoader's worker makes.

Env: frameworks
Setup: mount -t tmpfs -o size=8m shm /dev/shm
Launch: python $JOB
Cue: step 45
Attach: no
State: failed | stuck
Cause: shm-exhausted
"""

import time

import torch


class Clips(torch.utils.data.Dataset):
    def __len__(self):
        return 4000

    def __getitem__(self, index):
        return torch.ones(64 if index < 200 else 1 << 20)


for step, batch in enumerate(torch.utils.data.DataLoader(Clips(), batch_size=4, num_workers=1)):
    print(f"step {step} mean {batch.mean()}")
    time.sleep(0.05)
