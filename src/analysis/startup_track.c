#include "analysis/startup_track.h"

#include "analysis/graph.h"
#include "analysis/progress.h"
#include "base/text.h"

#include <string.h>

/* A script's shorter sleeps are the beat of a loop that waits for the ranks to end. */
static const double LONG_SLEEP = 5;

/* gRPC's is the longest: two minutes, and a fifth more by chance. */
static const double LONGEST_BACKOFF = 150;

enum { KEPT_LISTENERS = 8, LEAST_REFUSALS = 2 };

static SCHEMA(joiner, PID(joiner, pid), RECORD(joiner, beliefs, beliefs), MOMENT(joiner, since),
              MOMENT(joiner, seen), SCALAR(joiner, was_member), SCALAR(joiner, was_connected),
              MOMENT(joiner, cut), SCALAR(joiner, failed_connects), SCALAR(joiner, early),
              SCALAR(joiner, outside));

SCHEMA(startup_track, RECORDS(startup_track, joiners, joiner),
       RECORDS(startup_track, listeners, listener), MOMENT(startup_track, opened),
       SCALAR(startup_track, retried), SCALAR(startup_track, retrying));

static struct joiner *find_joiner(const struct startup_track *startup, int pid) {
    FOR_EACH (joiner, startup->joiners)
        if (joiner->pid == pid)
            return joiner;
    return NULL;
}

const struct joiner *startup_joiner(const struct history *history, int pid) {
    return find_joiner(&history->startup, pid);
}

const struct socket *startup_socket(const struct snapshot *snapshot, const struct process *process,
                                    enum socket_state state, int port) {
    FOR_EACH (file, process->files) {
        const struct socket *socket = file_socket(snapshot, file);
        if (socket && socket->tcp && socket->state == state && !socket->accepted &&
            (!port || socket->remote_port == port))
            return socket;
    }
    return NULL;
}

int64_t startup_refusals(const struct snapshot *snapshot, const struct joiner *joiner) {
    return (int64_t)((uint64_t)snapshot->failed_connects - (uint64_t)joiner->failed_connects);
}

bool startup_is_refused(const struct snapshot *snapshot, const struct joiner *joiner) {
    return startup_refusals(snapshot, joiner) >= LEAST_REFUSALS;
}

bool startup_backs_off(const struct history *history, const struct snapshot *snapshot,
                       const struct joiner *joiner) {
    const struct process *process = snapshot_process(snapshot, joiner->pid);
    return process && joiner->cut && joiner->early && !joiner->beliefs.proxy.name &&
           history->now < history->startup.opened + LONGEST_BACKOFF &&
           !startup_is_refused(snapshot, joiner) &&
           !startup_socket(snapshot, process, SOCKET_CONNECTING, joiner->beliefs.port);
}

static bool differ(const char *a, const char *b) {
    return a && b && !text_equal(a, b);
}

bool startup_meet_alike(const struct beliefs *a, const struct beliefs *b) {
    return !(a->port && b->port && a->port != b->port) && !differ(a->file, b->file) &&
           !(a->file && b->port) && !(a->port && b->file) && !differ(a->id, b->id);
}

static void update_beliefs(const struct history *history, const struct process *process,
                           struct joiner *joiner) {
    struct beliefs old = joiner->beliefs, *beliefs = &joiner->beliefs;
    if (!process->beliefs.part) { /* Between a client's calls, or once it is dying. */
        beliefs->joining = false;
        return;
    }
    *beliefs = process->beliefs;
    if (beliefs->joining && !old.joining) {
        /* For one that was there before we came, the kernel knows how long it has slept. */
        const struct thread_track *thread =
            track_thread(history_process(history, process->pid), process->pid);
        joiner->since = history->now == history->began && thread ? thread->since : history->now;
        /* The last group's coordinator has not been lost, but has ended with its group. */
        if (joiner->was_member) {
            joiner->was_connected = false;
            joiner->outside = NULL;
            joiner->cut = 0;
        }
    }
    joiner->was_member |= beliefs->part == PART_RANK && !beliefs->joining;
    if (beliefs->joining) {
        joiner->seen = history->now;
        return;
    }
    beliefs->timeout = old.timeout;
    beliefs->timeout_name = old.timeout_name;
    beliefs->interfaces = old.interfaces;
    if (!beliefs->numbered) {
        beliefs->numbered = old.numbered;
        beliefs->rank = old.rank;
    }
    if (!beliefs->port) {
        beliefs->host = old.host;
        beliefs->port = old.port;
    }
}

static void update_connection(const struct history *history, const struct snapshot *snapshot,
                              const struct process *process, struct joiner *joiner) {
    int port = joiner->beliefs.port;
    const struct socket *socket =
        port ? startup_socket(snapshot, process, SOCKET_CONNECTED, port) : NULL;
    if (socket) {
        joiner->was_connected |= socket->received > 0;
        joiner->outside = snapshot_socket(snapshot, socket->peer) ? NULL : socket->remote;
        joiner->cut = 0;
    } else if (port &&
               (!joiner->cut || (joiner->beliefs.part == PART_CLIENT &&
                                 history_process(history, joiner->pid)->last_step > joiner->cut))) {
        /* A client that takes steps does without one. */
        joiner->cut = history->now;
    }
    if (history->startup.opened == history->now)
        joiner->early =
            joiner->cut && joiner->cut < history->now && startup_is_refused(snapshot, joiner);
    if (joiner->cut == history->now || history->startup.opened == history->now)
        joiner->failed_connects = snapshot->failed_connects;
}

static void update_listeners(struct arena *arena, struct history *history,
                             const struct snapshot *snapshot) {
    struct startup_track *startup = &history->startup;
    FOR_EACH (listener, snapshot->network.listeners) {
        size_t before = startup->listeners.len;
        LIST_FILTER(old, startup->listeners, old->inode != listener->inode);
        if (startup->listeners.len == before && !listener->outside)
            startup->opened = history->now;
        bool full = startup->listeners.len >= KEPT_LISTENERS + snapshot->network.listeners.len;
        LIST_FILTER(old, startup->listeners, !full || old != startup->listeners.at);
        *LIST_PUSH(arena, startup->listeners) = *listener;
    }
}

static void update_retried(struct history *history, const struct process *process) {
    const struct process_track *owner = history_process(history, process->pid);
    const struct thread_track *thread = owner ? track_thread(owner, process->pid) : NULL;
    if (process->beliefs.retried && thread) {
        history->startup.retried = process->beliefs.retried;
        history->startup.retrying = thread->region;
    }
}

void startup_update(struct arena *arena, struct history *history, const struct snapshot *snapshot) {
    struct startup_track *startup = &history->startup;
    update_listeners(arena, history, snapshot);
    LIST_FILTER(joiner, startup->joiners, history_process(history, joiner->pid));
    if (snapshot->depth == DEPTH_STEPS)
        return;
    FOR_EACH (process, snapshot->processes) {
        update_retried(history, process);
        const struct process_track *track = history_process(history, process->pid);
        struct joiner *joiner = find_joiner(startup, process->pid);
        if (!track || track->exited || !process->files.len || (!joiner && !process->beliefs.part))
            continue;
        if (!joiner)
            joiner = LIST_PUSH(arena, startup->joiners);
        joiner->pid = process->pid;
        update_beliefs(history, process, joiner);
        update_connection(history, snapshot, process, joiner);
    }
}

void startup_recognise(struct arena *arena, const struct history *history,
                       const struct snapshot *snapshot, struct node *node) {
    const struct joiner *joiner = startup_joiner(history, node->process->pid);
    if (!joiner || !joiner->beliefs.joining || !node_is_main(node) || node->kind == WAIT_STOPPED ||
        node->kind == WAIT_OUTPUT || node->kind == WAIT_STORAGE || node->track->stepped ||
        node->track->busy >= BUSY_SHARE)
        return;
    /* Dialling again and again, and polling a store, are no work. */
    const struct beliefs *beliefs = &joiner->beliefs;
    if (beliefs->part != PART_CLIENT) {
        if ((node->reading.inner | node->reading.native) & DOING(ACT_RENDEZVOUS))
            node->kind =
                startup_backs_off(history, snapshot, joiner) ? WAIT_SLEEP : WAIT_RENDEZVOUS;
    } else if (joiner->cut && startup_refusals(snapshot, joiner) > 0) {
        node->kind = WAIT_PEERS;
        node->operation = arena_printf(arena, "a call to %s",
                                       endpoint_format(arena, beliefs->host, beliefs->port));
    }
}

bool startup_is_bystander(const struct history *history, const struct node *node) {
    const struct process_track *process = node->owner;
    if (process->launcher || process->worker || startup_joiner(history, process->pid))
        return false;
    for (size_t steps = 0; process && steps < history->processes.len; steps++) {
        const struct joiner *joiner = startup_joiner(history, process->pid);
        /* A rank may start the others, as copies of itself. */
        bool copy = node->process->python && node->reading.user && !process->launcher;
        if ((process->ranked || joiner) && (process == node->owner || !copy))
            return false;
        process = history_process(history, process->parent);
    }
    return true;
}

/* In all, as far as that is known: the `sleep` program has it on its command line. */
static double sleep_length(const struct node *node) {
    const struct process *process = node->process;
    const char *argument = text_equal(process->name, "sleep") && process->command
                               ? strrchr(process->command, ' ')
                               : NULL;
    char *unit = NULL;
    double asked = argument ? strtod(argument, &unit) : 0;
    if (unit && *unit && strchr("mhd", *unit))
        asked *= 60; /* At the least. */
    return MAX(asked, process->age + node->thread->call.left);
}

bool startup_is_late(const struct history *history, const struct node *node) {
    bool sleeps =
        node->kind == WAIT_SLEEP && node_is_main(node) &&
        (node->process->python ? !node_loop(node)->open_ended : sleep_length(node) >= LONG_SLEEP);
    return (node->kind == WAIT_NOTHING || sleeps) && startup_is_bystander(history, node);
}

/* Whether fewer are running than the node waits for. */
static bool expects_more(const struct history *history, const struct node *node) {
    const struct joiner *waiter = startup_joiner(history, node->process->pid);
    enum part part = waiter ? waiter->beliefs.part : PART_RANK;
    int started = 0;
    FOR_EACH (track, history->processes) {
        const struct joiner *joiner = startup_joiner(history, track->pid);
        if (track->exited)
            continue;
        started += joiner ? joiner->beliefs.part == part &&
                                (!waiter || startup_meet_alike(&joiner->beliefs, &waiter->beliefs))
                          : part == PART_RANK && track->ranked;
    }
    return started < (waiter && waiter->beliefs.world ? waiter->beliefs.world : history->world);
}

void startup_link(struct arena *arena, const struct history *history, const struct graph *graph,
                  struct node *node) {
    if (node->kind != WAIT_RENDEZVOUS || !expects_more(history, node))
        return;
    FOR_EACH (other, graph->nodes)
        if (!node->edges.len && startup_is_late(history, other))
            *LIST_PUSH(arena, node->edges) = (struct edge){other, EDGE_MAYBE};
}
