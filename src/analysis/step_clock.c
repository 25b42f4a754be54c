#include "analysis/step_clock.h"

#include "analysis/describe.h"
#include "analysis/stride.h"
#include "analysis/track.h"

#include <math.h>

/* A job that is older than this at the first sample was not seen to start. */
static const double LATE_SECONDS = 10;

static const char *const timing_names[] = {"start", "nothing", "step", NULL};

SCHEMA(stopwatch, ENUM(stopwatch, timing, timing_names), SCALAR(stopwatch, spent),
       SCALAR(stopwatch, rests), SCALAR(stopwatch, stepped), SCALAR(stopwatch, waiver));

SCHEMA(step_clock, RECORD(step_clock, stopwatch, stopwatch), SCALAR(step_clock, watched),
       SCALAR(step_clock, advanced), SCALAR(step_clock, begun), SCALAR(step_clock, late),
       SCALAR(step_clock, stopped));

SCHEMA(stride, SCALAR(stride, loop), SCALAR(stride, counter), SCALAR(stride, value),
       SCALAR(stride, rounds), SCALAR(stride, presumed));

/* What one sample shows of all the ranks together. */
struct signs {
    bool readable; /* Some rank's variables are. */
    bool stepping; /* Some rank is in a loop that has taken steps... */
    bool trains;   /* ...and that is more than one through files or the like. */
    bool counted;  /* A counter has advanced. */
    bool stirred;  /* Something has that may be a step without a counter. */
    bool doubtful; /* A presumed step may be the first, with its compilation. */
};

static void add_signs(const struct scene *scene, const struct rank_profile *rank, bool late,
                      struct process_track *track, struct signs *signs) {
    const struct history *history = scene->history;
    const struct thread *thread = stride_thread(scene->snapshot, track);
    if (thread && late)
        stride_presume(thread, track);
    signs->readable |= thread != NULL;
    signs->counted |= stride_update(history, thread, track);
    if (stride_takes_steps(track)) {
        signs->stepping = true;
        signs->trains |= rank->habits.trains || stride_is_named(track);
        signs->doubtful |= track->stride.presumed && rank->habits.compilation.began;
    }
    signs->stirred |= rank->habits.last_step == history->now ||
                      (history->world > 1 && track->traffic > 0) ||
                      device_activity_of(history, track->pid, NULL) == DEVICE_COMPUTES;
}

static struct signs read_signs(const struct scene *scene, struct history *history, bool late) {
    struct signs signs = {0};
    FOR_EACH (rank, history->profile.ranks) {
        struct process_track *track = history_process(history, rank->pid);
        if (track)
            add_signs(scene, rank, late, track, &signs);
    }
    /* The one that trains may be a process that the ranks only wait for. */
    FOR_EACH (chain, scene->chains)
        signs.stirred |= chain->end->process != chain->start->process && chain->end->track->stepped;
    /* Where no counter can be read, any work may be steps. */
    signs.counted |= !signs.readable && history->last_work == history->now;
    return signs;
}

/* A poller is known for one only once it has gone round, which may take longer than a limit. */
static bool may_be_idle(const struct chain *chain) {
    const struct node *end = chain->end;
    const struct loop *loop = node_loop(end);
    if (end->kind == WAIT_SLEEP)
        return loop->open_ended && !stride_takes_steps(chain->start->owner);
    return end->kind == WAIT_POLL || end->kind == WAIT_SERVE || end->kind == WAIT_IDLE ||
           end->kind == WAIT_STOPPED;
}

/* Whatever a training step waits for is part of that step, though no other rank waits with it. */
static bool polls_within_step(const struct scene *scene) {
    FOR_EACH (chain, scene->chains) {
        const struct process_track *owner = chain->start->owner;
        FOR_EACH (rank, scene->history->profile.ranks)
            if (rank->pid == owner->pid && rank->habits.trains && stride_takes_steps(owner) &&
                chain->end->kind == WAIT_POLL)
                return !scene->snapshot->suspended;
    }
    return false;
}

static bool rests(const struct scene *scene) {
    FOR_EACH (chain, scene->chains)
        if (!may_be_idle(chain))
            return scene->snapshot->suspended;
    return scene->snapshot->suspended || scene->chains.len;
}

static void count_time(const struct scene *scene, const struct signs *signs,
                       struct step_clock *clock) {
    const struct history *history = scene->history;
    struct stopwatch *stopwatch = &clock->stopwatch;
    bool held = polls_within_step(scene);
    bool idle = !held && history->standing.time && history->standing.state == STATE_IDLE;
    bool advances = signs->counted || (signs->stirred && stopwatch->timing != TIMING_STEP);
    bool rested = stopwatch->rests;
    stopwatch->rests = !signs->counted && !held && (idle || rests(scene));
    /* If the watcher was held up, the job may have been stopped with it. */
    bool counts = !rested && !stopwatch->rests && !signs->doubtful && !track_was_held_up(history);
    double interval = counts ? history->interval : 0;
    clock->watched += interval;
    clock->advanced += advances ? interval : 0;
    /* What follows an idle spell is a new piece of work, unless it was only a suspension. */
    clock->stopped = (clock->stopped && idle) ||
                     (scene->chains.len && scene->chains.at[0].end->kind == WAIT_STOPPED);
    bool anew = idle && !clock->stopped;
    stopwatch->spent = advances || anew ? 0 : stopwatch->spent + interval;

    double startup = history->limits.max_startup;
    clock->begun |= signs->trains || (advances && clock->watched >= startup &&
                                      (signs->stepping || clock->advanced >= startup / 2));
}

static const char *find_waiver(const struct scene *scene, const struct step_clock *clock) {
    const struct time_limits *limits = &scene->history->limits;
    if (clock->stopwatch.stepped)
        return NULL;
    bool steps = limits->max_step_time && clock->advanced >= limits->max_step_time;
    bool startup = limits->max_startup && clock->begun;
    if (steps || (startup && !clock->late))
        return say(scene, "the job advances, but no counter of its steps is in sight, so %s",
                   steps && startup ? "--max-step-time and --max-startup cannot be applied"
                   : steps          ? "--max-step-time cannot be applied"
                                    : "--max-startup cannot be applied");
    return startup && clock->watched >= limits->max_startup
               ? "the job's start was not seen, so --max-startup cannot be applied"
               : NULL;
}

void step_clock_update(const struct scene *scene, struct history *history) {
    const struct time_limits *limits = &history->limits;
    struct step_clock *clock = &history->step_clock;
    if (!limits->max_step_time && !limits->max_startup)
        return;
    double age = history->now == history->began ? snapshot_age(scene->snapshot) : 0;
    struct signs signs = read_signs(scene, history, age > LATE_SECONDS);
    if (age > LATE_SECONDS && (age > limits->max_startup || signs.stepping))
        clock->begun = clock->late = true;
    clock->stopwatch.timing = signs.stepping ? TIMING_STEP : TIMING_START;
    count_time(scene, &signs, clock);
    if (!signs.stepping && clock->begun)
        clock->stopwatch.timing = TIMING_NOTHING;
    clock->stopwatch.stepped |= signs.stepping;
    clock->stopwatch.waiver = find_waiver(scene, clock);
}

void stopwatch_merge(struct stopwatch *pod, const struct stopwatch *host) {
    pod->timing = MAX(pod->timing, host->rests ? MIN(host->timing, TIMING_NOTHING) : host->timing);
    if (!host->rests)
        pod->spent = pod->rests ? host->spent : MIN(pod->spent, host->spent);
    pod->rests &= host->rests;
    pod->stepped |= host->stepped;
    pod->waiver = pod->stepped ? NULL : pod->waiver ? pod->waiver : host->waiver;
}

static struct overrun limit_in_force(const struct stopwatch *stopwatch,
                                     const struct time_limits *limits) {
    if (stopwatch->timing == TIMING_START && limits->max_startup)
        return (struct overrun){"--max-startup", limits->max_startup};
    if (stopwatch->timing == TIMING_STEP && limits->max_step_time)
        return (struct overrun){"--max-step-time", limits->max_step_time};
    return (struct overrun){.allowed = INFINITY};
}

double stopwatch_time_left(const struct stopwatch *stopwatch, const struct time_limits *limits) {
    return limit_in_force(stopwatch, limits).allowed - stopwatch->spent;
}

struct overrun stopwatch_overrun(const struct stopwatch *stopwatch,
                                 const struct time_limits *limits) {
    return stopwatch_time_left(stopwatch, limits) <= 0 ? limit_in_force(stopwatch, limits)
                                                       : (struct overrun){0};
}
