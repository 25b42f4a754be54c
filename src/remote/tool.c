#include "remote/tool.h"

#include "base/clock.h"
#include "base/spawn.h"
#include "base/text.h"
#include "remote/reasons.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { CHUNK = 64 << 10, WORDS_KEPT = 4096, OUTPUT_LIMIT = 256 << 20, SPARE_DESCRIPTORS = 64 };
static const double CAPTURE_SECONDS = 180;

static struct rlimit given_limit, raised_limit;
static struct arena dismissed_memory;
static LIST(struct tool) dismissed;

void words_add(struct arena *arena, string_list *list, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (words[i])
            *LIST_PUSH(arena, *list) = words[i];
}

const char *word_flag(struct arena *arena, const char *flag, const char *value) {
    return value ? arena_printf(arena, "%s=%s", flag, value) : NULL;
}

char **tool_environment(struct arena *arena, bool (*unwanted)(const char *entry)) {
    LIST(char *) kept = {0};
    for (char **entry = environ; *entry; entry++)
        if (!text_starts(*entry, "SSH_ASKPASS") && !text_starts(*entry, "DISPLAY=") &&
            !(unwanted && unwanted(*entry)))
            *LIST_PUSH(arena, kept) = *entry;
    *LIST_PUSH(arena, kept) = "SSH_ASKPASS_REQUIRE=never";
    *LIST_PUSH(arena, kept) = NULL;
    return kept.at;
}

int tool_allow_descriptors(size_t count) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return last_error();
    if (limit.rlim_cur >= count + SPARE_DESCRIPTORS)
        return 0;
    if (limit.rlim_max < count + SPARE_DESCRIPTORS)
        return -EMFILE;
    if (!given_limit.rlim_cur)
        given_limit = limit;
    raised_limit = (struct rlimit){limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised_limit) < 0 ? last_error() : 0;
}

static int spawn(const string_list *command, char *const *environment, int stream, int errors,
                 pid_t *ret) {
    SCOPED_FREE const char **words = must_alloc((command->len + 1) * sizeof *words);
    memcpy(words, command->at, command->len * sizeof *words);
    if (given_limit.rlim_cur)
        setrlimit(RLIMIT_NOFILE, &given_limit);
    int error = spawn_apart(&(struct spawning){.words = words,
                                               .environment = environment,
                                               .streams = {stream, stream, errors}},
                            ret);
    if (given_limit.rlim_cur)
        setrlimit(RLIMIT_NOFILE, &raised_limit);
    return error;
}

/* One socket serves both ways: it saves a descriptor, and writing to it raises no SIGPIPE. */
int tool_start(struct tool *tool, const string_list *command, char *const *environment) {
    spawn_keep_statuses();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return last_error();
    SCOPED_FD int stream = ends[0];
    SCOPED_FD int their_stream = ends[1];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return last_error();
    SCOPED_FD int errors = ends[0];
    SCOPED_FD int their_errors = ends[1];
    fcntl(stream, F_SETFL, O_NONBLOCK);
    fcntl(errors, F_SETFL, O_NONBLOCK);
    pid_t pid;
    int error = spawn(command, environment, their_stream, their_errors, &pid);
    if (!error)
        *tool = (struct tool){pid, take_fd(&stream), take_fd(&errors)};
    return error;
}

static ssize_t read_or_close(int *fd, char *bytes) {
    ssize_t got = *fd < 0 ? 0 : read(*fd, bytes, CHUNK);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        close_fd(fd);
    return got;
}

ssize_t tool_read_output(struct tool *tool, struct buf *output) {
    char bytes[CHUNK];
    ssize_t got = read_or_close(&tool->stream, bytes);
    buf_add(output, bytes, (size_t)MAX(got, 0));
    return got;
}

void tool_keep_words(struct buf *said, const char *bytes, size_t size) {
    for (size_t i = size - MIN(size, (size_t)WORDS_KEPT); i < size; i++)
        if (bytes[i] && bytes[i] != '\r')
            buf_putc(said, bytes[i]);
    if (said->len > WORDS_KEPT)
        buf_drop(said, said->len - WORDS_KEPT);
}

ssize_t tool_read_errors(struct tool *tool, struct buf *said) {
    char bytes[CHUNK];
    ssize_t got = read_or_close(&tool->errors, bytes);
    tool_keep_words(said, bytes, (size_t)MAX(got, 0));
    return got;
}

/* It is left unreaped, so that its number goes on naming its process group. */
bool tool_exited(const struct tool *tool, int *ret_status) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)tool->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid)
        return false;
    *ret_status = info.si_status + (info.si_pid && info.si_code != CLD_EXITED ? 128 : 0);
    return true;
}

void tool_terminate(const struct tool *tool) {
    if (tool->pid)
        kill(-tool->pid, SIGTERM);
}

/* Kills whatever is left of it. */
static void tool_stop(struct tool *tool) {
    enum { DEATH_WAIT_MS = 100 };
    if (!tool->pid)
        return;
    close_fd(&tool->stream);
    close_fd(&tool->errors);
    kill(-tool->pid, SIGKILL);
    for (int waited = 0; waited < DEATH_WAIT_MS && !waitpid(tool->pid, NULL, WNOHANG); waited++)
        poll(NULL, 0, 1);
    tool->pid = 0;
}

/* Gives how many are left. */
static size_t stop_exited(void) {
    int status;
    FOR_EACH (tool, dismissed)
        if (tool_exited(tool, &status))
            tool_stop(tool);
    LIST_FILTER(tool, dismissed, tool->pid);
    return dismissed.len;
}

void tool_dismiss(struct tool *tool) {
    int status;
    if (tool->pid && !tool_exited(tool, &status)) {
        close_fd(&tool->stream);
        close_fd(&tool->errors);
        tool_terminate(tool);
        *LIST_PUSH(&dismissed_memory, dismissed) = *tool;
        tool->pid = 0;
    }
    tool_stop(tool);
    stop_exited();
}

void tools_reap(double seconds) {
    for (double end = clock_steady() + seconds; stop_exited() && clock_steady() < end;)
        poll(NULL, 0, 2);
    FOR_EACH (tool, dismissed)
        tool_stop(tool);
    dismissed.len = 0;
}

int tool_capture(struct arena *arena, const string_list *command, char *const *environment,
                 int wake_fd, struct buf *output, const char **ret_problem) {
    SCOPED_BUF struct buf said = {0};
    return tool_capture_within(arena, command, environment, wake_fd, CAPTURE_SECONDS, output, &said,
                               ret_problem);
}

int tool_capture_within(struct arena *arena, const string_list *command, char *const *environment,
                        int wake_fd, double seconds, struct buf *output, struct buf *said,
                        const char **ret_problem) {
    SCOPED(tool_stop) struct tool tool = {0};
    int error = tool_start(&tool, command, environment), status = 0;
    if (error) {
        *ret_problem = reason_not_started(arena, command->at[0], error);
        return error;
    }
    shutdown(tool.stream, SHUT_WR);
    double deadline = clock_steady() + seconds;
    for (bool exited = false; !exited;) {
        struct pollfd all[] = {
            {wake_fd, POLLIN, 0}, {tool.stream, POLLIN, 0}, {tool.errors, POLLIN, 0}};
        poll(all, COUNT_OF(all), tool.stream < 0 ? 2 : 200);
        if (all[0].revents) {
            *ret_problem = "interrupted";
            return -EINTR;
        }
        exited = tool_exited(&tool, &status);
        while (output->len <= OUTPUT_LIMIT && tool_read_output(&tool, output) > 0)
            continue;
        tool_read_errors(&tool, said);
        if (reason_is_final(buf_text(said)))
            status = exited = true;
        if (!exited && (output->len > OUTPUT_LIMIT || clock_steady() > deadline)) {
            *ret_problem = arena_printf(arena, "%s does not finish", command->at[0]);
            return -ETIMEDOUT;
        }
    }
    if (status)
        *ret_problem = reason_of(arena, command->at[0], status, buf_text(said)).text;
    return status ? -EIO : 0;
}
