/* Steps that mostly wait for their batch: `input-stall`, in a job that is only slow. */
#include "analysis/rules/slowness.h"

static const double LEAST_SHARE = 0.55, LEAST_LOSS = 0.04, WATCH_SECONDS = 20;

/* A device that has not told its load within this many samples is not going to. */
enum { LEAST_STEPS = 5, LOAD_SAMPLES = 24 };

/* A job that only converts or counts its data is meant to spend its time reading. */
static bool trains(const struct scene *scene, const struct rank_profile *rank) {
    return rank->habits.trains ||
           (rank->habits.loads && text_ends(slowness_track(scene, rank)->step_name, "step"));
}

RULE(profile, 200, rule_input_bound);
bool rule_input_bound(const struct scene *scene, struct diagnosis *ret) {
    const struct profile *profile = &scene->history->profile;
    const struct spot *spot = NULL;
    bool sure = profile->steps >= LEAST_STEPS;
    double share = 0, step = profile_step_time(scene->history);
    FOR_EACH (rank, profile->ranks) {
        const struct spot *own = profile_hottest(rank, PASTIME_INPUT);
        if (!trains(scene, rank))
            return false;
        /* An accelerator may be at work on the last batch meanwhile, and then nothing is lost. */
        double lost = profile_share(profile, rank, PASTIME_INPUT);
        if (rank->loads)
            lost = MIN(lost, 1 - rank->load / rank->loads);
        else if (rank->habits.accelerated && scene->history->inquiry.open &&
                 profile->taken > LOAD_SAMPLES)
            return false;
        sure &= rank->loads || !rank->habits.accelerated;
        share += lost / (double)profile->ranks.len;
        spot = own && (!spot || own->weight > spot->weight) ? own : spot;
    }
    if (!slowness_suspected(profile, share, LEAST_SHARE) || share * step < LEAST_LOSS)
        return false;
    *ret = slowness_begin(scene, sure && share >= LEAST_SHARE + slowness_margin(profile),
                          WATCH_SECONDS);
    FOR_EACH (rank, profile->ranks)
        if (profile_share(profile, rank, PASTIME_INPUT) >= share / 2)
            blame(scene, slowness_track(scene, rank), ret);
    name_cause(ret, CAUSE_INPUT_STALL,
               say(scene, "%.0f%% of the time goes to waiting for the next batch", 100 * share));
    if (spot) {
        ret->finding.where = spot->place;
        add_evidence(scene, ret, "Each batch takes about %s to come, most of it%s.",
                     say_brief_time(scene, share * step), say_place(scene, &spot->place));
    }
    add_cost(scene, ret, share);
    ret->finding.fix =
        say(scene,
            "load ahead and in parallel (more workers, prefetching), or make the work%s cheaper: "
            "cache its results, or copy the data to a local disk.",
            spot ? say_place(scene, &spot->place) : " of loading");
    return true;
}
