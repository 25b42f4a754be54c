"""Rank 0 writes a checkpoint at a crawl. The growing file is the only sign of life.

Launch: slurm-tasks 2 python $JOB
Cue: saving
State: healthy
"""

import os
import time

import toy


def save(path):
    print("saving")
    end = time.monotonic() + toy.PAUSE
    with open(path, "wb", buffering=0) as file:
        while time.monotonic() < end:
            file.write(bytes(32 << 10))
            time.sleep(1)


group = toy.Group(int(os.environ["SLURM_PROCID"]), 2)
for step in range(60):
    group.mean(toy.compute())
    if step == 50 and group.rank == 0:
        save("model.ckpt")
