/* What the briefs of a round say, taken together. */
#pragma once

#include "analysis/pod/round.h"

struct census {
    size_t heard, ended;
    size_t paces[PACE_ENDED + 1]; /* Of those that are heard. */
    size_t failed;                /* Ended badly, and not outlived. */
    bool settled;                 /* Each that is heard has seen enough to know how it is. */
    bool wastes, uneven; /* Some host has found waste; some ranks wait far less than others. */
    int least_waiting, most_waiting;
    const struct brief *first; /* One that stands for all in its step and loop; never NULL. */
    int status;                /* The worst of those that have ended. */
    struct stopwatch stopwatch;
};

struct census census_take(const struct history *history, const struct round *round);
/* Whether every agent that is heard has taken steps lately. */
bool census_advances(const struct census *census);
/* Whether it is time to look closely at where the time of a job that advances goes. */
bool census_wants_inquiry(const struct census *census, const struct history *history);
