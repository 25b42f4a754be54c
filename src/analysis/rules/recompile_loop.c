/* Compiling again, step after step. */
#include "analysis/rules/slowness.h"

#include "model/lookup.h"

static const double LEAST_SHARE = 0.15;
/* A few shapes, each compiled once, are over before either of these. */
static const double QUICK_SECONDS = 20, SLOW_SECONDS = 40;
enum { QUICK_STEPS = 15, SLOW_STEPS = 7 };

static void explain(const struct scene *scene, const struct rank_profile *rank,
                    struct diagnosis *diagnosis) {
    const char *function = rank->function ? say(scene, "%s()", rank->function) : "the function";
    const struct argument *before = &rank->before, *after = &rank->after;
    if (after->shape) {
        diagnosis->finding.confidence = CONFIDENCE_HIGH;
        add_evidence(scene, diagnosis, "The shape of `%s` keeps changing: %s, then %s.",
                     after->name, before->shape ? before->shape : "none", after->shape);
        diagnosis->finding.fix = say(
            scene,
            "pad `%s` to one fixed shape, or to one of a few (buckets), before it is given to %s.",
            after->name, function);
    } else if (after->name) {
        add_evidence(scene, diagnosis,
                     "No shape was seen to change, but `%s` does: %.10g, then %.10g.", after->name,
                     before->value, after->value);
        diagnosis->finding.fix = say(scene,
                                     "if `%s` is a static argument of %s, pass it as an array or "
                                     "tensor instead; and make the "
                                     "compiled function once, outside the loop.",
                                     after->name, function);
    } else {
        diagnosis->finding.fix =
            "make the compiled function once, outside the loop, and keep its shapes and static "
            "arguments fixed. JAX_EXPLAIN_CACHE_MISSES=1 or TORCH_LOGS=recompiles names what "
            "changes.";
    }
}

RULE(profile, 100, rule_recompile_loop);
bool rule_recompile_loop(const struct scene *scene, struct diagnosis *ret) {
    const struct profile *profile = &scene->history->profile;
    const struct rank_profile *worst = NULL;
    struct diagnosis blamed = {0};
    FOR_EACH (rank, profile->ranks) {
        const struct spot *spot = profile_hottest(rank, PASTIME_COMPILE);
        /* The first step compiles in any job. */
        if (!slowness_suspected(profile, profile_share(profile, rank, PASTIME_COMPILE),
                                LEAST_SHARE) ||
            (profile->steps > 3 && rank->compiled_steps < 2) ||
            (spot && (lookup_fits("warming-up", spot->place.text) ||
                      lookup_fits("warming-up", spot->place.function))))
            continue;
        blame(scene, slowness_track(scene, rank), &blamed);
        worst = !worst || rank->compiled_steps > worst->compiled_steps ? rank : worst;
    }
    if (!worst)
        return false;
    double share = profile_share(profile, worst, PASTIME_COMPILE);
    /* It must not have died down by now. */
    bool sure = share >= LEAST_SHARE + slowness_margin(profile) / 2 &&
                worst->compiled_steps >= SLOW_STEPS && worst->compiled;
    *ret = slowness_begin(scene, sure,
                          worst->compiled_steps >= QUICK_STEPS ? QUICK_SECONDS : SLOW_SECONDS);
    ret->finding.ranks = blamed.finding.ranks;
    ret->finding.pids = blamed.finding.pids;
    const struct spot *spot = profile_hottest(worst, PASTIME_COMPILE);
    ret->finding.where = spot ? spot->place : (struct place){0};
    name_cause(ret, CAUSE_RECOMPILE_LOOP,
               say(scene, "%s is compiled again and again",
                   worst->function ? say(scene, "%s()", worst->function) : "the step"));
    add_evidence(scene, ret, "Compiling has taken %.0f%% of the last %s%s.", 100 * share,
                 say_time(scene, ret->age), say_place(scene, &ret->finding.where));
    add_cost(scene, ret, share);
    explain(scene, worst, ret);
    return true;
}
