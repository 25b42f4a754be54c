/* The watcher as a parent. It looks before it reaps (WNOWAIT), for three things are not its to
 * take: the job's status, which is the keeper's; a ptrace stop, which any wait reports to every
 * thread of the tracer whatever the flags; and the children of its other threads. */
#include "wrap/link.h"

#include "base/clock.h"
#include "base/scope.h"
#include "wrap/kin.h"
#include "wrap/process.h"

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static const double COLLECT_PATIENCE = 1;
static const double SURVEY_INTERVAL = 0.5;

struct listener {
    void (*reaped)(void *, pid_t pid, int status);
    void *context;
};

/* si_pid is 0 if there is nothing to see. */
static siginfo_t peek(idtype_t type, pid_t pid, int flags) {
    siginfo_t info = {0};
    waitid(type, (id_t)pid, &info, flags | WNOHANG | WNOWAIT);
    return info;
}

static bool is_end(const siginfo_t *info) {
    return info->si_pid > 0 && (info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
                                info->si_code == CLD_DUMPED);
}

static int wait_status(const siginfo_t *info) {
    if (info->si_code == CLD_EXITED)
        return W_EXITCODE(info->si_status, 0);
    return info->si_status | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0);
}

static bool reap_orphan(const struct wrap_link *link, const struct listener *listener,
                        const siginfo_t *info) {
    int status;
    pid_t pid = info->si_pid;
    if (!is_end(info) || pid == link->shared->job)
        return false;
    kin_remember(link->shared, pid);
    if (waitpid(pid, &status, WNOHANG) != pid)
        return false;
    if (!shared_forget_witness(link->shared, pid) && listener->reaped)
        listener->reaped(listener->context, pid, status);
    return true;
}

static void reap_orphans(const struct wrap_link *link, const struct listener *listener) {
    siginfo_t info;
    do
        info = peek(P_ALL, 0, WEXITED | __WNOTHREAD);
    while (reap_orphan(link, listener, &info));
    if (info.si_pid == 0)
        return;

    /* A child that we must leave alone hides those behind it. Ask for them by name. */
    SCOPED_ARENA struct arena arena = {0};
    int_list children = {0};
    process_add_children(&arena, &children, getpid());
    FOR_EACH (child, children) {
        info = peek(P_PID, *child, WEXITED);
        reap_orphan(link, listener, &info);
    }
}

/* The keeper stops while the job is stopped, so that the shell sees it. */
static void wake_keeper(const struct shared *shared) {
    if (getppid() == shared->keeper && process_is_stopped(shared->keeper))
        kill(shared->keeper, SIGCONT);
}

static void report_job_change(struct wrap_link *link, const siginfo_t *info) {
    struct shared *shared = link->shared;
    if (info->si_code == CLD_STOPPED) {
        shared->stop_signal = info->si_status;
        bell_ring(shared->keeper_bell);
    } else if (info->si_code == CLD_CONTINUED && link->job_change != CLD_CONTINUED) {
        wake_keeper(shared);
    }
    link->job_change = info->si_code;
}

/* The keeper holds us to WRAP_LAST_WORDS, but it may have been killed. */
static void limit_own_life(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = WRAP_LAST_WORDS + 1}, NULL);
}

static void handle_end(struct wrap_link *link) {
    struct shared *shared = link->shared;
    link->ended = true;
    epoll_ctl(link->wake_fd, EPOLL_CTL_DEL, link->job_end.fd, NULL);
    limit_own_life();
    shared_announce_end(shared);
    bell_ring(shared->keeper_bell);
    wake_keeper(shared);

    double deadline = clock_steady() + COLLECT_PATIENCE;
    for (size_t i = 0; i < shared->streams; i++)
        shared_collected(shared, i, deadline);
    if (getppid() == shared->keeper) /* It is the job's parent if we are not. */
        shared_await(&shared->job_status, STATUS_UNKNOWN, deadline);
}

static void check_job(struct wrap_link *link, bool signalled) {
    struct shared *shared = link->shared;
    bool ended = shared->job_ended || end_watch_fired(&link->job_end);
    siginfo_t info = peek(P_PID, shared->job, WEXITED | WSTOPPED | WCONTINUED);
    if (is_end(&info))
        shared->job_status = wait_status(&info);
    if (ended || is_end(&info))
        handle_end(link);
    else if (signalled)
        report_job_change(link, &info);
}

static void serve_steward(struct wrap_link *link) {
    bell_clear(link->shared->watcher_bell);
    double now = clock_steady();
    if (!link->ended && now - link->surveyed_at >= SURVEY_INTERVAL) {
        link->surveyed_at = now;
        kin_survey(link->shared);
    }
}

bool wrap_reap(struct wrap_link *link, void (*reaped)(void *, pid_t pid, int status), void *context,
               int *ret_status) {
    struct signalfd_siginfo child;
    bool signalled = read(link->children_fd, &child, sizeof child) > 0;
    if (link->shared->stewarded)
        serve_steward(link);
    if (!link->ended)
        check_job(link, signalled);
    reap_orphans(link, &(struct listener){reaped, context});
    if (link->ended)
        *ret_status = link->shared->job_status;
    return link->ended;
}
