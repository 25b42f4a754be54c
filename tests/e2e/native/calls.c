/* One thread in each of the calls that a careless ptrace stop disturbs. Counts what went wrong, and
 * prints the counts for each byte of input. The argument says how they behave:
 *
 *   (none)   They stay blocked, and one more thread spins.
 *   blocked  They stay blocked.
 *   busy     They keep returning, so that captures race with them.
 *   bursts   They stay blocked, but the writer computes for 0.6 s before each write that succeeds.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_int interrupted, changed, signals;
static int busy, bursts, channel[2], stream[2];
static char block[1 << 20];

/* `expected` is a negative errno for a call that should fail. */
static void check(long result, long expected) {
    result = result < 0 ? -errno : result;
    interrupted += result == -EINTR;
    changed += result != -EINTR && result != expected;
}

static void *in_epoll(void *unused) {
    struct epoll_event event;
    for (int fd = epoll_create1(0);;)
        check(epoll_wait(fd, &event, 1, busy ? 1 : -1), 0);
    return unused;
}

static void *in_futex(void *unused) {
    struct timespec limit = {busy ? 0 : 3600, 100000};
    for (int word = 0;;)
        check(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &limit), -ETIMEDOUT);
    return unused;
}

static void *in_recv(void *unused) {
    int ends[2];
    struct timeval limit = {busy ? 0 : 3600, 1000};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    for (char byte;;)
        check(recv(ends[0], &byte, 1, 0), -EAGAIN);
    return unused;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *in_write(void *unused) {
    for (;;) {
        for (double end = seconds() + 0.6; bursts && seconds() < end;)
            continue;
        check(write(channel[1], block, sizeof block), sizeof block);
    }
    return unused;
}

static void *in_nanosleep(void *unused) {
    static char sink[1 << 16];
    for (;;) {
        check(nanosleep(&(struct timespec){busy || bursts ? 0 : 3600, 50000}, NULL), 0);
        check(read(channel[0], sink, sizeof sink) > 0, 1);
    }
    return unused;
}

/* These two go as fast as they can, and no counter in /proc shows their bytes. */
static void *in_send(void *unused) {
    for (;;)
        check(send(stream[0], block, sizeof block, 0), sizeof block);
    return unused;
}

static void *in_recv_all(void *unused) {
    static char sink[sizeof block];
    for (;;)
        check(recv(stream[1], sink, sizeof sink, MSG_WAITALL), sizeof sink);
    return unused;
}

/* Never sleeps, so it may be seized; and it is the only thread that takes signals. */
static void *in_spin(void *unused) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (struct timespec now;;)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return unused;
}

static void count_signal(int number) {
    signals += number == SIGRTMIN;
}

static void start(void *(*body)(void *)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL) != 0)
        abort();
}

int main(int argc, char **argv) {
    void *(*const bodies[])(void *) = {in_epoll, in_futex, in_recv, in_write, in_nanosleep};
    busy = argc > 1 && strcmp(argv[1], "busy") == 0;
    bursts = argc > 1 && strcmp(argv[1], "bursts") == 0;
    sigset_t counted;
    sigemptyset(&counted);
    sigaddset(&counted, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &counted, NULL);
    signal(SIGRTMIN, count_signal);
    if (pipe(channel) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, stream) < 0)
        return 1;
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        start(bodies[i]);
    if (busy) {
        start(in_send);
        start(in_recv_all);
    }
    if (argc == 1)
        start(in_spin);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
        printf("%d %d %d\n", interrupted, changed, signals);
        fflush(stdout);
    }
    return 0;
}
