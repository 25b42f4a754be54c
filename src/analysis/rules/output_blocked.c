/* A write to a pipe or terminal that nobody reads. */
#include "analysis/rules/rule.h"

RULE(chain, 200, rule_output_blocked);
bool rule_output_blocked(const struct scene *scene, const struct chain *chain,
                         struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    /* Which pipe it is, and so whether its reader works, takes the system call's arguments. */
    if (chain->end->process->forbidden && !chain->end->file)
        return false;
    if (end->kind != WAIT_OUTPUT)
        return false;
    const char *channel = say_channel(scene, end);
    name_cause(diagnosis, CAUSE_OUTPUT_BLOCKED,
               say(scene, "%s cannot write to %s", say_node(scene, end), channel));
    add_evidence(scene, diagnosis, "The buffer is full, and nothing has been read from it for %s.",
                 say_time(scene, diagnosis->age));

    const struct node *reader = end->edges.len ? end->edges.at[0].to : NULL;
    const struct outsider *outsider =
        end->file
            ? snapshot_outsider(scene->snapshot, end->socket ? end->socket->peer : end->file->inode)
            : NULL;
    if (end->in_cycle) {
        mark_proven(scene, chain, diagnosis);
        add_cycle(scene, end, diagnosis);
    } else if (reader) {
        add_evidence(scene, diagnosis, "Its reader, %s, %s%s.", say_node(scene, reader),
                     say_wait(scene, reader), say_at(scene, reader->reading.user));
    } else if (outsider) {
        add_evidence(scene, diagnosis, "Its reader is %s.", say_outsider(scene, outsider));
    }

    if (reader)
        diagnosis->finding.fix = say(scene,
                                     "read the pipe or queue before waiting%s (with subprocess, "
                                     "use communicate()), or send the output to a file.",
                                     say_at(scene, reader->reading.user));
    else if (end->file && end->file->kind == FILE_TERMINAL)
        diagnosis->finding.fix = "press Ctrl-Q in its terminal, or leave the terminal's scroll "
                                 "mode. Output to a file cannot block so.";
    else if (outsider)
        diagnosis->finding.fix =
            say(scene, "make process %s read on, or send the output to a file.",
                say_pid(scene, outsider->pid));
    else
        diagnosis->finding.fix =
            say(scene, "make whatever reads %s read on, or send the output to a file.", channel);
    return true;
}
