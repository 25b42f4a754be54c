#include "analysis/view/web.h"

#include "analysis/describe.h"
#include "analysis/track.h"
#include "base/text.h"
#include "model/lookup.h"

struct weaver {
    struct web *web;
    int *strand_of; /* For each node of the graph, its strand's index plus 1; or 0. */
};

const struct finding *web_finding(const struct web *web) {
    const struct verdict *verdict = web->verdict;
    bool blames = verdict->settled && verdict->findings.len && verdict->state != STATE_HEALTHY &&
                  verdict->state != STATE_IDLE && verdict->findings.at[0].cause != CAUSE_UNKNOWN;
    return blames ? verdict->findings.at : NULL;
}

int web_add(struct web *web, struct holdup holdup) {
    size_t index = web->strands.len;
    *LIST_PUSH(web->scene.arena, web->strands) =
        (struct strand){.holdup = holdup, .roughly = holdup.doing, .end = index};
    return (int)index;
}

const char *web_host(const struct web *web, int pid) {
    const struct seat *seat = seat_of(web->scene.history, pid);
    return seat ? seat->host : web->scene.snapshot->host;
}

/* A pod's verdict has its pids as their own hosts know them. */
bool web_names(const struct web *web, int pid) {
    const struct finding *finding = web_finding(web);
    if (!finding || !int_list_has(&finding->pids, pid_local(pid)))
        return false;
    FOR_EACH (host, finding->hosts)
        if (text_equal(*host, web_host(web, pid)))
            return true;
    return !finding->hosts.len;
}

static bool is_blamed(const struct web *web, const struct process_track *track) {
    const struct finding *finding = web_finding(web);
    return finding && finding->ranks.len
               ? track->ranked && int_list_has(&finding->ranks, track->rank)
               : web_names(web, track->pid);
}

/* Python's threads have no name that the kernel knows, so one is called after its function. */
static const char *thread_name(const struct node *node) {
    const struct frame *outermost = frames_outermost_user(thread_frames(node->thread));
    if (outermost && outermost->function)
        return outermost->function;
    return node->thread->python.len || text_equal(node->thread->name, node->process->name)
               ? NULL
               : node->thread->name;
}

static const char *role_of(const struct scene *scene, const struct node *node) {
    if (!node_is_main(node))
        return thread_name(node) ? say(scene, "thread %s", thread_name(node)) : "another thread";
    if (node->owner->principal)
        return "main thread";
    if (node->owner->launcher)
        return "launcher";
    FOR_EACH (frame, node->thread->python)
        if (frame->row && frame->row->activity == ACT_WORKER)
            return text_has(frame->file, "/data") || text_has(frame->file, "loader")
                       ? "loader worker"
                       : "pool worker";
    const char *program = command_program(scene->arena, node->owner->command);
    return node->process->python || !*program ? "child process" : say(scene, "process %s", program);
}

static const char *say_roughly(const struct scene *scene, const struct node *node) {
    struct node plain = *node;
    plain.target.ranks = (int_list){0};
    return node->kind == WAIT_SLEEP ? "sleeps" : say_wait(scene, &plain);
}

static int add_node(struct weaver *weaver, const struct node *node) {
    struct web *web = weaver->web;
    const struct scene *scene = &web->scene;
    int *known = &weaver->strand_of[node - scene->graph.nodes.at];
    if (*known && web->strands.at)
        return *known - 1;
    const struct process_track *principal = history_principal(scene->history, node->owner);
    bool own_line = node_is_main(node) || node->reading.own_code;
    struct holdup holdup = {.host = web_host(web, node->process->pid),
                            .pid = pid_local(node->process->pid),
                            .role = role_of(scene, node),
                            .doing = say_wait(scene, node),
                            .place = place_of(own_line ? node->reading.user : NULL)};
    if (principal)
        track_add_ranks(scene->arena, &holdup.ranks, principal);
    int index = web_add(web, holdup);
    struct strand *strand = &web->strands.at[index];
    strand->node = node;
    strand->roughly = say_roughly(scene, node);
    /* Its twins each have peers of their own. */
    if (holdup.ranks.len > 1)
        strand->holdup.doing = strand->roughly;
    *known = index + 1;
    return index;
}

void web_link(struct web *web, int from, int to) {
    int_list_add(web->scene.arena, &web->strands.at[from].holdup.waits_for, to);
}

/* A chain stops where a cycle is met; the picture should close it. */
static void close_cycle(struct weaver *weaver, const struct node *end, bool at_fault) {
    const struct node *node = end;
    for (size_t steps = 0; node->in_cycle && steps < weaver->web->scene.graph.nodes.len; steps++) {
        const struct node *next = node->edges.at[0].to;
        int from = add_node(weaver, node), to = add_node(weaver, next);
        web_link(weaver->web, from, to);
        weaver->web->strands.at[to].holdup.at_fault |= at_fault;
        if ((node = next) == end)
            break;
    }
}

/* What one rank wants of another over a link is for that one's own chain to explain. */
static const struct node *other_rank(const struct scene *scene, const struct node *from,
                                     const struct node *to) {
    bool linked = (from->kind == WAIT_SOCKET || from->kind == WAIT_PIPE) && from->owner->ranked &&
                  to->owner->ranked && to->owner != from->owner;
    return linked ? graph_main(&scene->graph, to->process->pid) : NULL;
}

static void add_chain(struct weaver *weaver, const struct node *start) {
    struct web *web = weaver->web;
    const struct scene *scene = &web->scene;
    struct chain chain = chain_follow(scene->arena, scene->history, &scene->graph, start);
    bool at_fault = is_blamed(web, chain.culprit) ||
                    (!chain.culprit->ranked && web_names(web, chain.end->process->pid));
    int first = add_node(weaver, start), last = first;
    web->strands.at[first].leads = true;
    web->strands.at[first].holdup.at_fault |=
        is_blamed(web, start->owner) || (at_fault && chain.culprit == start->owner);
    for (size_t i = 1; i < chain.path.len; i++) {
        const struct node *node = chain.path.at[i],
                          *rank = other_rank(scene, chain.path.at[i - 1], node);
        int next = add_node(weaver, rank ? rank : node);
        web_link(web, last, next);
        if (rank)
            return;
        last = next;
        web->strands.at[first].end = (size_t)last;
        web->strands.at[last].holdup.at_fault |=
            at_fault &&
            (node == chain.end || history_principal(scene->history, node->owner) == chain.culprit);
    }
    close_cycle(weaver, chain.end, at_fault);
    if (!web->strands.at[last].holdup.waits_for.len)
        web_link_outsider(web, last);
}

static struct place place_of_end(const struct web *web, const struct process_track *track) {
    const struct frame *raised = frames_innermost_user(&track->uncaught.frames);
    const struct finding *finding = web_finding(web);
    /* A finding about a rank that never came is placed where the others wait for it. */
    return !raised && is_blamed(web, track) && finding->cause != CAUSE_MISSING_RANK
               ? finding->where
               : place_of(raised);
}

static void add_dead(struct web *web, const struct process_track *track) {
    struct holdup holdup = {.host = web_host(web, track->pid),
                            .pid = pid_local(track->pid),
                            .role = "process",
                            .doing = say_exit(&web->scene, track->status),
                            .place = place_of_end(web, track),
                            .at_fault = is_blamed(web, track)};
    track_add_ranks(web->scene.arena, &holdup.ranks, track);
    int index = web_add(web, holdup);
    web->strands.at[index].leads = true;
}

static void note_error(struct weaver *weaver, const struct node *start) {
    struct web *web = weaver->web;
    int index = add_node(weaver, start);
    struct strand *strand = &web->strands.at[index];
    strand->holdup.doing = strand->roughly =
        say(&web->scene, "has raised an error, and %s", strand->roughly);
    strand->holdup.place = place_of_end(web, start->owner);
}

static bool is_replaced(const struct history *history, const struct process_track *dead) {
    FOR_EACH (track, history->processes)
        if (track->principal && !track->exited &&
            (!dead->ranked || (track->ranked && track->rank == dead->rank)))
            return true;
    return false;
}

struct web web_build(struct arena *arena, const struct history *history,
                     const struct snapshot *snapshot, const struct verdict *verdict) {
    struct web web = {.scene = {.arena = arena,
                                .snapshot = snapshot,
                                .history = history,
                                .graph = graph_build(arena, history, snapshot)},
                      .verdict = verdict};
    struct weaver weaver = {&web, ARENA_ARRAY(arena, int, web.scene.graph.nodes.len)};
    FOR_EACH (track, history->processes) {
        if (!track->principal && !track->ranked)
            continue;
        const struct node *start = track->exited ? NULL : graph_main(&web.scene.graph, track->pid);
        if (track->exited && !is_replaced(history, track))
            add_dead(&web, track);
        if (start)
            add_chain(&weaver, start);
        if (start && track->raised)
            note_error(&weaver, start);
    }
    web_link_peers(&web);
    return web;
}
