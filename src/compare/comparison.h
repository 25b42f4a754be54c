/* How two runs differ, and what that amounts to. Pure: results point into the case files. */
#pragma once

#include "casefile/casefile.h"
#include "casefile/variants.h"

enum { RUN_A, RUN_B, RUNS };
#define RUN_LETTERS "AB"

/* The figures of one run. */
struct entrant {
    const struct casefile *file;
    struct gait gait;
    double seconds[OCCUPATIONS];             /* Of a usual step. */
    const struct place *places[OCCUPATIONS]; /* The line that takes most of each, or NULL. */
    int hosts, ranks;                        /* A job without ranks counts as one of each. */
    int devices;                             /* 0 if unknown. */
    const char *counter;                     /* The name of its step, or NULL. */
    LIST(struct finding) findings;           /* Of its verdict, and of any waste before that. */
    bool redundant;  /* One of them says that all ranks do the work of one. */
    int64_t samples; /* That the whole job gets through in a step; 0 if unknown. */
    double rate;     /* The same in a second. */
};

struct entrant entrant_of(struct arena *arena, const struct casefile *file);
/* Whether it hung or failed. */
bool entrant_broke(const struct entrant *run);

struct contrast {
    enum trait_kind kind;
    const char *name;
    variant_list runs[RUNS]; /* The commonest first, without hosts of which nothing is known. */
    bool differs;            /* Between the runs, or between the hosts of one. */
};

typedef LIST(struct contrast) contrast_list;

/* One for each trait that either run has, in order of kind and name. */
contrast_list contrasts_of(struct arena *arena, const struct entrant runs[RUNS]);

enum answer {
    ANSWER_UNKNOWN,
    ANSWER_SAME,
    ANSWER_FASTER,
    ANSWER_SLOWER,
    ANSWER_SCALES, /* These two are of runs of different sizes. */
    ANSWER_SCALES_POORLY,
    ANSWER_BROKE, /* B hung or failed. */
    ANSWER_MENDED,
};

enum basis { BASIS_NONE, BASIS_STEPS, BASIS_SAMPLES };

struct comparison {
    struct entrant runs[RUNS];
    contrast_list contrasts;

    /* The larger run, or else B. The figures below are its own, over the other's. */
    int subject;
    double scale;           /* In devices where both counts are known, and else in ranks... */
    const char *unit;       /* ...which this says. */
    enum basis basis;       /* What `speed` counts. */
    double speed;           /* 0 if unknown. */
    double noise;           /* A difference of up to this share is none. */
    double efficiency;      /* Speed over scale; 0 unless the sizes differ and samples are known. */
    bool changed;           /* One occupation accounts for much of the answer... */
    enum occupation change; /* ...and this is it. */

    enum answer answer;
    const char *summary;     /* Without its full stop. */
    string_list explanation; /* Sentences. */
    string_list notes;       /* What could not be told, and why. */
};

extern const char *const answer_names[];

struct comparison compare_runs(struct arena *arena, const struct casefile *a,
                               const struct casefile *b);
