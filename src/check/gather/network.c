#include "check/gather/gather.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/linkage.h"
#include "base/spawn.h"
#include "base/text.h"
#include "pod/self.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

/* A host of containers has an interface for each, and those come last. */
enum { MOST_INTERFACES = 128, MOST_ADDRESSES = 16, GETENT_LIMIT = 64 << 10 };

/* The static binary knows only files and DNS, but the job may know a name from NIS, sssd or
 * systemd. Each line of the answer is "ADDRESS TYPE [NAME]". */
static void ask_getent(struct arena *arena, struct lookup *lookup) {
    int ends[2];
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    SCOPED_FD int ours = ends[0];
    const char *const words[] = {"getent", "ahosts", "--", lookup->name, NULL};
    int error = spawn_apart(
        &(struct spawning){.words = words, .environment = environ, .streams = {-1, ends[1], -1}},
        &pid);
    close(ends[1]);
    if (error)
        return;
    SCOPED_BUF struct buf said = {0};
    (void)fd_read_all(ours, GETENT_LIMIT, &said);
    close_fd(&ours);
    waitpid(pid, NULL, 0);
    char *rest = said.data;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (text_has(line, " STREAM") && lookup->addresses.len < MOST_ADDRESSES)
            *LIST_PUSH(arena, lookup->addresses) = text_clean_name(arena, strsep(&line, " %"));
}

void gather_lookup(struct arena *arena, const struct order *order, void *record) {
    (void)order;
    struct lookup *lookup = record;
    struct addrinfo *answers = NULL;
    lookup->answered = true;
    if (getaddrinfo(lookup->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &answers)) {
        if (linked_statically())
            ask_getent(arena, lookup);
        return;
    }
    for (const struct addrinfo *answer = answers; answer; answer = answer->ai_next) {
        const char *address = socket_address_text(arena, answer->ai_addr);
        if (address && lookup->addresses.len < MOST_ADDRESSES)
            *LIST_PUSH(arena, lookup->addresses) = address;
    }
    freeaddrinfo(answers);
}

static int mtu_of(int socket, const char *name) {
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    return ioctl(socket, SIOCGIFMTU, &request) < 0 ? 0 : request.ifr_mtu;
}

static void read_interfaces(struct arena *arena, struct facts *facts) {
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0) {
        *LIST_PUSH(arena, facts->unread) = "the network interfaces";
        return;
    }
    SCOPED_FD int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        const char *address = socket_address_text(arena, one->ifa_addr);
        if (address && facts->interfaces.len < MOST_INTERFACES)
            *LIST_PUSH(arena, facts->interfaces) =
                (struct interface){text_clean_name(arena, one->ifa_name), address,
                                   one->ifa_flags & IFF_RUNNING, mtu_of(any, one->ifa_name)};
    }
    freeifaddrs(all);
}

/* Containers share their host's boot id, and the first namespace has one number everywhere. */
static uint64_t identify_machine(void) {
    char boot[64] = "", space[64] = "";
    if (file_read_small(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot, sizeof boot) <= 0 ||
        file_read_link(AT_FDCWD, "/proc/self/ns/net", space, sizeof space) <= 0)
        return 0;
    return hash_text(hash_text(0, boot), space);
}

void gather_network(struct arena *arena, struct facts *facts) {
    char name[HOST_NAME_MAX + 1] = "", arrival[INET6_ADDRSTRLEN];
    (void)gethostname(name, sizeof name - 1);
    facts->name = text_clean_name(arena, name);
    facts->machine = identify_machine();
    read_interfaces(arena, facts);
    const char *connection = getenv("SSH_CONNECTION");
    if (connection && sscanf(connection, "%*s %*s %45s", arrival) == 1 &&
        facts_interface(facts, arrival))
        facts->arrival = arena_strdup(arena, arrival);
}
