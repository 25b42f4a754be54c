/* What the keeper does whenever it waits: it passes signals on, reaps, replaces its helpers, and
 * stops when the job does. */
#include "wrap/keeper.h"

#include "base/clock.h"
#include "base/scope.h"
#include "wrap/kin.h"
#include "wrap/process.h"
#include "wrap/watcher.h"
#include "wrap/witness.h"

#include <math.h>
#include <poll.h>
#include <sys/wait.h>

enum { MAX_WITNESSES = 8 };
static const double STOP_PATIENCE = 2; /* For the job to act on a stop signal. */
static const double STOP_RECHECK = 0.02;

static void replace_watcher(struct keeper *keeper) {
    if (keeper->shared->job_ended || keeper->watchers++ >= MAX_WATCHERS)
        return;
    pid_t watcher = fork();
    if (watcher == 0)
        watcher_run(keeper->shared, keeper->options->argv, keeper->options->watch);
    keeper->shared->watcher = keeper->watcher = MAX(watcher, 0);
}

static void replace_witness(struct keeper *keeper) {
    int *line = &keeper->forwarder.witness_line;
    SCOPED_FD int witness_end = -1;
    close_fd(line);
    if (!keeper->shared->job_ended && keeper->witnesses++ < MAX_WITNESSES &&
        witness_open_line(line, &witness_end) == 0)
        witness_start(keeper->shared, witness_end, keeper->options->command);
    else
        keeper->shared->witness = 0;
}

void keeper_note_job_end(struct keeper *keeper) {
    close_fd(&keeper->job_end.fd);
    shared_announce_end(keeper->shared);
    if (keeper->watcher > 0)
        kill(keeper->watcher, SIGCHLD); /* A replacement gets none from the kernel. */
    if (keeper->watcher > 0 && keeper->shared->stewarded)
        kill(keeper->watcher, SIGCONT); /* A stopped one would hold up the next attempt. */
}

static void reap(struct keeper *keeper) {
    struct shared *shared = keeper->shared;
    bool lost_watcher = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (WIFSTOPPED(status)) {
            if (pid == shared->job)
                shared->stop_signal = WSTOPSIG(status);
        } else if (pid == shared->job && !keeper->stewardship.state.settled) {
            kin_remember(shared, pid);
            shared_publish(&shared->job_status, status);
            keeper_note_job_end(keeper);
        } else if (pid == keeper->watcher) {
            shared->watcher = keeper->watcher = 0;
            lost_watcher = true;
        } else if (pid == shared->steward) {
            stewardship_reaped(&keeper->stewardship, status);
        } else if (!shared_forget_witness(shared, pid)) {
            kin_remember(shared, pid);
            outputs_reaped(&keeper->outputs, pid, status);
        }
    }
    if (lost_watcher)
        replace_watcher(keeper);
}

static bool is_pending(int signo) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, signo);
}

static int stop_signal_among(uint64_t signals) {
    for (int signo = 1; signo < NSIG; signo++)
        if (is_stop_signal(signo) && signals & signal_bit(signo))
            return signo;
    return 0;
}

/* Not while a steward is to be replaced. One that is ending the job needs the keeper too, so then
 * only the user may stop it. */
static bool may_stop(const struct keeper *keeper) {
    const struct shared *shared = keeper->shared;
    bool needed = shared_condemned(shared) || shared->conclusion != STATUS_UNKNOWN;
    if (!keeper->stewardship.in_office)
        return true;
    return shared->steward > 0 && (keeper->stop_received || !needed);
}

static bool stops_between_attempts(const struct keeper *keeper, int signo, uint64_t arrived) {
    bool continued = arrived & signal_bit(SIGCONT) || is_pending(SIGCONT);
    return keeper->stewardship.in_office && !continued && !job_would_ignore(signo);
}

/* Stops when the job has stopped, which is not on every stop signal: the job may catch it. */
static void follow_stop(struct keeper *keeper, uint64_t arrived) {
    struct shared *shared = keeper->shared;
    int received = stop_signal_among(arrived);
    if (shared->job_ended) {
        keeper->stop_signal = 0;
        /* A pager or the steward keeps us, and the shell waits. */
        if (received && (shared->closing || stops_between_attempts(keeper, received, arrived)))
            job_mirror_stop(received);
        return;
    }

    /* The job's parent tells, but Ctrl-Z must work under a watcher that hangs, so we look too. */
    int told = atomic_exchange(&shared->stop_signal, 0);
    if (told || received) {
        keeper->stop_received = received || (keeper->stop_signal && keeper->stop_received);
        keeper->stop_signal = told ? told : received;
        keeper->stop_deadline = clock_steady() + STOP_PATIENCE;
    }
    if (!keeper->stop_signal || keeper->forwarder.held_count > 0) /* It may be a SIGCONT. */
        return;

    if (may_stop(keeper) && process_is_stopped(shared->job)) {
        shared->keeper_stopped = true;
        witness_catch_up(shared, keeper->forwarder.witness_line);
        /* Stopping would discard a SIGCONT that has come meanwhile. */
        if (process_is_stopped(shared->job) && may_stop(keeper) && !is_pending(SIGCONT)) {
            job_mirror_stop(keeper->stop_signal);
            if (shared_lacks_helper(shared)) /* It stops again when that is seen to. */
                keeper->stop_deadline = clock_steady() + STOP_PATIENCE;
            else
                keeper->stop_signal = 0;
        }
        shared->keeper_stopped = false;
    } else if (clock_steady() >= keeper->stop_deadline) {
        keeper->stop_signal = 0;
    }
}

/* The job's SIGWINCH comes with ours, so it may have read the old size. It gets one more. */
static void follow_size(struct keeper *keeper) {
    if (outputs_resize(&keeper->outputs) && !keeper->shared->job_ended)
        forward_to_group(&keeper->forwarder, SIGWINCH);
}

/* Until no other attempt can follow, the keeper holds all that the job inherits. */
static void let_go(struct keeper *keeper) {
    const struct shared *shared = keeper->shared;
    if (keeper->outputs.let_go || keeper->stewardship.in_office ||
        stewardship_next(&keeper->stewardship))
        return;
    int keep[] = {
        shared->memory_fd,    shared->keeper_bell,          shared->steward_bell,
        shared->watcher_bell, keeper->forwarder.signals_fd, keeper->forwarder.witness_line,
        keeper->job_end.fd};
    _Static_assert(COUNT_OF(keep) <= OUTPUTS_MAX_KEEP, "there is room for them");
    outputs_let_go(&keeper->outputs, keep, COUNT_OF(keep));
}

bool keeper_step(struct keeper *keeper, double deadline) {
    enum { SIGNALS, BELL, JOB, WITNESS };
    struct shared *shared = keeper->shared;
    let_go(keeper);
    struct pollfd fds[] = {
        [SIGNALS] = {forward_fd(&keeper->forwarder), POLLIN, 0},
        [BELL] = {shared->keeper_bell, POLLIN, 0},
        [JOB] = {keeper->job_end.fd, POLLIN, 0},
        [WITNESS] = {keeper->forwarder.witness_line, 0, 0},
    };
    deadline = fmin(deadline, forward_due(&keeper->forwarder));
    deadline = fmin(deadline, stewardship_due(&keeper->stewardship));
    if (keeper->stop_signal)
        deadline = fmin(deadline, clock_steady() + STOP_RECHECK);
    poll(fds, COUNT_OF(fds), isinf(deadline) ? -1 : clock_ms_until(deadline));

    follow_size(keeper); /* First, in the hope of beating the job to it. */
    if (fds[BELL].revents)
        bell_clear(shared->keeper_bell);
    if (fds[WITNESS].revents)
        replace_witness(keeper);
    uint64_t arrived = forward_step(&keeper->forwarder);
    /* Whatever has arrived: the terminal's SIGWINCH may have merged with one that we sent. */
    follow_size(keeper);
    if (fds[JOB].revents && end_watch_fired(&keeper->job_end))
        keeper_note_job_end(keeper);
    reap(keeper);
    stewardship_step(&keeper->stewardship);
    follow_stop(keeper, arrived);
    return arrived != 0;
}
