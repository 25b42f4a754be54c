#include "probe/sockets.h"

#include "base/file.h"
#include "base/text.h"
#include "probe/proc.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <sched.h>
#include <stdalign.h>
#include <string.h>
#include <sys/stat.h>

/* The kernel's states; glibc's header for them clashes with the kernel's own tcp_info. */
enum {
    STATE_ESTABLISHED = 1,
    STATE_SYN_SENT = 2,
    STATE_TIME_WAIT = 6,
    STATE_CLOSE_WAIT = 8,
    STATE_LISTEN = 10
};

struct endpoint {
    struct in6_addr address; /* IPv4 is mapped. */
    int port;
};

struct entry {
    struct socket socket;
    struct endpoint local, remote;
};

struct table {
    struct arena *arena;
    LIST(struct entry) entries;
};

static enum socket_state state_of(int state) {
    return state == STATE_ESTABLISHED ? SOCKET_CONNECTED
           : state == STATE_SYN_SENT  ? SOCKET_CONNECTING
           : state == STATE_LISTEN    ? SOCKET_LISTENING
                                      : SOCKET_OTHER;
}

/* Copies the attribute of that type, zero-padded, from those that follow a message's header. */
static void take_attribute(const struct nlmsghdr *message, size_t header, int type, void *ret,
                           size_t size) {
    const struct rtattr *attribute = (const void *)((const char *)message + NLMSG_SPACE(header));
    long left = (long)message->nlmsg_len - (long)NLMSG_SPACE(header);
    memset(ret, 0, size);
    for (; RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left))
        if (attribute->rta_type == type)
            memcpy(ret, RTA_DATA(attribute), MIN(size, RTA_PAYLOAD(attribute)));
}

static struct endpoint endpoint_of(int family, const uint32_t *address, uint16_t port) {
    struct endpoint endpoint = {.port = ntohs(port)};
    uint32_t mapped[4] = {0, 0, htonl(0xffff), address[0]};
    memcpy(&endpoint.address, family == AF_INET ? mapped : address, sizeof endpoint.address);
    return endpoint;
}

static void add_tcp(struct table *table, const struct nlmsghdr *message) {
    const struct inet_diag_msg *diag = NLMSG_DATA(message);
    struct tcp_info info;
    if (message->nlmsg_len < NLMSG_LENGTH(sizeof *diag))
        return;
    take_attribute(message, sizeof *diag, INET_DIAG_INFO, &info, sizeof info);
    struct entry *entry = LIST_PUSH(table->arena, table->entries);
    entry->local = endpoint_of(diag->idiag_family, diag->id.idiag_src, diag->id.idiag_sport);
    entry->remote = endpoint_of(diag->idiag_family, diag->id.idiag_dst, diag->id.idiag_dport);
    entry->socket = (struct socket){
        .inode = diag->idiag_inode,
        .state = state_of(diag->idiag_state),
        .tcp = true,
        .local_port = entry->local.port,
        .remote_port = entry->remote.port,
    };
    if (diag->idiag_state == STATE_LISTEN)
        return;
    entry->socket.unread = diag->idiag_rqueue;
    entry->socket.unacknowledged = diag->idiag_wqueue;
    entry->socket.received = (int64_t)info.tcpi_bytes_received;
    entry->socket.sent = (int64_t)info.tcpi_bytes_acked;
    entry->socket.retries = MAX(info.tcpi_retransmits, info.tcpi_probes);
    entry->socket.segments = info.tcpi_data_segs_out;
    /* What the other end reports having got twice was never lost: its answer was only late. */
    entry->socket.resent = MAX((int64_t)info.tcpi_total_retrans - info.tcpi_dsack_dups, 0);
    entry->socket.closed = diag->idiag_state == STATE_CLOSE_WAIT;
    if (diag->idiag_state == STATE_SYN_SENT)
        return;
    entry->socket.silent = MIN(info.tcpi_last_data_recv, info.tcpi_last_data_sent) / 1e3;
    entry->socket.unanswered = info.tcpi_last_ack_recv / 1e3;
}

static void add_unix(struct table *table, const struct nlmsghdr *message) {
    const struct unix_diag_msg *diag = NLMSG_DATA(message);
    struct unix_diag_rqlen queues;
    uint32_t peer;
    uint16_t name;
    if (message->nlmsg_len < NLMSG_LENGTH(sizeof *diag))
        return;
    take_attribute(message, sizeof *diag, UNIX_DIAG_PEER, &peer, sizeof peer);
    take_attribute(message, sizeof *diag, UNIX_DIAG_RQLEN, &queues, sizeof queues);
    take_attribute(message, sizeof *diag, UNIX_DIAG_NAME, &name, sizeof name);
    bool listening = diag->udiag_state == STATE_LISTEN;
    LIST_PUSH(table->arena, table->entries)->socket = (struct socket){
        .inode = diag->udiag_ino,
        .peer = peer,
        .state = state_of(diag->udiag_state),
        .accepted = name && !listening, /* It has inherited its listener's name. */
        .unread = listening ? 0 : queues.udiag_rqueue,
    };
}

static void dump(int netlink, const void *request, size_t size, struct table *table,
                 void (*add)(struct table *, const struct nlmsghdr *)) {
    struct nlmsghdr header = {.nlmsg_len = (uint32_t)NLMSG_LENGTH(size),
                              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                              .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)request, size}};
    if (sendmsg(netlink, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) < 0)
        return;
    alignas(struct nlmsghdr) char reply[32 * 1024];
    for (ssize_t left; (left = TEMP_FAILURE_RETRY(recv(netlink, reply, sizeof reply, 0))) > 0;) {
        const struct nlmsghdr *message = (const void *)reply;
        for (; NLMSG_OK(message, left); message = NLMSG_NEXT(message, left)) {
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return;
            add(table, message);
        }
    }
}

static void dump_all(int netlink, struct table *table) {
    struct inet_diag_req_v2 tcp = {.sdiag_family = AF_INET,
                                   .sdiag_protocol = IPPROTO_TCP,
                                   .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                   .idiag_states = ~(1U << STATE_TIME_WAIT)};
    dump(netlink, &tcp, sizeof tcp, table, add_tcp);
    tcp.sdiag_family = AF_INET6;
    dump(netlink, &tcp, sizeof tcp, table, add_tcp);
    struct unix_diag_req local = {.sdiag_family = AF_UNIX,
                                  .udiag_states = ~0U,
                                  .udiag_show =
                                      UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN | UDIAG_SHOW_NAME};
    dump(netlink, &local, sizeof local, table, add_unix);
}

static uint64_t namespace_of(const char *path) {
    struct stat status;
    return stat(path, &status) < 0 ? 0 : status.st_ino;
}

/* A netlink socket keeps the namespace that it was made in. */
static int open_netlink(int pid, uint64_t namespace) {
    static const char own_path[] = "/proc/thread-self/ns/net";
    SCOPED_FD int own = -1;
    if (namespace != namespace_of(own_path)) {
        SCOPED_FD int theirs = open(proc_path(pid, "ns/net").text, O_RDONLY | O_CLOEXEC);
        own = open(own_path, O_RDONLY | O_CLOEXEC);
        if (theirs < 0 || own < 0 || setns(theirs, CLONE_NEWNET) < 0)
            return last_error();
    }
    int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    int result = netlink < 0 ? last_error() : netlink;
    if (own >= 0)
        (void)setns(own, CLONE_NEWNET);
    return result;
}

static bool same_address(const struct endpoint *a, const struct endpoint *b) {
    return memcmp(&a->address, &b->address, sizeof a->address) == 0;
}

const char *sockets_address_text(struct arena *arena, const struct in6_addr *address) {
    char text[INET6_ADDRSTRLEN] = "";
    bool v4 = IN6_IS_ADDR_V4MAPPED(address);
    inet_ntop(v4 ? AF_INET : AF_INET6, address->s6_addr + (v4 ? 12 : 0), text, sizeof text);
    return arena_strdup(arena, text);
}

static const char *endpoint_text(struct arena *arena, const struct endpoint *endpoint) {
    const char *address = sockets_address_text(arena, &endpoint->address);
    return arena_printf(arena, strchr(address, ':') ? "[%s]:%d" : "%s:%d", address, endpoint->port);
}

static void find_other_end(struct arena *arena, const struct table *table,
                           const struct entry *entry, struct socket *socket) {
    uint64_t listener = 0;
    bool here = same_address(&entry->local, &entry->remote);
    FOR_EACH (other, table->entries) {
        if (other->socket.state == SOCKET_LISTENING) {
            socket->accepted |= other->local.port == entry->local.port;
            if (other->local.port == entry->remote.port)
                listener = other->socket.inode;
        } else if (other->local.port == entry->remote.port &&
                   other->remote.port == entry->local.port &&
                   same_address(&other->local, &entry->remote)) {
            here = true;
            socket->peer = other->socket.inode;
            socket->unaccepted = !socket->peer && other->socket.state == SOCKET_CONNECTED;
        }
    }
    if (socket->unaccepted)
        socket->peer = listener;
    socket->off_host = !here;
    socket->remote = endpoint_text(arena, &entry->remote);
}

static void add_audience(struct arena *arena, const struct table *table,
                         const struct entry *listener, struct network *network) {
    struct audience audience = {.inode = listener->socket.inode};
    FOR_EACH (entry, table->entries)
        audience.callers +=
            entry->socket.state == SOCKET_CONNECTED && entry->local.port == listener->local.port;
    if (audience.callers)
        *LIST_PUSH(arena, network->audiences) = audience;
}

static int by_inode(const void *a, const void *b) {
    return ORDER(((const struct entry *)a)->socket.inode, ((const struct entry *)b)->socket.inode);
}

/* The "Tcp:" rows of /proc/net/snmp are a line of names and a line of values. */
static int64_t count_failed_connects(int pid) {
    enum { ATTEMPT_FAILS_COLUMN = 7 };
    char text[4096];
    if (file_read_small(AT_FDCWD, proc_path(pid, "net/snmp").text, text, sizeof text) < 0)
        return 0;
    char *names = strstr(text, "\nTcp:"), *at = names ? strstr(names + 1, "\nTcp:") : NULL;
    int64_t value = 0;
    at = at ? at + strlen("\nTcp:") : NULL;
    for (int column = 1; at && column <= ATTEMPT_FAILS_COLUMN; column++)
        value = strtoll(at, &at, 10);
    return value;
}

static int read_namespace(struct arena *arena, struct snapshot *snapshot, int pid,
                          uint64_t namespace) {
    snapshot->failed_connects += count_failed_connects(pid);
    SCOPED_FD int netlink = open_netlink(pid, namespace);
    if (netlink < 0)
        return netlink;
    SCOPED_ARENA struct arena scratch = {0};
    struct table table = {.arena = &scratch};
    dump_all(netlink, &table);
    LIST_SORT(table.entries, by_inode);
    bool *taken = ARENA_ARRAY(&scratch, bool, table.entries.len);
    FOR_EACH (process, snapshot->processes) {
        FOR_EACH (file, process->files) {
            const struct entry key = {.socket.inode = file->inode};
            const struct entry *entry =
                file->kind == FILE_SOCKET ? LIST_SEARCH(table.entries, &key, by_inode) : NULL;
            if (!entry || taken[entry - table.entries.at])
                continue;
            taken[entry - table.entries.at] = true;
            struct socket *socket = LIST_PUSH(arena, snapshot->sockets);
            *socket = entry->socket;
            socket->local = socket->tcp ? sockets_address_text(arena, &entry->local.address) : NULL;
            if (socket->tcp && socket->state != SOCKET_LISTENING)
                find_other_end(arena, &table, entry, socket);
            else if (socket->tcp)
                add_audience(arena, &table, entry, &snapshot->network);
        }
    }
    return 0;
}

int sockets_read(struct arena *arena, struct snapshot *snapshot) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list done = {0};
    int error = 0;
    FOR_EACH (process, snapshot->processes) {
        uint64_t namespace =
            process->files.len ? namespace_of(proc_path(process->pid, "ns/net").text) : 0;
        if (!namespace || int_list_has(&done, (int)namespace))
            continue;
        int_list_add(&scratch, &done, (int)namespace);
        int result = read_namespace(arena, snapshot, process->pid, namespace);
        error = result == -EPERM ? result : error;
    }
    return error;
}
