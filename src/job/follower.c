#include "job/follower.h"

#include "base/file.h"
#include "base/signals.h"
#include "job/control.h"
#include "job/post.h"
#include "probe/exits.h"
#include "probe/proc.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

struct root {
    int pid, pidfd;
    int64_t started;
    bool ended;
};

struct follower {
    struct arena arena;
    struct post post;
    LIST(struct root) roots;
    bool exact;
};

/* A zombie with threads is only a main thread that has left early. */
static bool lives(int pid, int64_t started) {
    struct proc_stat stat;
    return proc_stat(pid, &stat) == 0 && stat.started == started &&
           (stat.state != 'Z' || stat.threads > 1);
}

/* Of several roots' statuses a failure counts first, and then one that is not known. */
static void note_ending(struct follower *follower, struct root *root) {
    int status = exits_status(root->pid, root->started, root->pidfd);
    int *overall = &follower->post.circumstances.status;
    if (*overall <= 0 && status)
        *overall = status;
    root->ended = true;
    close_fd(&root->pidfd);
}

static bool ranks_live(const struct follower *follower) {
    FOR_EACH (track, follower->post.observer.seen.analysis.history.processes)
        if ((track->ranked || track->principal) && lives(track->pid, track->started))
            return true;
    return false;
}

static void review_ending(void *context) {
    struct follower *follower = context;
    bool ended = true;
    FOR_EACH (root, follower->roots) {
        if (!root->ended && !lives(root->pid, root->started))
            note_ending(follower, root);
        ended &= root->ended;
    }
    follower->post.circumstances.ended = ended && (follower->exact || !ranks_live(follower));
}

static int live_pidfd(const struct follower *follower) {
    FOR_EACH (root, follower->roots)
        if (root->pidfd >= 0)
            return root->pidfd;
    return -1;
}

static void write_out(void *context, const char *text) {
    (void)context;
    (void)fd_write_all(STDOUT_FILENO, text, strlen(text));
}

/* A sample may hold one of the job's threads for a moment, so Ctrl-Z too must wait for its end. */
static int open_signals(void) {
    sigset_t set = signals_heeded((int[]){SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGTSTP, 0});
    int fd = sigprocmask(SIG_BLOCK, &set, NULL) < 0 ? -1 : signalfd(-1, &set, SFD_CLOEXEC);
    return fd < 0 ? last_error() : fd;
}

/* Gives a signal that ends the watch, or 0. */
static int attend(struct follower *follower, int signals) {
    struct pollfd fds[] = {
        {signals, POLLIN, 0}, {STDOUT_FILENO, 0, 0}, {live_pidfd(follower), POLLIN, 0}};
    post_attend(&follower->post, fds, COUNT_OF(fds));
    struct signalfd_siginfo info;
    if (!fds[0].revents || read(signals, &info, sizeof info) != sizeof info)
        return fds[1].revents ? SIGPIPE : 0;
    if (info.ssi_signo != SIGTSTP)
        return (int)info.ssi_signo;
    raise(SIGSTOP);
    return 0;
}

static void start(struct follower *follower, const struct follower_options *options) {
    FOR_EACH (pid, options->roots) {
        struct proc_stat stat = {.started = -1};
        int pidfd = (int)syscall(SYS_pidfd_open, *pid, 0);
        (void)proc_stat(*pid, &stat);
        *LIST_PUSH(&follower->arena, follower->roots) =
            (struct root){.pid = *pid, .pidfd = pidfd, .started = stat.started};
    }
    struct post *post = &follower->post;
    post->listener = options->serve ? control_listen(options->roots.at[0]) : -1;
    post->command = options->command;
    post->before_look = review_ending;
    post->context = follower;
    observer_init(&post->observer, &(struct origin){.roots = options->roots}, options->limits);
    struct voice voice = {
        .say = write_out, .terminal = isatty(STDOUT_FILENO), .style = options->style};
    post->exporter =
        (struct exporter){.options = options->metrics, .voice = voice, .command = post->command};
    journal_init(&post->journal, voice, options->directory, NULL, "start", options->roots.at[0]);
    annalist_open(&post->annalist, options->directory, false);
}

int follower_follow(const struct follower_options *options, struct follower_outcome *ret) {
    SCOPED_FD int signals = open_signals();
    if (signals < 0)
        return signals;
    struct follower follower = {.exact = options->exact};
    struct post *post = &follower.post;
    start(&follower, options);
    int signal = 0;
    for (review_ending(&follower); !post->circumstances.ended && !signal; review_ending(&follower))
        signal = attend(&follower, signals);
    if (signal)
        post_detach(post);
    else
        post_finish(post);
    *ret = (struct follower_outcome){post->observer.seen.analysis.verdict.state, signal};
    post_release(post);
    FOR_EACH (root, follower.roots)
        close_fd(&root->pidfd);
    arena_release(&follower.arena);
    return 0;
}
