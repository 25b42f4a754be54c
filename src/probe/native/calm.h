/* Whether a running thread may be seized. A stop that lands in a large write or read cuts it short,
 * which nothing can undo, and /proc says "running" of a thread inside a call too. So it must have
 * gone for a good while without sleeping and without moving bytes; and if it is known to compute
 * and write by turns, for much longer than it has ever been seen to compute. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A thread's counters when it was last found to have slept or moved bytes. Starts zeroed. */
struct calm_mark {
    pid_t tid;
    double time;
    double held; /* For how long since then it has been seen to hold. */
    int64_t sleeps, bytes;
    int64_t nanoseconds, ticks; /* CPU time twice over; a kernel may lack or delay the first. */
    /* These two outlast renewals: */
    double longest;   /* For which an earlier mark held. */
    bool moves_bytes; /* That has ended one. */
};

/* Renews the mark unless it is this thread's and still holds. True if it has held long enough. */
bool calm_update(struct calm_mark *mark, pid_t pid, pid_t tid);
/* The earliest time at which that can be true, on the steady clock. */
double calm_due(const struct calm_mark *mark);
/* A last, quick look: it has not slept since the mark, and it runs. */
bool calm_holds(const struct calm_mark *mark, pid_t pid);
