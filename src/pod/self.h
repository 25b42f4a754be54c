/* This host, under the names and addresses that others may have for it. */
#pragma once

#include "base/list.h"

const char *self_name(struct arena *arena);
/* Those by which another host might reach it. */
string_list self_addresses(struct arena *arena);
/* Whether any interface has that address, loopback too. With `may_wait` it may be a name, of which
 * the first address counts. */
bool self_has_address(const char *host, bool may_wait);
/* Its place in the list, or -1. A name server is asked only if `may_wait`, and for a few seconds.
 */
int self_place(const string_list *hosts, bool may_wait);

/* Whether every host takes that name or address for itself. It asks nobody. */
bool name_is_loopback(const char *name);
/* Whether the name has an address here, other than a loopback one. */
bool name_resolves(const char *name);
/* The name with its domain, or NULL. */
const char *name_in_full(struct arena *arena, const char *name);

struct sockaddr;
/* NULL for NULL, and for a family that is not the Internet's. */
const char *socket_address_text(struct arena *arena, const struct sockaddr *address);
