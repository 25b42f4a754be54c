/* What the rules that read the profile have in common. */
#pragma once

#include "analysis/rules/rule.h"

/* How far a share of the samples may be from the truth. */
double slowness_margin(const struct profile *profile);
/* The share of a rank's time in which it waits for others, in a collective or on a link. */
double slowness_waiting(const struct profile *profile, const struct rank_profile *rank);
/* Whether a share is worth suspecting, where `least` would be a finding. */
bool slowness_suspected(const struct profile *profile, double share, double least);
/* A diagnosis of `slow`, which ripens once the profile is `due` seconds long if it is `sure`. */
struct diagnosis slowness_begin(const struct scene *scene, bool sure, double due);
const struct process_track *slowness_track(const struct scene *scene,
                                           const struct rank_profile *rank);
/* "40 ms", "2.5 s", "3 min 10 s" */
const char *say_brief_time(const struct scene *scene, double seconds);
/* "in augment() at train.py:9", or nothing. */
const char *say_place(const struct scene *scene, const struct place *place);
/* Adds what a job would gain that lost `share` of its time no longer. */
void add_cost(const struct scene *scene, struct diagnosis *diagnosis, double share);
