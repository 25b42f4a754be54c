/* What both forms of a report say, before either marks it up. */
#pragma once

#include "casefile/casefile.h"
#include "page/phrases.h"

/* As FOR_EACH, over at most `most` items. */
#define FOR_SOME(item, list, most)                                                                 \
    for (__typeof__(*(list).at) *item = (list).at;                                                 \
         item && item < (list).at + MIN((list).len, most); item++)

struct fact {
    const char *name, *value;
};

typedef LIST(struct fact) fact_list;

struct gist {
    const struct casefile *casefile;
    const struct verdict *verdict;
    const char *word, *when, *summary; /* "STUCK", "for 4 s at step 80", "rank 2 is stopped" */
    const char *source;                /* "a run directory" */
    size_t findings;                   /* How many of the verdict's may be shown. */
    size_t waste;        /* The same for the casefile's waste; 0 if the verdict has that. */
    int_list culprits;   /* The ranks at fault. */
    double began, ended; /* What the spells and milestones cover; since 1970. */
    struct gait gait;
    bool has_steps; /* Some spell has a step time. */
    bool has_waits; /* Some thread waits for another. */
    fact_list facts;
    fact_list absences; /* The sections that are left out, and why. */
};

struct gist gist_of(struct arena *arena, const struct casefile *casefile);

/* Whether one of the first `count` rows is at the line that the first finding blames. */
bool gist_rows_show_line(const struct gist *gist, size_t count);
/* Says that the waits and stacks are older than the verdict, or is NULL. */
const char *gist_staleness(struct arena *arena, const struct gist *gist);
/* Says what the lanes mean if they are from logs, or is NULL. */
const char *gist_lanes_caveat(const struct gist *gist);
/* As seconds_text, in whole seconds since the run began. */
const char *offset_text(struct arena *arena, const struct gist *gist, double time);
/* "Started", "Stuck", "Restarted" */
const char *milestone_word(struct arena *arena, const struct gist *gist,
                           const struct milestone *milestone);
