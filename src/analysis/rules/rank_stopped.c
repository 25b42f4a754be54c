/* A process that a signal, a debugger or its cgroup has stopped. */
#include "analysis/rules/rule.h"

/* One that is stopped after all the others have ended is no whole job. */
static bool several_all_stopped(const struct snapshot *snapshot) {
    int stopped = 0;
    FOR_EACH (process, snapshot->processes) {
        if (process->state != 'Z' && !process_stopped(process))
            return false;
        stopped += process->state != 'Z';
    }
    return stopped > 1;
}

static bool all_ranks_stopped(const struct scene *scene) {
    FOR_EACH (chain, scene->chains)
        if (chain->start->kind != WAIT_STOPPED)
            return false;
    return scene->chains.len > 1;
}

RULE(chain, 120, rule_rank_stopped);
bool rule_rank_stopped(const struct scene *scene, const struct chain *chain,
                       struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    const struct process *process = end->process;
    if (end->kind != WAIT_STOPPED)
        return false;
    const struct snapshot *snapshot = scene->snapshot;
    if (snapshot->suspended || all_ranks_stopped(scene) || several_all_stopped(snapshot)) {
        diagnosis->state = STATE_IDLE;
        diagnosis->finding.summary = "the job is suspended as a whole; `fg` or SIGCONT resumes it";
        diagnosis->due = 0;
        return true;
    }

    const char *who = say_node(scene, graph_main(&scene->graph, process->pid));
    name_cause(diagnosis, CAUSE_RANK_STOPPED, say(scene, "%s is stopped", who));
    mark_proven(scene, chain, diagnosis);
    const char *age = say_time(scene, scene_still(scene, chain));
    if (process->tracer) {
        add_evidence(scene, diagnosis, "A debugger (process %s) has held process %d for %s.",
                     say_pid(scene, process->tracer), pid_local(process->pid), age);
        diagnosis->finding.fix =
            say(scene, "continue or detach in that debugger; `ps -fp %d` shows whose it is.",
                pid_local(process->tracer));
    } else if (process->state == 'T') {
        add_evidence(scene, diagnosis,
                     "Process %s has been in state T, stopped by a signal, for %s.",
                     say_pid(scene, process->pid), age);
        diagnosis->finding.fix = say(
            scene,
            "resume it with `kill -CONT %d`%s. If it stops again, it is using the terminal from "
            "the background: start it with `</dev/null`.",
            pid_local(process->pid), say_on(scene, process->pid));
    } else {
        add_evidence(scene, diagnosis, "Process %s has been frozen through its cgroup for %s.",
                     say_pid(scene, process->pid), age);
        diagnosis->finding.fix =
            say(scene,
                "thaw the cgroup named in /proc/%d/cgroup (`docker unpause`, `scontrol resume`).",
                pid_local(process->pid));
    }
    return true;
}
