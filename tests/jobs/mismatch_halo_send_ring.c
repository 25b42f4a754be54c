/* Every rank sends before it receives. That works until the halo outgrows the eager limit.
 *
 * Env: frameworks
 * Setup: OMPI_CC=gcc mpicc -g -O1 $JOB -o heat
 * Launch: nice mpirun --oversubscribe -n 3 ./heat
 * Cue: refining the mesh
 * State: stuck
 * Cause: collective-mismatch
 * Ranks: 0 1 2
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { FINE = 1 << 18 };

static void exchange_halo(int cells, int left, int right) {
    static double edge[FINE], halo[FINE];
    MPI_Send(edge, cells, MPI_DOUBLE, right, 0, MPI_COMM_WORLD); // blame
    MPI_Recv(halo, cells, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(void) {
    int rank, size, cells = 4;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int sweep = 0; sweep < 1000; sweep++) {
        if (sweep == 50) {
            fputs("refining the mesh\n", stderr);
            cells = FINE;
        }
        exchange_halo(cells, (rank + size - 1) % size, (rank + 1) % size);
        usleep(50000);
    }
    return MPI_Finalize();
}
