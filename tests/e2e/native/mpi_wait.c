/* Prints each rank's pid, then by its argument: `recv` and `allreduce` make rank 0 wait there for
 * ever, and `loop` has all ranks reduce a large array again and again. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LARGE = 1 << 21 };
static double mine[LARGE], sum[LARGE];

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("%d %d\n", rank, getpid());
    fflush(stdout);
    if (strcmp(argv[1], "loop") == 0)
        for (long step = 0; step < 1000000000; step++)
            MPI_Allreduce(mine, sum, LARGE, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    else if (rank != 0)
        pause();
    else if (strcmp(argv[1], "recv") == 0)
        MPI_Recv(sum, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Allreduce(mine, sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
