#include "analysis/graph.h"

#include "analysis/feed.h"
#include "analysis/peers.h"
#include "analysis/site.h"
#include "base/text.h"

struct builder {
    struct arena *arena;
    const struct snapshot *snapshot;
    struct graph graph;
};

struct node *graph_main(const struct graph *graph, int pid) {
    size_t low = 0;
    for (size_t high = graph->nodes.len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (graph->nodes.at[middle].process->pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    return low < graph->nodes.len && graph->nodes.at[low].process->pid == pid
               ? &graph->nodes.at[low]
               : NULL;
}

static void add_edge(struct builder *b, struct node *from, struct node *to,
                     enum certainty certainty) {
    if (to)
        *LIST_PUSH(b->arena, from->edges) = (struct edge){to, certainty};
}

/* One candidate is a certainty. */
static void narrow(struct node *node) {
    if (node->edges.len == 1 && node->edges.at[0].certainty == EDGE_AMONG)
        node->edges.at[0].certainty = EDGE_CERTAIN;
}

/* Of a thousand threads that wait, each could be waiting for any other. So only the main thread is
 * given them all; the rest get the first few, and any that could end the wait soon. */
static void to_other_threads(struct builder *b, struct node *node, const struct process *process) {
    enum { FEW = 32 };
    struct node *end = b->graph.nodes.at + b->graph.nodes.len;
    for (struct node *other = graph_main(&b->graph, process->pid);
         other && other < end && other->process == process; other++) {
        bool active = other->kind == WAIT_NOTHING || other->kind == WAIT_SLEEP;
        if (other != node && (other->thread->python.len || other->kind != WAIT_IDLE) &&
            (node_is_main(node) || node->edges.len < (active ? 2 * FEW : FEW)))
            add_edge(b, node, other, EDGE_MAYBE);
    }
}

static void to_children(struct builder *b, struct node *node, enum certainty certainty) {
    FOR_EACH (process, b->snapshot->processes) {
        struct node *child =
            process->parent == node->process->pid ? graph_main(&b->graph, process->pid) : NULL;
        /* A rank that has started the other ranks does not wait for them as for helpers. */
        if (child && (certainty != EDGE_MAYBE || !child->owner->ranked) &&
            (certainty == EDGE_MAYBE || child->kind != WAIT_IDLE))
            add_edge(b, node, child, certainty);
    }
}

static void to_called_back(struct builder *b, struct node *node) {
    activity_set callers = feed_callers(node);
    if (!callers)
        return;
    FOR_EACH (other, b->graph.nodes)
        if (other != node && other->process == node->process && other->reading.own_code &&
            other->reading.whole & ~other->reading.inner & callers)
            add_edge(b, node, other, EDGE_AMONG);
}

static void to_helpers(struct builder *b, struct node *node) {
    to_other_threads(b, node, node->process);
    to_children(b, node, EDGE_MAYBE);
}

/* A queue or semaphore of multiprocessing can be fed from anywhere in the family. */
static void to_family(struct builder *b, struct node *node) {
    const struct call *call = &node->thread->call;
    if (call->kind == CALL_FUTEX && !call->process_shared)
        return;
    FOR_EACH (process, b->snapshot->processes) {
        bool parent = process->pid == node->process->parent;
        bool sibling = process != node->process && process->parent == node->process->parent;
        struct node *kin = parent || sibling ? graph_main(&b->graph, process->pid) : NULL;
        /* Other ranks have chains of their own, and a launcher that only waits leads to them. */
        if (kin && !(node->owner->ranked &&
                     (kin->owner->ranked || kin->kind == WAIT_CHILD || kin->owner->launcher)))
            add_edge(b, node, kin, EDGE_MAYBE);
    }
}

static bool to_named_thread(struct builder *b, struct node *node) {
    FOR_EACH (other, b->graph.nodes)
        if (node->target.thread && other->process == node->process &&
            other->thread->ident == node->target.thread)
            add_edge(b, node, other, EDGE_CERTAIN);
    return node->edges.len > 0;
}

static bool holds_lock(const struct node *node, uint64_t lock) {
    FOR_EACH (frame, node->thread->python)
        FOR_EACH (held, frame->holds)
            if (*held == lock)
                return true;
    return false;
}

static void link_lock(struct builder *b, struct node *node) {
    if (to_named_thread(b, node))
        return;
    /* After a fork, a shared lock has the same address in each process. */
    FOR_EACH (other, b->graph.nodes) {
        bool reachable = other->process == node->process || node->thread->call.process_shared;
        /* Waiting on a Condition gives its lock up. */
        if (node->target.lock && reachable && holds_lock(other, node->target.lock) &&
            !(other->reading.inner & DOING(ACT_EVENT) && other->target.lock == node->target.lock))
            add_edge(b, node, other, EDGE_AMONG);
    }
    narrow(node);
    if (node->edges.len)
        return;
    to_other_threads(b, node, node->process);
    if (node->thread->call.process_shared) {
        to_children(b, node, EDGE_MAYBE);
        to_family(b, node);
    }
}

static void link_join(struct builder *b, struct node *node) {
    if (to_named_thread(b, node))
        return;
    FOR_EACH (other, b->graph.nodes)
        if (node->leaving && other->process == node->process && other != node &&
            other->thread->python.len && !other->thread->daemon)
            add_edge(b, node, other, EDGE_AMONG);
    narrow(node);
    if (!node->edges.len)
        to_helpers(b, node);
}

static void link_child(struct builder *b, struct node *node) {
    struct node *child = graph_main(&b->graph, node->thread->call.child);
    if (child)
        add_edge(b, node, child, EDGE_CERTAIN);
    else
        to_children(b, node, EDGE_AMONG);
    narrow(node);
}

const struct file_lock *graph_file_lock(const struct snapshot *snapshot, const struct node *node) {
    uint64_t inode =
        node->kind == WAIT_FILE_LOCK && node->file ? node->file->inode : node->target.inode;
    const struct file_lock *found = NULL;
    /* It may hold one range of the file itself, while it waits for another's. */
    FOR_EACH (lock, snapshot->locks)
        if ((lock->inode == inode ||
             (node->kind == WAIT_FILE_LOCK && !inode &&
              (lock->pid <= 0 || pid_slot(lock->pid) == pid_slot(node->process->pid)))) &&
            (!found || found->pid == node->process->pid))
            found = lock;
    return found;
}

/* The kernel names only a process, any of whose threads could let go. */
static bool link_file_lock(struct builder *b, struct node *node) {
    const struct file_lock *lock = graph_file_lock(b->snapshot, node);
    struct node *holder = lock ? graph_main(&b->graph, lock->pid) : NULL;
    if (!holder)
        return lock != NULL;
    bool alone = true;
    FOR_EACH (other, b->graph.nodes)
        alone &= other->process != holder->process || other == holder || other == node ||
                 other->kind == WAIT_IDLE || other->background;
    add_edge(b, node, holder, alone ? EDGE_CERTAIN : EDGE_AMONG);
    if (!alone)
        to_other_threads(b, node, holder->process);
    return true;
}

static void link_stream(struct builder *b, struct node *node) {
    if (!node->file || node->file->kind == FILE_TERMINAL)
        return;
    bool alone = true;
    FOR_EACH (other, b->graph.nodes) {
        /* sleep(1) holds whatever it was given, and will never touch it. */
        bool holds = other != node && wait_other_end_in(node, other->process) &&
                     !(node->kind == WAIT_OUTPUT && text_equal(other->process->name, "sleep"));
        /* Forked workers inherit both ends of every queue, and use only their own. */
        if (!holds || (other->process == node->process && node->kind == WAIT_OUTPUT &&
                       !other->reading.own_code))
            continue;
        if (node_is_main(other) && other->process != node->process) {
            add_edge(b, node, other, EDGE_AMONG);
        } else if (other->kind != WAIT_IDLE && !other->background && !node_is_main(other)) {
            add_edge(b, node, other, EDGE_MAYBE);
            alone = false;
        }
    }
    if (alone)
        narrow(node);
}

static void link_node(struct builder *b, struct node *node) {
    switch (node->kind) {
    case WAIT_LOCK:
        link_lock(b, node);
        break;
    case WAIT_THREAD:
        link_join(b, node);
        break;
    case WAIT_CHILD:
        link_child(b, node);
        break;
    case WAIT_FILE_LOCK:
        link_file_lock(b, node);
        break;
    case WAIT_SOCKET:
    case WAIT_PIPE:
    case WAIT_OUTPUT:
        link_stream(b, node);
        break;
    case WAIT_POLL:
    case WAIT_BUSY_LOOP:
        if (!link_file_lock(b, node))
            to_helpers(b, node);
        break;
    case WAIT_ITEM:
    case WAIT_EVENT:
        to_called_back(b, node);
        to_helpers(b, node);
        if (!(node->reading.inner & DOING(ACT_LOADER)))
            to_family(b, node);
        break;
    case WAIT_SERVE:
    case WAIT_OTHER:
        to_helpers(b, node);
        break;
    case WAIT_PEERS:
    case WAIT_DEVICE:
        to_called_back(b, node);
        to_other_threads(b, node, node->process);
        break;
    default:
        break;
    }
}

static const struct node *certain_successor(const struct node *node) {
    return node->edges.len == 1 && node->edges.at[0].certainty == EDGE_CERTAIN
               ? node->edges.at[0].to
               : NULL;
}

struct graph graph_build(struct arena *arena, const struct history *history,
                         const struct snapshot *snapshot) {
    struct builder b = {arena, snapshot, {{0}}};
    FOR_EACH (process, snapshot->processes) {
        const struct process_track *owner = history_process(history, process->pid);
        FOR_EACH (thread, process->threads) {
            const struct thread_track *track = owner ? track_thread(owner, thread->tid) : NULL;
            if (!track || thread->state == 'Z')
                continue;
            struct node *node = LIST_PUSH(arena, b.graph.nodes);
            *node =
                (struct node){.process = process, .thread = thread, .owner = owner, .track = track};
            if (track->last_stack.len && !thread->native.len) {
                struct thread *completed = ARENA_NEW(arena, struct thread);
                *completed = *thread;
                completed->native = track->last_stack;
                node->thread = completed;
            }
            wait_classify(history, snapshot, node);
        }
    }
    FOR_EACH (node, b.graph.nodes) {
        feed_recognise(&b.graph, node);
        peers_recognise(arena, &b.graph, node);
    }
    const struct site *site = NULL;
    const struct history *known = history;
    const struct snapshot *seen = snapshot;
    FOR_EACH (node, b.graph.nodes) {
        if (site != site_of(history, node->process->pid)) {
            site = site_of(history, node->process->pid);
            known = site_history(arena, site, history);
            seen = site_snapshot(arena, site, snapshot);
        }
        startup_recognise(arena, known, seen, node);
        device_recognise(known, node);
        collective_recognise(arena, known, node);
    }
    FOR_EACH (node, b.graph.nodes) {
        link_node(&b, node);
        startup_link(arena, history, &b.graph, node);
    }
    FOR_EACH (node, b.graph.nodes) {
        const struct node *next = certain_successor(node);
        for (size_t steps = 0; next && next != node && steps < b.graph.nodes.len; steps++)
            next = certain_successor(next);
        node->in_cycle = next == node;
    }
    return b.graph;
}
