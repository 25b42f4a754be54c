#include "probe/network.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "probe/files.h"
#include "probe/kin.h"
#include "probe/outsiders.h"
#include "probe/proc.h"
#include "probe/sockets.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

static const double SEARCH_SECONDS = 0.25, KIN_SECONDS = 5;

enum { FILE_LIMIT = 1 << 20, MAX_NAMES = 64, MAX_HOLDERS = 16 };

/* The search for a socket's holder goes through every process, so each is made only once. */
struct network_reader {
    struct holder {
        uint64_t inode;
        int pid;
    } holders[MAX_HOLDERS];
    size_t searches;
    int kin, batch_tasks;
    double kin_due; /* When to count them again. */
};

struct network_reader *network_open(void) {
    return must_alloc(sizeof(struct network_reader));
}

void network_close(struct network_reader **pointer) {
    free(TAKE(*pointer));
}

static char *read_text(struct arena *arena, int pid, const char *name) {
    SCOPED_BUF struct buf text = {0};
    (void)file_read(AT_FDCWD, proc_path(pid, "%s", name).text, FILE_LIMIT, &text);
    return arena_strdup(arena, buf_text(&text));
}

static void add_once(struct arena *arena, string_list *list, const char *text) {
    if (list->len < MAX_NAMES && !string_list_has(list, text))
        *LIST_PUSH(arena, *list) = text_clean_name(arena, text);
}

/* In the form that sockets' addresses have; NULL if it is no number. */
static const char *numeric(struct arena *arena, const char *text) {
    struct in6_addr address;
    if (inet_pton(AF_INET, text, &address) == 1)
        return text;
    return inet_pton(AF_INET6, text, &address) == 1 ? sockets_address_text(arena, &address) : NULL;
}

string_list network_look_up(struct arena *arena, const char *hosts, const char *host) {
    SCOPED_ARENA struct arena scratch = {0};
    string_list addresses = {0};
    if (numeric(&scratch, host)) {
        add_once(arena, &addresses, numeric(&scratch, host));
        return addresses;
    }
    char *lines = arena_strdup(&scratch, hosts);
    for (char *line; (line = strtok_r(lines, "\n", &lines));) {
        line[strcspn(line, "#")] = '\0';
        const char *address = strtok_r(line, " \t\r", &line);
        for (const char *name; address && (name = strtok_r(line, " \t\r", &line));)
            if (strcasecmp(name, host) == 0 && numeric(&scratch, address))
                add_once(arena, &addresses, numeric(&scratch, address));
    }
    if (!addresses.len && text_equal(host, "localhost"))
        add_once(arena, &addresses, "127.0.0.1");
    return addresses;
}

/* /proc/net gives an address as hexadecimal words: of the host's byte order, or for if_inet6 not.
 */
static struct in6_addr parse_words(const char *hex, bool swapped) {
    struct in6_addr address = {.s6_addr32 = {0, 0, htonl(0xffff), 0}};
    size_t words = MIN(strspn(hex, "0123456789abcdefABCDEF") / 8, (size_t)4);
    for (size_t i = 0; i < words; i++) {
        char word[9] = "";
        memcpy(word, hex + 8 * i, 8);
        uint32_t value = (uint32_t)strtoul(word, NULL, 16);
        address.s6_addr32[4 - words + i] = swapped ? htonl(value) : value;
    }
    return address;
}

static void read_space(struct arena *arena, int pid, struct space *space) {
    SCOPED_ARENA struct arena scratch = {0};
    const char *leaf = NULL;
    char *lines = read_text(&scratch, pid, "net/fib_trie");
    for (const char *line; (line = strtok_r(lines, "\n", &lines));) {
        if (text_has(line, "|-- "))
            leaf = strstr(line, "|-- ") + strlen("|-- ");
        else if (leaf && text_has(line, "/32 host LOCAL") && !address_is_loopback(leaf))
            add_once(arena, &space->addresses, leaf);
    }
    lines = read_text(&scratch, pid, "net/if_inet6");
    for (const char *line; (line = strtok_r(lines, "\n", &lines));) {
        struct in6_addr address = parse_words(line, true);
        if (!IN6_IS_ADDR_LOOPBACK(&address) && !IN6_IS_ADDR_LINKLOCAL(&address))
            add_once(arena, &space->addresses, sockets_address_text(&scratch, &address));
    }
    lines = read_text(&scratch, pid, "net/dev");
    for (char *line; (line = strtok_r(lines, "\n", &lines));)
        if (strchr(line, ':'))
            add_once(arena, &space->interfaces, strtok_r(line, " :", &line));
}

static int find_holder(struct network_reader *reader, uint64_t inode) {
    for (size_t i = 0; i < MAX_HOLDERS; i++)
        if (reader->holders[i].inode == inode)
            return reader->holders[i].pid;
    SCOPED_ARENA struct arena scratch = {0};
    struct holder *holder = &reader->holders[reader->searches++ % MAX_HOLDERS];
    int_list pids = {0};
    (void)proc_processes(&scratch, &pids);
    *holder = (struct holder){.inode = inode};
    double deadline = clock_steady() + SEARCH_SECONDS;
    for (size_t i = pids.len; i-- > 0 && !holder->pid && clock_steady() < deadline;)
        if (files_hold_socket(pids.at[i], inode))
            holder->pid = pids.at[i];
    return holder->pid;
}

static void name_holder(struct network_reader *reader, struct arena *arena,
                        const struct snapshot *snapshot, struct listener *listener) {
    FOR_EACH (process, snapshot->processes)
        if (!listener->pid && process_has_inode(process, listener->inode))
            listener->pid = process->pid;
    if (!listener->pid)
        listener->pid = find_holder(reader, listener->inode);
    listener->outside = !snapshot_process(snapshot, listener->pid);
    struct proc_stat stat;
    if (!listener->outside || !listener->pid || proc_stat(listener->pid, &stat) < 0)
        return;
    FOR_EACH (process, snapshot->processes)
        if (process->beliefs.joining && !listener->ancestor)
            listener->ancestor = kin_is_ancestor(listener->pid, process->pid);
    listener->command = outsiders_command(arena, listener->pid, &stat);
    listener->age = proc_age(stat.started);
}

static uint64_t space_of(int pid) {
    struct stat status;
    return stat(proc_path(pid, "ns/net").text, &status) < 0 ? 0 : status.st_ino;
}

static void close_stream(FILE **stream) {
    if (*stream)
        (void)fclose(*stream);
}

/* Unlike sock_diag, these files need no privilege in another namespace. Listeners come first. */
static void read_listeners(struct network_reader *reader, struct arena *arena, int pid,
                           const char *table, const int_list *ports, struct snapshot *snapshot) {
    enum { LOCAL = 1, STATE = 3, INODE = 9 };
    SCOPED(close_stream) FILE *stream = fopen(proc_path(pid, "net/%s", table).text, "re");
    char line[256];
    for (bool heading = true; stream && fgets(line, sizeof line, stream); heading = false) {
        const char *fields[INODE + 1];
        char *rest = line;
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strtok_r(rest, " ", &rest);
        if (heading)
            continue;
        if (!fields[INODE] || !text_equal(fields[STATE], "0A") || !strchr(fields[LOCAL], ':'))
            return;
        struct listener listener = {.port = (int)strtol(strchr(fields[LOCAL], ':') + 1, NULL, 16),
                                    .inode = strtoull(fields[INODE], NULL, 10)};
        bool wanted = int_list_has(ports, listener.port);
        FOR_EACH (known, snapshot->network.listeners)
            wanted &= known->inode != listener.inode;
        if (!wanted)
            continue;
        struct in6_addr address = parse_words(fields[LOCAL], false);
        listener.address = sockets_address_text(arena, &address);
        listener.space = space_of(pid);
        name_holder(reader, arena, snapshot, &listener);
        *LIST_PUSH(arena, snapshot->network.listeners) = listener;
    }
}

static void find_listeners(struct network_reader *reader, struct arena *arena, int pid,
                           const int_list *ports, struct snapshot *snapshot) {
    if (!ports->len)
        return;
    read_listeners(reader, arena, pid, "tcp", ports, snapshot);
    read_listeners(reader, arena, pid, "tcp6", ports, snapshot);
}

void network_find_listeners(struct arena *arena, const int_list *ports, struct snapshot *snapshot) {
    find_listeners(&(struct network_reader){0}, arena, getpid(), ports, snapshot);
}

/* A client is in a call to its server all day, which is of interest only if it has no connection.
 */
static bool needs_network(const struct snapshot *snapshot, const struct process *process) {
    if (process->beliefs.part == PART_CLIENT)
        FOR_EACH (socket, snapshot->sockets)
            if (socket->state == SOCKET_CONNECTED && socket->remote_port == process->beliefs.port)
                return false;
    return process->beliefs.joining;
}

static void count_kin(struct network_reader *reader, struct snapshot *snapshot) {
    int joining = 0, pid = 0;
    FOR_EACH (process, snapshot->processes) {
        if (process->beliefs.joining && process->beliefs.part != PART_CLIENT) {
            joining++;
            pid = process->unresponsive ? 0 : process->pid;
        }
    }
    if (joining != 1 || !pid)
        return;
    if (clock_steady() >= reader->kin_due) {
        reader->kin = kin_count(snapshot, pid);
        reader->batch_tasks = kin_batch_tasks(pid);
        reader->kin_due = clock_steady() + KIN_SECONDS;
    }
    snapshot->network.kin = reader->kin;
    snapshot->network.batch_tasks = reader->batch_tasks;
}

void network_read(struct network_reader *reader, struct arena *arena, struct snapshot *snapshot) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list ports = {0};
    bool needed = false;
    FOR_EACH (process, snapshot->processes) {
        const struct beliefs *beliefs = &process->beliefs;
        needed |= needs_network(snapshot, process);
        int_list_add(&scratch, &ports, beliefs->port);
        int_list_add(&scratch, &ports, endpoint_parse(&scratch, beliefs->bind).port);
    }
    LIST_FILTER(port, ports, *port);
    FOR_EACH (process, snapshot->processes) {
        struct beliefs *beliefs = &process->beliefs;
        if (!needed || !beliefs->part || process->unresponsive)
            continue;
        beliefs->space = space_of(process->pid);
        if (beliefs->host)
            beliefs->addresses = network_look_up(
                arena, read_text(&scratch, process->pid, "root/etc/hosts"), beliefs->host);
        if (!beliefs->space || network_space(&snapshot->network, beliefs->space))
            continue;
        struct space *space = LIST_PUSH(arena, snapshot->network.spaces);
        space->id = beliefs->space;
        read_space(arena, process->pid, space);
        find_listeners(reader, arena, process->pid, &ports, snapshot);
    }
    count_kin(reader, snapshot);
}

void network_explain(struct network_reader *reader, struct arena *arena,
                     const incident_list *incidents, struct snapshot *snapshot) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list ports = {0};
    FOR_EACH (incident, *incidents)
        if (incident->kind == INCIDENT_PORT || incident->kind == INCIDENT_CONFIG)
            ports_named(&scratch, incident, &ports);
    /* Where the whole job has gone, it is most likely to have been in our own namespace. */
    int pid = getpid();
    FOR_EACH (process, snapshot->processes)
        pid = ports.len && space_of(process->pid) ? process->pid : pid;
    find_listeners(reader, arena, pid, &ports, snapshot);
}
