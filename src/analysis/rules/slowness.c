#include "analysis/rules/slowness.h"

#include <math.h>

/* Three standard errors of a share near one half. */
double slowness_margin(const struct profile *profile) {
    return 1.5 / sqrt(MAX(profile->samples, 1));
}

double slowness_waiting(const struct profile *profile, const struct rank_profile *rank) {
    return profile_share(profile, rank, PASTIME_PEERS) + profile_share(profile, rank, PASTIME_LINK);
}

/* The more samples there are, the more it takes: in the end, as much as for a finding. */
bool slowness_suspected(const struct profile *profile, double share, double least) {
    return share >= least + 0.1 - MIN(slowness_margin(profile) / 2, 0.15);
}

struct diagnosis slowness_begin(const struct scene *scene, bool sure, double due) {
    const struct history *history = scene->history;
    return (struct diagnosis){.state = STATE_SLOW,
                              .finding.confidence = CONFIDENCE_MEDIUM,
                              .age = sure ? history->now - history->profile.began : 0,
                              .due = due};
}

const struct process_track *slowness_track(const struct scene *scene,
                                           const struct rank_profile *rank) {
    return history_process(scene->history, rank->pid);
}

const char *say_brief_time(const struct scene *scene, double seconds) {
    return seconds < 1    ? say(scene, "%.0f ms", 1e3 * seconds)
           : seconds < 10 ? say(scene, "%.1f s", seconds)
                          : say_time(scene, seconds);
}

const char *say_place(const struct scene *scene, const struct place *place) {
    if (!place->file)
        return "";
    if (!place->line || !place->function || place->function[0] == '<')
        return say(scene, " at %s", place_text(scene->arena, place));
    return say(scene, " in %s() at %s", place->function, place_text(scene->arena, place));
}

void add_cost(const struct scene *scene, struct diagnosis *diagnosis, double share) {
    double step = profile_step_time(scene->history);
    if (share > 0.9)
        add_evidence(scene, diagnosis, "That is nearly all of each step's %s.",
                     say_brief_time(scene, step));
    else
        add_evidence(
            scene, diagnosis,
            "A step takes %s and could take about %s: the job could be %.1f times as fast.",
            say_brief_time(scene, step), say_brief_time(scene, step * (1 - share)),
            1 / (1 - share));
}
