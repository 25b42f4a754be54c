/* Each rank tests its own residual, not the reduced one, so one leaves the loop alone.
 *
 * Env: mpich
 * Setup: MPICH_CC=gcc mpicc -g -O1 $JOB -o solve -Wl,-rpath,"$(dirname "$(which mpicc)")/../lib"
 * Launch: nice mpiexec -n 3 ./solve
 * Cue: converged
 * State: stuck
 * Cause: collective-mismatch
 * Ranks: 0
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double residual = 1 + rank, worst;
    while (residual > 0.005) {
        residual *= 0.9;
        MPI_Allreduce(&residual, &worst, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        usleep(50000);
    }
    fputs("converged\n", stderr);
    MPI_Barrier(MPI_COMM_WORLD); // blame
    return MPI_Finalize();
}
