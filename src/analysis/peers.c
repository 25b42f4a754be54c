#include "analysis/peers.h"

/* A framework's shutdown is a barrier. */
static bool says_farewell(const struct node *node) {
    bool waits =
        node->kind != WAIT_NOTHING && node->kind != WAIT_WAKING && node->kind != WAIT_STOPPED;
    return waits && node->owner->ranked &&
           (node->reading.inner | node->reading.native) & DOING(ACT_FAREWELL);
}

/* The program waits for a result, and one of the runtime's threads for the peers. */
static bool runtime_waits(const struct graph *graph, const struct node *node) {
    if (node->kind != WAIT_DEVICE && !(node->kind == WAIT_OTHER && node->owner->in_group))
        return false;
    FOR_EACH (other, graph->nodes)
        if (other->process == node->process && other->reading.native & DOING(ACT_TRANSPORT))
            return true;
    return false;
}

/* The ranks that a hand-made link leads to. None if anyone could answer on it but a rank's main
 * thread: a server thread, a helper, or a launcher that does more than wait for its children. */
static int_list ranks_at_other_end(struct arena *arena, const struct graph *graph,
                                   const struct node *node) {
    int_list ranks = {0};
    if ((node->kind != WAIT_SOCKET && node->kind != WAIT_PIPE) || !node->owner->ranked ||
        !node_is_main(node))
        return ranks;
    FOR_EACH (other, graph->nodes) {
        if (other == node || other->kind == WAIT_IDLE || other->background ||
            !wait_other_end_in(node, other->process))
            continue;
        if (other->owner->ranked && node_is_main(other))
            int_list_add(arena, &ranks, other->owner->rank);
        else if (other->kind != WAIT_CHILD)
            return (int_list){0};
    }
    return ranks;
}

void peers_recognise(struct arena *arena, const struct graph *graph, struct node *node) {
    int_list ranks = ranks_at_other_end(arena, graph, node);
    if (ranks.len) {
        node->target.ranks = ranks;
        node->point_to_point = true;
        node->operation = node->thread->call.writing.len ? "send" : "receive";
    } else if (says_farewell(node)) {
        node->operation = "shutdown";
    } else if (runtime_waits(graph, node)) {
        node->operation =
            node->reading.inner & DOING(ACT_BACKWARD) ? node->reading.waiting->row->label : NULL;
    } else {
        return;
    }
    node->kind = WAIT_PEERS;
}
