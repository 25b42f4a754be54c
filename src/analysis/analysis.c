#include "analysis/analysis.h"

#include "analysis/judge.h"
#include "analysis/pod/brief.h"
#include "analysis/track.h"
#include "analysis/waste.h"
#include "base/hash.h"
#include "base/number.h"

const struct plan FIRST_PLAN = {.depth = DEPTH_WAITS, .interval = 0.25};

/* A job that advances is still looked at thoroughly this often, for ranks that have changed. */
static const double THOROUGH_SECONDS = 30;
/* A pause is worth a closer look once it is longer than two steps, within these bounds. */
static const double PAUSE_SECONDS = 0.75, LONGEST_PAUSE = 4;

/* The sample that is to raise an alarm comes just after it falls due. */
static const double RIPE_MARGIN = 0.1;

/* Past this share of time spent fetching, it matters whether the device idles meanwhile. */
static const double LOAD_SHARE = 0.4;

/* Whether every rank has taken a step lately. */
static bool all_advance(const struct history *history) {
    FOR_EACH (track, history->processes) {
        if (track->exited && track->ranked && history->now - track->exited < THOROUGH_SECONDS)
            return false;
        if (track->exited || !track->principal)
            continue;
        double pause = MIN(MAX(2 * track->step_time, PAUSE_SECONDS), LONGEST_PAUSE);
        if (history->now - track->last_step > pause || !track->counted)
            return false;
    }
    return history->profile.ranks.len > 0;
}

/* Native frames add nothing to a thread that is on the move, or plainly asleep. */
static bool stands_still(const struct scene *scene) {
    FOR_EACH (chain, scene->chains) {
        const struct node *end = chain->end;
        bool asleep = end->kind == WAIT_SLEEP && end->thread->python.len;
        bool nameless = !end->thread->python.len && !end->process->python;
        double unmoved =
            scene->history->now - (end->reading.looping && end->reading.looping->loop.open_ended
                                       ? end->track->region_since
                                       : end->track->since);
        if (!asleep && (unmoved >= PAUSE_SECONDS || nameless))
            return true;
    }
    return false;
}

/* Quick at first, to see short-lived ranks; then slower the longer nothing has changed. */
static double choose_interval(const struct scene *scene, const struct verdict *verdict) {
    const struct history *history = scene->history;
    if (history->now - history->began < 2)
        return 0.5;
    double unchanged = history->now - MAX(history->last_step, history->began);
    if (history->standing.time)
        return verdict->stalled > 60 ? 5 : 2;
    return scene->excused && unchanged > 10 ? (unchanged > 60 ? 4 : 2) : 1;
}

/* Samples that kept time with the job's steps would always find it at the same line. */
static double stagger(const struct history *history) {
    return 0.92 +
           0.25 * (double)(hash_number(1, (uint64_t)saturate(history->now * 1e6)) % 256) / 256;
}

static struct plan make_plan(const struct scene *scene, const struct verdict *verdict,
                             bool watched) {
    const struct history *history = scene->history;
    struct plan plan = {.depth = DEPTH_WAITS, .interval = choose_interval(scene, verdict)};
    plan.patience = scene->patience;
    plan.overdue = !scene->excused;
    FOR_EACH (chain, scene->chains)
        plan.overdue &= scene_quiet(scene, chain) >= scene->patience;
    FOR_EACH (rank, history->profile.ranks)
        int_list_add(scene->arena, &plan.focus, rank->pid);
    double inquiring = history->standing.time ? 0 : waste_interval(history);
    plan.interval = inquiring > 0 ? inquiring : plan.interval;
    FOR_EACH (rank, history->profile.ranks)
        plan.load |= inquiring > 0 && rank->habits.accelerated &&
                     profile_share(&history->profile, rank, PASTIME_INPUT) > LOAD_SHARE;
    plan.load |= usage_wants_load(history, watched);
    double left = stopwatch_time_left(&history->step_clock.stopwatch, &history->limits);
    if (left > 0 && !history->step_clock.stopwatch.rests)
        plan.interval = MIN(plan.interval, MAX(left, 1));
    if (verdict->ripens > 0)
        plan.interval = MIN(plan.interval, verdict->ripens + RIPE_MARGIN);
    /* Counters may advance within a step that never ends. */
    bool advancing =
        all_advance(history) && !(history->step_clock.stopwatch.spent && left <= plan.interval);
    plan.study = advancing || inquiring > 0 || history->now - history->began < 2;
    if (advancing) {
        if (history->now - history->looked < THOROUGH_SECONDS && !history->standing.time &&
            !inquiring && !plan.load) {
            plan.depth = DEPTH_STEPS;
            plan.interval *= stagger(history);
        }
    } else if (stands_still(scene)) {
        double usual = 0;
        FOR_EACH (chain, scene->chains)
            usual = MAX(usual, chain->start->owner->counted ? chain->start->owner->step_time : 0);
        plan.depth = DEPTH_NATIVE;
        plan.seizing = history->now - history->last_step >= 2 * usual ? SEIZE_SPINNING : SEIZE_NONE;
    }
    return plan;
}

void analysis_step(struct analysis *analysis, const struct snapshot *snapshot) {
    struct history *history = &analysis->history;
    arena_release(&analysis->latest);
    /* The verdict may quote the old history, so that lives on for as long as the verdict does. */
    analysis->latest = analysis->memory;
    analysis->memory = (struct arena){0};
    history->pod.gathering = NULL; /* A recording may have had a round before, which is gone. */
    track_update(&analysis->latest, history, snapshot);
    struct scene scene = scene_build(&analysis->latest, history, snapshot);
    profile_update(&analysis->latest, history, snapshot);
    step_clock_update(&scene, history);
    usage_update(&scene, history);
    analysis->verdict = judge(&scene, history);
    analysis->plan = make_plan(&scene, &analysis->verdict, analysis->watched);
    analysis->brief = brief_make(&scene, &analysis->verdict);
    history->likeness = analysis->brief.likeness;
    schema_own(&analysis->memory, &history_schema, history);
}

void analysis_release(struct analysis *analysis) {
    arena_release(&analysis->memory);
    arena_release(&analysis->latest);
}
