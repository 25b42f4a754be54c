"""After the last collective, two ranks exit and rank 0 goes on to export the model.

Launch: slurm-tasks 3 python $JOB
Cue: exporting
State: healthy
"""

import os

import toy

group = toy.Group(int(os.environ["SLURM_PROCID"]), 3)
for _ in range(50):
    group.mean(toy.compute())
if group.rank == 0:
    print("exporting")
    scales = [toy.compute() for _ in toy.for_a_while()]
