#include "job/observer.h"

#include "base/clock.h"

#include <malloc.h>

/* Samples are spaced so as to cost no more than this share of a processor... */
static const double ADVANCING_SHARE = 0.003, STALLED_SHARE = 0.05;
/* ...unless that would leave the job unwatched for longer than this. */
static const double LONGEST_INTERVAL = 5;

void observer_init(struct observer *observer, const struct origin *origin,
                   struct time_limits limits) {
    *observer = (struct observer){.sampler = sampler_open(origin),
                                  .recorder = origin->stacks_only ? NULL : recorder_open()};
    observer->seen.analysis.plan = FIRST_PLAN;
    observer->seen.analysis.history.limits = limits;
}

void observer_release(struct observer *observer) {
    sampler_close(&observer->sampler);
    recorder_close(&observer->recorder);
    replay_release(&observer->seen);
}

static void apply(const struct circumstances *circumstances, struct snapshot *snapshot) {
    if (circumstances) {
        snapshot->suspended = circumstances->suspended;
        snapshot->interrupted = circumstances->interrupted;
        snapshot->ended = circumstances->ended;
        snapshot->status = circumstances->status;
        return;
    }
    snapshot->ended = true;
    FOR_EACH (process, snapshot->processes)
        snapshot->ended &= process->state == 'Z';
    snapshot->status = snapshot->ended ? -1 : 0;
}

static int64_t count_of(const struct connect_count *count) {
    return count->read ? count->read(count->context) : 0;
}

/* The watcher's count includes attempts that may yet succeed, and the job's must never fall. */
static void discount_own_connects(struct observer *observer, struct snapshot *snapshot) {
    if ((!observer->agent_connects.read && !observer->steward_connects.read) ||
        !snapshot->failed_connects)
        return;
    int64_t rest = snapshot->failed_connects - count_of(&observer->agent_connects) -
                   count_of(&observer->steward_connects);
    snapshot->failed_connects = observer->failed_connects = MAX(observer->failed_connects, rest);
}

int observer_look(struct observer *observer, enum depth depth, enum seizing seizing,
                  const struct circumstances *circumstances, struct buf *recording) {
    struct replay *seen = &observer->seen;
    struct plan plan = seen->analysis.plan;
    plan.depth = MAX(plan.depth, depth);
    plan.seizing = MAX(plan.seizing, seizing);
    double spent = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    struct arena arena = {0};
    struct snapshot snapshot;
    int error = sampler_take(observer->sampler, &plan, &arena, &snapshot);
    observer->sampled = clock_steady();
    observer->due = observer->sampled + LONGEST_INTERVAL;
    if (error)
        return error;
    apply(circumstances, &snapshot);
    discount_own_connects(observer, &snapshot);
    if (observer->recorder)
        recorder_add(observer->recorder, &seen->analysis.history, &snapshot);
    if (recording)
        recording_of_one(&seen->analysis.history, &snapshot, recording);
    bool lighter = snapshot.depth == DEPTH_STEPS && seen->snapshot.depth != DEPTH_STEPS;
    arena_release(&seen->arena);
    seen->arena = arena;
    seen->snapshot = snapshot;
    analysis_step(&seen->analysis, &seen->snapshot);
    if (lighter) /* A thorough snapshot leaves megabytes of holes, which free() would keep. */
        malloc_trim(0);

    const struct plan *next = &seen->analysis.plan;
    spent = clock_read(CLOCK_PROCESS_CPUTIME_ID) - spent;
    bool advancing = plan.depth == DEPTH_STEPS && next->depth == DEPTH_STEPS;
    observer->due = observer->sampled +
                    MAX(next->interval, MIN(spent / (advancing ? ADVANCING_SHARE : STALLED_SHARE),
                                            LONGEST_INTERVAL));
    return 0;
}
