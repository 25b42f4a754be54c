#include "analysis/chain.h"

#include "analysis/counters.h"
#include "base/text.h"

/* The order in which waits are suspected. */
enum weight {
    NEVER,
    PASSES_ON, /* It waits for another thread, which says more. */
    BYSTANDER, /* Probably unrelated: an idle consumer, a loop that only sleeps. */
    VAGUE,
    POLLS_MAYBE,
    SERVES,
    STARVES,
    AWAITS_RESULT,
    POLLS,
    SLEEPS_IN_LOOP,
    READS_PIPE,
    LOOPS,
    LOCKED,
    AWAITS_SERVER,
    FILE_LOCKED,
    CANNOT_WRITE,
    AWAITS_PEERS,
    IN_KERNEL,
    DEADLOCKED,
    PROMPTS,
    STOPPED,
    SLEEPS,
    WAKES,
    WORKS,
};

static const enum weight weights[] = {
    [WAIT_NOTHING] = WORKS,
    [WAIT_WAKING] = WAKES,
    [WAIT_SLEEP] = SLEEPS,
    [WAIT_POLL] = POLLS,
    [WAIT_BUSY_LOOP] = LOOPS,
    [WAIT_SERVE] = SERVES,
    [WAIT_IDLE] = NEVER,
    [WAIT_PEERS] = AWAITS_PEERS,
    [WAIT_RENDEZVOUS] = AWAITS_PEERS,
    [WAIT_DEVICE] = AWAITS_RESULT,
    [WAIT_CHILD] = PASSES_ON,
    [WAIT_THREAD] = PASSES_ON,
    [WAIT_ITEM] = STARVES,
    [WAIT_EVENT] = VAGUE,
    [WAIT_LOCK] = LOCKED,
    [WAIT_FILE_LOCK] = FILE_LOCKED,
    [WAIT_SOCKET] = AWAITS_SERVER,
    [WAIT_PIPE] = READS_PIPE,
    [WAIT_OUTPUT] = CANNOT_WRITE,
    [WAIT_PROMPT] = PROMPTS,
    [WAIT_STORAGE] = IN_KERNEL,
    [WAIT_MEMORY] = IN_KERNEL,
    [WAIT_STOPPED] = STOPPED,
    [WAIT_OTHER] = VAGUE,
};

/* A thread that nothing is known to wait for must have a better reason to be blamed. */
static enum weight discounted(const struct node *node, enum weight weight) {
    bool helper_process = node_is_main(node);
    if (node->background && !node->in_cycle)
        return NEVER;
    /* In a program that trains, a server is only there for its metrics. */
    if (node->kind == WAIT_SERVE && !helper_process &&
        (node->owner->ranked || node->owner->steps > 2))
        return BYSTANDER;
    if (node->kind == WAIT_PEERS && !node->reading.own_code && !helper_process)
        return VAGUE;
    if (node->kind == WAIT_WAKING && !node->reading.own_code && !helper_process)
        return NEVER;
    if (node->kind == WAIT_ITEM || node->kind == WAIT_EVENT || node->kind == WAIT_OTHER)
        return node->owner->worker && node->reading.own_code && helper_process ? POLLS : BYSTANDER;
    if (node->kind != WAIT_POLL || node->target.path || node->track->remote ||
        node->reading.inner & DOING(ACT_LOCK_POLL) || (node->owner->worker && helper_process))
        return weight;
    return loop_retries(node_loop(node)) ? POLLS_MAYBE : BYSTANDER;
}

static enum weight weigh(const struct node *node, enum certainty certainty) {
    enum weight weight = weights[node->kind];
    if (node->in_cycle && node->kind != WAIT_CHILD && node->kind != WAIT_THREAD)
        return DEADLOCKED;
    if (node->edges.len && node->edges.at[0].certainty != EDGE_MAYBE)
        return node->kind == WAIT_OUTPUT ? CANNOT_WRITE : PASSES_ON;
    if (node->kind == WAIT_SLEEP && node_loop(node)->open_ended)
        weight = SLEEPS_IN_LOOP;
    return certainty == EDGE_MAYBE ? discounted(node, weight) : weight;
}

/* What a thread beyond this edge must outweigh, to be taken for the end. */
static enum weight hurdle(const struct node *from, const struct edge *edge) {
    if (edge->certainty != EDGE_MAYBE)
        return NEVER;
    /* A wait for peers is the runtime's to end, so only its own threads' work is of any help. */
    if (from->kind == WAIT_PEERS)
        return edge->to->thread->python.len ? WORKS : WAKES;
    if (from->kind == WAIT_SERVE)
        return AWAITS_PEERS;
    return from->kind == WAIT_DEVICE ? SLEEPS_IN_LOOP : NEVER;
}

struct visit {
    const struct node *node;
    size_t from;
    enum certainty certainty;
    enum weight hurdle;
};

static const struct process_track *rank_above(const struct history *history,
                                              const struct node *node,
                                              const struct process_track *fallback) {
    const struct process_track *process = node->owner;
    for (size_t steps = 0; process && steps < history->processes.len; steps++) {
        if (process->ranked)
            return process;
        process = history_process(history, process->parent);
    }
    return fallback;
}

struct chain chain_follow(struct arena *arena, const struct history *history,
                          const struct graph *graph, const struct node *start) {
    SCOPED_ARENA struct arena scratch = {0};
    bool *seen = ARENA_ARRAY(&scratch, bool, graph->nodes.len);
    LIST(struct visit) visits = {0};
    *LIST_PUSH(&scratch, visits) = (struct visit){.node = start};
    seen[start - graph->nodes.at] = true;
    size_t best = 0;
    enum weight best_weight = weigh(start, EDGE_CERTAIN);
    for (size_t i = 0; i < visits.len; i++) {
        struct visit visit = visits.at[i];
        enum weight weight = weigh(visit.node, visit.certainty);
        bool further =
            weight == PASSES_ON && best_weight == PASSES_ON && visit.certainty != EDGE_MAYBE;
        if ((weight > best_weight || further) && weight > visit.hurdle) {
            best = i;
            best_weight = weight;
        }
        if (visit.hurdle == WORKS || (visit.node->background && visit.certainty == EDGE_MAYBE))
            continue;
        /* What a library's own thread waits for matters no more surely than that thread does. */
        bool aside = visit.certainty == EDGE_MAYBE && !visit.node->reading.own_code &&
                     !node_is_main(visit.node) && visit.node->kind == WAIT_THREAD;
        FOR_EACH (edge, visit.node->edges) {
            if (seen[edge->to - graph->nodes.at])
                continue;
            seen[edge->to - graph->nodes.at] = true;
            *LIST_PUSH(&scratch, visits) =
                (struct visit){edge->to, i, aside ? EDGE_MAYBE : edge->certainty,
                               MAX(visit.hurdle, hurdle(visit.node, edge))};
        }
    }

    struct chain chain = {.start = start, .end = visits.at[best].node, .weight = (int)best_weight};
    chain.path.len = 1;
    for (size_t i = best; i; i = visits.at[i].from) {
        chain.path.len++;
        chain.guessed |= visits.at[i].certainty == EDGE_MAYBE &&
                         visits.at[visits.at[i].from].node->kind == WAIT_DEVICE;
    }
    chain.path.at = ARENA_ARRAY(arena, const struct node *, chain.path.cap = chain.path.len);
    for (size_t i = best, place = chain.path.len; place-- > 0; i = visits.at[i].from)
        chain.path.at[place] = visits.at[i].node;
    chain.culprit = rank_above(
        history, chain.end,
        start->owner->ranked && chain.end->process->pid == start->process->parent ? chain.end->owner
                                                                                  : start->owner);
    return chain;
}

const struct node *chain_find(const struct chain *chain, enum wait_kind kind) {
    FOR_EACH (node, chain->path)
        if ((*node)->kind == kind)
            return *node;
    return NULL;
}

const struct frame *chain_user_frame(const struct chain *chain) {
    const struct frame *best = NULL;
    for (size_t i = chain->path.len; i-- > 0;) {
        const struct reading *reading = &chain->path.at[i]->reading;
        /* A line of `python -c` is of use only where there is no file to point at. */
        if (reading->own_code && (!best || text_equal(best->file, "<string>")))
            best = reading->user;
    }
    return best ? best : chain->start->reading.user;
}

bool chain_excused(const struct chain *chain) {
    return chain->end->kind == WAIT_NOTHING || chain->end->kind == WAIT_WAKING ||
           chain->end->kind == WAIT_SLEEP;
}

bool chain_waits_for_peers(const struct chain *chain) {
    enum wait_kind kind = chain->end->kind;
    return (kind == WAIT_PEERS || kind == WAIT_RENDEZVOUS || kind == WAIT_DEVICE) &&
           chain->culprit == chain->start->owner;
}

bool chain_needs_rank(const struct chain *chain, int rank) {
    const int_list *awaited = &chain->end->target.ranks;
    return chain_waits_for_peers(chain) && !chain->start->leaving &&
           (!awaited->len || int_list_has(awaited, rank));
}
