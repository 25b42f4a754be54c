#include "recovery/tally_step.h"

#include "analysis/stride.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/lookup.h"

#include <string.h>

/* A counter, and where it was found. */
struct sighting {
    const struct counter *counter;
    const struct frame *frame;
    bool called_in_loop; /* A frame further out goes round, and not just to try again. */
    uint64_t loop;
    int pid;
    double now, looked;
};

/* In `for step in range(steps)` and `while step < steps`, only the first is. */
static bool is_loop_variable(const struct loop *loop, const char *name) {
    const char *header = loop->header, *end = NULL;
    if (text_starts(header, "for "))
        end = strstr(header, " in ");
    else if (text_starts(header, "while "))
        end = strchr(header, '<');
    return end && text_has_word(header, (size_t)(end - header), text_last_name(name));
}

/* Of names with the same word the shortest is best: `step` before `micro_step`. */
static int preference_of(const char *name, bool global) {
    enum { LONGEST_NAME = 255 };
    int length = (int)MIN(strlen(text_last_name(name)), (size_t)LONGEST_NAME);
    return (global ? 0 : catalog_mentions(WORDS_STEP, name)) * (LONGEST_NAME + 1) + length;
}

static struct dial *find_dial(struct odometer *odometer, uint64_t key) {
    for (size_t i = 0; i < odometer->count; i++)
        if (odometer->dials[i].key == key)
            return &odometer->dials[i];
    return NULL;
}

/* Where there is no room, the stalest gives way. */
static struct dial *spare_dial(struct odometer *odometer) {
    if (odometer->count < MAX_DIALS)
        return &odometer->dials[odometer->count++];
    struct dial *stalest = &odometer->dials[odometer->dials[0].key == odometer->chosen];
    for (size_t i = 0; i < MAX_DIALS; i++)
        if (odometer->dials[i].key != odometer->chosen && odometer->dials[i].seen < stalest->seen)
            stalest = &odometer->dials[i];
    return stalest;
}

static struct dial *dial_for(struct odometer *odometer, const struct sighting *s) {
    const char *name = s->counter->name;
    uint64_t key = hash_text(s->counter->shared ? 1 : hash_text(1, s->frame->function), name);
    struct dial *dial = find_dial(odometer, key);
    if (dial)
        return dial;
    bool global = lookup_fits("global-step", text_last_name(name));
    dial = spare_dial(odometer);
    *dial = (struct dial){.key = key,
                          .preference = preference_of(name, global),
                          .global = global,
                          .epochs = !global && lookup_fits("epoch-counter", text_last_name(name))};
    return dial;
}

static void note_rise(struct dial *dial, const struct sighting *s) {
    double change = (double)s->counter->value - (double)dial->value;
    /* A counter that was 0 until the checkpoint was loaded has not begun there. */
    if (!dial->live)
        dial->first =
            change == 1 || (s->loop && s->loop == dial->loop) ? dial->value : s->counter->value;
    if (dial->advances) {
        double each = (s->now - dial->advanced) / change;
        dial->step_time = dial->step_time ? 0.8 * dial->step_time + 0.2 * each : each;
    }
    dial->live = true;
    dial->advances++;
    dial->advanced = s->now;
}

static void read_dial(struct dial *dial, const struct sighting *s) {
    int64_t value = s->counter->value;
    const struct loop *loop = &s->frame->loop;
    bool own = is_loop_variable(loop, s->counter->name);
    bool nested = s->called_in_loop || loop->depth > 1;
    if (dial->pid != s->pid) {
        dial->advances = 0;
    } else if (value > dial->value) {
        note_rise(dial, s);
    } else if (value < dial->value && (dial->global || dial->epochs || (own && !nested))) {
        /* A warm-up is over, or the job has gone back to a checkpoint by itself. */
        dial->first = MIN(dial->first, value);
    } else if (value < dial->value) {
        dial->repeats |= dial->live;
    }
    /* A `while` loop's counter goes on from one epoch to the next. */
    dial->repeats |=
        own && nested && text_starts(loop->header, "for ") && !dial->global && !dial->epochs;
    /* The source shows only the innermost loop. Within two, these names are no mere settings. */
    bool plain = nested && loop->first &&
                 (text_equal(s->counter->name, "epoch") ||
                  text_equal(text_last_name(s->counter->name), "global_step"));
    if ((own || plain) && !dial->live) {
        dial->live = true;
        dial->first = value;
        dial->unseen_before = own ? s->now - s->looked : 0;
    }
    dial->pid = s->pid;
    dial->seen = s->now;
    dial->loop = s->loop;
    dial->value = value;
    dial->unseen_after = 0;
}

static bool may_count_steps(const struct sighting *s) {
    const char *name = s->counter->name;
    if (!name || strchr(name, '<') || s->counter->value < 0 ||
        !catalog_mentions(WORDS_STEP, name) || catalog_mentions(WORDS_NOT_STEP, name))
        return false;
    /* What a loop passes to a function is only a copy. */
    return s->counter->shared || s->frame->loop.first || !s->called_in_loop || !s->frame->user;
}

static bool evaluates(const struct frame *frame) {
    return frame->user && lookup_fits("not-training", frame->function) &&
           !text_has(frame->function, "train");
}

static bool only_tries_again(const struct loop *loop) {
    return catalog_mentions(WORDS_NOT_STEP, loop->header) || (loop->open_ended && loop->catches);
}

static void read_thread(struct odometer *odometer, const struct thread *thread, struct sighting s) {
    for (size_t i = thread->python.len; i-- > 0;) {
        s.frame = &thread->python.at[i];
        const struct loop *loop = &s.frame->loop;
        /* A loop that is only being traced takes no steps. */
        if (evaluates(s.frame) || (s.frame->row && s.frame->row->activity == ACT_COMPILE))
            return;
        if (loop->first && !s.loop)
            s.loop = hash_text((uint64_t)loop->first, s.frame->function);
        FOR_EACH (counter, s.frame->counters) {
            s.counter = counter;
            struct dial *dial = may_count_steps(&s) ? dial_for(odometer, &s) : NULL;
            if (dial && dial->seen != s.now)
                read_dial(dial, &s);
        }
        s.called_in_loop |= loop->first && !only_tries_again(loop);
    }
}

/* The same rank for as long as it lives, since ranks are read at different moments. */
static const struct process_track *first_rank(const struct history *history) {
    const struct process_track *first = NULL;
    FOR_EACH (track, history->processes)
        if (track->principal && !track->exited && !track->leaving &&
            (!first || (track->ranked && (!first->ranked || track->rank < first->rank))))
            first = track;
    return first;
}

static bool is_fit(const struct dial *dial) {
    return dial && dial->live && !dial->repeats;
}

/* One that is out of sight may belong to a part of the program that is over. */
static bool displaces(const struct dial *dial, const struct dial *held) {
    if (!held || (dial->preference < held->preference && dial->seen >= held->seen))
        return true;
    return dial->seen > held->seen && (dial->pid != held->pid || dial->advances > held->advances);
}

static void note_ends(struct odometer *odometer, const struct history *history,
                      const struct snapshot *snapshot) {
    for (struct dial *dial = odometer->dials; dial < odometer->dials + odometer->count; dial++) {
        bool lives = false;
        FOR_EACH (track, history->processes)
            lives |= track->pid == dial->pid && !track->exited && !track->leaving;
        if (!dial->unseen_after && (snapshot->ended || !lives))
            dial->unseen_after = history->now - dial->seen;
    }
}

const struct dial *odometer_update(struct odometer *odometer, const struct history *history,
                                   const struct snapshot *snapshot) {
    const struct process_track *rank = first_rank(history);
    const struct thread *thread = rank ? stride_thread(snapshot, rank) : NULL;
    if (thread)
        read_thread(
            odometer, thread,
            (struct sighting){.pid = rank->pid, .now = history->now, .looked = odometer->looked});
    odometer->looked = thread ? history->now : odometer->looked;
    note_ends(odometer, history, snapshot);

    const struct dial *best = find_dial(odometer, odometer->chosen);
    best = is_fit(best) ? best : NULL;
    for (size_t i = 0; i < odometer->count; i++)
        if (is_fit(&odometer->dials[i]) && displaces(&odometer->dials[i], best))
            best = &odometer->dials[i];
    odometer->chosen = best ? best->key : 0;
    return best;
}
