"""Rank 2 calls os._exit(0), and mpirun ends the others before they can complain.

Env: frameworks
Launch: mpirun --oversubscribe -n 3 python $JOB
Cue: leaving
Attach: no
State: failed
Cause: rank-exited
Ranks: 2
"""

import os
import time

from mpi4py import MPI

for step in range(1000):
    MPI.COMM_WORLD.allreduce(step)
    time.sleep(0.05)
    if step == 60 and MPI.COMM_WORLD.rank == 2:
        print("leaving")
        os._exit(0)
