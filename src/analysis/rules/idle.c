/* Waits that nobody needs to end: `idle`, and no finding. */
#include "analysis/notebook.h"
#include "analysis/rules/rule.h"
#include "analysis/transport.h"
#include "model/lookup.h"

/* A consumer or client handler that wakes now and then, or waits for its next request. */
static bool is_on_call(const struct node *node) {
    return node->kind == WAIT_POLL || node->kind == WAIT_SERVE || node->kind == WAIT_IDLE ||
           (node->kind == WAIT_ITEM && (wait_repeats(node) || serves_beside(node))) ||
           (node->kind == WAIT_SOCKET && node->socket && node->socket->accepted && !node->in_cycle);
}

RULE(chain, 360, rule_idle);
bool rule_idle(const struct scene *scene, const struct chain *chain, struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    if (!is_on_call(end) || is_awaited(scene, chain))
        return false;
    diagnosis->state = STATE_IDLE;
    diagnosis->finding.summary =
        say(scene, "%s %s%s, and no rank waits for it", say_node(scene, end), say_wait(scene, end),
            say_at(scene, chain_user_frame(chain)));
    /* Long enough to see whether the attempts of a loop fail. */
    diagnosis->due = node_loop(end)->catches ? scene->brief : PROOF_SECONDS;
    return true;
}

/* The job is on another host, or belongs to a daemon, and may be silent for as long as it likes. */
RULE(chain, 260, rule_only_a_client);
bool rule_only_a_client(const struct scene *scene, const struct chain *chain,
                        struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    const char *program = command_program(scene->arena, end->owner->command);
    if (scene->ranked || scene->history->last_step || !lookup_fits("remote-client", program) ||
        (end->kind != WAIT_SOCKET && end->kind != WAIT_PIPE && end->kind != WAIT_EVENT &&
         end->kind != WAIT_OTHER) ||
        (end->socket &&
         (end->socket->state == SOCKET_CONNECTING || transport_dead_for(end->socket) > 0)) ||
        (chain->start->process->python && chain->start->process != end->process))
        return false;
    diagnosis->state = STATE_IDLE;
    diagnosis->finding.summary = say(scene, "%s waits for a job that runs out of sight", program);
    diagnosis->due = PROOF_SECONDS;
    return true;
}

/* Whatever earlier cells have left behind, nobody waits for it; but it may be at work. */
RULE(job, 140, rule_between_cells);
bool rule_between_cells(const struct scene *scene, struct diagnosis *ret) {
    const struct chain *chain = scene->chains.at;
    if (scene->chains.len != 1 || scene->history->world > 1)
        return false;
    const struct process *kernel = chain->start->process;
    bool prompts = notebook_prompts(kernel);
    if (!(prompts || notebook_between_cells(kernel)) || process_stopped(kernel) ||
        (!prompts && chain->end->kind == WAIT_NOTHING && chain->end->reading.own_code))
        return false;
    *ret = (struct diagnosis){.state = STATE_IDLE, .age = scene_still(scene, chain), .proof = true};
    ret->finding.summary =
        prompts ? "a cell waits for typed input" : "the notebook is between cells";
    return true;
}
