"""A CPU limiter keeps stopping and continuing one rank, which still advances.

Setup: (until [ -s victim.pid ]; do sleep 0.1; done; pid=$(cat victim.pid);
  while kill -STOP $pid; do sleep 0.7; kill -CONT $pid; sleep 0.2; done) &
Launch: slurm-tasks 2 python $JOB
Cue: step 20
State: healthy
"""

import os
from pathlib import Path

import toy

group = toy.Group(int(os.environ["SLURM_PROCID"]), 2)
for step in range(20 + int(toy.PAUSE * 5)):
    print(f"step {step} loss {group.mean(toy.compute()):.2f}")
    if step == 20 and group.rank == 1:
        Path("victim.pid").write_text(str(os.getpid()))
