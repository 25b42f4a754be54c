/* A thread that is held at its memory limit, or that waits for a worker which was killed for it. */
#include "analysis/rules/rule.h"

static const char *say_remedy(const struct scene *scene) {
    const struct memory *memory = &scene->history->memory;
    const char *less =
        "use less: a smaller batch, fewer loader workers, less prefetching or caching";
    if (!memory->limit)
        return say(scene, "%s.", less);
    return say(
        scene,
        "raise the limit of %s (Slurm: --mem; Docker: --memory; Kubernetes: limits.memory), or %s.",
        text_size(scene->arena, (double)memory->limit), less);
}

void explain_oom_kill(const struct scene *scene, const struct process_track *victim,
                      struct diagnosis *diagnosis) {
    const struct memory *memory = &scene->history->memory;
    const char *who = !victim             ? "a process of the job"
                      : victim->principal ? say_process(scene, victim)
                                          : say(scene, "worker %d", pid_local(victim->pid));
    name_cause(diagnosis, CAUSE_OUT_OF_MEMORY, say(scene, "%s was killed for want of memory", who));
    diagnosis->finding.confidence =
        victim && victim->oom_killed ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    if (victim)
        add_evidence(scene, diagnosis, "Process %s %s just as the OOM killer struck %s.",
                     say_pid(scene, victim->pid), say_exit(scene, victim->status),
                     victim->oom_killed ? "in the job's cgroup" : "on this host");
    else
        add_evidence(scene, diagnosis,
                     "The OOM killer has struck in the job's cgroup, at a time that is not known.");
    if (memory->limit)
        add_evidence(scene, diagnosis, "The limit is %s, set on %s.",
                     text_size(scene->arena, (double)memory->limit),
                     memory->cgroup ? memory->cgroup : "its cgroup");
    diagnosis->finding.fix = say_remedy(scene);
}

/* Before we came, the kill shows only as a count, which tells something where the limit is tight.
 */
static bool killed_before_we_came(const struct scene *scene) {
    const struct history *history = scene->history;
    return history->memory.limit && history->memory.oom_kills && !history->last_step;
}

RULE(chain, 160, rule_out_of_memory);
bool rule_out_of_memory(const struct scene *scene, const struct chain *chain,
                        struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    if (end->kind == WAIT_MEMORY) {
        name_cause(diagnosis, CAUSE_OUT_OF_MEMORY,
                   say(scene, "%s is held at its memory limit", say_node(scene, end)));
        add_evidence(scene, diagnosis, "The kernel has kept it in %s for %s.", end->thread->wchan,
                     say_time(scene, diagnosis->age));
        diagnosis->finding.fix = say_remedy(scene);
        diagnosis->due = scene->brief;
        return true;
    }
    if (end->kind != WAIT_ITEM && end->kind != WAIT_PIPE && end->kind != WAIT_EVENT)
        return false;
    const struct process_track *victim = dead_child(scene, end->process->pid);
    if (victim ? !victim->oom_nearby : !killed_before_we_came(scene))
        return false;
    explain_oom_kill(scene, victim, diagnosis);
    add_evidence(scene, diagnosis, "%s %s, for a result that died with it.", say_node(scene, end),
                 say_wait(scene, end));
    diagnosis->due = victim ? scene->brief / 2 : scene->patience;
    return true;
}
