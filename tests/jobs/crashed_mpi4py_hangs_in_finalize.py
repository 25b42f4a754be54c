"""Rank 1 raises, and waits in MPI_Finalize after its interpreter has gone, while the others reduce.

Env: frameworks
Launch: nice -n 5 mpirun --oversubscribe -n 2 python $JOB
Cue: KeyError
State: stuck
Cause: rank-crashed
Ranks: 1
"""

import toy
from mpi4py import MPI

comm = MPI.COMM_WORLD
weights = {"train": 1.0}
for step in range(1000):
    split = "eval" if (comm.rank, step) == (1, 50) else "train"
    comm.allreduce(weights[split] * toy.compute())  # blame
