/* What the watcher can ask and say. Its duties as a parent are in reap.c. */
#include "wrap/link.h"

#include "base/file.h"
#include "wrap/relay.h"

#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

int link_open(struct wrap_link *link, struct shared *shared) {
    *link = (struct wrap_link){.shared = shared, .predecessors = shared->watchers++};
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    link->children_fd = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    link->wake_fd = epoll_create1(EPOLL_CLOEXEC);
    end_watch_open(&link->job_end, shared->job);

    struct epoll_event readable = {.events = EPOLLIN};
    if (epoll_ctl(link->wake_fd, EPOLL_CTL_ADD, link->children_fd, &readable) < 0 ||
        epoll_ctl(link->wake_fd, EPOLL_CTL_ADD, link->job_end.fd, &readable) < 0)
        return last_error();
    return 0;
}

const char *wrap_note(const struct wrap_link *link) {
    return link->shared->note;
}

pid_t wrap_job(const struct wrap_link *link) {
    return link->shared->job;
}

pid_t wrap_keeper(const struct wrap_link *link) {
    return link->shared->keeper;
}

int wrap_predecessors(const struct wrap_link *link) {
    return link->predecessors;
}

size_t wrap_helpers(const struct wrap_link *link, pid_t *ret_pids, size_t size) {
    const struct shared *shared = link->shared;
    const pid_t pids[] = {shared->keeper, shared->watcher, shared->witness, shared->relays[0].pid,
                          shared->relays[1].pid};
    _Static_assert(COUNT_OF(pids) == 3 + MAX_RELAYS, "every relay is listed");
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(pids) && count < size; i++)
        if (pids[i] > 0)
            ret_pids[count++] = pids[i];
    return count;
}

static uint64_t pending_signals(pid_t pid) {
    static const char key[] = "\nShdPnd:";
    char path[32], status[4096];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    if (file_read_small(AT_FDCWD, path, status, sizeof status) < 0)
        return 0;
    const char *field = strstr(status, key);
    return field ? strtoull(field + strlen(key), NULL, 16) : 0;
}

bool wrap_interrupted(const struct wrap_link *link) {
    /* Ctrl-C can end the job before the keeper has had a turn to run. */
    const struct shared *shared = link->shared;
    return pending_signals(shared->keeper) & shared->ending_signals || shared->interrupted;
}

int wrap_wake_fd(const struct wrap_link *link) {
    return link->wake_fd;
}

size_t wrap_streams(const struct wrap_link *link) {
    return link->shared->streams;
}

size_t wrap_read(struct wrap_link *link, size_t stream, char *ret_bytes, size_t size,
                 bool *ret_gap) {
    return ring_read(&link->shared->relays[stream].ring, &link->cursors[stream], ret_bytes, size,
                     ret_gap);
}

pid_t wrap_relay(const struct wrap_link *link, size_t stream) {
    return link->shared->relays[stream].pid;
}

void wrap_say(struct wrap_link *link, const char *text) {
    for (size_t left = strlen(text); left > 0;) {
        size_t size = MIN(left, WORDS_MAX - 1);
        const char *line_end = size < left ? memrchr(text, '\n', size) : NULL;
        if (line_end)
            size = (size_t)(line_end - text) + 1;
        struct iovec parts[] = {{(char *)text, size}, {"\n", text[size - 1] != '\n'}};
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
        if (sendmsg(link->shared->words_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
            return;
        text += size;
        left -= size;
    }
}

bool wrap_on_terminal(const struct wrap_link *link) {
    return link->shared->on_terminal;
}
