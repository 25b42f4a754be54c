#include "probe/runtimes/ras_query.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "probe/files.h"
#include "probe/proc.h"
#include "probe/runtimes/dial.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

static const double CONNECT_SECONDS = 0.25;
/* NCCL gives each rank 5 s to answer, and itself 5 more. */
static const double ANSWER_SECONDS = 12;

enum { REPLY_LIMIT = 8 << 20, GREETING_LIMIT = 256, TABLE_LIMIT = 8 << 20 };

static int say(const struct ras_query *query, const char *lines) {
    ssize_t sent = send(query->fd, lines, strlen(lines), MSG_NOSIGNAL);
    return sent == (ssize_t)strlen(lines) ? 0 : -EPROTO;
}

int ras_query_begin(struct ras_query *query, int pid, const char *address, int port) {
    double now = clock_steady();
    int fd = dial(pid, address, port, now + CONNECT_SECONDS);
    if (fd < 0)
        return fd;
    *query = (struct ras_query){.fd = fd, .pid = pid, .port = port, .began = now};
    return say(query, "CLIENT PROTOCOL 2\n");
}

void ras_query_end(struct ras_query *query) {
    close_fd(&query->fd);
    buf_release(&query->reply);
}

/* "0: 0100007F:6D7C 0100007F:A2C4 01 0:0 0:0 0 1000 0 4242 ...": the tenth field is the inode. */
static uint64_t inode_between(char *line, int local_port, int remote_port) {
    enum { LOCAL = 1, REMOTE = 2, INODE = 9 };
    char *fields[INODE + 1], *position, local[16], remote[16];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strtok_r(i ? NULL : line, " ", &position)))
            return 0;
    snprintf(local, sizeof local, ":%04X", (unsigned)local_port);
    snprintf(remote, sizeof remote, ":%04X", (unsigned)remote_port);
    bool fits = text_ends(fields[LOCAL], local) && text_ends(fields[REMOTE], remote);
    return fits ? strtoull(fields[INODE], NULL, 10) : 0;
}

static uint64_t find_other_end(const struct ras_query *query) {
    /* The port has the same place in both families' addresses. */
    struct sockaddr_in6 own = {0};
    if (getsockname(query->fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) < 0)
        return 0;
    SCOPED_BUF struct buf table = {0};
    (void)file_read(AT_FDCWD, proc_path(query->pid, "net/tcp6").text, TABLE_LIMIT, &table);
    (void)file_read(AT_FDCWD, proc_path(query->pid, "net/tcp").text, TABLE_LIMIT, &table);
    uint64_t inode = 0;
    char *position, *line = table.len ? strtok_r(table.data, "\n", &position) : NULL;
    for (; line && !inode; line = strtok_r(NULL, "\n", &position))
        inode = inode_between(line, query->port, ntohs(own.sin6_port));
    return inode;
}

/* All of a user's NCCL processes share the port, and the kernel picks one for each connection. */
static int ask_if_ours(struct ras_query *query, const int_list *listeners) {
    if (!text_starts(query->reply.data, "SERVER PROTOCOL "))
        return -EPROTO;
    uint64_t inode = find_other_end(query);
    bool ours = false;
    FOR_EACH (pid, *listeners)
        ours = ours || files_hold_socket(*pid, inode);
    if (!ours)
        return -EXDEV;
    query->greeted = true;
    buf_truncate(&query->reply, 0);
    return say(query, "SET FORMAT json\nVERBOSE STATUS\n");
}

/* The first line accepts JSON, or before 2.28.7 refuses it. */
static int finish(struct ras_query *query) {
    const char *text = buf_text(&query->reply), *newline = strchr(text, '\n');
    if (!query->greeted || !newline || !(text_starts(text, "OK") || text_starts(text, "ERROR")))
        return -EPROTO;
    buf_drop(&query->reply, (size_t)(newline + 1 - text));
    return 0;
}

int ras_query_continue(struct ras_query *query, const int_list *listeners, double deadline) {
    enum { CHUNK = 64 << 10 };
    for (int error = 0;;) {
        ssize_t got = recv(query->fd, buf_reserve(&query->reply, CHUNK), CHUNK, 0);
        bool pending = got < 0 && (errno == EAGAIN || errno == EINTR);
        buf_commit(&query->reply, got > 0 ? (size_t)got : 0);
        if (got == 0)
            return finish(query);
        if (got < 0 && !pending)
            return -EPROTO;
        if (query->reply.len > (query->greeted ? REPLY_LIMIT : GREETING_LIMIT))
            return query->greeted ? -EFBIG : -EPROTO;
        if (!query->greeted && text_has(query->reply.data, "\n"))
            error = ask_if_ours(query, listeners);
        if (error)
            return error;
        if (pending && dial_wait(query->fd, POLLIN, deadline) < 0)
            return clock_steady() > query->began + ANSWER_SECONDS ? -ETIMEDOUT : -EAGAIN;
    }
}
