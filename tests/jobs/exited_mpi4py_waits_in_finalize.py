"""Rank 0 stops early by itself, and waits in MPI_Finalize while the other reduces.

Env: frameworks
Launch: nice -n 5 mpirun --oversubscribe -n 2 python $JOB
Cue: good enough
State: stuck
Cause: rank-exited
Ranks: 0
"""

import toy
from mpi4py import MPI

comm = MPI.COMM_WORLD
for step in range(1000):
    if (comm.rank, step) == (0, 50):
        print("good enough", flush=True)
        break
    comm.allreduce(toy.compute())
