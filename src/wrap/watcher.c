#include "wrap/watcher.h"

#include "base/clock.h"
#include "base/text.h"
#include "wrap/crash.h"
#include "wrap/link.h"
#include "wrap/setup.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>

static const double FIRST_BACKOFF = 0.05; /* It doubles with each restart. */

/* Does a parent's duties and no more, until the deadline or the job's end. */
static void idle_until(struct wrap_link *link, double deadline) {
    int status;
    while (!wrap_reap(link, NULL, NULL, &status) && clock_steady() < deadline)
        poll(&(struct pollfd){link->wake_fd, POLLIN, 0}, 1, clock_ms_until(deadline));
}

static void keep_own_descriptors(const struct shared *shared, int ret_fds[CRASH_MAX_FDS]) {
    size_t count = 0;
    ret_fds[count++] = shared->memory_fd;
    ret_fds[count++] = shared->words_fd;
    ret_fds[count++] = shared->keeper_bell;
    ret_fds[count++] = shared->steward_bell;
    ret_fds[count++] = shared->watcher_bell;
    for (size_t i = 0; i < shared->relay_count; i++)
        ret_fds[count++] = shared->relays[i].bell;
    setup_keep_only(ret_fds, count);
    for (size_t i = 0; i < count; i++)
        fcntl(ret_fds[i], F_SETFD, FD_CLOEXEC);
    while (count < CRASH_MAX_FDS)
        ret_fds[count++] = -1;
}

void watcher_run(struct shared *shared, char *const *argv, void (*watch)(struct wrap_link *link)) {
    /* Out of reach of Ctrl-Z. A mere group would not do: a parent in another group of the same
     * session keeps the job's group from being orphaned, and so from its SIGHUP. */
    setsid();
    shared->watcher = getpid();
    prctl(PR_SET_NAME, "unstall-watcher");
    setup_ignore_signals();
    int fds[CRASH_MAX_FDS];
    keep_own_descriptors(shared, fds);

    struct wrap_link link;
    if (link_open(&link, shared) < 0)
        _exit(WRAP_EXIT_FAILED);
    if (link.predecessors <= MAX_WATCHERS)
        crash_arm(argv, shared->memory_fd, fds);

    if (link.predecessors == MAX_WATCHERS) {
        wrap_say(&link, "unstall: the watcher keeps failing, so the job goes on unwatched\n");
    } else if (link.predecessors < MAX_WATCHERS && !shared->exec_failed) {
        if (link.predecessors > 0)
            idle_until(&link, clock_steady() + FIRST_BACKOFF * (1 << (link.predecessors - 1)));
        kill(getpid(), SIGCHLD); /* `watch` starts with a look at what has happened so far. */
        watch(&link);
    }
    idle_until(&link, INFINITY);
    _exit(0);
}

void wrap_resume(char *const *argv, void (*watch)(struct wrap_link *link)) {
    int64_t fd;
    struct shared *shared;
    if (text_to_int(getenv(CRASH_RESUME_VARIABLE), &fd) < 0 || fd < 0 || fd > INT_MAX)
        return;
    /* Going on would start the job a second time. */
    if (shared_attach((int)fd, &shared) < 0) {
        dprintf(STDERR_FILENO,
                "unstall: " CRASH_RESUME_VARIABLE " is for internal use; unset it\n");
        _exit(WRAP_EXIT_FAILED);
    }
    unsetenv(CRASH_RESUME_VARIABLE);
    watcher_run(shared, argv, watch);
}
