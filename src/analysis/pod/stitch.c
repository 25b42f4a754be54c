/* What each host takes for outside the job may be another host's part of it. */
#include "analysis/pod/merge.h"
#include "base/text.h"

#include <string.h>

/* gRPC pauses between attempts for up to three quarters as long as it has been refused. */
static const double LEAST_BACKOFF = 2;

static int by_ports(const void *a, const void *b) {
    const struct socket *first = *(struct socket *const *)a, *second = *(struct socket *const *)b;
    return first->local_port != second->local_port ? ORDER(first->local_port, second->local_port)
                                                   : ORDER(first->remote_port, second->remote_port);
}

static bool is_at(struct arena *arena, const struct socket *socket, const char *endpoint) {
    return text_equal(socket->local, endpoint_parse(arena, endpoint).host);
}

static void link_sockets(struct arena *arena, struct snapshot *snapshot) {
    LIST(struct socket *) loose = {0};
    FOR_EACH (socket, snapshot->sockets)
        if (socket->tcp && socket->state == SOCKET_CONNECTED &&
            !snapshot_socket(snapshot, socket->peer))
            *LIST_PUSH(arena, loose) = socket;
    LIST_SORT(loose, by_ports);
    FOR_EACH (own, loose) {
        struct socket mirror = {.local_port = (*own)->remote_port,
                                .remote_port = (*own)->local_port},
                      *key = &mirror, **other = LIST_SEARCH(loose, &key, by_ports);
        while (other && other > loose.at && !by_ports(other - 1, &key))
            other--;
        for (; other && other < loose.at + loose.len && !by_ports(other, &key); other++)
            if (other != own && !address_is_loopback((*own)->local) &&
                is_at(arena, *other, (*own)->remote) && is_at(arena, *own, (*other)->remote))
                (*own)->peer = (*other)->inode;
    }
}

static void claim_listener(const struct history *history, struct listener *listener) {
    if (listener->outside && history_process(history, listener->pid))
        listener->outside = listener->ancestor = false;
}

static void claim_outsiders(struct history *history, struct snapshot *snapshot) {
    FOR_EACH (listener, snapshot->network.listeners)
        claim_listener(history, listener);
    LIST_FILTER(outsider, snapshot->outsiders, !snapshot_process(snapshot, outsider->pid));
    FOR_EACH (site, history->pod.gathering->sites) {
        struct hardware *const records[] = {&site->own.snapshot.hardware,
                                            &site->own.history.devices.hardware};
        for (size_t i = 0; i < COUNT_OF(records); i++)
            LIST_FILTER(holder, records[i]->outsiders, !snapshot_process(snapshot, holder->pid));
        FOR_EACH (listener, site->own.history.startup.listeners)
            claim_listener(history, listener);
    }
    FOR_EACH (listener, history->startup.listeners)
        claim_listener(history, listener);
}

static bool job_serves(const struct history *history, int port) {
    bool served = false;
    FOR_EACH (listener, history->startup.listeners) {
        if (listener->port == port && listener->outside && !listener->ancestor)
            return false;
        served |= listener->port == port;
    }
    FOR_EACH (joiner, history->startup.joiners)
        served |= joiner->beliefs.port == port && joiner->beliefs.part != PART_CLIENT &&
                  joiner->beliefs.numbered && joiner->beliefs.rank == 0;
    return served;
}

/* "node1" and "node1.cluster.local" */
static bool same_name(const char *a, const char *b) {
    size_t length = a && b ? MIN(strlen(a), strlen(b)) : 0;
    return length && !strncmp(a, b, length) &&
           (a[length] == b[length] || a[length] + b[length] == '.');
}

/* A host's own agent sees only /etc/hosts, and asks no name server. */
static void resolve(const struct round *round, struct beliefs *beliefs) {
    FOR_EACH (seat, round->seats)
        if (!beliefs->addresses.len && same_name(seat->host, beliefs->host))
            beliefs->addresses = seat->addresses;
}

static void correct_joiner(const struct history *history, const struct snapshot *snapshot,
                           struct joiner *joiner) {
    const struct process *process = snapshot_process(snapshot, joiner->pid);
    const struct socket *socket =
        process ? startup_socket(snapshot, process, SOCKET_CONNECTED, joiner->beliefs.port) : NULL;
    if ((socket && snapshot_socket(snapshot, socket->peer)) ||
        job_serves(history, joiner->beliefs.port))
        joiner->outside = NULL;
    if (!joiner->beliefs.joining || !joiner->cut)
        return;
    /* Only a name that has led to attempts is known to have an address. */
    if (startup_is_refused(snapshot, joiner))
        resolve(history->pod.gathering->round, &joiner->beliefs);
    /* Its own agent does not know when the coordinator came up, so it has counted on. */
    double opened = history->startup.opened;
    if (joiner->cut < opened && history->now < opened + (opened - joiner->cut) + LEAST_BACKOFF) {
        joiner->early = true;
        joiner->failed_connects = 0;
    }
}

void stitch_hosts(struct arena *arena, struct history *history, struct snapshot *snapshot) {
    if (history->pod.gathering->sites.len < 2)
        return;
    link_sockets(arena, snapshot);
    claim_outsiders(history, snapshot);
    FOR_EACH (joiner, history->startup.joiners)
        correct_joiner(history, snapshot, joiner);
}
