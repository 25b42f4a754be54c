#include "launch/host/surroundings.h"

#include "base/file.h"
#include "base/name_lock.h"
#include "base/text.h"
#include "probe/hardware/inventory.h"
#include "sweep/ports.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <resolv.h>
#include <stdio.h>
#include <string.h>

/* An address's bytes. Gives their count, which is 0 for one that no other host could use. */
static size_t bytes_of(const struct sockaddr *address, uint8_t ret[static 16]) {
    if (address && address->sa_family == AF_INET) {
        memcpy(ret, &((const struct sockaddr_in *)address)->sin_addr, 4);
        return ret[0] == 127 ? 0 : 4;
    }
    if (!address || address->sa_family != AF_INET6)
        return 0;
    const struct in6_addr *wide = &((const struct sockaddr_in6 *)address)->sin6_addr;
    memcpy(ret, wide, 16);
    return IN6_IS_ADDR_LOOPBACK(wide) || IN6_IS_ADDR_LINKLOCAL(wide) ? 0 : 16;
}

static const char *text_of(struct arena *arena, const uint8_t *bytes, size_t size) {
    char text[INET6_ADDRSTRLEN] = "";
    inet_ntop(size == 4 ? AF_INET : AF_INET6, bytes, text, sizeof text);
    return arena_strdup(arena, text);
}

static const char *network_of(struct arena *arena, const struct ifaddrs *interface) {
    uint8_t bytes[16] = {0}, mask[16] = {0};
    size_t size = bytes_of(interface->ifa_addr, bytes);
    int length = 0;
    bytes_of(interface->ifa_netmask, mask);
    for (size_t i = 0; i < size; i++) {
        bytes[i] &= mask[i];
        length += __builtin_popcount(mask[i]);
    }
    return arena_printf(arena, "%s/%d", text_of(arena, bytes, size), length);
}

/* IPv4 before IPv6; and in each, the interface of the default route, then the one that ssh used. */
enum { UNLIKELIEST = 5 };
static int unlikeliness(struct arena *arena, const char *interface, const char *address,
                        const char *routes) {
    bool by_default = text_has(routes, arena_printf(arena, "\n%s\t00000000\t", interface));
    bool by_ssh = text_has(getenv("SSH_CONNECTION"), arena_printf(arena, " %s ", address));
    return (strchr(address, ':') ? 3 : 0) + (by_default ? 0 : by_ssh ? 1 : 2);
}

static void read_addresses(struct arena *arena, struct readiness *readiness) {
    SCOPED_BUF struct buf routes = {0};
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return;
    (void)file_read(AT_FDCWD, "/proc/net/route", 1 << 20, &routes);
    for (int grade = 0; grade <= UNLIKELIEST; grade++)
        for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
            uint8_t bytes[16];
            size_t size = each->ifa_flags & IFF_RUNNING ? bytes_of(each->ifa_addr, bytes) : 0;
            const char *address = size ? text_of(arena, bytes, size) : NULL;
            if (address && unlikeliness(arena, each->ifa_name, address, buf_text(&routes)) == grade)
                *LIST_PUSH(arena, readiness->addresses) =
                    (struct own_address){address, network_of(arena, each)};
        }
    freeifaddrs(all);
}

static string_list resolve(struct arena *arena, const char *name) {
    string_list addresses = {0};
    struct addrinfo *all;
    if (!name || getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &all))
        return addresses;
    for (const struct addrinfo *each = all; each; each = each->ai_next) {
        uint8_t bytes[16];
        size_t size = bytes_of(each->ai_addr, bytes);
        if (size)
            *LIST_PUSH(arena, addresses) = text_of(arena, bytes, size);
    }
    freeaddrinfo(all);
    return addresses;
}

int surroundings_claim(int port) {
    SCOPED_ARENA struct arena arena = {0};
    return name_lock(SOCK_STREAM, arena_printf(&arena, "unstall-port-%d", port));
}

static bool is_busy(int port) {
    SCOPED_FD int claim = surroundings_claim(port);
    return claim == -EADDRINUSE || port_is_taken(port);
}

void surroundings_read(struct arena *arena, const char *first, const char *next,
                       struct readiness *readiness) {
    read_addresses(arena, readiness);
    /* A name that is slow to resolve is better replaced by an address. */
    if (res_init() == 0) {
        _res.retrans = 2;
        _res.retry = 1;
    }
    readiness->first = resolve(arena, first);
    readiness->next = text_equal(first, next) ? readiness->first : resolve(arena, next);
    for (int use = 0; use < PORT_USES; use++)
        for (int port = first_ports[use]; port < first_ports[use] + PORT_RANGE; port++)
            if (is_busy(port))
                int_list_add(arena, &readiness->busy_ports, port);

    struct hardware hardware = {0};
    inventory_read(arena, "", &hardware);
    FOR_EACH (accelerator, hardware.accelerators)
        readiness->tpu |= accelerator->kind == ACCELERATOR_TPU;
}
