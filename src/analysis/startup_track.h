/* What the history remembers about how the ranks find each other. */
#pragma once

#include "model/snapshot.h"

struct graph;
struct history;
struct node;

/* A process that has been seen to have beliefs. */
struct joiner {
    int pid;
    struct beliefs beliefs; /* The latest, filled up with what it showed only while joining. */
    double since;           /* When it came to its present call, or its last. */
    double seen;            /* When it was last in that. */
    bool was_member; /* It has been seen in a group, so any call from now on is for another. */

    /* Its connection to the coordinator: */
    bool was_connected;
    double cut;              /* Since when it has had none; 0 while it has one. */
    int64_t failed_connects; /* The job's count then, or when the coordinator came up. */
    bool early;              /* It was being refused before that. */
    const char *outside;     /* The coordinator's address, if it is no process of the job. */
};

struct startup_track {
    LIST(struct joiner) joiners;
    LIST(struct listener)
    listeners;           /* The last few that were seen: a crash leaves none in sight. */
    double opened;       /* When one of the job's own was first seen. */
    const char *retried; /* The last server that a loop was seen to keep trying... */
    uint64_t retrying;   /* ...and that loop's region. */
};

extern const struct schema startup_track_schema;

/* Called for each snapshot, once the processes' tracks and ranks are up to date. */
void startup_update(struct arena *arena, struct history *history, const struct snapshot *snapshot);
/* Corrects a thread's wait by what only this knows, before the graph is linked. */
void startup_recognise(struct arena *arena, const struct history *history,
                       const struct snapshot *snapshot, struct node *node);
/* Links a wait for the other ranks to start to whatever may be about to start one. */
void startup_link(struct arena *arena, const struct history *history, const struct graph *graph,
                  struct node *node);

/* Each gives NULL if there is none. */
const struct joiner *startup_joiner(const struct history *history, int pid);
/* A process's socket in that state which it has dialled, to `port` or with 0 to any. */
const struct socket *startup_socket(const struct snapshot *snapshot, const struct process *process,
                                    enum socket_state state, int port);
/* Whether it has neither a rank nor beliefs, and is no helper of a process that has. */
bool startup_is_bystander(const struct history *history, const struct node *node);
/* Whether such a one is at work or in a long sleep, and so may yet become a rank or start one. */
bool startup_is_late(const struct history *history, const struct node *node);
/* Whether it is in the long pause between two attempts that a late coordinator has taught it. */
bool startup_backs_off(const struct history *history, const struct snapshot *snapshot,
                       const struct joiner *joiner);
/* Whether two would meet, if their hosts' names mean the same. What is unknown fits anything. */
bool startup_meet_alike(const struct beliefs *a, const struct beliefs *b);
/* The attempts to connect that have failed since the joiner was cut off. */
int64_t startup_refusals(const struct snapshot *snapshot, const struct joiner *joiner);
/* Whether those are enough to show that it keeps trying. */
bool startup_is_refused(const struct snapshot *snapshot, const struct joiner *joiner);
