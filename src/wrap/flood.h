/* Passes a flood of output from one pipe to another without copying it.
 *
 * The ring still gets a stretch of it ten times a second, and its last FLOOD_END bytes at least. */
#pragma once

#include "wrap/ring.h"

enum { FLOOD_END = 128 * 1024 };

struct flood {
    int source, destination;
    bool possible;
    int outlet;    /* The destination, opened anew by the first flood; -1 until then. */
    double began;  /* When the current period did... */
    uint64_t from; /* ...and the ring's head then. */
};

struct flood flood_between(int source, int destination);
/* For a source that is readable, once all that the ring holds has been delivered. It takes a few
 * milliseconds at most. False if it has moved nothing, and the caller is to read as usual. */
bool flood_pass(struct flood *flood, struct ring *ring);
