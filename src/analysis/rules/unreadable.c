/* A wait in a process that we may not read. /proc shows that a thread is blocked, but not for
 * what, so the rules that follow would take light work for a hang. */
#include "analysis/rules/rule.h"

/* While a thread stirs, it may be the one that the rest are waiting for. */
static const double STIRRING_PATIENCE = 5 * 60;

/* The kernel's own word for these is enough. */
static bool is_plain_from_proc(enum wait_kind kind) {
    return kind == WAIT_FILE_LOCK || kind == WAIT_SERVE || kind == WAIT_POLL || kind == WAIT_IDLE;
}

static bool something_stirs(const struct scene *scene) {
    FOR_EACH (node, scene->graph.nodes)
        if (node->process->forbidden &&
            (node->thread->call.kind == CALL_SLEEP ||
             (node->track->moved && scene->history->now - node->track->moved < scene->patience)))
            return true;
    return false;
}

RULE(chain, 270, rule_unreadable);
bool rule_unreadable(const struct scene *scene, const struct chain *chain,
                     struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    if (!end->process->forbidden || is_plain_from_proc(end->kind))
        return false;
    diagnosis->state = STATE_UNKNOWN;
    diagnosis->finding.confidence = CONFIDENCE_LOW;
    diagnosis->finding.ranks.len = 0; /* Those who wait look like those they wait for. */
    if (something_stirs(scene))
        diagnosis->due = MAX(diagnosis->due, STIRRING_PATIENCE);
    name_cause(diagnosis, CAUSE_UNKNOWN,
               say(scene, "%s is blocked, and may not be read", say_node(scene, end)));
    add_evidence(scene, diagnosis,
                 "It has not woken for %s. /proc cannot tell a hang from a wait that will end.",
                 say_time(scene, diagnosis->age));
    diagnosis->finding.fix = "the note below says what would let it be read.";
    return true;
}
