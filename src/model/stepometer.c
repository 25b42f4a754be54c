#include "model/stepometer.h"

#include "base/number.h"

/* A pause lasts longer than both. */
static const double PAUSE_STEPS = 3, PAUSE_SECONDS = 1.5;
/* A counter that moves faster has been set, not counted up. */
static const double SHORTEST_STEP = 1e-8;

struct tick tick_of(double time, const struct verdict *verdict) {
    return (struct tick){time, verdict->has_step, verdict->step, verdict->step_time};
}

void lap_add(struct lap *lap, const struct lap *more) {
    lap->steps += more->steps;
    lap->seconds += more->seconds;
    for (int i = 0; i < OCCUPATIONS; i++)
        lap->costs[i] += more->costs[i];
}

struct lap stepometer_read(struct stepometer *meter, struct tick tick,
                           const double costs[OCCUPATIONS]) {
    struct tick last = meter->last;
    meter->last = tick;
    if (!tick.has_step || !last.has_step || tick.time < last.time) {
        *meter = (struct stepometer){.last = tick};
        return (struct lap){0};
    }
    for (int i = 0; i < OCCUPATIONS; i++)
        meter->going.costs[i] += costs[i];
    double waited = tick.time - meter->changed, change = (double)tick.step - (double)last.step;
    if (tick.step == last.step) {
        meter->paused = meter->changed && tick.step_time > 0 &&
                        waited > MAX(PAUSE_STEPS * tick.step_time, PAUSE_SECONDS);
        return (struct lap){0};
    }
    bool unbroken = meter->changed == last.time;
    struct lap done = meter->held, lap = meter->going;
    bool counts =
        meter->changed && tick.step_time > 0 && change > 0 && waited >= change * SHORTEST_STEP;
    *meter = (struct stepometer){
        .last = tick, .changed = tick.time, .paused = meter->paused && !unbroken};
    if (counts) {
        lap.steps = saturate(change);
        lap.seconds = waited;
        lap_add(unbroken ? &meter->held : &done, &lap);
    }
    return done;
}
