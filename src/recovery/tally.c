#include "recovery/tally.h"

static void add_seconds(struct tally *to, const struct tally *more) {
    to->starting += more->starting;
    to->compiling += more->compiling;
    to->training += more->training;
    to->stuck += more->stuck;
    to->idle += more->idle;
    to->redoing += more->redoing;
}

void tallier_begin(struct tallier *tallier, double began, int64_t redo_until) {
    *tallier = (struct tallier){.redo_until = redo_until, .counted = began};
}

/* The share of the steps from `from` to the latest that an earlier attempt had done. */
static double redone_share(const struct tallier *tallier, int64_t from) {
    int64_t to = tallier->settled.last_step;
    if (!tallier->settled.has_step || from > tallier->redo_until)
        return 0;
    if (to <= tallier->redo_until)
        return 1;
    return ((double)tallier->redo_until + 1 - (double)from) / ((double)to - (double)from);
}

/* For time that was neither spent compiling nor idle. */
static void spend(const struct tallier *tallier, struct tally *tally, double seconds,
                  int64_t from) {
    double redone = seconds * redone_share(tallier, from);
    if (!tallier->started) {
        tally->starting += seconds;
        return;
    }
    tally->redoing += redone;
    tally->training += seconds - redone;
}

void tallier_resume(struct tallier *tallier, const struct tally *tally) {
    tallier->counted += tally_age(tally);
    tallier->settled = *tally;
    tallier->settled.stuck = 0;
    tallier->started = tally->training > 0 || tally->redoing > 0;
    tallier->surely = tallier->started;
    tallier->inherited = tally->has_step;
    spend(tallier, &tallier->open, tally->stuck, tally->last_step);
}

static void settle(struct tallier *tallier) {
    add_seconds(&tallier->settled, &tallier->open);
    tallier->open = (struct tally){0};
}

static bool compiles(const struct history *history) {
    FOR_EACH (rank, history->profile.ranks)
        if (rank->habits.compilation.began)
            return true;
    return false;
}

static bool trains(const struct history *history) {
    FOR_EACH (rank, history->profile.ranks)
        if (rank->habits.trains)
            return true;
    return false;
}

static void take_step(struct tallier *tallier, const struct dial *dial) {
    struct tally *tally = &tallier->settled;
    if (!dial) {
        tally->has_step &= tallier->inherited;
        return;
    }
    /* Whatever went round before the first real step only prepared for it. */
    if (!tally->has_step && !tallier->surely && !(dial->epochs && dial->advances)) {
        tally->starting += tally->training;
        tallier->open.starting += tallier->open.training;
        tally->training = tallier->open.training = 0;
        tallier->started = dial->first < dial->value;
    }
    /* A new watcher may see the epoch before it sees the step move. */
    if (tallier->inherited && dial->epochs && !tally->epochs)
        return;
    tallier->inherited &= dial->epochs == tally->epochs;
    tally->first_step = tallier->inherited ? tally->first_step : dial->first;
    tally->unseen_before = tallier->inherited ? tally->unseen_before : dial->unseen_before;
    tally->unseen_after = dial->unseen_after;
    tally->has_step = true;
    tally->epochs = dial->epochs;
    tally->last_step = dial->value;
    tally->step_time = dial->step_time ? dial->step_time : tally->step_time;
}

/* One look cannot tell work from a waiter's spin, but the next has its native stack. */
static void note_progress(struct tallier *tallier, const struct analysis *analysis, bool stepped) {
    const struct history *history = &analysis->history;
    bool worked = history->last_work == history->now && !history->standing.time;
    tallier->advancing = stepped || (worked && tallier->worked);
    tallier->worked = worked;
}

void tallier_take_sample(struct tallier *tallier, const struct analysis *analysis,
                         const struct snapshot *snapshot) {
    const struct history *history = &analysis->history;
    const struct verdict *own = &analysis->verdict;
    const struct tally before = tallier->settled;
    double seconds = MAX(snapshot->steady - tallier->counted, 0);
    tallier->counted += seconds;
    bool stepped = history->last_step == history->now;
    if (!tallier->odometer.looked)
        tallier->odometer.looked = history->now - seconds;
    take_step(tallier, odometer_update(&tallier->odometer, history, snapshot));
    note_progress(tallier, analysis, stepped);
    tallier->advancing &= !snapshot->ended;

    /* If the job was in its loop already, the time since has gone into steps. */
    tallier->started |= stepped && before.has_step;
    if (snapshot->suspended)
        tallier->open.idle += seconds;
    else if (!stepped && compiles(history))
        tallier->open.compiling += seconds;
    else
        spend(tallier, &tallier->open, seconds,
              before.has_step ? before.last_step : tallier->settled.first_step);
    tallier->started |= stepped;
    tallier->surely |= stepped && (tallier->settled.has_step || trains(history));

    bool rests = snapshot->suspended || (own->settled && own->state == STATE_HEALTHY);
    if (!tallier->troubled && (tallier->advancing || rests))
        settle(tallier);
}

void tallier_take_verdict(struct tallier *tallier, const struct verdict *verdict) {
    if (verdict->state == STATE_IDLE) {
        tallier->open = (struct tally){.idle = tally_age(&tallier->open)};
        settle(tallier);
    }
    /* A job that ends as it fails has lost no time by that. */
    if (verdict->state != STATE_FAILED || !verdict->ended)
        tallier->troubled = verdict->state == STATE_STUCK || verdict->state == STATE_FAILED ||
                            (verdict->state == STATE_UNKNOWN && verdict->limit);
    if (!tallier->troubled && tallier->advancing)
        settle(tallier);
}

struct tally tallier_read(const struct tallier *tallier, double now) {
    struct tally tally = tallier->settled, open = tallier->open;
    spend(tallier, &open, MAX(now - tallier->counted, 0), tally.last_step);
    if (tallier->troubled)
        tally.stuck += tally_age(&open);
    else
        add_seconds(&tally, &open);
    return tally;
}
