/* Seeds from tests/recordings, and the uses of what the analysis makes, which two targets share. */
#pragma once

#include "fuzz.h"
#include "model/overview.h"
#include "record/recording.h"
#include "recovery/ledger.h"

/* A recording's first step with a finding, or else its last. */
struct moment {
    const struct buf *history;   /* Before the step, as JSON. */
    struct slice line;           /* The step, as it is recorded. */
    const struct replay *replay; /* After it. */
};

/* Gives `use` the moment of each small recording that fits, until it says false. */
void moments_of(const char *pattern, bool (*use)(const struct moment *moment));

/* A pod's step as it was gathered, which the analysis has not yet changed. */
struct round moment_round(struct arena *arena, const struct moment *moment);

/* As text, as JSON, and as the stewards and hooks take it. */
void show_verdict(const struct verdict *verdict);
/* In each pane of `top`. */
void show_views(const struct overview *overview, const struct closeup *closeup);
/* Judged, and told in every way. */
void show_ledger(const struct ledger *ledger, const struct tally *running);

/* One with every kind of setback, if it has that many attempts. */
struct ledger made_up_ledger(struct arena *arena, int attempts);
