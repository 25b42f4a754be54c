/* Waits in the way that its argument names. Tests find lines by the comments at their ends. */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
/* After a call, this keeps the caller's frame on the stack. */
#define STAY() __asm__ volatile("" ::: "memory")

static volatile int never;

APART static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

static inline __attribute__((always_inline)) void wait_inline(void) {
    pause(); /* inner line */
    STAY();
}

APART static void middle(void) {
    wait_inline(); /* middle line */
    STAY();
}

APART static void outer(void) {
    middle(); /* outer line */
    STAY();
}

APART static void with_large_frame(void) {
    volatile char room[300000];
    room[0] = 1;
    pause();
    never = room[0];
}

APART static void recurse(int depth) {
    if (depth > 0)
        recurse(depth - 1);
    else if (!never)
        pause();
    STAY();
}

/* Leaves return addresses where the next function's alloca will lie. */
APART static void litter(int depth) {
    if (depth > 0)
        litter(depth - 1);
    STAY();
}

APART static void with_alloca(size_t size) {
    litter(40);
    char *volatile room = alloca(size);
    pause();
    never = room != NULL;
}

/* Its frame is larger than what perf copies, and mostly never touched. */
APART static void hurry(void) {
    volatile char room[300000];
    for (room[0] = 0; !never;)
        litter(3 + room[0]);
}

/* A stop would cut such a read short, though it never sleeps. */
static void read_zeros(void) {
    static char sink[1 << 20];
    for (int fd = open("/dev/zero", O_RDONLY); read(fd, sink, sizeof sink) > 0;)
        continue;
}

static long milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void in_handler(int number) {
    pause();
    never = number;
}

APART static void spin_for_input(void) {
    for (char byte; read(STDIN_FILENO, &byte, 1) != 1;)
        sched_yield();
}

/* One step for each byte of input. */
APART static void count_steps(void) {
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    for (long step = 0; step < 1000000; step++) {
        spin_for_input();
        say_ready();
    }
}

/* Until there is input, runs in system calls that take long and heed only fatal signals. */
static void stay_in_kernel(void) {
    size_t size = (size_t)16 << 30; /* Of the zero page, so it costs only page tables. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    for (char byte; read(STDIN_FILENO, &byte, 1) != 1;)
        munmap(mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
               size);
}

static void *outlive_main(void *unused) {
    outer();
    return unused;
}

int main(int argc, char **argv) {
    const char *shape = argv[1];
    int number = argc > 2 ? atoi(argv[2]) : 0;
    pthread_t thread;
    say_ready();
    if (strcmp(shape, "nested") == 0)
        outer();
    if (strcmp(shape, "large") == 0)
        with_large_frame();
    if (strcmp(shape, "deep") == 0)
        recurse(number);
    if (strcmp(shape, "alloca") == 0)
        with_alloca((size_t)number);
    if (strcmp(shape, "handler") == 0 && signal(SIGUSR1, in_handler) != SIG_ERR)
        raise(SIGUSR1);
    if (strcmp(shape, "kernel") == 0)
        stay_in_kernel();
    if (strcmp(shape, "hurried") == 0)
        hurry();
    if (strcmp(shape, "zeros") == 0)
        read_zeros();
    if (strcmp(shape, "steps") == 0)
        count_steps();
    if (strcmp(shape, "library") == 0 && getchar() != EOF)
        ((void (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "library_wait"))();
    if (strcmp(shape, "threads") == 0) {
        while (number-- > 0)
            pthread_create(&thread, NULL, outlive_main, NULL);
        pthread_exit(NULL);
    }
    if (strcmp(shape, "brief") == 0)
        for (long end = milliseconds() + number; milliseconds() < end;)
            continue;
    return 7;
}
