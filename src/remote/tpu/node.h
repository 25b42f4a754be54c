/* A Cloud TPU's life, through gcloud: its state, and making it anew. */
#pragma once

#include "remote/fleet.h"

enum node_fate {
    NODE_WELL,        /* READY, and not known to be unhealthy. */
    NODE_UNSEEN,      /* gcloud could not say. */
    NODE_MAINTENANCE, /* It should come back by itself. */
    NODE_PREEMPTED,   /* Or gone, or suspended as a queued resource: it never will. */
    NODE_HALTED,      /* Someone has stopped, deleted or replaced it, or is doing so. */
    NODE_UNHEALTHY,
};

struct node_status {
    enum node_fate fate;
    const char *text; /* A clean sentence, such as "TPU pod-1 is PREEMPTED". */
};

/* How a long wait is shown, and ended. */
struct node_company {
    void (*say)(void *context, const char *text); /* One clean sentence. May be NULL. */
    void *context;
    int cancel_fd; /* Once this is readable, -EINTR is given soon. It is not read. -1 for none. */
    double haste;  /* Pauses between calls of gcloud are that many times shorter; 0 for 1. */
};

struct node_rehearsal {
    struct node_status status;
    bool pending;         /* As node_recreation_pending would say. */
    string_list commands; /* As a shell would take them. */
};

/* Of `pod`, only `tpu`, `zone`, `project` and `tpu_birth` count here and below. It waits for
 * gcloud. */
struct node_status node_status(struct arena *arena, const struct fleet_options *pod,
                               const struct node_company *company);
/* Waits until it is READY and HEALTHY. -ENODEV if it never will be. */
int node_await(struct arena *arena, const struct fleet_options *pod,
               const struct node_company *company, const char **ret_problem);

/* Gives why it could not be recreated from here as it is, or NULL: this is one of its hosts, say.
 * Otherwise it remembers the node's description, for the case that the cloud deletes it, and pins
 * `pod` to this very node: `zone` and `project`, which are then in `arena`, and `tpu_birth`. It
 * accepts a node that is preempted or half recreated. What follows needs a pod that is pinned. */
const char *node_check_recreatable(struct arena *arena, struct fleet_options *pod,
                                   const struct node_company *company);
/* The same check, which writes nothing, and what node_recreate would do. */
const char *node_rehearse(struct arena *arena, struct fleet_options *pod,
                          const struct node_company *company, struct node_rehearsal *ret);
/* Whether an earlier node_recreate was cut off, or failed, after it had begun to delete. */
bool node_recreation_pending(struct arena *arena, const struct fleet_options *pod);
/* Saves the description, deletes the node or its queued resource, creates it with the same
 * settings for as long as capacity is lacking, awaits it, and pins `pod` to it. Or it finishes a
 * pending one. It waits for another process that is doing the same. -ESTALE if the node of that
 * name is no longer the pinned one, and -ENODEV if someone has stopped or deleted it. -EALREADY if
 * it has gone into maintenance, or with `only_dead` if it is no longer preempted. */
int node_recreate(struct arena *arena, struct fleet_options *pod, bool only_dead,
                  const struct node_company *company, const char **ret_problem);
