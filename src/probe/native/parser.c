#include "probe/native/parser.h"

#include "base/clock.h"
#include "probe/native/native.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { WAIT_BY_PIDFD = 3 /* P_PIDFD, which older C libraries lack. */, DEATH_WAIT_MS = 100 };

static int spawn(int socket, pid_t *ret) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char *arguments[] = {"unstall", NATIVE_CHILD_ARGUMENT, NULL}, *environment[] = {NULL};
    int error = posix_spawn(ret, "/proc/self/exe", &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

static int start(struct parser *parser) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return last_error();
    SCOPED_FD int ours = ends[0];
    SCOPED_FD int theirs = ends[1];
    pid_t pid;
    int error = spawn(theirs, &pid);
    if (error)
        return error;
    parser->socket = take_fd(&ours);
    parser->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    parser->pid = pid;
    return 0;
}

static bool hung_up(const struct parser *parser, int wait_ms) {
    struct pollfd socket = {.fd = parser->socket};
    return poll(&socket, 1, wait_ms) > 0;
}

/* A child that died earlier may have been reaped by someone else, and its pid given to a process of
 * the job, so the pid is used only while the socket shows that it lives. One that is stuck in the
 * kernel is not waited for. */
void parser_stop(struct parser *parser) {
    if (!parser->pid)
        return;
    bool alive = !hung_up(parser, 0);
    if (alive)
        kill(parser->pid, SIGKILL);
    siginfo_t info;
    if (hung_up(parser, DEATH_WAIT_MS) &&
        waitid((idtype_t)WAIT_BY_PIDFD, (id_t)parser->pidfd, &info, WEXITED) < 0 &&
        errno != ECHILD && alive)
        waitid(P_PID, (id_t)parser->pid, &info, WEXITED);
    close_fd(&parser->socket);
    close_fd(&parser->pidfd);
    buf_release(&parser->received);
    parser->pid = 0;
}

int parser_ask(struct parser *parser, const struct question *question, int file, int root) {
    if (parser->pid && hung_up(parser, 0))
        parser_stop(parser);
    int error = parser->pid ? 0 : start(parser);
    if (error)
        return error;

    int fds[QUESTION_FDS] = {file, root};
    size_t fds_size = (root < 0 ? 1 : 2) * sizeof fds[0];
    union question_control control;
    memset(&control, 0, sizeof control);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(fds_size);
    memcpy(CMSG_DATA(&control.header), fds, fds_size);
    struct iovec vector = {(void *)question, sizeof *question};
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(fds_size)};
    buf_truncate(&parser->received, 0);
    /* The socket is empty, so the whole question fits. */
    if (sendmsg(parser->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof *question)
        return 0;
    parser_stop(parser);
    return -EPIPE;
}

int parser_await(struct parser *parser, double deadline, const char **ret_bytes, size_t *ret_size) {
    enum { CHUNK = 16 * 1024 };
    struct buf *received = &parser->received;
    for (;;) {
        uint32_t size;
        if (received->len >= sizeof size) {
            memcpy(&size, received->data, sizeof size);
            if (size > ANSWER_LIMIT)
                return -EMSGSIZE;
            if (received->len - sizeof size >= size) {
                *ret_bytes = received->data + sizeof size;
                *ret_size = size;
                return 0;
            }
        }
        struct pollfd socket = {.fd = parser->socket, .events = POLLIN};
        if (poll(&socket, 1, clock_ms_until(deadline)) == 0)
            return -ETIMEDOUT;
        ssize_t got = recv(parser->socket, buf_reserve(received, CHUNK), CHUNK, MSG_DONTWAIT);
        if (got > 0)
            buf_commit(received, (size_t)got);
        else if (got == 0 || (errno != EAGAIN && errno != EINTR))
            return -EPIPE;
    }
}
