/* What the history remembers about the counts that collective libraries keep. stand.h says what
 * they mean for one thread, and rules/counts.h for a verdict. */
#pragma once

#include "model/snapshot.h"

struct history;
struct node;

/* How the counts of one process, from one source, have behaved. */
struct count_track {
    int pid;       /* 0 for RAS's counts of the whole job. */
    bool recorded; /* From the Flight Recorder, and not from RAS. */
    uint64_t counts;
    double since, seen; /* The first and the last answer that gave these counts... */
    double before;      /* ...and the last that gave others, or 0. */
};

struct collective_track {
    struct ras_report ras;          /* The latest. */
    LIST(struct flight_dump) dumps; /* The latest of each live process. */
    LIST(struct count_track) counts;
    bool asking;
};

extern const struct schema collective_track_schema;

/* Called for each snapshot, once the processes' tracks and ranks are up to date. */
void collective_update(struct arena *arena, struct history *history,
                       const struct snapshot *snapshot);
/* Corrects a thread's wait by what only this knows, before the graph is linked. */
void collective_recognise(struct arena *arena, const struct history *history, struct node *node);

/* Each gives NULL if there is none. */
struct count_track *collective_counts(const struct collective_track *track, int pid, bool recorded);
const struct flight_dump *collective_dump(const struct collective_track *track, int pid);
