/* Whether a thread gets anywhere, and since when it has not. */
#pragma once

#include "analysis/history.h"

/* A share of a processor above which a thread is at work, and not merely waking now and then. */
#define BUSY_SHARE 0.10
/* The patience: this many seconds at least, and this many times the job's longest step or pause. */
#define LEAST_PATIENCE 45.0
#define PATIENCE_FACTOR 3.0
/* Heartbeats stay below this many bytes a second, and any real transfer is above it. */
#define HEARTBEAT_RATE 2048.0

/* Brings one thread's track, and its process's step, up to date with the snapshot. The process's
 * own rates and the sockets' gauges must be up to date already. */
void progress_update(struct arena *arena, const struct history *history,
                     const struct snapshot *snapshot, const struct process *process,
                     const struct thread *thread, struct process_track *owner);
/* It computes without a break, on a machine so loaded that it hardly gets a processor. */
bool progress_starved(const struct thread_track *track);
/* It keeps going round the same loop, with no progress. */
bool progress_cycling(const struct thread_track *track);
