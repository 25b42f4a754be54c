/* A numerical library whose one call takes as long as it is told to. */
#include <time.h>

enum { CELLS = 1 << 16 };

double relax(double seconds) {
    static double grid[CELLS] = {1};
    time_t start = time(NULL);
    while (difftime(time(NULL), start) < seconds)
        for (int sweep = 0; sweep < 100; sweep++)
            for (int i = 1; i < CELLS - 1; i++)
                grid[i] = (grid[i - 1] + grid[i + 1] + 1) / 2;
    return grid[CELLS / 2];
}
