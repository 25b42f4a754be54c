#include "pod/self.h"

#include "base/clock.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>
#include <sys/utsname.h>

static const double LOOKUP_SECONDS = 5;

/* How well an entry of a list fits this host. */
enum fit { FIT_NONE, FIT_LOOPBACK, FIT_SHORT_NAME, FIT_ADDRESS, FIT_NAME };

static void free_answers(struct addrinfo **answers) {
    if (*answers)
        freeaddrinfo(*answers);
}

static struct addrinfo *look_up(const char *name, int flags) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags}, *answers = NULL;
    return getaddrinfo(name, NULL, &hints, &answers) == 0 ? answers : NULL;
}

const char *socket_address_text(struct arena *arena, const struct sockaddr *address) {
    char text[INET6_ADDRSTRLEN];
    if (!address || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
        return NULL;
    const void *bytes = address->sa_family == AF_INET
                            ? (const void *)&((const struct sockaddr_in *)address)->sin_addr
                            : (const void *)&((const struct sockaddr_in6 *)address)->sin6_addr;
    return arena_strdup(arena, inet_ntop(address->sa_family, bytes, text, sizeof text));
}

static string_list addresses_of(struct arena *arena, const char *name, int flags) {
    SCOPED(free_answers) struct addrinfo *answers = look_up(name, flags);
    string_list addresses = {0};
    for (const struct addrinfo *answer = answers; answer; answer = answer->ai_next)
        *LIST_PUSH(arena, addresses) = socket_address_text(arena, answer->ai_addr);
    return addresses;
}

const char *self_name(struct arena *arena) {
    struct utsname system = {0};
    uname(&system);
    return text_clean_name(arena, system.nodename);
}

string_list self_addresses(struct arena *arena) {
    string_list addresses = {0};
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) < 0)
        return addresses;
    for (const struct ifaddrs *one = interfaces; one; one = one->ifa_next) {
        const char *text = socket_address_text(arena, one->ifa_addr);
        if (text && one->ifa_flags & IFF_UP && !name_is_loopback(text) &&
            !text_starts(text, "fe80:"))
            *LIST_PUSH(arena, addresses) = text;
    }
    freeifaddrs(interfaces);
    return addresses;
}

bool self_has_address(const char *host, bool may_wait) {
    SCOPED_ARENA struct arena arena = {0};
    string_list addresses = addresses_of(&arena, host, may_wait ? 0 : AI_NUMERICHOST);
    struct ifaddrs *interfaces = NULL;
    if (!addresses.len || getifaddrs(&interfaces) < 0)
        return false;
    bool own = false;
    for (const struct ifaddrs *one = interfaces; one; one = one->ifa_next)
        own |= text_equal(socket_address_text(&arena, one->ifa_addr), addresses.at[0]);
    freeifaddrs(interfaces);
    return own;
}

bool name_is_loopback(const char *name) {
    struct in_addr address;
    if (inet_pton(AF_INET, name, &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET || address.s_addr == INADDR_ANY;
    return strcasecmp(name, "localhost") == 0 || text_equal(name, "::1") || text_equal(name, "::");
}

bool name_resolves(const char *name) {
    SCOPED_ARENA struct arena arena = {0};
    string_list addresses = addresses_of(&arena, name, 0);
    FOR_EACH (address, addresses)
        if (!name_is_loopback(*address))
            return true;
    return false;
}

const char *name_in_full(struct arena *arena, const char *name) {
    SCOPED(free_answers) struct addrinfo *answers = look_up(name, AI_CANONNAME);
    return answers && text_has(answers->ai_canonname, ".")
               ? text_clean_name(arena, answers->ai_canonname)
               : NULL;
}

/* Whether `name` is `other` with a domain, or with more of one. */
static bool extends(const char *name, const char *other) {
    size_t size = strlen(other);
    return strncasecmp(name, other, size) == 0 && name[size] == '.';
}

static enum fit fit_of(const char *host, const char *own_name, const string_list *own_addresses,
                       int flags) {
    if (strcasecmp(host, own_name) == 0)
        return FIT_NAME;
    SCOPED_ARENA struct arena arena = {0};
    enum fit fit = extends(host, own_name) || extends(own_name, host) ? FIT_SHORT_NAME
                   : name_is_loopback(host)                           ? FIT_LOOPBACK
                                                                      : FIT_NONE;
    string_list addresses = addresses_of(&arena, host, flags);
    FOR_EACH (address, addresses) {
        FOR_EACH (own, *own_addresses)
            if (text_equal(*address, *own))
                return FIT_ADDRESS;
        if (name_is_loopback(*address))
            fit = MAX(fit, FIT_LOOPBACK);
    }
    return fit;
}

/* The one entry that fits best, if that is at least `least`. Names are looked up until `deadline`.
 */
static int best_fit(const string_list *hosts, enum fit least, double deadline) {
    SCOPED_ARENA struct arena arena = {0};
    const char *name = self_name(&arena);
    string_list addresses = self_addresses(&arena);
    enum fit best = FIT_NONE;
    int place = -1;
    for (size_t i = 0; i < hosts->len && best < FIT_ADDRESS; i++) {
        int flags = clock_steady() < deadline ? 0 : AI_NUMERICHOST;
        enum fit fit = fit_of(hosts->at[i], name, &addresses, flags);
        if (fit >= best)
            place = fit > best ? (int)i : -1;
        best = MAX(best, fit);
    }
    return best >= least ? place : -1;
}

int self_place(const string_list *hosts, bool may_wait) {
    int place = best_fit(hosts, may_wait ? FIT_SHORT_NAME : FIT_LOOPBACK, 0);
    return place < 0 && may_wait ? best_fit(hosts, FIT_LOOPBACK, clock_steady() + LOOKUP_SECONDS)
                                 : place;
}
