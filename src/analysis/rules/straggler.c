/* A few ranks that the rest wait for, step after step. */
#include "analysis/rules/slowness.h"

/* Of each step: the share that the others must wait, and the time. */
static const double LEAST_GAP = 0.25, LEAST_LOSS = 0.02;
static const double WATCH_SECONDS = 15;

enum { LEAST_STEPS = 5 };

static double weight_at(const struct rank_profile *rank, const struct place *place) {
    double weight = 0;
    FOR_EACH (spot, rank->spots)
        if (place_equal(&spot->place, place) && spot->pastime != PASTIME_PEERS)
            weight += spot->weight;
    return weight;
}

/* Where the straggler spends the most time that another rank does not. */
static const struct spot *find_excess(const struct rank_profile *slow,
                                      const struct rank_profile *other) {
    const struct spot *best = NULL;
    double most = 0;
    FOR_EACH (spot, slow->spots) {
        double excess = spot->weight - weight_at(other, &spot->place);
        if (spot->place.file && spot->pastime != PASTIME_PEERS && excess > most) {
            best = spot;
            most = excess;
        }
    }
    return best;
}

static void explain(const struct scene *scene, const struct rank_profile *slow,
                    const struct rank_profile *victim, double gap, struct diagnosis *diagnosis) {
    const struct profile *profile = &scene->history->profile;
    const char *who = ranks_text(scene->arena, &diagnosis->finding.ranks);
    const struct spot *spot = find_excess(slow, victim);
    double step = profile_step_time(scene->history);
    name_cause(diagnosis, CAUSE_STRAGGLER,
               say(scene, "%s %s the others up in every step", who,
                   diagnosis->finding.ranks.len > 1 ? "hold" : "holds"));
    add_evidence(scene, diagnosis, "The others wait about %s longer in each step (%.0f%% of it).",
                 say_brief_time(scene, gap * step), 100 * gap);
    if (spot) {
        diagnosis->finding.where = spot->place;
        add_evidence(scene, diagnosis, "%s spends %.0f%% of its time%s, and %s %.0f%%.",
                     say_process(scene, slowness_track(scene, slow)),
                     100 * weight_at(slow, &spot->place) / profile->weight,
                     say_place(scene, &spot->place),
                     say_process(scene, slowness_track(scene, victim)),
                     100 * weight_at(victim, &spot->place) / profile->weight);
    }
    add_cost(scene, diagnosis, gap);
    diagnosis->finding.fix =
        spot && spot->pastime == PASTIME_INPUT
            ? say(scene,
                  "find why %s loads more slowly: larger samples, or a slower disk or mount.", who)
            : say(scene,
                  "find why %s needs longer%s: more or larger samples, work that it alone does, or "
                  "a processor or device that is shared or throttled.",
                  who, spot ? say_place(scene, &spot->place) : "");
}

RULE(profile, 180, rule_straggler);
bool rule_straggler(const struct scene *scene, struct diagnosis *ret) {
    const struct profile *profile = &scene->history->profile;
    const struct rank_profile *slow = NULL, *victim = NULL;
    FOR_EACH (rank, profile->ranks) {
        if (!slowness_track(scene, rank)->ranked)
            return false;
        if (!slow || slowness_waiting(profile, rank) < slowness_waiting(profile, slow))
            slow = rank;
        if (!victim || profile_share(profile, rank, PASTIME_PEERS) >
                           profile_share(profile, victim, PASTIME_PEERS))
            victim = rank;
    }
    if (!slow || slow == victim)
        return false;

    /* Those nearer to the slowest than to the most idle are slow as well. */
    double least = slowness_waiting(profile, slow),
           divide = least + (profile_share(profile, victim, PASTIME_PEERS) - least) / 3, gap = 0;
    struct diagnosis blamed = {0};
    size_t victims = 0;
    FOR_EACH (rank, profile->ranks) {
        if (slowness_waiting(profile, rank) <= divide) {
            blame(scene, slowness_track(scene, rank), &blamed);
        } else {
            size_t count = 1 + slowness_track(scene, rank)->twins.len;
            gap += (double)count * (profile_share(profile, rank, PASTIME_PEERS) - least);
            victims += count;
        }
    }
    /* A few ranks that wait for many are servers, or have less to do by design. */
    if (victims < blamed.finding.ranks.len)
        return false;
    gap /= (double)victims;
    if (!slowness_suspected(profile, gap, LEAST_GAP) ||
        gap * profile_step_time(scene->history) < LEAST_LOSS)
        return false;
    *ret = slowness_begin(
        scene, gap >= LEAST_GAP + slowness_margin(profile) && profile->steps >= LEAST_STEPS,
        WATCH_SECONDS);
    ret->finding.ranks = blamed.finding.ranks;
    ret->finding.pids = blamed.finding.pids;
    explain(scene, slow, victim, gap, ret);
    return true;
}
