/* A call on a file that does not return. */
#include "analysis/rules/rule.h"

#include <string.h>

static bool waits_on_fifo(const struct node *node) {
    if (node->kind == WAIT_PIPE)
        return node->file && node->file->kind == FILE_FIFO && !node->edges.len;
    return text_has(node->thread->wchan, "wait_for_partner") ||
           text_has(node->thread->wchan, "fifo_open");
}

RULE(chain, 240, rule_storage_stall);
bool rule_storage_stall(const struct scene *scene, const struct chain *chain,
                        struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    const struct thread *thread = end->thread;
    if (end->kind != WAIT_STORAGE && !waits_on_fifo(end))
        return false;
    const char *path = say_channel(scene, end);
    name_cause(diagnosis, CAUSE_STORAGE_STALL,
               say(scene, "%s waits for %s%s", say_node(scene, end),
                   strpbrk(path, "/. ") ? "" : "the file ", path));
    const char *call = thread->call.name ? say(scene, "One call of %s", thread->call.name)
                       : thread->call.kind == CALL_NONE ? "One page fault"
                                                        : "One call";
    add_evidence(scene, diagnosis, "%s has not returned for %s (thread %d, state %c%s%s).", call,
                 say_time(scene, scene_still(scene, chain)), pid_local(thread->tid),
                 thread->state == 'D' ? 'D' : 'S', thread->wchan ? ", in " : "",
                 thread->wchan ? thread->wchan : "");
    if (waits_on_fifo(end)) {
        add_evidence(scene, diagnosis, "The file is a named pipe, and nothing is feeding it.");
        diagnosis->finding.fix = say(scene, "start or restart whatever should feed %s.", path);
    } else if (end->file || thread->call.path) {
        diagnosis->finding.fix = say(scene,
                                     "check the mount that holds it (`findmnt -T %s`, `dmesg`) and "
                                     "its server or FUSE daemon; the job goes on if that answers.",
                                     path);
    } else {
        diagnosis->finding.confidence = CONFIDENCE_LOW;
        diagnosis->finding.fix = say(
            scene,
            "look for a dead mount in `dmesg`; `sudo cat /proc/%d/stack` names the file system.",
            pid_local(thread->tid));
    }
    return true;
}
