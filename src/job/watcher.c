#include "job/watcher.h"

#include "base/clock.h"
#include "job/control.h"
#include "job/journal.h"
#include "probe/proc.h"

#include <poll.h>
#include <sys/stat.h>

/* Rates over a shorter time than this would be noise. */
static const double SHORTEST_INTERVAL = 0.3;

enum { MAX_HELPERS = 16, MAX_CHUNKS = 16 };

struct watcher {
    struct wrap_link *link;
    struct observer observer;
    struct journal journal;
    struct circumstances circumstances;
};

const char *watcher_note(struct arena *arena, const char *directory, double stall_timeout) {
    struct stat out = {0}, err = {0};
    (void)fstat(STDOUT_FILENO, &out);
    (void)fstat(STDERR_FILENO, &err);
    return arena_printf(arena, "%.17g %lld %lld %s", stall_timeout, (long long)out.st_size,
                        (long long)err.st_size, directory ? directory : "");
}

static void on_reaped(void *sampler, pid_t pid, int status) {
    sampler_reaped(sampler, pid, status);
}

static void reap(struct watcher *watcher) {
    struct circumstances *now = &watcher->circumstances;
    if (now->ended)
        return;
    now->ended = wrap_reap(watcher->link, on_reaped, watcher->observer.sampler, &now->status);
    if (now->ended && now->status >= 0)
        sampler_reaped(watcher->observer.sampler, wrap_job(watcher->link), now->status);
}

static void name_own_processes(struct watcher *watcher) {
    SCOPED_ARENA struct arena arena = {0};
    pid_t pids[MAX_HELPERS];
    int_list own = {0}, relays = {0};
    for (size_t i = wrap_helpers(watcher->link, pids, MAX_HELPERS); i-- > 0;)
        int_list_add(&arena, &own, pids[i]);
    for (size_t stream = 0; stream < wrap_streams(watcher->link); stream++)
        int_list_add(&arena, &relays, wrap_relay(watcher->link, stream));
    sampler_set_own(watcher->observer.sampler, &own, &relays);
}

static void take_output(struct watcher *watcher) {
    for (size_t stream = 0; stream < wrap_streams(watcher->link); stream++) {
        char bytes[32 * 1024];
        for (int chunk = 0; chunk < MAX_CHUNKS; chunk++) {
            bool gap = false;
            size_t got = wrap_read(watcher->link, stream, bytes, sizeof bytes, &gap);
            if (!got)
                break;
            sampler_feed(watcher->observer.sampler, stream, bytes, got, gap);
        }
    }
}

/* The keeper stops whenever the job's first process does, so that a shell sees it. That is the
 * user's doing only on a terminal, or if the signal has reached the rest of the process group. */
static bool is_suspended(const struct wrap_link *link) {
    struct proc_stat stat;
    if (proc_stat(wrap_keeper(link), &stat) < 0 || stat.state != 'T')
        return false;
    bool suspended = stat.terminal != 0;
    pid_t pids[MAX_HELPERS];
    for (size_t i = wrap_helpers(link, pids, MAX_HELPERS); i-- > 0;)
        suspended |=
            pids[i] != wrap_keeper(link) && proc_stat(pids[i], &stat) == 0 && stat.state == 'T';
    return suspended;
}

static void look(struct watcher *watcher, enum depth depth, enum seizing seizing,
                 struct buf *recording) {
    watcher->circumstances.suspended = is_suspended(watcher->link);
    watcher->circumstances.interrupted = wrap_interrupted(watcher->link);
    name_own_processes(watcher);
    take_output(watcher);
    if (observer_look(&watcher->observer, depth, seizing, &watcher->circumstances, recording) == 0)
        journal_update(&watcher->journal, &watcher->observer);
}

static void serve(struct watcher *watcher, int listener) {
    enum request request;
    SCOPED_FD int client = control_accept(listener, &request);
    SCOPED_BUF struct buf reply = {0};
    if (client < 0)
        return;
    poll(NULL, 0, clock_ms_until(watcher->observer.sampled + SHORTEST_INTERVAL));
    bool native = request == REQUEST_NATIVE;
    look(watcher, native ? DEPTH_NATIVE : DEPTH_WAITS, native ? SEIZE_ALL : SEIZE_NONE,
         request == REQUEST_ALL ? NULL : &reply);
    if (request == REQUEST_ALL)
        recorder_export(watcher->observer.recorder, &reply);
    control_reply(client, &reply);
}

static void start(struct watcher *watcher) {
    SCOPED_ARENA struct arena arena = {0};
    char *directory;
    double stall_timeout = strtod(wrap_note(watcher->link), &directory);
    struct origin origin = {.starter = wrap_keeper(watcher->link)};
    for (size_t i = 0; i < COUNT_OF(origin.output_sizes); i++)
        origin.output_sizes[i] = strtoll(directory, &directory, 10);
    int_list_add(&arena, &origin.roots, wrap_job(watcher->link));
    int_list_add(&arena, &origin.reapers, getpid());
    int_list_add(&arena, &origin.reapers, origin.starter);
    observer_init(&watcher->observer, &origin, stall_timeout);
    journal_init(&watcher->journal, watcher->link,
                 directory[0] && directory[1] ? directory + 1 : NULL);
}

void watcher_watch(struct wrap_link *link) {
    struct watcher watcher = {.link = link};
    start(&watcher);
    SCOPED_FD int listener = control_listen();
    for (reap(&watcher); !watcher.circumstances.ended; reap(&watcher)) {
        if (clock_steady() >= watcher.observer.due)
            look(&watcher, DEPTH_STEPS, SEIZE_NONE, NULL);
        struct pollfd fds[] = {{wrap_wake_fd(link), POLLIN, 0}, {MAX(listener, -1), POLLIN, 0}};
        if (poll(fds, COUNT_OF(fds), clock_ms_until(watcher.observer.due)) > 0 && fds[1].revents)
            serve(&watcher, listener);
    }
    /* The user is waiting for their prompt, and only exits and output matter now. */
    watcher.observer.seen.analysis.plan = (struct plan){.depth = DEPTH_STEPS};
    look(&watcher, DEPTH_STEPS, SEIZE_NONE, NULL);
    journal_finish(&watcher.journal, &watcher.observer, watcher.circumstances.status);
    observer_release(&watcher.observer);
}
