/* A loop that spins with no variable changing, or that polls while other ranks wait. */
#include "analysis/progress.h"
#include "analysis/rules/rule.h"

static void explain_poll(const struct scene *scene, const struct node *end, const char *line,
                         struct diagnosis *diagnosis) {
    const char *path = end->target.path;
    name_cause(diagnosis, CAUSE_ENDLESS_LOOP,
               say(scene, "%s polls for %s", say_node(scene, end),
                   path ? path : "something that does not come"));
    add_evidence(scene, diagnosis,
                 "It has gone round this loop for %s, and nothing in the job is at work to end it.",
                 say_time(scene, diagnosis->age));
    if (path && !end->target.inode)
        add_evidence(scene, diagnosis, "There is no %s.", path);
    diagnosis->finding.fix =
        path ? say(scene,
                   "check that something writes %s, under that very name and where this process "
                   "sees it; and make the loop at %s give up after a time.",
                   path, line)
             : say(scene, "check what should end the loop at %s, and make it give up after a time.",
                   line);
}

RULE(chain, 340, rule_endless_loop);
bool rule_endless_loop(const struct scene *scene, const struct chain *chain,
                       struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    /* Without its variables, a poll cannot be told from a loop that does a little each time. */
    if (end->kind == WAIT_POLL ? !is_awaited(scene, chain) || end->process->missing
                               : end->kind != WAIT_BUSY_LOOP)
        return false;
    const struct frame *looping = end->reading.looping;
    const char *line = say_frame(scene, chain_user_frame(chain));
    if (looping) {
        line = say(scene, "%s:%d", text_basename(looping->file), looping->loop.first);
        add_evidence(scene, diagnosis, "The loop is `%s`",
                     looping->loop.header ? looping->loop.header : "");
    }
    if (end->kind == WAIT_POLL) {
        /* Ranks that poll together, with a collective in each round, hold nobody up. */
        diagnosis->age = MIN(diagnosis->age, awaited_for(scene, chain));
        explain_poll(scene, end, line, diagnosis);
        return true;
    }
    name_cause(diagnosis, CAUSE_ENDLESS_LOOP,
               say(scene, "%s goes round a loop in which nothing changes", say_node(scene, end)));
    /* The age leaves out the time that the loop was kept from a processor. */
    double unchanged = MIN(diagnosis->age + end->track->starved_for,
                           scene->history->now - end->track->variables_since);
    add_evidence(scene, diagnosis, "It %s, but none of its variables has changed for %s.",
                 progress_starved(end->track) ? "computes whenever this overloaded machine lets it"
                                              : "keeps a processor busy",
                 say_time(scene, MAX(unchanged, diagnosis->age)));
    diagnosis->finding.fix = say(
        scene, "find what should make the condition at %s false: nothing in the loop does.", line);
    return true;
}
