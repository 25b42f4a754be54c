/* A program that has finished, and cannot exit. */
#include "analysis/rules/rule.h"

/* A script may start its threads and run off its end; it is then a server, and has not finished. */
static bool is_threaded_server(const struct scene *scene, const struct chain *chain) {
    const struct node *end = chain->end;
    bool watches =
        end->kind == WAIT_POLL && !end->background && node_loop(end)->polls && end->target.path;
    return (end->kind == WAIT_SERVE || watches) && !scene->history->last_step &&
           !chain->start->owner->in_group;
}

/* These have a cause of their own, whenever they happen. */
static bool speaks_for_itself(const struct node *end) {
    return end->kind == WAIT_STORAGE || end->kind == WAIT_MEMORY ||
           (end->kind == WAIT_OUTPUT && end->reading.own_code);
}

static bool everyone_leaves(const struct scene *scene) {
    FOR_EACH (chain, scene->chains)
        if (!chain->start->leaving)
            return false;
    return true;
}

static const char *choose_fix(const struct scene *scene, const struct chain *chain) {
    const struct node *end = chain->end;
    const struct frame *frame = chain_user_frame(chain);
    if (end->kind == WAIT_OUTPUT)
        return "empty the multiprocessing queue before the process ends, or call its "
               "cancel_join_thread().";
    if (end->process != chain->start->process)
        return say(
            scene,
            "tell process %s to finish before the program ends, or start it with daemon=True.",
            say_pid(scene, end->process->pid));
    if (end != chain->start)
        return say(scene,
                   "tell the thread%s to finish before the program ends (a sentinel or an Event), "
                   "or start it with daemon=True.",
                   say_at(scene, frame));
    return say(scene,
               "give the clean-up%s a time-out. The work is done, so `kill -9 %d` loses only that "
               "clean-up.",
               say_at(scene, frame), pid_local(end->process->pid));
}

RULE(chain, 140, rule_shutdown_hang);
bool rule_shutdown_hang(const struct scene *scene, const struct chain *chain,
                        struct diagnosis *diagnosis) {
    const struct node *leaver = NULL, *end = chain->end;
    /* Behind a shell, the program is further down the chain; a helper's exit is not the job's. */
    FOR_EACH (node, chain->path)
        if (!leaver && (*node)->leaving &&
            (*node == chain->start || !chain->start->process->python))
            leaver = *node;
    if (!leaver || is_threaded_server(scene, chain) || speaks_for_itself(end) ||
        (chain_waits_for_peers(chain) && !everyone_leaves(scene)))
        return false;
    /* The main thread is done, but the training goes on in another: its wait is the one to name. */
    if (end != leaver && end->reading.own_code && (end->in_cycle || end->kind == WAIT_FILE_LOCK))
        return false;
    name_cause(diagnosis, CAUSE_SHUTDOWN_HANG,
               say(scene, "%s has finished, but cannot exit", say_node(scene, leaver)));
    diagnosis->due = chain_waits_for_peers(chain) ? scene->patience : scene->brief;
    add_evidence(scene, diagnosis,
                 "The program has been shutting down for %s, and still holds its memory.",
                 say_time(scene, diagnosis->age));
    if (end == leaver)
        add_evidence(scene, diagnosis, "Its main thread %s.", say_wait(scene, end));
    else if (end->process == leaver->process && end->thread->python.len && !end->thread->daemon)
        add_evidence(scene, diagnosis,
                     "Python waits for every thread that is not a daemon, and thread %d is one.",
                     pid_local(end->thread->tid));
    diagnosis->finding.fix = choose_fix(scene, chain);
    return true;
}
