#include "sweep/ports.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "probe/outsiders.h"

#include <netinet/in.h>
#include <string.h>

static const double SEARCH_SECONDS = 0.25;

enum { TABLE_LIMIT = 32 << 20, LOCAL_COLUMN = 1, INODE_COLUMN = 9 };

static bool is_taken(int family, int port) {
    const int yes = 1;
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = v4.sin_port};
    SCOPED_FD int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) < 0)
        return false;
    int failed = family == AF_INET ? bind(fd, (struct sockaddr *)&v4, sizeof v4)
                                   : bind(fd, (struct sockaddr *)&v6, sizeof v6);
    return failed && errno == EADDRINUSE;
}

bool port_is_taken(int port) {
    return is_taken(AF_INET, port) || is_taken(AF_INET6, port);
}

int ports_first_taken(const int_list *ports) {
    FOR_EACH (port, *ports)
        if (*port > 0 && *port <= UINT16_MAX && port_is_taken(*port))
            return *port;
    return 0;
}

static const char *column(const char *line, int number) {
    line += strspn(line, " ");
    for (; number; number--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

/* Adds the port's sockets as a descriptor's link names them. True if there is any, open or not. */
static bool find_sockets(struct arena *arena, const char *table, int port, string_list *links) {
    SCOPED_BUF struct buf text = {0};
    bool found = false;
    (void)file_read(AT_FDCWD, table, TABLE_LIMIT, &text);
    for (char *rest = text.data; rest;) {
        const char *line = strsep(&rest, "\n"), *colon = strchr(column(line, LOCAL_COLUMN), ':');
        if (!colon || strtol(colon + 1, NULL, 16) != port)
            continue;
        unsigned long long inode = strtoull(column(line, INODE_COLUMN), NULL, 10);
        if (inode)
            *LIST_PUSH(arena, *links) = arena_printf(arena, "socket:[%llu]", inode);
        found = true;
    }
    return found;
}

static bool holds_any(int pid, const string_list *links) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list fds = {0};
    (void)proc_numbers(&scratch, proc_path(pid, "fd").text, &fds);
    FOR_EACH (fd, fds) {
        char target[64];
        if (file_read_link(AT_FDCWD, proc_path(pid, "fd/%d", *fd).text, target, sizeof target) >
                0 &&
            string_list_has(links, target))
            return true;
    }
    return false;
}

const char *port_obstacle(struct arena *arena, int port) {
    SCOPED_ARENA struct arena scratch = {0};
    string_list links = {0};
    bool found = find_sockets(&scratch, "/proc/net/tcp", port, &links);
    found |= find_sockets(&scratch, "/proc/net/tcp6", port, &links);
    if (found && !links.len)
        return arena_printf(arena,
                            "port %d is held for about a minute by closed connections, whose "
                            "server did not set SO_REUSEADDR",
                            port);
    int_list pids = {0};
    double deadline = clock_steady() + SEARCH_SECONDS;
    (void)proc_processes(&scratch, &pids);
    for (size_t i = pids.len; links.len && i-- > 0 && clock_steady() < deadline;) {
        struct proc_stat stat;
        if (holds_any(pids.at[i], &links) && proc_stat(pids.at[i], &stat) == 0)
            return arena_printf(arena, "port %d is held by pid %d, which is not of this job: %s",
                                port, pids.at[i], outsiders_command(&scratch, pids.at[i], &stat));
    }
    return arena_printf(arena, "port %d is held by a process that is not of this job", port);
}
