/* What the history remembers about processes that compute on the CPU, beside accelerators. */
#pragma once

#include "model/snapshot.h"
#include "model/verdict.h"

struct history;

/* Computing on the CPU for this long is no longer a part of starting up. */
#define FALLBACK_SECONDS 12.0

/* A process whose framework is on the CPU, on a host that has accelerators. */
struct cpu_track {
    int pid;
    struct backend backend;
    double since;
    bool trains;     /* It has been seen in a backward pass or the like. */
    bool other_pool; /* Its native threads' time is mostly not XLA's. */
    double computed; /* Seconds of computing, less those without. */
    double cores;
    struct place place; /* Where it was when that was established. */
};

extern const struct schema cpu_track_schema;

/* Called for each snapshot, once the history has its hardware. */
void cpu_update(struct arena *arena, struct history *history, const struct snapshot *snapshot);
