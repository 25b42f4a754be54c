/* Passes a flood of output from one pipe to another without copying it.
 *
 * Only bytes that have a whole RING_HISTORY behind them in the source go that way, so the ring ends
 * up as it would have otherwise. It also gets a stretch of the flood ten times a second. */
#pragma once

#include "wrap/ring.h"

struct flood {
    int source, destination;
    bool possible, widened;
    double began;  /* When the current period did... */
    uint64_t from; /* ...and the ring's head then. */
};

struct flood flood_between(int source, int destination);
/* For a source that is readable, once all that the ring holds has been delivered. It takes a few
 * milliseconds at most. False if it has moved nothing, and the caller is to read as usual. */
bool flood_pass(struct flood *flood, struct ring *ring);
