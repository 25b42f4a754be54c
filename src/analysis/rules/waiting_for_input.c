/* A prompt, a debugger or a standard input that waits for somebody. */
#include "analysis/rules/rule.h"

static bool is_terminal(const struct process *process, int fd) {
    const struct descriptor *file = process_file(process, fd);
    return file && file->kind == FILE_TERMINAL;
}

static const char *say_output(const struct process *process) {
    const struct descriptor *file = process_file(process, STDOUT_FILENO);
    return file && file->path ? file->path : "a pipe";
}

/* Standard input that is a pipe from outside may only be slow to bring data. */
static bool reads_piped_data(const struct node *node) {
    return node->kind == WAIT_PIPE && node->file && node->file->fd == STDIN_FILENO &&
           !node->edges.len;
}

/* A process in the background that reads its terminal is stopped for it. */
static bool stopped_at_prompt(const struct node *node) {
    return node->kind == WAIT_STOPPED &&
           node->reading.whole & (DOING(ACT_DEBUGGER) | DOING(ACT_PROMPT));
}

static const char *choose_fix(const struct scene *scene, const struct node *end, const char *line) {
    FOR_EACH (frame, end->thread->python)
        if (text_equal(frame->function, "post_mortem"))
            return say(
                scene,
                "an exception led to the post-mortem debugger at %s; let it end the job instead.",
                line);
    if (end->reading.whole & DOING(ACT_DEBUGGER))
        return say(scene,
                   "remove the breakpoint at or just before %s; PYTHONBREAKPOINT=0 turns every "
                   "breakpoint() off.",
                   line);
    return say(scene,
               "give the answer beforehand, as an option or a variable, so that no question is "
               "asked at %s.",
               line);
}

RULE(chain, 100, rule_waiting_for_input);
bool rule_waiting_for_input(const struct scene *scene, const struct chain *chain,
                            struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    if (end->kind != WAIT_PROMPT && !reads_piped_data(end) &&
        !(stopped_at_prompt(end) && !scene->snapshot->suspended))
        return false;
    const char *who = say_node(scene, end), *line = say_frame(scene, chain_user_frame(chain));
    bool debugger = end->reading.whole & DOING(ACT_DEBUGGER);
    bool on_terminal = end->kind == WAIT_PROMPT &&
                       (!end->file || end->file->kind == FILE_TERMINAL) &&
                       is_terminal(end->process, STDIN_FILENO);
    /* A shell or getpass prompts on the terminal itself, wherever the output goes. */
    bool seen =
        on_terminal && (is_terminal(end->process, STDOUT_FILENO) || !end->reading.own_code ||
                        (end->file && end->file->fd != STDIN_FILENO));
    if (seen && !is_awaited(scene, chain)) {
        diagnosis->state = STATE_IDLE;
        diagnosis->finding.summary = say(scene, "%s %s on its terminal", who, say_wait(scene, end));
        diagnosis->due = PROOF_SECONDS;
        return true;
    }

    if (reads_piped_data(end)) {
        name_cause(diagnosis, CAUSE_WAITING_FOR_INPUT,
                   say(scene, "%s waits for its standard input", who));
        const struct outsider *writer = snapshot_outsider(scene->snapshot, end->file->inode);
        add_evidence(scene, diagnosis, "Nothing has come down that pipe for %s.",
                     say_time(scene, diagnosis->age));
        if (writer)
            add_evidence(scene, diagnosis, "Its other end is held by %s.",
                         say_outsider(scene, writer));
        diagnosis->finding.fix = "check whatever should feed that pipe. If the job is meant to "
                                 "read nothing, start it with `</dev/null`.";
        return true;
    }
    name_cause(diagnosis, CAUSE_WAITING_FOR_INPUT,
               say(scene, "%s waits at %s", who, debugger ? "a debugger's prompt" : "a prompt"));
    if (seen) {
        add_evidence(scene, diagnosis, "The prompt has been on its terminal for %s.",
                     say_time(scene, diagnosis->age));
    } else {
        mark_proven(scene, chain, diagnosis);
        if (on_terminal)
            add_evidence(scene, diagnosis, "The prompt went to %s, where nobody sees it.",
                         say_output(end->process));
        else
            add_evidence(scene, diagnosis,
                         "Process %s has no terminal to read from, so nobody can answer; its "
                         "output goes to %s.",
                         say_pid(scene, end->process->pid), say_output(end->process));
    }
    diagnosis->finding.fix = choose_fix(scene, end, line);
    return true;
}
