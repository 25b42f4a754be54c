/* Writes numbered blocks, each larger than a pipe, until its input ends. Then it writes their
 * number and exits with 7. Any call that is disturbed ends it with 1. With an argument, a thread
 * spins. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { LINE = 1000, LINES = 70 };

static atomic_int finished;

static void *spin(void *unused) {
    while (!finished)
        continue;
    return unused;
}

int main(int argc, char **argv) {
    static char block[LINE * LINES + 1];
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(0), ready, blocks = 0;
    pthread_t spinner;
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    if (argv[1] && pthread_create(&spinner, NULL, spin, NULL) != 0)
        return 1;
    while ((ready = epoll_wait(poller, &event, 1, 50)) == 0) {
        for (int line = 0; line < LINES; line++)
            sprintf(block + line * LINE, "%*d\n", LINE - 1, blocks * LINES + line);
        if (write(STDOUT_FILENO, block, LINE * LINES) != LINE * LINES)
            return 1;
        blocks++;
    }
    finished = 1;
    if (argc > 1)
        pthread_join(spinner, NULL);
    printf("%d\n", blocks * LINES);
    return ready == 1 ? 7 : 1;
}
