#include "wrap/job.h"

#include "base/text.h"
#include "wrap/setup.h"
#include "wrap/wrap.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

void job_set_aside(struct inheritance *ret) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &ret->blocked);
    /* While SIGCHLD is ignored, the kernel throws exit statuses away. */
    ret->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;

    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0) {
            setup_nullify(fd);
            fcntl(fd, F_SETFD, FD_CLOEXEC);
        }
}

bool job_would_ignore(int signo) {
    struct sigaction action;
    return sigaction(signo, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void job_take_stock(struct inheritance *inheritance) {
    /* One that is written to may be stdout as well. */
    bool only_read = (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY;
    inheritance->input_offset = only_read ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
    terminal_save(&inheritance->terminal);
}

void job_put_back(const struct inheritance *inheritance) {
    if (inheritance->input_offset >= 0)
        lseek(STDIN_FILENO, inheritance->input_offset, SEEK_SET);
    terminal_restore(&inheritance->terminal);
}

static const char *exec_failure(const char *program, int error) {
    if (error != ENOENT)
        return strerror(error);
    if (!strchr(program, '/'))
        return "command not found";
    return access(program, F_OK) == 0 ? "its interpreter does not exist" : strerror(error);
}

void job_exec(struct shared *shared, char *const *command, const struct inheritance *inheritance) {
    if (inheritance->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
    execvp(command[0], command);

    int error = errno;
    shared->exec_failed = true;
    struct arena arena = {0};
    dprintf(STDERR_FILENO, "unstall: cannot run '%s': %s\n", text_clean_name(&arena, command[0]),
            exec_failure(command[0], error));
    _exit(error == ENOENT ? WRAP_EXIT_NOT_FOUND : WRAP_EXIT_CANNOT_RUN);
}

/* Lets a blocked signal take its default action. */
static void suffer(int signo) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signo);
    sighandler_t inherited = signal(signo, SIG_DFL);
    kill(getpid(), signo);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
    if (inherited == SIG_IGN) /* For the next attempt. */
        signal(signo, SIG_IGN);
}

void job_mirror_stop(int signo) {
    suffer(signo);
}

void job_mirror_end(int status) {
    if (!WIFSIGNALED(status))
        _exit(WEXITSTATUS(status));
    prctl(PR_SET_DUMPABLE, 0); /* Our core would overwrite the job's. */
    suffer(WTERMSIG(status));
    _exit(128 + WTERMSIG(status)); /* The first process of a container cannot signal itself. */
}
