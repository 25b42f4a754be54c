/* The job's TCP and Unix sockets, through sock_diag. */
#pragma once

#include "model/snapshot.h"

#include <netinet/in.h>

/* Fills `sockets`, `failed_connects` and the audiences; descriptors must be read first. A job in
 * another network namespace is entered for a moment, which takes CAP_SYS_ADMIN: without it the
 * result is -EPERM, and that namespace's sockets are left out. */
int sockets_read(struct arena *arena, struct snapshot *snapshot);
/* "10.0.0.7" for an IPv4 address that is mapped into IPv6; else "::1" and the like. */
const char *sockets_address_text(struct arena *arena, const struct in6_addr *address);
