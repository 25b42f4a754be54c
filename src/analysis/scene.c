#include "analysis/scene.h"

#include "analysis/progress.h"

static const double MOST_PATIENCE = 1800, BRIEF_PATIENCE = 20;

static int by_rank(const void *a, const void *b) {
    const struct process_track *first = ((const struct chain *)a)->start->owner,
                               *second = ((const struct chain *)b)->start->owner;
    return first->rank != second->rank ? ORDER(first->rank, second->rank)
                                       : ORDER(first->pid, second->pid);
}

/* In its shutdown a program has none of the user's frames left. */
static bool runs_users_python(const struct history *history, const struct process *process) {
    const struct process_track *track = history_process(history, process->pid);
    return (process->threads.len && frames_innermost_user(&process->threads.at[0].python)) ||
           (process->python && track && (track->principal || track->leaving) && !track->launcher);
}

/* In a job without ranks: a Python program that no other has started. */
static bool is_main_program(const struct snapshot *snapshot, const struct history *history,
                            const struct process *process) {
    if (!runs_users_python(history, process))
        return false;
    for (size_t steps = 0;
         steps < snapshot->processes.len && (process = snapshot_process(snapshot, process->parent));
         steps++)
        if (runs_users_python(history, process))
            return false;
    return true;
}

static bool is_root(const struct snapshot *snapshot, const struct process *process) {
    return !snapshot_process(snapshot, process->parent);
}

static void add_chain(struct scene *scene, struct history *history, const struct process *process) {
    const struct node *start = graph_main(&scene->graph, process->pid);
    if (!start)
        return;
    struct chain chain = chain_follow(scene->arena, history, &scene->graph, start);
    *LIST_PUSH(scene->arena, scene->chains) = chain;
    struct process_track *track = history_process(history, process->pid);
    track->principal = true;
    if (chain.end->process == process && chain.end->track->stepped)
        track->driver = chain.end->thread->tid == process->pid ? 0 : chain.end->thread->tid;
}

static void follow_chains(struct scene *scene, struct history *history) {
    const struct snapshot *snapshot = scene->snapshot;
    FOR_EACH (track, history->processes) {
        const struct process *process = snapshot_process(snapshot, track->pid);
        if (process && track->ranked && !track->exited)
            add_chain(scene, history, process);
    }
    scene->ranked = scene->chains.len > 0;
    if (!scene->ranked)
        FOR_EACH (process, snapshot->processes)
            if (is_main_program(snapshot, history, process))
                add_chain(scene, history, process);
    if (!scene->chains.len)
        FOR_EACH (process, snapshot->processes)
            if (is_root(snapshot, process))
                add_chain(scene, history, process);
    LIST_SORT(scene->chains, by_rank);

    /* A program can be over before the first look. */
    if (history->now == history->began && snapshot->processes.len == 1 &&
        snapshot->processes.at[0].state == 'Z')
        FOR_EACH (track, history->processes)
            track->principal = true;

    /* A launcher looks like the main program until its ranks appear. */
    FOR_EACH (track, history->processes) {
        bool followed = false;
        FOR_EACH (chain, scene->chains)
            followed |= chain->start->owner == track;
        if (!track->exited && scene->chains.len && !followed)
            track->principal = false;
    }
}

/* In a build or a shell script, the Python program may be the least of what is going on; and the
 * waits of a program that is not Python, such as make's for its jobs, are too little understood. */
static bool others_work(const struct scene *scene) {
    if (scene->ranked)
        return false;
    bool understood = scene->chains.len && scene->chains.at[0].start->process->python;
    FOR_EACH (node, scene->graph.nodes) {
        bool script = is_root(scene->snapshot, node->process) && node_is_main(node) &&
                      !node->owner->principal;
        const struct node *end =
            script ? chain_follow(scene->arena, scene->history, &scene->graph, node).end : node;
        if ((script || (!understood && !node->owner->principal)) && end->kind == WAIT_NOTHING)
            return true;
    }
    return false;
}

static bool talks_to_outsiders(const struct scene *scene, const struct process *process) {
    FOR_EACH (file, process->files) {
        const struct socket *socket = file_socket(scene->snapshot, file);
        if (socket && socket->tcp && socket->state == SOCKET_CONNECTED &&
            !snapshot_socket(scene->snapshot, socket->peer) &&
            !seat_is_seen(seat_at(scene->history, socket->remote)))
            return true;
    }
    return false;
}

static bool peers_unseen(const struct scene *scene) {
    int known = history_ranks(scene->history);
    if (scene->history->world && known >= scene->history->world)
        return false;
    const struct gathering *gathering = scene->history->pod.gathering;
    if (gathering && gathering->blind)
        return true;
    FOR_EACH (chain, scene->chains)
        if (talks_to_outsiders(scene, chain->start->process) &&
            (scene->history->world || known < 2))
            return true;
    return scene->snapshot->sockets_hidden && scene->history->world;
}

static void update_clocks(struct scene *scene, struct history *history) {
    bool worked = others_work(scene) || (history->pod.gathering && history->pod.gathering->busy);
    FOR_EACH (track, history->processes) {
        if (track->principal)
            history->last_step = MAX(history->last_step, track->last_step);
    }
    /* A wait for a processor is the machine's habit, and teaches no patience. */
    bool starved = false;
    FOR_EACH (chain, scene->chains) {
        worked |= chain->end->kind == WAIT_NOTHING;
        starved |= chain->end->kind == WAIT_BUSY_LOOP && progress_starved(chain->end->track);
        scene->excused |= chain_excused(chain);
        FOR_EACH (node, chain->path)
            history->last_move = MAX(history->last_move, (*node)->track->moved);
    }
    if (worked || history->last_step == history->now)
        history->last_work = history->now;
    scene->excused |= history->last_work == history->now || !scene->chains.len;

    if (MAX(history->last_work, history->last_move) == history->now) {
        /* What was proved hopeless and then mended by hand says nothing about the job's habits. */
        if (!history->standing.time || history->standing.finding.confidence != CONFIDENCE_HIGH)
            history->longest_quiet = MAX(history->longest_quiet, history->quiet);
        history->quiet = 0;
    } else if (!scene->excused && !starved && history->last_step && !scene->snapshot->suspended) {
        history->quiet += history->interval;
    }
}

static double learned_patience(const struct history *history) {
    double usual = history->longest_quiet;
    FOR_EACH (track, history->processes)
        if (track->principal && track->steps > 2)
            usual = MAX(usual, track->step_time);
    return MIN(MAX(PATIENCE_FACTOR * usual, LEAST_PATIENCE), MOST_PATIENCE);
}

struct scene scene_build(struct arena *arena, struct history *history,
                         const struct snapshot *snapshot) {
    struct scene scene = {.arena = arena, .snapshot = snapshot, .history = history};
    if (snapshot->depth > DEPTH_STEPS) {
        scene.graph = graph_build(arena, history, snapshot);
        follow_chains(&scene, history);
    }
    update_clocks(&scene, history);
    FOR_EACH (chain, scene.chains) {
        scene.live += 1 + (scene.ranked ? chain->start->owner->twins.len : 0);
        if (scene.ranked && chain_waits_for_peers(chain))
            track_add_ranks(arena, &scene.waiters, chain->start->owner);
    }
    scene.peers_unseen = peers_unseen(&scene);
    scene.patience =
        history->limits.stall_timeout ? history->limits.stall_timeout : learned_patience(history);
    scene.brief = MIN(BRIEF_PATIENCE, scene.patience);
    return scene;
}

const struct scene *scene_at(const struct scene *scene, int pid) {
    const struct site *site = site_of(scene->history, pid);
    if (!site)
        return scene;
    struct scene *there = ARENA_NEW(scene->arena, struct scene);
    *there = *scene;
    there->site = site;
    there->history = site_history(scene->arena, site, scene->history);
    there->snapshot = site_snapshot(scene->arena, site, scene->snapshot);
    return there;
}

double scene_still(const struct scene *scene, const struct chain *chain) {
    double since = wait_since(chain->end);
    FOR_EACH (node, chain->path)
        since = MAX(since, (*node)->track->moved);
    return scene->history->now - since;
}

double scene_quiet(const struct scene *scene, const struct chain *chain) {
    const struct history *history = scene->history;
    return MIN(scene_still(scene, chain),
               history->now - MAX(history->last_work, history->last_move));
}

const struct chain *scene_rank(const struct scene *scene, int rank) {
    FOR_EACH (chain, scene->chains)
        if (scene->ranked && track_has_rank(chain->start->owner, rank))
            return chain;
    return NULL;
}
