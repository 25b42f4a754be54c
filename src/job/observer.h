/* Watches one job: samples it, records what it saw, and keeps the verdict up to date. */
#pragma once

#include "probe/sampler.h"
#include "record/recording.h"

/* Between samples that someone has asked for. Rates over a shorter time would be noise. */
#define OBSERVER_SHORTEST_INTERVAL 0.3

/* Counts failed connections that may be ours, not the job's. `read` may be NULL. */
struct connect_count {
    int64_t (*read)(void *context);
    void *context;
};

struct observer {
    struct sampler *sampler;
    struct recorder *recorder; /* NULL if only stacks are wanted. */
    struct replay seen;        /* The last snapshot, and the analysis so far. */
    double sampled;            /* When that was taken, on the steady clock. */
    double due;                /* When the next one should be. */

    struct connect_count agent_connects, steward_connects;
    int64_t failed_connects; /* The job's, so far. */
};

/* What only the wrapper knows. */
struct circumstances {
    bool suspended, interrupted, ended;
    int status;
};

void observer_init(struct observer *observer, const struct origin *origin,
                   struct time_limits limits);
/* Accepts a zeroed observer. */
void observer_release(struct observer *observer);
/* Takes a sample as planned, but of at least that depth and seizing. `circumstances` may be NULL.
 * If `recording` is not NULL, a recording of this one sample is appended to it. */
int observer_look(struct observer *observer, enum depth depth, enum seizing seizing,
                  const struct circumstances *circumstances, struct buf *recording);
