/* A next batch or item that nothing is bringing. */
#include "analysis/rules/rule.h"

#include "analysis/feed.h"

#include <string.h>

enum { MANY_STEPS = 2 };

/* Whether the thread was asked for a training loop's next batch, rather than for the next request
 * or checkpoint. */
static bool fetches_batch(const struct scene *scene, const struct chain *chain) {
    FOR_EACH (node, chain->path)
        if ((*node)->reading.whole & DOING(ACT_LOADER))
            return true;
    bool batches = false;
    FOR_EACH (frame, chain->start->thread->python) {
        if (!frame->user)
            continue;
        const char *clues[] = {frame->function, frame->text, frame->loop.header};
        for (size_t i = 0; i < COUNT_OF(clues); i++) {
            if (catalog_mentions(WORDS_CHECKPOINT, clues[i]))
                return false;
            batches |= catalog_mentions(WORDS_BATCH, clues[i]) != 0;
        }
    }
    const struct process_track *owner = chain->start->owner;
    bool trains = owner->steps >= MANY_STEPS ||
                  (owner->step_name && owner->step > 0 && !scene->history->last_step);
    return batches && trains;
}

/* Within the body of `for batch in ...`, the batch has come already. */
static bool has_its_batch(const struct chain *chain) {
    bool has = false;
    FOR_EACH (frame, chain->start->thread->python) {
        if ((frame->row && frame->row->activity == ACT_LOADER) ||
            text_starts(frame->text, "for ") || text_has(frame->text, "next("))
            return false;
        const char *header = frame->loop.header;
        const char *in = text_starts(header, "for ") ? strstr(header, " in ") : NULL;
        /* `for batch_idx in range(n)` gives only a number. */
        has |= in && catalog_words(WORDS_BATCH, header, (size_t)(in - header)) &&
               !text_glob(" in *range(*", in) && !text_ends(in, "count():");
    }
    return has;
}

/* Only Python code fills a queue.Queue; a future or a pool's result may come from anywhere. */
static bool has_no_producer(const struct node *end) {
    const struct frame *waiting = end->reading.waiting;
    if (end->kind != WAIT_ITEM || !waiting || !text_ends(waiting->file, "/queue.py") ||
        end->thread->call.timed)
        return false;
    FOR_EACH (edge, end->edges)
        if (edge->to->process == end->process && edge->to->thread->python.len)
            return false;
    return true;
}

static const struct incident *thread_crash(const struct scene *scene) {
    const struct incident *incident = recent_incident(scene, INCIDENT_ERROR);
    return incident && incident->in_thread ? incident : NULL;
}

static void explain_starving(const struct scene *scene, const struct chain *chain,
                             struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    const struct process_track *dead = dead_child(scene, end->process->pid);
    const struct incident *crash = thread_crash(scene);
    const char *line = say_frame(scene, chain_user_frame(chain));
    name_cause(diagnosis, CAUSE_INPUT_STALL,
               say(scene, "%s waits for input that nothing is producing", say_node(scene, end)));
    diagnosis->finding.fix = say(scene,
                                 "have the producer pass on its errors and its end (a sentinel, in "
                                 "`finally`), and give the wait at %s a time-out.",
                                 line);
    if (feed_never_started(&scene->graph, end)) {
        add_evidence(scene, diagnosis, "Its graph has queue runners, and none of them is running.");
        diagnosis->finding.fix =
            say(scene, "call tf.train.start_queue_runners() before %s, or use a MonitoredSession.",
                line);
    }
    if (dead)
        add_evidence(scene, diagnosis, "Its child, process %s, %s.", say_pid(scene, dead->pid),
                     say_exit(scene, dead->status));
    if (crash)
        add_evidence(scene, diagnosis, "A thread died%s: %s",
                     say_at(scene, frames_innermost_user(&crash->frames)),
                     crash->message ? crash->message : "");
    if (dead || crash)
        diagnosis->due = scene->brief;
    if (has_no_producer(end)) {
        mark_proven(scene, chain, diagnosis);
        add_evidence(scene, diagnosis,
                     "The wait has no time-out, and no thread is left that could fill the queue.");
    } else {
        add_evidence(
            scene, diagnosis,
            "Nothing has come for %s, and no thread or worker that could bring it is at work.",
            say_time(scene, diagnosis->age));
    }
}

RULE(chain, 320, rule_input_stall);
bool rule_input_stall(const struct scene *scene, const struct chain *chain,
                      struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    if (end->kind == WAIT_ITEM || end->kind == WAIT_PIPE) {
        /* A consumer that wakes to look round, and that nothing needs, is a server. */
        if ((wait_repeats(end) || serves_beside(end)) && !is_awaited(scene, chain) &&
            !fetches_batch(scene, chain) && !thread_crash(scene) &&
            !dead_child(scene, end->process->pid))
            return false;
        explain_starving(scene, chain, diagnosis);
        return true;
    }
    bool feeds =
        end != chain->start && (chain_find(chain, WAIT_ITEM) || chain_find(chain, WAIT_PIPE));
    if ((end->kind == WAIT_SERVE || (end->kind == WAIT_EVENT && end->reading.own_code &&
                                     !(end->reading.inner & DOING(ACT_PUT)))) &&
        feeds && fetches_batch(scene, chain)) {
        name_cause(diagnosis, CAUSE_INPUT_STALL,
                   say(scene, "the next batch does not come from %s", say_node(scene, end)));
    } else if (end->kind == WAIT_POLL && fetches_batch(scene, chain) &&
               !(end == chain->start && has_its_batch(chain) && is_awaited(scene, chain))) {
        name_cause(diagnosis, CAUSE_INPUT_STALL,
                   say(scene, "%s polls for data that does not come", say_node(scene, end)));
    } else {
        return false;
    }
    add_evidence(scene, diagnosis, "The training loop has waited %s for its next batch.",
                 say_time(scene, diagnosis->age));
    if (end->target.path && !end->target.inode)
        add_evidence(scene, diagnosis, "There is no %s.", end->target.path);
    diagnosis->finding.fix =
        say(scene,
            "check whatever should supply the data, and make the wait at %s give up after a time.",
            say_frame(scene, chain_user_frame(chain)));
    return true;
}
