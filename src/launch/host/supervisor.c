#include "launch/host/supervisor.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "launch/host/ending.h"
#include "launch/host/remains.h"
#include "probe/proc.h"
#include "remote/setting.h"
#include "wrap/setup.h"
#include "wrap/wrap.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static const double SETTLING = 1; /* For the job's other processes to follow its command. */
/* A job that let go of LIFE longer than this before its end had only closed its descriptors. */
static const double AGENT_DELAY = WRAP_LAST_WORDS + 12;

enum { OUT, ERR, LIFE, SIGNALS, CONTROL, SOURCES, PIPES = SIGNALS };
enum { LAST_PIECES = 64, LIFE_DESCRIPTOR = 100 /* Above those that scripts use. */ };

struct supervisor {
    struct arena *arena;
    struct charge *charge;
    struct job_state *state;
    struct pollfd sources[SOURCES];
    pid_t leader;     /* `unstall run` or docker; 0 once it has ended. */
    double released;  /* When the job let go of LIFE. */
    double next_look; /* At what is left of the job; 0 for never. */
    struct ending ending;
};

static _Noreturn void become_job(struct arena *arena, struct charge *charge, const int *inlets) {
    setsid();
    dup2(inlets[OUT], STDOUT_FILENO);
    dup2(inlets[ERR], STDERR_FILENO);
    /* Ranks fail one after another, and `unstall run` may stay for seconds to give its verdict. It
     * leaves this descriptor to the job alone, whose end is therefore seen at once. */
    if (!charge->container)
        fcntl(inlets[LIFE], F_DUPFD, LIFE_DESCRIPTOR);
    sigset_t none;
    sigemptyset(&none);
    for (int signo = 1; signo < NSIG; signo++)
        signal(signo, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);

    *LIST_PUSH(arena, charge->environment) = remains_mark(arena, &charge->state);
    setting_export(&charge->environment);
    *LIST_PUSH(arena, charge->arguments) = NULL;
    execv(charge->program, (char *const *)charge->arguments.at);
    dprintf(STDERR_FILENO, "unstall: cannot run %s: %s\n", charge->program, strerror(errno));
    _exit(WRAP_EXIT_FAILED);
}

/* A job whose output has no reader dies of SIGPIPE. So the supervisor's parent holds the pipes too,
 * and empties them if the supervisor dies first. */
static _Noreturn void stand_by(struct pollfd *sources, pid_t supervisor) {
    setup_keep_only((int[]){sources[OUT].fd, sources[ERR].fd}, 2);
    setup_retitle("unstall-standby", NULL);
    int status = 0;
    waitpid(supervisor, &status, 0);
    while (status && (sources[OUT].fd >= 0 || sources[ERR].fd >= 0) && poll(sources, LIFE, -1) > 0)
        for (int i = OUT; i <= ERR; i++) {
            char bytes[SPOOL_PIECE];
            if (sources[i].revents && read(sources[i].fd, bytes, sizeof bytes) <= 0)
                close_fd(&sources[i].fd);
        }
    _exit(0);
}

/* Returns in a child, which is the supervisor. */
static int open_pipes(struct supervisor *self, int *ret_inlets) {
    for (int i = 0; i < PIPES; i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return last_error();
        self->sources[i] = (struct pollfd){ends[0], POLLIN, 0};
        ret_inlets[i] = ends[1];
    }
    pid_t supervisor = fork();
    if (supervisor > 0)
        stand_by(self->sources, supervisor);
    return supervisor < 0 ? last_error() : 0;
}

static int start_job(struct supervisor *self) {
    int inlets[PIPES] = {0}, ends[2];
    int error = open_pipes(self, inlets);
    if (error)
        return error;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t heard;
    sigemptyset(&heard);
    sigaddset(&heard, SIGCHLD);
    sigaddset(&heard, SIGTERM);
    sigprocmask(SIG_BLOCK, &heard, NULL);
    signal(SIGTERM, SIG_DFL);
    self->sources[SIGNALS] = (struct pollfd){signalfd(-1, &heard, SFD_CLOEXEC), POLLIN, 0};
    self->sources[CONTROL] = (struct pollfd){self->charge->dir.control, POLLIN, 0};
    if (self->sources[SIGNALS].fd < 0 || pipe2(ends, O_CLOEXEC) < 0 || (self->leader = fork()) < 0)
        return last_error();
    if (self->leader == 0)
        become_job(self->arena, self->charge, inlets);

    /* Before its exec it has no process group to signal. */
    close(ends[1]);
    poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    close(ends[0]);
    for (int i = 0; i < PIPES; i++)
        close(inlets[i]);
    return 0;
}

/* Whether there was anything to read. */
static bool read_pipes(struct supervisor *self) {
    bool any = false;
    for (int i = 0; i < PIPES; i++) {
        struct pollfd *source = &self->sources[i];
        char bytes[SPOOL_PIECE];
        ssize_t got = source->revents ? read(source->fd, bytes, sizeof bytes) : -1;
        if (got > 0 && i != LIFE)
            spool_add(&self->charge->spool, i == OUT ? MARK_STDOUT : MARK_STDERR, bytes,
                      (size_t)got);
        if (got == 0)
            close_fd(&source->fd);
        if (got == 0 && i == LIFE)
            self->released = clock_wall();
        any |= got > 0;
    }
    return any;
}

/* Whoever sees a new state must find all the output that came before it. */
static void publish(struct supervisor *self) {
    for (int i = 0; i < LAST_PIECES && poll(self->sources, PIPES, 0) > 0 && read_pipes(self); i++)
        continue;
    (void)job_dir_write_state(&self->charge->dir, self->state);
}

/* False once there is no child left. */
static bool reap(struct supervisor *self) {
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid != self->leader)
            continue;
        double now = clock_wall();
        bool telling = !self->charge->container && now - self->released < AGENT_DELAY;
        self->leader = 0;
        FOR_EACH (claim, self->charge->claims)
            close_fd(claim);
        self->state->ended = telling ? self->released : now;
        self->state->status = shell_status(status);
        self->next_look = clock_steady() + (self->ending.begun ? 0 : SETTLING);
    }
    return pid == 0;
}

static void stop(struct supervisor *self, struct stop_request request) {
    self->state->stopped |= self->leader != 0;
    ending_begin(&self->ending, request, self->leader);
    self->next_look = clock_steady();
    publish(self);
}

static void hear_requests(struct supervisor *self) {
    struct signalfd_siginfo info;
    struct stop_request request;
    if (self->sources[SIGNALS].revents &&
        read(self->sources[SIGNALS].fd, &info, sizeof info) == sizeof info &&
        info.ssi_signo == SIGTERM)
        stop(self, stop_request_make(SIGTERM, self->state->kill_after));
    if (self->sources[CONTROL].revents &&
        read(self->sources[CONTROL].fd, &request, sizeof request) == sizeof request)
        stop(self, request);
}

static void look_at_remains(struct supervisor *self) {
    enum job_phase before = self->state->phase;
    if (self->ending.begun) {
        ending_step(self->arena, &self->ending, self->leader, self->state);
        bool hopeless = self->state->phase == PHASE_UNDYING;
        self->next_look = clock_steady() + (hopeless ? 5 : ENDING_STEP_MS / 1e3);
    } else {
        relative_list remains = remains_find(self->arena, NULL);
        self->state->phase = PHASE_LINGERING;
        remains_describe(self->arena, &remains, self->state);
        self->next_look = 0;
    }
    if (self->state->phase == PHASE_OVER && self->leader) /* Its status is yet to be reaped. */
        self->state->phase = before;
    if (self->state->phase == PHASE_OVER) /* Any child that is left is a hook. */
        self->next_look = 0;
    if (self->state->phase != before)
        publish(self);
}

static void supervise(struct supervisor *self) {
    do {
        poll(self->sources, SOURCES, self->next_look ? clock_ms_until(self->next_look) : -1);
        read_pipes(self);
        hear_requests(self);
        if (self->next_look && clock_steady() >= self->next_look)
            look_at_remains(self);
    } while (!self->sources[SIGNALS].revents || reap(self));

    self->state->phase = PHASE_OVER;
    remains_describe(self->arena, &(relative_list){0}, self->state);
    /* A container outlives a client that has crashed. */
    if (self->ending.begun || (self->charge->container && self->state->status))
        ending_step(self->arena, &self->ending, 0, self->state);
    publish(self);
    spool_finish(&self->charge->spool);
}

/* Writes an errno, or 0, to `report`. */
static _Noreturn void become_supervisor(struct arena *arena, struct charge *charge, int report) {
    const struct job_dir *dir = &charge->dir;
    int_list keep = int_list_copy(arena, &charge->claims);
    const int own[] = {report, dir->lock, dir->state, dir->output, dir->control};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        *LIST_PUSH(arena, keep) = own[i];
    setup_keep_only(keep.at, keep.len);
    setup_ignore_signals();

    struct supervisor self = {arena, charge, &charge->state, .ending = {.dir = dir}};
    int error = start_job(&self);
    if (!error) {
        setup_retitle("unstall-launch", (char *[]){(char *)charge->state.job, NULL});
        struct proc_stat stat = {0};
        (void)proc_stat(self.leader, &stat);
        charge->state.phase = PHASE_RUNNING;
        charge->state.leader = self.leader;
        charge->state.leader_started = stat.started;
        (void)job_dir_write_state(dir, &charge->state);
    }
    (void)fd_write_all(report, &error, sizeof error);
    close(report);
    if (!error)
        supervise(&self);
    _exit(0);
}

int supervisor_start(struct arena *arena, struct charge *charge) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return last_error();
    SCOPED_FD int report = ends[0];
    SCOPED_FD int reporter = ends[1];
    pid_t go_between = fork();
    if (go_between < 0)
        return last_error();
    if (go_between == 0) {
        setsid();
        if (fork() == 0)
            become_supervisor(arena, charge, reporter);
        _exit(0);
    }
    close_fd(&reporter);
    waitpid(go_between, NULL, 0);
    int error;
    return read(report, &error, sizeof error) == sizeof error ? error : -EAGAIN;
}
