#include "hooks/call.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "hooks/hooks.h"
#include "model/mask.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

static const double LAST_WORDS_SECONDS =
    1; /* From SIGTERM to SIGKILL, and from that to giving up. */

enum { CHUNK = 64 * 1024, LOOK_MS = 50, LAST_LOOK_MS = 2, QUOTE_LIMIT = 200 };

static bool is_withheld(const char *entry, const string_list *variables) {
    static const char *const ours[] = {"UNSTALL_TOKEN", NOTIFY_VARIABLE "=", "UNSTALL_RESUME_FD="};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        if (text_starts(entry, ours[i]))
            return true;
    FOR_EACH (variable, *variables)
        if (!strncmp(entry, *variable, strcspn(*variable, "=") + 1))
            return true;
    return false;
}

static char **environment_of(struct arena *arena, const struct call_order *call) {
    string_list entries = {0};
    for (char **entry = environ; *entry; entry++)
        if (!is_withheld(*entry, &call->variables))
            *LIST_PUSH(arena, entries) = *entry;
    FOR_EACH (variable, call->variables)
        *LIST_PUSH(arena, entries) = *variable;
    *LIST_PUSH(arena, entries) = NULL;
    return (char **)entries.at;
}

/* A file in memory never makes its writer wait, and can be opened again as /dev/stdin. */
static int open_input(const char *text) {
    SCOPED_FD int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0)
        return last_error();
    int error = text ? fd_write_all(fd, text, strlen(text)) : 0;
    return error ? error : lseek(fd, 0, SEEK_SET) < 0 ? last_error() : take_fd(&fd);
}

static int spawn(const struct call_order *call, int output, pid_t *ret) {
    SCOPED_ARENA struct arena scratch = {0};
    SCOPED_FD int input = open_input(call->input);
    if (input < 0)
        return input;
    return spawn_apart(&(struct spawning){.words = call->words,
                                          .environment = environment_of(&scratch, call),
                                          .streams = {input, output, output},
                                          .blocked = call->sheltered ? SIGTERM : 0},
                       ret);
}

static void read_some(int *fd, size_t kept, struct buf *output) {
    ssize_t got = *fd < 0 ? 0 : read(*fd, buf_reserve(output, CHUNK), CHUNK);
    if (got == 0)
        close_fd(fd);
    if (got > 0)
        buf_commit(output, (size_t)got);
    if (output->len > kept)
        buf_drop(output, output->len - kept);
}

/* Gives its status or -ETIMEDOUT, and leaves it unreaped, so that its pid still names its group. */
static int follow(pid_t pid, int *fd, double seconds, size_t kept, struct buf *output) {
    for (double deadline = clock_steady() + seconds; clock_steady() < deadline;) {
        poll(&(struct pollfd){*fd, POLLIN, 0}, 1, *fd < 0 ? LAST_LOOK_MS : LOOK_MS);
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0)
            return last_error();
        read_some(fd, kept, output);
        if (info.si_pid)
            return info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
    }
    return -ETIMEDOUT;
}

int call_run(const struct call_order *call, struct buf *output) {
    spawn_keep_statuses();
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return last_error();
    SCOPED_FD int fd = ends[0];
    pid_t pid = 0;
    int error = spawn(call, ends[1], &pid);
    close(ends[1]);
    if (error)
        return error;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    size_t kept = call->kept ? call->kept : CALL_OUTPUT_KEPT;
    int status = follow(pid, &fd, call->seconds, kept, output);
    static const int endings[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; status == -ETIMEDOUT && i < COUNT_OF(endings); i++) {
        kill(-pid, endings[i]);
        (void)follow(pid, &fd, LAST_WORDS_SECONDS, kept, output);
    }
    waitpid(pid, NULL, WNOHANG);
    return status;
}

const char *call_last_words(struct arena *arena, const struct buf *output) {
    const char *text = buf_text(output);
    size_t end = output->len;
    while (end && isspace((unsigned char)text[end - 1]))
        end--;
    size_t start = end;
    while (start && text[start - 1] != '\n')
        start--;
    return mask_secrets(arena, text + start, end - start, QUOTE_LIMIT);
}
