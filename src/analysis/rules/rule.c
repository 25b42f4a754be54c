#include "analysis/rules/rule.h"

/* Workers fetch ahead, so their trouble can come well before the job runs out of batches. */
static const double PREFETCH_SECONDS = 120;

bool on_some_host(job_rule *rule, const struct scene *scene, struct diagnosis *ret) {
    if (!scene->history->pod.gathering)
        return rule(scene, ret);
    bool found = false;
    FOR_EACH (site, scene->history->pod.gathering->sites) {
        struct diagnosis own;
        if (!rule(scene_at(scene, pid_tagged(site->slot, 0)), &own))
            continue;
        if (!found)
            *ret = own;
        else if (own.finding.cause == ret->finding.cause) {
            int_list_merge(scene->arena, &ret->finding.ranks, &own.finding.ranks);
            int_list_merge(scene->arena, &ret->finding.pids, &own.finding.pids);
        }
        found = true;
    }
    return found;
}

void name_cause(struct diagnosis *diagnosis, enum cause cause, const char *summary) {
    diagnosis->finding.cause = cause;
    diagnosis->finding.summary = summary;
}

void add_evidence(const struct scene *scene, struct diagnosis *diagnosis, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(scene->arena, format, args);
    va_end(args);
    *LIST_PUSH(scene->arena, diagnosis->finding.evidence) = say_capital(scene, text);
}

void mark_proven(const struct scene *scene, const struct chain *chain,
                 struct diagnosis *diagnosis) {
    diagnosis->finding.confidence = CONFIDENCE_HIGH;
    diagnosis->proof = true;
    diagnosis->due = PROOF_SECONDS;
    diagnosis->age =
        MIN(scene_still(scene, chain), scene->history->now - scene->history->last_step);
}

void blame(const struct scene *scene, const struct process_track *process,
           struct diagnosis *diagnosis) {
    track_add_ranks(scene->arena, &diagnosis->finding.ranks, process);
    int_list_add(scene->arena, &diagnosis->finding.pids, process->pid);
}

double awaited_for(const struct scene *scene, const struct chain *chain) {
    double longest = 0;
    FOR_EACH (other, scene->chains)
        if (scene->ranked && other != chain && chain_waits_for_peers(other))
            longest = MAX(longest, scene_still(scene, other));
    return longest;
}

bool is_awaited(const struct scene *scene, const struct chain *chain) {
    return awaited_for(scene, chain) > 0;
}

bool serves_beside(const struct node *node) {
    FOR_EACH (edge, node->edges)
        if (edge->to->process == node->process && edge->to->kind == WAIT_SERVE && edge->to->socket)
            return true;
    return false;
}

void add_waiters(const struct scene *scene, struct diagnosis *diagnosis) {
    int_list victims = int_list_copy(scene->arena, &scene->waiters);
    LIST_FILTER(rank, victims, !int_list_has(&diagnosis->finding.ranks, *rank));
    /* Where every device hangs, nobody is waited for. */
    bool blamed = diagnosis->finding.ranks.len ||
                  (diagnosis->finding.pids.len && diagnosis->finding.cause != CAUSE_DEVICE_HANG);
    FOR_EACH (chain, scene->chains)
        if (int_list_has(&diagnosis->finding.pids, chain->start->process->pid))
            LIST_FILTER(rank, victims, !track_has_rank(chain->start->owner, *rank));
    if (victims.len && blamed)
        add_evidence(scene, diagnosis, "%s %s only waiting for %s.",
                     ranks_text(scene->arena, &victims), victims.len > 1 ? "are" : "is",
                     diagnosis->finding.ranks.len > 1 ? "them" : "it");
}

void add_cycle(const struct scene *scene, const struct node *node, struct diagnosis *diagnosis) {
    enum { MOST_STEPS = 6 };
    const struct node *at = node;
    for (int steps = 0; steps < MOST_STEPS && (!steps || at != node); steps++) {
        const struct node *next = at->edges.at[0].to;
        add_evidence(scene, diagnosis, "%s %s%s; it is held up by %s.", say_node(scene, at),
                     say_wait(scene, at), say_at(scene, at->reading.user),
                     next == at ? "itself" : say_node(scene, next));
        at = next;
    }
}

const struct incident *recent_incident(const struct scene *scene, enum incident_kind kind) {
    const struct incident *latest = NULL;
    FOR_EACH (incident, scene->history->incidents)
        if (incident->kind == kind && !incident->logged &&
            incident->time >= scene->history->last_step - PREFETCH_SECONDS)
            latest = incident;
    return latest;
}

const struct process_track *dead_child(const struct scene *scene, int parent) {
    const struct process_track *latest = NULL;
    FOR_EACH (track, scene->history->processes)
        if (track->exited && track->parent == parent && !track->ranked &&
            (track->status > 0 || track->oom_killed) &&
            track->exited >= scene->history->last_step - PREFETCH_SECONDS &&
            (!latest || !latest->oom_nearby))
            latest = track;
    return latest;
}
