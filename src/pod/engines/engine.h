/* One function for each kind of engine, which roster_find tries in turn. */
#pragma once

#include "pod/roster.h"

/* What becomes of the secret in the user's home, when none is given. */
enum home_secret {
    HOME_IF_THERE,
    HOME_MAKE,   /* The agents are known to share the home. */
    HOME_ALWAYS, /* They are, and a given secret has not reached them all. */
    HOME_NEVER,  /* They are known not to. */
};

struct inquiry {
    struct arena *arena;
    string_list words;  /* Of the command. */
    string_list listed; /* By the user; it stands above the engine's list. */
    bool has_secret;    /* Given by the user. */

    /* An engine leaves `job` NULL if it has no name for this job, and `own` and `host` as they are
     * unless it knows. */
    struct roster roster;
    enum home_secret home;
    const char *last_resort; /* A guessable secret, or NULL. */
    const char *how;         /* To give a secret with this engine. */
    bool doubtful;           /* The job may well be alone: without a secret, nothing is said. */
};

/* Each gives false, and changes nothing, unless it has started other agents. */
bool engine_mpi(struct inquiry *inquiry);
bool engine_slurm(struct inquiry *inquiry);
bool engine_tpu(struct inquiry *inquiry);
bool engine_tensorflow(struct inquiry *inquiry);
bool engine_coordinator(struct inquiry *inquiry);
bool engine_kubernetes(struct inquiry *inquiry);

/* The first pod of the Indexed Job or JobSet that this one belongs to, by name; or NULL. */
const char *kubernetes_first_pod(struct arena *arena);
