#include "base/child.h"

#include "base/scope.h"
#include "base/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { WAIT_BY_PIDFD = 3 /* P_PIDFD, which older C libraries lack. */, DEATH_WAIT_MS = 100 };

static int spawn(int socket, const char *argument, char *const *environment, pid_t *ret) {
    return spawn_apart(&(struct spawning){.words = (const char *const[]){"unstall", argument, NULL},
                                          .program = "/proc/self/exe",
                                          .environment = environment,
                                          .streams = {socket, -1, -1},
                                          .directory = "/"},
                       ret);
}

int child_start(struct child *child, const char *argument, char *const *environment, int type) {
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return last_error();
    SCOPED_FD int ours = ends[0];
    SCOPED_FD int theirs = ends[1];
    pid_t pid;
    int error = spawn(theirs, argument, environment, &pid);
    if (error)
        return error;
    child->socket = take_fd(&ours);
    child->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    child->pid = pid;
    return 0;
}

/* Whether it has died, or does within the time. */
static bool child_gone(const struct child *child, int wait_ms) {
    struct pollfd socket = {.fd = child->socket};
    return poll(&socket, 1, wait_ms) > 0;
}

static void forget(struct child *child) {
    close_fd(&child->socket);
    close_fd(&child->pidfd);
    child->pid = 0;
}

/* Its descriptors close before it has finished dying, which in a sick driver it may never do. */
static bool reap(const struct child *child, bool pid_is_ours) {
    for (int waited = 0; waited < DEATH_WAIT_MS; waited++) {
        siginfo_t info = {0};
        int failed = waitid((idtype_t)WAIT_BY_PIDFD, (id_t)child->pidfd, &info, WEXITED | WNOHANG);
        if (failed && errno != ECHILD && pid_is_ours)
            failed = waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG);
        if (failed || info.si_pid)
            return true;
        poll(NULL, 0, 1);
    }
    return false;
}

/* A child that died earlier may have been reaped by someone else, and its pid given to a process of
 * the job, so the pid is used only while the socket shows that it lives. */
bool child_kill(struct child *child) {
    if (!child->pid)
        return true;
    bool alive = !child_gone(child, 0);
    if (alive)
        kill(child->pid, SIGKILL);
    if (!child_gone(child, DEATH_WAIT_MS) || !reap(child, alive))
        return false;
    forget(child);
    return true;
}

void child_stop(struct child *child) {
    if (!child_kill(child))
        forget(child);
}

void child_confine(const char *name) {
    /* Should the parent have died already, the socket is at its end. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, name);
    /* A limit of one byte also keeps a crash from the system's crash reporter; zero does not. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
}
