#include "wrap/outputs.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/scope.h"
#include "wrap/setup.h"
#include "wrap/terminal.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { MAX_RESTARTS = 16, MAX_KEPT = OUTPUTS_MAX_KEEP + 4 * MAX_RELAYS + 3 };
static const double CATCH_UP_PATIENCE = 0.25;
enum { CATCH_UP_RECHECK_US = 1000 };

enum kind { KIND_OTHER, KIND_FILE, KIND_STREAM, KIND_TERMINAL };

struct destination {
    enum kind kind;
    dev_t device;
    ino_t inode;
};

static bool is_stream_socket(int fd) {
    int type;
    socklen_t size = sizeof type;
    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

static struct destination identify(int fd) {
    struct stat status;
    if (fstat(fd, &status) < 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ||
        fcntl(fd, F_GETFD) & FD_CLOEXEC)
        return (struct destination){KIND_OTHER, 0, 0};

    unsigned device; /* Unlike st_rdev, this sees through /dev/tty. */
    if (isatty(fd))
        return (struct destination){KIND_TERMINAL,
                                    ioctl(fd, TIOCGDEV, &device) == 0 ? device : status.st_rdev, 0};
    enum kind kind = KIND_OTHER;
    if (S_ISFIFO(status.st_mode) || is_stream_socket(fd))
        kind = KIND_STREAM;
    else if (S_ISREG(status.st_mode))
        kind = KIND_FILE;
    return (struct destination){kind, status.st_dev, status.st_ino};
}

static int open_source(enum kind kind, int fd, int *ret_source, int *ret_inlet) {
    int ends[2];
    if (kind == KIND_TERMINAL) {
        int error = terminal_open_like(fd, &ends[0], &ends[1]);
        if (error < 0)
            return error;
    } else if (kind != KIND_STREAM) {
        return -ENOTSUP;
    } else if (pipe2(ends, O_CLOEXEC) < 0) {
        return last_error();
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *ret_source = ends[0];
    *ret_inlet = ends[1];
    return 0;
}

static struct output *add_output(struct outputs *outputs, int fd, int source, int inlet) {
    struct output *output = &outputs->at[outputs->shared->relay_count++];
    *output = (struct output){.ends = {source, fd, -1}, .inlet = inlet};
    output->serves[fd] = true;
    ioctl(fd, TIOCGWINSZ, &output->size);
    tcgetattr(inlet, &output->settings);
    return output;
}

/* Gives NULL if the output is left alone. */
static struct output *add_stream(struct outputs *outputs, enum kind kind, int fd) {
    int source = -1, inlet = -1;
    if (open_source(kind, fd, &source, &inlet) < 0)
        return NULL;
    outputs->shared->streams++;
    return add_output(outputs, fd, source, inlet);
}

/* Gives the output that is to speak, if stderr leads anywhere. */
static struct output *plan(struct outputs *outputs, bool capture) {
    struct destination out = identify(STDOUT_FILENO), err = identify(STDERR_FILENO);
    outputs->shared->on_terminal = err.kind == KIND_TERMINAL;

    struct output *speaker = NULL;
    if (capture) {
        struct output *first = add_stream(outputs, out.kind, STDOUT_FILENO);
        if (out.kind != err.kind || out.device != err.device || out.inode != err.inode) {
            speaker = add_stream(outputs, err.kind, STDERR_FILENO);
        } else if (first) { /* Two channels to one place would mix up the order. */
            first->serves[STDERR_FILENO] = true;
            speaker = first;
        }
    }
    /* Even a write to a file can block, so the watcher never does it itself. */
    if (!speaker && err.kind != KIND_OTHER)
        speaker = add_output(outputs, STDERR_FILENO, -1, -1);
    return speaker;
}

static int start_relay(struct outputs *outputs, size_t index) {
    pid_t pid = fork();
    if (pid < 0)
        return last_error();
    if (pid == 0)
        relay_run(outputs->shared, index, &outputs->at[index].ends);
    outputs->shared->relays[index].pid = pid;
    return 0;
}

int outputs_start(struct outputs *outputs, struct shared *shared, bool capture) {
    outputs->shared = shared;
    struct output *speaker = plan(outputs, capture);
    if (speaker) {
        int pair[2];
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
            return last_error();
        speaker->ends.words = pair[0];
        shared->words_fd = pair[1];
    }
    for (size_t i = 0; i < shared->relay_count; i++) {
        int bell = shared->relays[i].bell = bell_create();
        int error = bell < 0 ? bell : start_relay(outputs, i);
        if (error < 0)
            return error;
    }
    return 0;
}

void outputs_connect(const struct outputs *outputs) {
    for (size_t i = 0; i < outputs->shared->streams; i++)
        for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
            if (outputs->at[i].serves[fd])
                dup2(outputs->at[i].inlet, fd);
}

void outputs_catch_up(struct outputs *outputs) {
    double deadline = clock_steady() + CATCH_UP_PATIENCE;
    shared_collect_again(outputs->shared);
    for (size_t i = 0; i < outputs->shared->relay_count; i++) {
        shared_collected(outputs->shared, i, deadline);
        while (fd_unread(outputs->at[i].ends.words) > 0 && clock_steady() < deadline)
            usleep(CATCH_UP_RECHECK_US);
    }
}

void outputs_start_afresh(struct outputs *outputs) {
    for (size_t i = 0; i < outputs->shared->streams; i++) {
        struct shared_relay *relay = &outputs->shared->relays[i];
        const struct output *output = &outputs->at[i];
        /* Bytes are left unread behind a reader that has stalled. */
        uint64_t head = relay->ring.head;
        relay->start = head + fd_unread(output->ends.source);
        fcntl(output->inlet, F_SETFL, 0);
        tcsetattr(output->inlet, TCSANOW, &output->settings);
    }
}

void outputs_let_go(struct outputs *outputs, const int *keep, size_t count) {
    outputs->let_go = true;
    int kept[MAX_KEPT];
    memcpy(kept, keep, count * sizeof *keep);
    size_t total = count;
    kept[total++] = outputs->shared->words_fd;
    for (size_t i = 0; i < outputs->shared->relay_count; i++) {
        struct output *output = &outputs->at[i];
        close_fd(&output->inlet);
        kept[total++] = output->ends.source;
        kept[total++] = output->ends.destination;
        kept[total++] = output->ends.words;
        kept[total++] = outputs->shared->relays[i].bell;
    }
    /* Nobody waits for a file to be closed, and through /proc the watcher can find it here. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (identify(fd).kind == KIND_FILE)
            kept[total++] = fd;
    setup_keep_only(kept, total);
}

void outputs_reaped(struct outputs *outputs, pid_t pid, int status) {
    for (size_t i = 0; i < outputs->shared->relay_count; i++) {
        struct shared_relay *relay = &outputs->shared->relays[i];
        struct output *output = &outputs->at[i];
        if (relay->pid != pid)
            continue;
        if (WIFSIGNALED(status) && output->restarts++ < MAX_RESTARTS &&
            start_relay(outputs, i) == 0)
            return;

        /* This is what gives the job its EPIPE, and the reader its end of file. */
        relay->pid = 0;
        bool still_needed =
            !outputs->let_go && i >= outputs->shared->streams; /* By the next job. */
        close_fd(&output->ends.source);
        close_fd(&output->ends.words);
        if (!still_needed && identify(output->ends.destination).kind != KIND_FILE)
            setup_nullify(output->ends.destination);
        shared_publish(&relay->collected, INT_MAX);
    }
}

bool outputs_resize(struct outputs *outputs) {
    bool resized = false;
    for (size_t i = 0; i < outputs->shared->streams; i++) {
        struct output *output = &outputs->at[i];
        if (terminal_follow_size(output->ends.destination, output->ends.source, &output->size))
            resized = true;
    }
    return resized;
}

void outputs_close(struct outputs *outputs) {
    outputs->shared->closing = true;
    for (size_t i = 0; i < outputs->shared->relay_count; i++) {
        const struct shared_relay *relay = &outputs->shared->relays[i];
        bell_ring(relay->bell);
        if (relay->pid > 0)
            kill(relay->pid, SIGCONT); /* In case someone has stopped it. */
    }
}

bool outputs_done(const struct outputs *outputs) {
    for (size_t i = 0; i < outputs->shared->relay_count; i++)
        if (outputs->shared->relays[i].pid > 0 && !outputs->shared->relays[i].lingering)
            return false;
    return true;
}

bool outputs_owe_bytes(const struct outputs *outputs) {
    for (size_t i = 0; i < outputs->shared->streams; i++) {
        const struct shared_relay *relay = &outputs->shared->relays[i];
        if (relay->pid == 0)
            continue;
        size_t unread = fd_unread(outputs->at[i].ends.source);
        if (shared_collected(outputs->shared, i, 0) ? relay->sent < relay->end
                                                    : unread > 0 || relay->sent < relay->ring.head)
            return true;
    }
    return false;
}

uint64_t outputs_progress(const struct outputs *outputs) {
    uint64_t total = 0;
    for (size_t i = 0; i < outputs->shared->streams; i++)
        total += outputs->shared->relays[i].sent;
    return total;
}
