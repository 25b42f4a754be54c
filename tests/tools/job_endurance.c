/* job_endurance DIRECTORY SAMPLES LEAK COMMAND...: watches a job as a watcher does, but moves the
 * clock on to each sample instead of waiting for it.
 *
 * The job is told what to do on its stdin, a byte for each sample: '.' for a step, and '!' to hang
 * until SIGUSR1. After each hundredth of the samples, a line of JSON tells what this process holds.
 * LEAK is a number of bytes to lose at each sample, to show that this would be seen. */
#include "base/clock.h"
#include "base/text.h"
#include "job/post.h"
#include "probe/native/native.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

enum { CYCLE = 1000, HANGING = 20, REPORTS = 100 };

static _Atomic double skipped;
static int (*real_clock)(clockid_t, struct timespec *);

/* In the place of the C library's, for all of this program. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now) {
    if (!real_clock)
        real_clock = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real_clock(clock, now);
    if (clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME) {
        int64_t nanoseconds = now->tv_nsec + (int64_t)(skipped * 1e9);
        *now = (struct timespec){now->tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    }
    return result;
}

static void ignore(void *context, const char *text) {
    (void)context, (void)text;
}

static pid_t start_job(char *const *command, int *ret_orders) {
    int ends[2];
    pid_t job;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) < 0)
        abort();
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (posix_spawnp(&job, command[0], &actions, NULL, command, environ) != 0)
        abort();
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    *ret_orders = ends[1];
    return job;
}

static void order(pid_t job, int orders, long sample) {
    long phase = sample % CYCLE, hang = CYCLE - HANGING;
    if (phase == 0 && sample > 0)
        kill(job, SIGUSR1);
    if (phase <= hang && write(orders, phase == hang ? "!" : ".", 1) != 1)
        abort();
    for (int unread; ioctl(orders, FIONREAD, &unread) == 0 && unread > 0;)
        usleep(20);
}

static void leak(const char *directory, size_t size, long sample) {
    static void *volatile lost;
    lost = memset(must_alloc(size), 1, size);
    if (sample % CYCLE)
        return;
    SCOPED_ARENA struct arena arena = {0};
    int fd = creat(arena_printf(&arena, "%s/lost%ld", directory, sample), 0600);
    if (!lost || ftruncate(fd, (off_t)size * CYCLE) < 0)
        abort();
}

int main(int argc, char **argv) {
    if (argc > 1 && text_equal(argv[1], NATIVE_CHILD_ARGUMENT))
        return native_child_main();
    int64_t samples, leaked;
    if (argc < 5 || text_to_int(argv[2], &samples) < 0 || text_to_int(argv[3], &leaked) < 0)
        return EXIT_FAILURE;
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_FD int orders = -1;
    SCOPED_FD int ready = open("/dev/null", O_RDONLY | O_CLOEXEC); /* So that nothing waits. */
    struct origin origin = {0};
    pid_t job = start_job(argv + 4, &orders);
    int_list_add(&arena, &origin.roots, job);

    struct voice voice = {.say = ignore};
    struct post post = {.listener = -1, .command = "job", .exporter.voice = voice};
    observer_init(&post.observer, &origin, (struct time_limits){0});
    journal_init(&post.journal, voice, argv[1], NULL, "start", job);
    annalist_open(&post.annalist, argv[1], false);
    long healthy = 0, stuck = 0, native = 0;
    for (long sample = 0; sample < samples;) {
        order(job, orders, sample);
        skipped = skipped + MAX(post.observer.due - clock_steady() + 1e-3, 0);
        double before = post.observer.seen.snapshot.steady;
        post_attend(&post, &(struct pollfd){ready, POLLIN, 0}, 1);
        if (post.observer.seen.snapshot.steady == before)
            return EXIT_FAILURE;
        healthy += post.observer.seen.analysis.verdict.state == STATE_HEALTHY;
        stuck += post.observer.seen.analysis.verdict.state == STATE_STUCK;
        native += post.observer.seen.snapshot.depth == DEPTH_NATIVE;
        if (leaked)
            leak(argv[1], (size_t)leaked, sample);
        if (++sample % (samples / REPORTS))
            continue;
        struct mallinfo2 heap = mallinfo2();
        printf("{\"samples\": %ld, \"healthy\": %ld, \"stuck\": %ld, \"native\": %ld, "
               "\"skipped\": %ld, \"heap\": %zu}\n",
               sample, healthy, stuck, native, (long)skipped, heap.uordblks + heap.hblkhd);
        fflush(stdout);
        if (getchar() == EOF) /* The reader has measured the rest. */
            break;
    }
    kill(job, SIGKILL);
    post_detach(&post);
    post_release(&post);
    return EXIT_SUCCESS;
}
