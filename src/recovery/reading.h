/* What a watcher tells the steward of its attempt, after each sample and each verdict. Every
 * reading stands alone, so only the latest is kept. */
#pragma once

#include "model/verdict.h"

/* Where an attempt's time has gone, and how far it has got. The seconds add up to its age. */
struct tally {
    double starting, compiling, training, stuck;
    double idle;
    double redoing; /* On steps that an earlier attempt had done. It is no part of `training`. */
    bool has_step;
    int64_t first_step; /* The first value that the counter was seen to have... */
    int64_t last_step;  /* ...and the latest. */
    double step_time;   /* 0 if unknown. */
    bool epochs;        /* The job has no global step in sight, and that counter is of epochs. */
    /* How long it may have gone on unseen, before the first value and after the latest; 0 if that
     * is unknown. */
    double unseen_before, unseen_after;
};

static inline double tally_age(const struct tally *tally) {
    return tally->starting + tally->compiling + tally->training + tally->stuck + tally->idle +
           tally->redoing;
}

struct reading {
    int attempt;
    double sampled;         /* On this host's steady clock. */
    struct verdict verdict; /* The pod's, in a pod. */
    struct tally tally;
    bool advancing;  /* This host's part of the job did, between the last two samples. */
    bool suspended;  /* By the user. */
    bool terminated; /* The job's launcher says that a signal told it to end. */
    bool ended;      /* This host's part has, by itself. The keeper may not know it yet. */
    bool saved;      /* The attempt's evidence is in the run directory, or never will be. */
    int_list ports;  /* The TCP ports that the job will want to listen on again. */
};

extern const struct schema tally_schema;

/* Appends it as JSON of at most `limit` bytes, which must be a few thousand. The verdict's rows are
 * cut first, and then its other lists and its text. */
void reading_write(struct buf *out, const struct reading *reading, size_t limit);
/* -EBADMSG if the bytes are no reading, as when there are none. */
int reading_read(struct arena *arena, const struct buf *bytes, struct reading *ret);
