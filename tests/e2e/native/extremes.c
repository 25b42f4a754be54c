/* Strains a watcher in the way that its argument names, until the file `finish` appears. Then it
 * checks its own work, and exits with 7 if nothing was disturbed. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 2000, FRAMES = 10000, STACK = 1 << 20, REFUSED = 77 };

static atomic_int finished, disturbed;
static int poller, alarm_pipe[2];

static void *block(void *unused) {
    struct epoll_event event;
    disturbed += epoll_wait(poller, &event, 1, -1) != 1;
    return unused;
}

static void *spin(void *unused) {
    while (!finished)
        continue;
    return unused;
}

__attribute__((noinline)) static long descend(long depth, void *(*bottom)(void *)) {
    volatile long kept = depth;
    long below = depth ? descend(depth - 1, bottom) : (long)bottom(NULL);
    return below + kept;
}

static void *go_deep(void *bottom) {
    disturbed += descend(FRAMES, bottom) != FRAMES * (FRAMES + 1L) / 2;
    return NULL;
}

/* A thousand each second, by the clock. Every tenth child leaves an orphan to the watcher. */
static void *fork_often(void *unused) {
    struct timespec start, next;
    clock_gettime(CLOCK_MONOTONIC, &start);
    long forks = 0;
    for (; !finished; forks++) {
        long nanoseconds = start.tv_nsec + forks * 1000000;
        next = (struct timespec){start.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        disturbed += clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL) != 0;
        int status;
        pid_t child = fork();
        if (child == 0)
            _exit(forks % 10 == 0 && fork() < 0 ? 200 : forks % 100);
        disturbed += waitpid(child, &status, 0) != child || status != W_EXITCODE(forks % 100, 0);
    }
    clock_gettime(CLOCK_MONOTONIC, &next);
    double seconds = (next.tv_sec - start.tv_sec) + (next.tv_nsec - start.tv_nsec) / 1e9;
    printf("%.0f forks a second\n", forks / seconds);
    return unused;
}

/* Says when the watcher's read has begun, and never serves it. */
static void *hold_reads(void *faults) {
    for (struct uffd_msg message; read((int)(long)faults, &message, sizeof message) > 0;)
        puts("holding a read");
    return NULL;
}

/* A stack whose last page, which the thread does not use, blocks whoever reads it. */
static void lay_bottomless_stack(pthread_attr_t *attributes) {
    size_t page = (size_t)getpagesize();
    char *stack = mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(stack, STACK, MADV_NOHUGEPAGE);
    memset(stack, 0, STACK - page);
    long faults = syscall(SYS_userfaultfd, O_CLOEXEC);
    struct uffdio_register range = {{(unsigned long)stack, STACK}, UFFDIO_REGISTER_MODE_MISSING};
    if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) < 0 ||
        ioctl(faults, UFFDIO_REGISTER, &range) < 0)
        exit(REFUSED);
    pthread_t holder;
    pthread_create(&holder, NULL, hold_reads, (void *)faults);
    pthread_attr_setstack(attributes, stack, STACK - page);
}

int main(int argc, char **argv) {
    static pthread_t threads[THREADS];
    const char *strain = argv[argc - 1];
    int count = 0, error = pipe(alarm_pipe);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, alarm_pipe[0], &(struct epoll_event){.events = EPOLLIN});
    setlinebuf(stdout);
    while (strcmp(strain, "threads") == 0 && count < THREADS)
        error |= pthread_create(&threads[count++], &attributes, block, NULL);
    if (strcmp(strain, "deep") == 0) {
        error |= pthread_create(&threads[count++], &attributes, go_deep, block);
        error |= pthread_create(&threads[count++], &attributes, go_deep, spin);
    }
    if (strcmp(strain, "forks") == 0)
        error |= pthread_create(&threads[count++], &attributes, fork_often, NULL);
    if (strcmp(strain, "bottomless") == 0) {
        lay_bottomless_stack(&attributes);
        error |= pthread_create(&threads[count++], &attributes, spin, NULL);
    }
    puts("ready");
    while (access("finish", F_OK) < 0)
        usleep(20000);
    finished = 1;
    /* It would wait for a reader that had kept the lock on the mappings. */
    error |= munmap(mmap(NULL, STACK, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), STACK);
    error |= write(alarm_pipe[1], "", 1) != 1;
    while (count > 0)
        pthread_join(threads[--count], NULL);
    return error || disturbed ? 1 : 7;
}
