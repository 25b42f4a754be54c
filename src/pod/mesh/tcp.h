/* Addresses, and the sockets that the agents meet on. All are non-blocking and close on exec. */
#pragma once

#include "base/list.h"

#include <netinet/in.h>

/* Of either family: IPv4 is mapped into IPv6. */
struct ip {
    struct in6_addr bytes;
    uint32_t scope;
};

/* False for a family that is neither. */
bool ip_from_socket(const struct sockaddr *address, struct ip *ret);
/* False for anything but a plain number, and for NULL. */
bool ip_parse(const char *text, struct ip *ret);
const char *ip_text(struct arena *arena, const struct ip *ip);
bool ip_equal(const struct ip *a, const struct ip *b);

/* On 127.0.0.1, or else on every interface and for both families. */
int tcp_listen(int port, bool loopback);
int tcp_accept(int listener, struct ip *ret_remote);
/* Starts to connect. The kernel counts refused connections for the whole network namespace, where
 * they would pass for the job's, so this socket does not take a refusal in: ask tcp_dial_result. */
int tcp_dial(const struct ip *ip, int port);
/* 0 once it is connected, -EINPROGRESS, or why not. Call it on a timer too, because a refusal wakes
 * nobody. `ret_counted` says whether the kernel has counted the failure after all. A firewall's
 * "port unreachable" says nothing of who listens there, and gives -EHOSTUNREACH. */
int tcp_dial_result(int fd, bool *ret_counted);
/* Whether the other end is in this network namespace. */
bool tcp_is_local(int fd, const struct ip *remote);
/* Whether the other host's kernel has acknowledged all that was sent, or anything within that time.
 */
bool tcp_acknowledged(int fd, double seconds);
