/* The process that the caller started, and takes for the job.
 *
 *   keeper ─┬─ relays        each in a process group of its own
 *           ├─ steward       in a session of its own, if there is to be one
 *           └─ watcher       in a session of its own; a new one for each attempt
 *                ├─ job      in the keeper's process group
 *                └─ witness  in the keeper's process group
 *
 * It parses nothing of the job's and writes to none of the user's descriptors, so nothing can block
 * it. When the watcher dies, the keeper inherits its children, the job's status among them. */
#include "wrap/keeper.h"

#include "base/clock.h"
#include "base/scope.h"
#include "wrap/terminal.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static const double KILL_PATIENCE = 1;   /* For a killed helper to be gone. */
static const double READER_PATIENCE = 2; /* For a reader, where the job would not have waited. */

static _Noreturn void fail(const char *what, int error) {
    dprintf(STDERR_FILENO, "unstall: cannot %s: %s\n", what, strerror(-error));
    _exit(WRAP_EXIT_FAILED);
}

static uint64_t ending_signals(void) {
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    uint64_t mask = 0;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (!job_would_ignore(signals[i]))
            mask |= signal_bit(signals[i]);
    return mask;
}

static void start(struct keeper *keeper) {
    const struct wrap_options *options = keeper->options;
    job_set_aside(&keeper->inheritance);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int error = shared_create(options->note ? options->note : "", options->steward != NULL,
                              &keeper->shared);
    if (error < 0)
        fail("set up shared memory", error);
    struct shared *shared = keeper->shared;
    shared->ending_signals = ending_signals();
    if ((error = forward_init(&keeper->forwarder, shared)) < 0)
        fail("receive signals", error);
    if ((error = outputs_start(&keeper->outputs, shared, options->capture)) < 0)
        fail("relay the job's output", error);
    stewardship_start(&keeper->stewardship, shared, options);
}

static void await_watcher(struct keeper *keeper, double seconds) {
    double deadline = clock_steady() + seconds;
    while (keeper->watcher > 0 && clock_steady() < deadline)
        keeper_step(keeper, deadline);
}

static void dismiss_watcher(struct keeper *keeper) {
    await_watcher(keeper, WRAP_LAST_WORDS);
    if (keeper->watcher > 0) {
        kill(keeper->watcher, SIGKILL);
        await_watcher(keeper, KILL_PATIENCE);
    }
}

/* Reaps it too, as the first process of a container may never do. */
static void dismiss_witness(struct keeper *keeper) {
    pid_t witness = keeper->shared->witness;
    close_fd(&keeper->forwarder.witness_line);
    if (witness > 0 && waitpid(witness, NULL, WNOHANG) == 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
    keeper->shared->witness = 0;
}

static bool was_cut_short(const struct shared *shared) {
    return shared->job_status == STATUS_UNKNOWN || WIFSIGNALED(shared->job_status) ||
           shared->interrupted || shared_condemned(shared);
}

/* A job that ends of its own accord would have waited for its reader, so we do. One that was killed
 * would not, nor would any wait for our words: a reader that has stalled then gets the rest from
 * the relay, after we have gone. */
static void await_delivery(struct keeper *keeper) {
    struct outputs *outputs = &keeper->outputs;
    outputs_close(outputs);
    uint64_t progress = outputs_progress(outputs);
    double deadline = clock_steady() + READER_PATIENCE;
    while (!outputs_done(outputs)) {
        keeper_step(keeper, deadline);
        if (clock_steady() < deadline)
            continue;
        bool cut_short = was_cut_short(keeper->shared);
        if (progress == outputs_progress(outputs) && (cut_short || !outputs_owe_bytes(outputs)))
            return;
        progress = outputs_progress(outputs);
        deadline = clock_steady() + READER_PATIENCE;
    }
}

static void take_signals(struct keeper *keeper) {
    while (keeper_step(keeper, 0) && keeper->shared->stewarded)
        continue;
}

/* The steward has concluded, and the job's first process is still there. */
static void abandon_job(struct keeper *keeper) {
    if (keeper->watcher > 0)
        kill(keeper->watcher, SIGKILL); /* Or it would take the job for ended. */
    keeper_note_job_end(keeper);
}

static void see_attempt_out(struct keeper *keeper) {
    const struct shared *shared = keeper->shared;
    struct stewardship *stewardship = &keeper->stewardship;
    stewardship_begun(stewardship);
    keeper_step(keeper, 0);
    while (!shared->job_ended && !stewardship_concluded(stewardship))
        keeper_step(keeper, INFINITY);
    if (shared->job_ended)
        keeper_note_job_end(keeper);
    else
        abandon_job(keeper);

    dismiss_watcher(keeper);
    /* A debugger may still have it. */
    while (shared->job_status == STATUS_UNKNOWN && !stewardship_concluded(stewardship))
        keeper_step(keeper, INFINITY);
    dismiss_witness(keeper);
    if (shared->stewarded) {
        terminal_reclaim(&keeper->inheritance.terminal); /* Or Ctrl-C would reach nobody. */
        take_signals(keeper);
        stewardship_settled(stewardship);
    }
}

/* Gives the number of the attempt to begin now, or 0 if there is to be no other. */
static int await_order(struct keeper *keeper) {
    const struct stewardship *stewardship = &keeper->stewardship;
    for (;; keeper_step(keeper, INFINITY)) {
        if (stewardship_next(stewardship)) {
            outputs_catch_up(&keeper->outputs);
            take_signals(keeper);
        }
        int number = stewardship_next(stewardship);
        if (number || !stewardship->in_office)
            return number;
    }
}

/* To the steward it is an attempt like any other, whose command could not be executed. */
static void note_false_start(struct shared *shared, int error) {
    char text[128];
    snprintf(text, sizeof text, "unstall: cannot start the job: %s\n", strerror(-error));
    shared_say(shared, text);
    shared->exec_failed = true;
    shared->job_status = W_EXITCODE(WRAP_EXIT_FAILED, 0);
    shared_announce_end(shared);
}

static void run_once(struct keeper *keeper) {
    int error = attempt_begin(keeper, 0);
    if (error < 0)
        fail("start the job", error);
    see_attempt_out(keeper);
}

static void run_as_ordered(struct keeper *keeper) {
    for (int number; (number = await_order(keeper)) > 0;) {
        int error = attempt_begin(keeper, number);
        if (error < 0)
            note_false_start(keeper->shared, error);
        see_attempt_out(keeper);
    }
    double deadline = clock_steady() + KILL_PATIENCE;
    do
        keeper_step(keeper, keeper->shared->steward > 0 ? deadline : 0);
    while (keeper->shared->steward > 0 && clock_steady() < deadline);
    shared_collect_again(
        keeper->shared); /* The job's other processes may have outlived the first. */
}

void wrap_run(const struct wrap_options *options) {
    struct keeper keeper = {.options = options, .job_end.fd = -1};
    start(&keeper);
    if (options->steward)
        run_as_ordered(&keeper);
    else
        run_once(&keeper);
    int status = stewardship_outcome(&keeper.stewardship);
    await_delivery(&keeper);
    job_mirror_end(status);
}
