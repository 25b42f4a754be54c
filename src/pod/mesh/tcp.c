#include "pod/mesh/tcp.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

enum { BACKLOG = 4096, STREAM = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static struct ip ip_mapped(struct in_addr v4) {
    return (struct ip){.bytes.s6_addr32 = {0, 0, htonl(0xffff), v4.s_addr}};
}

bool ip_from_socket(const struct sockaddr *address, struct ip *ret) {
    const struct sockaddr_in6 *v6 = (const void *)address;
    if (address->sa_family == AF_INET)
        *ret = ip_mapped(((const struct sockaddr_in *)address)->sin_addr);
    else if (address->sa_family == AF_INET6)
        *ret = (struct ip){v6->sin6_addr, v6->sin6_scope_id};
    else
        return false;
    return true;
}

bool ip_parse(const char *text, struct ip *ret) {
    struct in_addr v4;
    struct in6_addr v6;
    if (text && inet_pton(AF_INET, text, &v4) == 1)
        *ret = ip_mapped(v4);
    else if (text && inet_pton(AF_INET6, text, &v6) == 1)
        *ret = (struct ip){.bytes = v6};
    else
        return false;
    return true;
}

const char *ip_text(struct arena *arena, const struct ip *ip) {
    char text[INET6_ADDRSTRLEN] = "";
    bool v4 = IN6_IS_ADDR_V4MAPPED(&ip->bytes);
    inet_ntop(v4 ? AF_INET : AF_INET6, ip->bytes.s6_addr + (v4 ? 12 : 0), text, sizeof text);
    return arena_strdup(arena, text);
}

bool ip_equal(const struct ip *a, const struct ip *b) {
    return IN6_ARE_ADDR_EQUAL(&a->bytes, &b->bytes);
}

static bool is_loopback(const struct ip *ip) {
    return IN6_IS_ADDR_LOOPBACK(&ip->bytes) ||
           (IN6_IS_ADDR_V4MAPPED(&ip->bytes) && ip->bytes.s6_addr[12] == IN_LOOPBACKNET);
}

static void set_option(int fd, int level, int name, int value) {
    (void)setsockopt(fd, level, name, &value, sizeof value);
}

/* On a socket that dials, SO_REUSEADDR lets the job bind the port that the kernel picks for it. */
static int open_socket(int family) {
    int fd = socket(family, STREAM, 0);
    if (fd < 0)
        return last_error();
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return fd;
}

int tcp_listen(int port, bool loopback) {
    union socket_address address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
    SCOPED_FD int fd = loopback ? -1 : open_socket(AF_INET6);
    if (fd >= 0) {
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    } else {
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        address.v4.sin_addr.s_addr = htonl(loopback ? INADDR_LOOPBACK : INADDR_ANY);
        fd = open_socket(AF_INET);
    }
    if (fd < 0)
        return fd;
    if (bind(fd, &address.any, sizeof address) < 0 || listen(fd, BACKLOG) < 0)
        return last_error();
    return take_fd(&fd);
}

int tcp_accept(int listener, struct ip *ret_remote) {
    union socket_address address = {0};
    int fd =
        accept4(listener, &address.any, &(socklen_t){sizeof address}, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return last_error();
    ip_from_socket(&address.any, ret_remote);
    return fd;
}

/* The packets that the socket has dropped, or a negative errno. */
static int count_drops(int fd) {
    uint32_t info[SK_MEMINFO_VARS] = {0};
    if (getsockopt(fd, SOL_SOCKET, SO_MEMINFO, info, &(socklen_t){sizeof info}) < 0)
        return last_error();
    return (int)info[SK_MEMINFO_DROPS];
}

/* A socket's filter runs before TCP does, and what it drops shows in the socket's own count. */
static void drop_resets(int fd) {
    static struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct tcphdr, th_flags)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_RST, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
    };
    struct sock_fprog program = {COUNT_OF(code), code};
    if (count_drops(fd) == 0)
        (void)setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
}

int tcp_dial(const struct ip *ip, int port) {
    union socket_address address = {.v6 = {AF_INET6, htons(port), 0, ip->bytes, ip->scope}};
    if (IN6_IS_ADDR_V4MAPPED(&ip->bytes))
        address.v4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {ip->bytes.s6_addr32[3]}};
    SCOPED_FD int fd = open_socket(address.any.sa_family);
    if (fd < 0)
        return fd;
    drop_resets(fd);
    if (connect(fd, &address.any, sizeof address) < 0 && errno != EINPROGRESS)
        return last_error();
    return take_fd(&fd);
}

static bool drops_resets(int fd) {
    socklen_t instructions = 0;
    return getsockopt(fd, SOL_SOCKET, SO_GET_FILTER, NULL, &instructions) == 0 && instructions > 0;
}

int tcp_dial_result(int fd, bool *ret_counted) {
    int drops = count_drops(fd), error = 0;
    *ret_counted = false;
    struct pollfd state = {fd, POLLOUT, 0};
    if (poll(&state, 1, 0) <= 0)
        return drops > 0 ? -ECONNREFUSED : -EINPROGRESS;
    (void)getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error == ECONNREFUSED && drops_resets(fd))
        error = EHOSTUNREACH;
    set_option(fd, SOL_SOCKET, SO_DETACH_FILTER, 0);
    /* An ICMP error that comes during connect() is reported, but does not end the attempt. */
    *ret_counted = error && (state.revents & POLLHUP);
    return -error;
}

bool tcp_is_local(int fd, const struct ip *remote) {
    union socket_address address = {0};
    struct ip own;
    return is_loopback(remote) ||
           (getsockname(fd, &address.any, &(socklen_t){sizeof address}) == 0 &&
            ip_from_socket(&address.any, &own) && ip_equal(&own, remote));
}

bool tcp_acknowledged(int fd, double seconds) {
    struct tcp_info info = {0};
    int unacknowledged;
    if (ioctl(fd, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged == 0)
        return true;
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
           info.tcpi_last_ack_recv < seconds * 1000;
}
