/* What the steward can ask and order. The keeper's side of it is in stewardship.c. */
#include "wrap/post.h"

#include "base/clock.h"
#include "base/scope.h"
#include "wrap/kin.h"
#include "wrap/process.h"
#include "wrap/setup.h"

#include <string.h>
#include <sys/prctl.h>

static const double ROUSE_PATIENCE = 1;
enum { ROUSE_RECHECK_US = 2000 };

struct wrap_post {
    struct shared *shared;
};

void post_run(struct shared *shared, void (*run)(struct wrap_post *post)) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != shared->keeper)
        _exit(WRAP_EXIT_FAILED);
    setsid();
    shared->steward = getpid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "unstall-steward");
    setup_ignore_signals();
    int keep[] = {shared->words_fd, shared->keeper_bell, shared->steward_bell,
                  shared->watcher_bell};
    setup_keep_only(keep, COUNT_OF(keep));

    bell_ring(shared->steward_bell); /* A predecessor may have cleared it, and done nothing. */
    run(&(struct wrap_post){shared});
    _exit(0);
}

int steward_wake_fd(const struct wrap_post *post) {
    return post->shared->steward_bell;
}

static struct attempt_state told_state(const struct shared *shared) {
    struct attempt_state state;
    SCOPED_BUF struct buf bytes = {0};
    slate_read(&shared->slates[SLATE_STATE], &bytes);
    memcpy(&state, bytes.data, sizeof state);
    return state;
}

struct attempt_state steward_state(struct wrap_post *post) {
    const struct shared *shared = post->shared;
    bell_clear(shared->steward_bell);
    post->shared->missed_calls = 0;
    struct attempt_state state = told_state(shared);
    state.condemned = state.number > 0 && shared->condemned == state.number;
    state.interruption = shared_interruption(shared);
    /* The watcher and the witness see to this too, but may both be dead. */
    if (shared->keeper_stopped && !process_is_held(state.job))
        kill(shared->keeper, SIGCONT);
    return state;
}

pid_t steward_keeper(const struct wrap_post *post) {
    return post->shared->keeper;
}

size_t steward_helpers(const struct wrap_post *post, pid_t *ret_pids, size_t size) {
    return shared_helpers(post->shared, ret_pids, size);
}

void steward_say(struct wrap_post *post, const char *text) {
    shared_say(post->shared, text);
}

void steward_reading(struct wrap_post *post, struct buf *out) {
    slate_read(&post->shared->slates[SLATE_READING], out);
}

int steward_remember(struct wrap_post *post, const struct buf *memory) {
    return slate_write(&post->shared->slates[SLATE_MEMORY], memory->data, memory->len);
}

void steward_recall(struct wrap_post *post, struct buf *out) {
    slate_read(&post->shared->slates[SLATE_MEMORY], out);
}

void steward_count_connects(struct wrap_post *post, int64_t failed) {
    post->shared->steward_connects += MAX(failed, 0);
}

void steward_begin(struct wrap_post *post, int number, int64_t redo_until) {
    struct shared *shared = post->shared;
    if (number > shared->ordered) {
        shared->redo_until = redo_until;
        shared->ordered = number;
    }
    bell_ring(shared->keeper_bell);
}

/* For a keeper that has stopped along with the job. One that is just about to would discard a
 * SIGCONT, so this goes on until it has moved. */
static void rouse_keeper(const struct shared *shared) {
    bell_ring(shared->keeper_bell);
    if (!shared->job_ended && process_is_stopped(shared->keeper))
        kill(shared->keeper, SIGCONT);
    double deadline = clock_steady() + ROUSE_PATIENCE;
    while (shared->keeper_stopped && clock_steady() < deadline) {
        kill(shared->keeper, SIGCONT);
        usleep(ROUSE_RECHECK_US);
    }
}

void steward_condemn(struct wrap_post *post) {
    struct shared *shared = post->shared;
    int number = told_state(shared).number;
    if (atomic_exchange(&shared->condemned, number) == number)
        return;
    bell_ring(shared->watcher_bell);
    bell_ring(shared->steward_bell);
    kin_survey(shared);
    rouse_keeper(shared);
}

void steward_pardon(struct wrap_post *post) {
    struct shared *shared = post->shared;
    shared->pardoned = shared->terminations;
    bell_ring(shared->keeper_bell);
}

void steward_conclude(struct wrap_post *post, int status) {
    post->shared->conclusion = status;
    rouse_keeper(post->shared);
}
