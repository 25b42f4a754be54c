/* The hosts of a pod, within one history and one snapshot.
 *
 * Processes, sockets and ranks are put side by side, so that the rules follow a wait from host to
 * host without knowing it. To keep them apart, each pid is tagged with the slot of its agent: show
 * one with say_pid or pid_local, never as it is. What a host has only one of, such as its memory,
 * its devices and its output, is in the merged records only as seen from some site. */
#pragma once

#include "analysis/pod/round.h"

/* Linux has no pid from 2^22 up. */
enum { PID_BITS = 22, MOST_SLOTS = 255 };

static inline int pid_local(int pid) {
    return pid > 0 ? pid & ((1 << PID_BITS) - 1) : pid;
}

/* 0 on a single host. */
static inline int pid_slot(int pid) {
    return pid > 0 ? pid >> PID_BITS : 0;
}

static inline int pid_tagged(int slot, int pid) {
    return pid_local(pid) | slot << PID_BITS;
}

/* An agent that has given detail. */
struct site {
    const struct seat *seat;
    int slot;
    struct detail own; /* Tagged, and on the pod's clock. */
    LIST(const struct seat *) twins;
};

struct address_entry {
    const char *address;
    const struct seat *seat;
};

struct gathering {
    const struct round *round;
    LIST(struct site) sites;              /* In order of slot. */
    LIST(struct address_entry) addresses; /* In order of address. */
    bool blind; /* Some agent is lost, or has neither given detail nor a twin that has... */
    bool busy;  /* ...and by its brief, one of the latter is at work. */
};

/* Each gives NULL if there is none, as on a single host. */
const struct site *site_of(const struct history *history, int pid);
const struct seat *seat_of(const struct history *history, int pid);
/* `endpoint` is an address, with or without a port; it may be NULL. */
const struct seat *seat_at(const struct history *history, const char *endpoint);

/* Whether its part of the job is known. It may be NULL. */
bool seat_is_seen(const struct seat *seat);
/* Whether it has been heard, and no longer is. */
bool seat_is_lost(const struct seat *seat);
/* Whether the others have gone on taking steps well after it ended or was lost. */
bool seat_is_outlived(const struct history *history, const struct seat *seat);

/* The merged record, with the site's own in place of all that a host has one of. */
const struct history *site_history(struct arena *arena, const struct site *site,
                                   const struct history *merged);
const struct snapshot *site_snapshot(struct arena *arena, const struct site *site,
                                     const struct snapshot *merged);
