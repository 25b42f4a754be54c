/* The inside of the watcher's link to the rest of the wrapper. */
#pragma once

#include "wrap/end_watch.h"
#include "wrap/shared.h"
#include "wrap/wrap.h"

struct wrap_link {
    struct shared *shared;
    int predecessors;
    int wake_fd, children_fd;
    struct end_watch job_end;
    int job_change; /* The last CLD_ code seen for the job. */
    bool ended;
    double surveyed_at;
    uint64_t cursors[MAX_RELAYS];
};

/* SIGCHLD must be blocked. */
int link_open(struct wrap_link *link, struct shared *shared);
