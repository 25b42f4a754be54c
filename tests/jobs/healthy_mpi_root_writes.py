"""The root writes its results slowly, while the other rank spins in a barrier.

Env: frameworks
Launch: nice mpirun --oversubscribe -n 2 python $JOB
Cue: writing
State: healthy
"""

import toy
from mpi4py import MPI

comm = MPI.COMM_WORLD
for _ in range(50):
    comm.allreduce(toy.compute())
if comm.rank == 0:
    print("writing")
    with open("fields.bin", "wb", buffering=0) as file:
        for _ in toy.for_a_while():
            file.write(bytes([int(toy.compute() * 255)]) * 4096)
comm.Barrier()
