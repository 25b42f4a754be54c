#include "analysis/counters.h"

#include "base/hash.h"
#include "base/text.h"

#include <limits.h>

/* Lower is better, and 0 is not step-like at all. */
static int step_likeness(const char *name) {
    return catalog_mentions(WORDS_NOT_STEP, name) ? 0 : catalog_mentions(WORDS_STEP, name);
}

static bool in_header(const struct loop *loop, const char *name) {
    return text_starts(name, "<for") || text_has_word(loop->header, SIZE_MAX, text_last_name(name));
}

bool loop_retries(const struct loop *loop) {
    return loop->open_ended && (loop->polls || loop->locks || (loop->connects && loop->catches));
}

/* A heartbeat thread's counter shows in the main thread too, if it is a global or an attribute. */
static bool another_thread_sees(const struct process *process, const struct thread *thread,
                                const struct counter *counter) {
    FOR_EACH (other, process->threads)
        FOR_EACH (frame, other->python)
            FOR_EACH (theirs, frame->counters)
                if (other != thread && theirs->shared &&
                    text_equal(text_last_name(theirs->name), text_last_name(counter->name)))
                    return true;
    return false;
}

/* The loop whose rounds a frame's counter may be counting. */
static const struct loop *loop_of(const struct thread *thread, const struct reading *reading,
                                  const struct frame *frame, const struct counter *counter) {
    static const struct loop none;
    if (counter->shared && !in_header(&frame->loop, counter->name) && reading->looping)
        return &reading->looping->loop;
    for (; frame < thread->python.at + thread->python.len; frame++) {
        if (frame->row && frame->row->activity == ACT_TRAINER)
            break;
        if (frame->loop.first)
            return &frame->loop;
    }
    return &none;
}

static bool counts_steps(const struct counter *counter, const struct loop *loop, bool worked,
                         bool variables_changed) {
    bool named = step_likeness(counter->name);
    if (catalog_mentions(WORDS_NOT_STEP, counter->name) ||
        (!named && loop->open_ended && catalog_mentions(WORDS_NOT_STEP, loop->header)))
        return false;
    if (worked)
        return named || variables_changed || !loop->header_polls;
    /* Too little was seen to call it work, so the loop's shape decides. One that runs through a
     * list does something each time round, however cheap; one that waits for a condition may not.
     */
    if (!loop->open_ended)
        return true;
    bool has_items = text_starts(loop->header, "for ") && !text_has(loop->header, "count(") &&
                     in_header(loop, counter->name);
    if (has_items &&
        (named || (!text_has(loop->header, "range(") && !text_starts(loop->header, "for _ "))))
        return true;
    if (loop_retries(loop))
        return named && loop->depth > 1 && !in_header(loop, counter->name);
    return named || (in_header(loop, counter->name) && !loop->catches);
}

/* For choosing the one to show: by name, then a plain variable before an iterator or attribute. */
static int preference(const char *name) {
    int likeness = step_likeness(name);
    return 2 * (likeness ? likeness : INT_MAX / 4) + (name && strpbrk(name, "<."));
}

bool counters_better_name(const char *name, const char *held) {
    return !step_likeness(held) || preference(name) < preference(held);
}

/* The frames outside any compiler: a loop that is only being traced takes no steps. */
static frame_list running_frames(const struct thread *thread) {
    frame_list frames = thread->python;
    FOR_EACH (frame, thread->python)
        if (frame->row && frame->row->activity == ACT_COMPILE)
            frames =
                (frame_list){frame, thread->python.len - (size_t)(frame - thread->python.at), 0};
    return frames;
}

const struct counter *counters_update(struct arena *arena, const struct process *process,
                                      const struct thread *thread, const struct reading *reading,
                                      bool worked, bool variables_changed,
                                      struct thread_track *track, int64_t *ret_change) {
    const struct counter *best = NULL;
    gauge_list before = track->counters;
    track->counters = (gauge_list){0};
    frame_list frames = running_frames(thread);
    FOR_EACH (frame, frames) {
        /* The distance from the outermost frame tells the levels of a recursion apart. */
        uint64_t scope =
            hash_text(thread->python.len - (size_t)(frame - thread->python.at), frame->function);
        FOR_EACH (counter, frame->counters) {
            int64_t change = gauge_add(arena, &track->counters, &before,
                                       hash_text(scope, counter->name), counter->value, 0)
                                 ->change;
            if (!change || !track->ran ||
                (best && preference(best->name) < preference(counter->name)))
                continue;
            const struct loop *loop = loop_of(thread, reading, frame, counter);
            /* Whatever its name, it brings the loop's own condition nearer to its end. */
            if (text_starts(loop->header, "while") && in_header(loop, counter->name) &&
                !loop->header_polls)
                track->variables_since = track->sampled;
            if (counter->shared && !step_likeness(counter->name) &&
                !in_header(loop, counter->name) && another_thread_sees(process, thread, counter))
                continue;
            if (counts_steps(counter, loop, worked, variables_changed)) {
                best = counter;
                *ret_change = change;
            }
        }
    }
    return best;
}

const struct counter *counters_named_step(const struct thread *thread) {
    const struct counter *best = NULL;
    frame_list frames = running_frames(thread);
    FOR_EACH (frame, frames) {
        FOR_EACH (counter, frame->counters) {
            /* With no history, `max_steps` must not be taken for the step. */
            const char *name = text_last_name(counter->name);
            if (text_starts(counter->name, "<") || catalog_mentions(WORDS_NOT_STEP, counter->name))
                continue;
            bool certain = text_equal(name, "step") || text_equal(name, "global_step") ||
                           (step_likeness(name) && text_starts(frame->loop.header, "for ") &&
                            text_starts(frame->loop.header + strlen("for "), name));
            if (certain && (!best || preference(counter->name) < preference(best->name)))
                best = counter;
        }
    }
    return best;
}
