/* Rank 2 exits with status 0 in the middle of the run, and the launcher kills the others.
 *
 * Env: mpich
 * Setup: MPICH_CC=gcc mpicc -g $JOB -o solver -Wl,-rpath,"$(dirname "$(which mpicc)")/../lib"
 * Launch: mpiexec -n 3 ./solver; test -e solution
 * Cue: converged here
 * Attach: no
 * State: failed
 * Cause: rank-exited
 * Ranks: 2
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 1000; step++) {
        MPI_Barrier(MPI_COMM_WORLD);
        usleep(50000);
        if (step == 60 && rank == 2) {
            puts("converged here");
            return 0;
        }
    }
    return MPI_Finalize();
}
