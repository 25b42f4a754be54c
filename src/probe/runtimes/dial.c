#include "probe/runtimes/dial.h"

#include "base/clock.h"
#include "probe/proc.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static int parse_address(const char *text, int port, union address *ret) {
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = v4.sin_port};
    if (!text || port <= 0 || port > UINT16_MAX)
        return -EINVAL;
    if (inet_pton(AF_INET, text, &v4.sin_addr) == 1) {
        if (v4.sin_addr.s_addr == htonl(INADDR_ANY))
            v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        ret->v4 = v4;
        return sizeof v4;
    }
    if (inet_pton(AF_INET6, text, &v6.sin6_addr) != 1)
        return -EINVAL;
    if (IN6_IS_ADDR_UNSPECIFIED(&v6.sin6_addr))
        v6.sin6_addr = in6addr_loopback;
    ret->v6 = v6;
    return sizeof v6;
}

/* A socket keeps the namespace that it was made in. */
static int socket_beside(int pid, int family) {
    static const char own_path[] = "/proc/thread-self/ns/net";
    SCOPED_FD int theirs = open(proc_path(pid, "ns/net").text, O_RDONLY | O_CLOEXEC);
    SCOPED_FD int own = theirs < 0 ? -1 : open(own_path, O_RDONLY | O_CLOEXEC);
    struct stat their_status, own_status;
    if (own < 0 || fstat(theirs, &their_status) < 0 || fstat(own, &own_status) < 0)
        return last_error();
    bool elsewhere = their_status.st_ino != own_status.st_ino;
    if (elsewhere && setns(theirs, CLONE_NEWNET) < 0)
        return last_error();
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int result = fd < 0 ? last_error() : fd;
    if (elsewhere)
        (void)setns(own, CLONE_NEWNET);
    return result;
}

static int begin(int pid, const char *address, int port) {
    union address to;
    int size = parse_address(address, port, &to);
    SCOPED_FD int fd = size < 0 ? size : socket_beside(pid, to.any.sa_family);
    if (fd < 0)
        return fd;
    if (connect(fd, &to.any, (socklen_t)size) < 0 && errno != EINPROGRESS)
        return last_error();
    return take_fd(&fd);
}

int dial_wait(int fd, short events, double deadline) {
    while (clock_steady() < deadline) {
        int ready = poll(&(struct pollfd){fd, events, 0}, 1, clock_ms_until(deadline));
        if (ready > 0)
            return 0;
        if (ready < 0 && errno != EINTR)
            return last_error();
    }
    return -ETIMEDOUT;
}

int dial(int pid, const char *address, int port, double deadline) {
    SCOPED_FD int fd = begin(pid, address, port);
    int error = fd < 0 ? fd : dial_wait(fd, POLLOUT, deadline);
    if (error)
        return error;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) < 0)
        return last_error();
    return error ? -error : take_fd(&fd);
}
