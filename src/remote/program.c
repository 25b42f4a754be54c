#include "remote/program.h"

#include "base/clock.h"
#include "base/spawn.h"
#include "base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { ANSWER_LIMIT = 4 << 20, READ_SIZE = 16384, RECHECK_MS = 20 };

void program_answer_release(struct program_answer *answer) {
    buf_release(&answer->out);
    buf_release(&answer->err);
}

static int spawn(const char *const *arguments, int out, int err, pid_t *ret) {
    return spawn_apart(
        &(struct spawning){.words = arguments, .environment = environ, .streams = {-1, out, err}},
        ret);
}

/* Whether anything came. The descriptor is not polled again after its end. */
static bool gather(struct pollfd *source, struct buf *into) {
    if (!source->revents)
        return false;
    ssize_t got = read(source->fd, buf_reserve(into, READ_SIZE), READ_SIZE);
    buf_commit(into, got > 0 && into->len < ANSWER_LIMIT ? (size_t)got : 0);
    if (got == 0)
        source->fd = -1;
    return got > 0;
}

/* It waits for the program and not for the end of its output, which a daemon may have inherited. */
static int collect(pid_t pid, int out, int err, double deadline, struct program_answer *answer) {
    struct pollfd sources[] = {{out, POLLIN, 0}, {err, POLLIN, 0}};
    int status = 0;
    for (bool ended = false; clock_steady() < deadline;) {
        ended = ended || waitpid(pid, &status, WNOHANG) == pid;
        bool closed = sources[0].fd < 0 && sources[1].fd < 0;
        if (poll(sources, COUNT_OF(sources), ended ? 0 : closed ? 1 : RECHECK_MS) < 0)
            continue;
        bool more = gather(&sources[0], &answer->out);
        more |= gather(&sources[1], &answer->err);
        if (ended && !more)
            return shell_status(status);
    }
    if (waitpid(pid, NULL, WNOHANG) == 0)
        kill(-pid, SIGKILL);
    return -ETIMEDOUT;
}

int program_ask(const char *const *arguments, double seconds, struct program_answer *answer) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return last_error();
    SCOPED_FD int out = ends[0];
    SCOPED_FD int out_inlet = ends[1];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return last_error();
    SCOPED_FD int err = ends[0];
    SCOPED_FD int err_inlet = ends[1];

    pid_t pid;
    int error = spawn(arguments, out_inlet, err_inlet, &pid);
    if (error)
        return error;
    close_fd(&out_inlet);
    close_fd(&err_inlet);
    return collect(pid, out, err, clock_steady() + seconds, answer);
}

const char *program_complaint(struct arena *arena, const struct program_answer *answer,
                              const char *fallback) {
    const char *text = buf_text(&answer->err);
    size_t end = answer->err.len;
    while (end && isspace((unsigned char)text[end - 1]))
        end--;
    const char *newline = memrchr(text, '\n', end), *line = newline ? newline + 1 : text;
    return end ? text_clean(arena, line, (size_t)(text + end - line), 300) : fallback;
}
