/* One thread in each of the calls that a careless ptrace stop disturbs. With the argument `busy`
 * the calls keep returning, so that captures race with them. Counts what went wrong, and prints the
 * counts for each byte of input. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_int interrupted, short_writes, signals;
static int busy, channel[2];
static char block[1 << 20];

static void check(long result) {
    interrupted += result < 0 && errno == EINTR;
}

static void *in_epoll(void *unused) {
    struct epoll_event event;
    for (int fd = epoll_create1(0);;)
        check(epoll_wait(fd, &event, 1, busy ? 1 : -1));
    return unused;
}

static void *in_futex(void *unused) {
    struct timespec limit = {busy ? 0 : 3600, 100000};
    for (int word = 0;;)
        check(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &limit));
    return unused;
}

static void *in_recv(void *unused) {
    int ends[2];
    struct timeval limit = {busy ? 0 : 3600, 1000};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    for (char byte;;)
        check(recv(ends[0], &byte, 1, 0));
    return unused;
}

static void *in_write(void *unused) {
    for (;;)
        short_writes += write(channel[1], block, sizeof block) != sizeof block;
    return unused;
}

static void *in_nanosleep(void *unused) {
    static char sink[1 << 16];
    for (;;) {
        check(nanosleep(&(struct timespec){busy ? 0 : 3600, 50000}, NULL));
        check(read(channel[0], sink, sizeof sink));
    }
    return unused;
}

/* Never sleeps, so it is seized; and it is the only thread that takes signals. */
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

int main(int argc, char **argv) {
    void *(*const bodies[])(void *) = {in_epoll, in_futex,     in_recv,
                                       in_write, in_nanosleep, in_spin};
    busy = argc > 1 && strcmp(argv[1], "busy") == 0;
    sigset_t counted;
    sigemptyset(&counted);
    sigaddset(&counted, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &counted, NULL);
    signal(SIGRTMIN, count_signal);
    if (pipe(channel) < 0)
        return 1;
    pthread_t thread;
    for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
        pthread_create(&thread, NULL, bodies[i], NULL);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
        printf("%d %d %d\n", interrupted, short_writes, signals);
        fflush(stdout);
    }
    return 0;
}
