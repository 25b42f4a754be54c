/* What one thread waits for. */
#pragma once

#include "analysis/history.h"
#include "analysis/stack.h"

enum wait_kind {
    WAIT_NOTHING, /* It is at work. */
    WAIT_WAKING,  /* Caught awake, having done next to nothing: the next sample will tell. */
    WAIT_SLEEP,   /* One plain sleep, not yet seen to repeat. */
    WAIT_POLL,
    WAIT_BUSY_LOOP,
    WAIT_SERVE,
    WAIT_IDLE, /* A helper thread or worker with nothing to do. */
    WAIT_PEERS,
    WAIT_RENDEZVOUS,
    WAIT_DEVICE, /* For a result, which may in turn wait for peers. */
    WAIT_CHILD,
    WAIT_THREAD,
    WAIT_ITEM, /* From a loader, a queue or a pool. */
    WAIT_EVENT,
    WAIT_LOCK,
    WAIT_FILE_LOCK,
    WAIT_SOCKET,
    WAIT_PIPE,
    WAIT_OUTPUT,
    WAIT_PROMPT,
    WAIT_STORAGE,
    WAIT_MEMORY, /* Held by its cgroup, at the limit. */
    WAIT_STOPPED,
    WAIT_OTHER,
};

/* How sure it is that a thread waits for another. */
enum certainty {
    EDGE_CERTAIN,
    EDGE_AMONG, /* It waits for one of these. */
    EDGE_MAYBE, /* This one could end the wait, for all that is known. */
};

struct edge {
    struct node *to;
    enum certainty certainty;
};

/* A thread in the wait graph. */
struct node {
    const struct process *process;
    const struct thread *thread;
    const struct process_track *owner;
    const struct thread_track *track;
    struct reading reading;

    enum wait_kind kind;
    struct target target;          /* Gathered from the frames that name one. */
    const struct descriptor *file; /* The one that it waits on, if any... */
    const struct socket *socket;   /* ...and the socket behind that. */
    const char *operation;         /* WAIT_PEERS: "barrier"; may be NULL. */
    bool point_to_point;           /* It sends or receives, as opposed to being in a collective. */
    bool spins;                    /* It burns a processor while it waits. */
    bool leaving;                  /* The program is shutting down. */
    bool background;               /* A thread of the user's that only reports or keeps alive. */

    LIST(struct edge) edges;
    bool in_cycle; /* Its certain edges lead back to it. */
};

/* Fills everything from `reading` to `background`. */
void wait_classify(const struct history *history, const struct snapshot *snapshot,
                   struct node *node);
/* Whether the node's wait is one round of a loop that keeps trying. */
bool wait_repeats(const struct node *node);
/* When the wait, or the loop that it is part of, began. */
double wait_since(const struct node *node);
/* Whether a process holds the other end of the pipe or socket that the node waits on. */
bool wait_other_end_in(const struct node *node, const struct process *process);
bool node_is_main(const struct node *node);
/* The loop that the user's code is in; all zero if there is none. */
const struct loop *node_loop(const struct node *node);
