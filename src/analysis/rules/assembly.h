/* The processes that are trying to meet, and the checks that hold their beliefs against each other
 * and against the network. Only beliefs and network namespaces tell them apart, never the host that
 * the watcher is on. */
#pragma once

#include "analysis/rules/rule.h"

/* Ranks call each other on ports from here up; those below are the services of a host. */
enum { FIRST_UNPRIVILEGED_PORT = 1024 };

/* Another host may be this late: a queue, an image to pull, imports from a cold file system. */
#define DISTANT_SECONDS 300.0

struct party {
    const struct node *node; /* Its main thread. */
    const struct joiner *joiner;
    const struct beliefs *beliefs;
    int rank;  /* An agent's is its node's; -1 if unknown. */
    int world; /* 0 if unknown. */
};

typedef LIST(const struct party *) party_list;

struct assembly {
    const struct scene *scene;
    enum part part;
    party_list parties;          /* Those that are joining or have joined; never empty. */
    const struct party *waiter;  /* The one that has waited longest. */
    const struct party *leader;  /* Number 0, or NULL. */
    const struct listener *host; /* The job's own listener for it, or NULL. */
    double waited;               /* Since the last of them came. */
    const struct node *late;     /* A thread at work or asleep, in what may yet join; or NULL. */
    bool apart; /* The job is one of several parties on its host, and the rest are out of sight. */
};

/* False if nobody is joining, unless all have joined and wait for each other. */
bool assembly_gather(const struct scene *scene, struct assembly *ret);
/* How many they are, with those that they stand for. */
size_t parties_count(const party_list *parties);
/* Adds its number and theirs. */
void party_add_numbers(const struct assembly *assembly, const struct party *party,
                       int_list *numbers);
/* The party's network namespace, or NULL. */
const struct space *party_space(const struct assembly *assembly, const struct party *party);
/* Whether the address that it dials is known to be within that space. */
bool dials_into(const struct party *party, const struct space *space);
/* Whether nobody out of sight can take part, for all that the party believes. */
bool party_is_confined(const struct assembly *assembly, const struct party *party);
/* How many connections from outside the job, or with `all` from anywhere, the host has accepted. */
int assembly_callers(const struct assembly *assembly, bool all);

/* "rank 2", "node 1", "process 4242" */
const char *say_party(const struct assembly *assembly, const struct party *party);
/* The same for several: "ranks 0-1". */
const char *say_parties(const struct assembly *assembly, const party_list *parties);
/* The same by their numbers alone: "nodes 2-3". */
const char *say_numbers(const struct assembly *assembly, const int_list *numbers);
/* "host0:29500", or the file. */
const char *say_meeting(const struct scene *scene, const struct beliefs *beliefs);
/* "process 77 (python train.py), which has run for 2 h" */
const char *say_holder(const struct scene *scene, const struct listener *listener);
/* Puts the parties at fault, and the first one's line. An agent stands for its ranks. */
void blame_parties(const struct assembly *assembly, const party_list *parties,
                   struct diagnosis *diagnosis);
/* Adds the ranks that a party of that number is, or would start. */
void blame_number(const struct assembly *assembly, int number, struct diagnosis *diagnosis);
/* Adds a sentence on the interface variables that are set, and gives the one to set. */
const char *add_interfaces(const struct scene *scene, const struct beliefs *beliefs,
                           struct diagnosis *diagnosis);

/* Each is given a `stuck` of `medium` confidence after the patience, at the waiter's line. */
typedef bool assembly_rule(const struct assembly *assembly, struct diagnosis *diagnosis);
extern assembly_rule *const assembly_rules[];
/* The only one that is asked once all have joined. */
assembly_rule check_agreement;

/* Makes it an `unknown`, which leaves the question to the watchers of the other ranks. */
void defer_to_others(const struct assembly *assembly, const char *summary,
                     struct diagnosis *diagnosis);

/* Shared with the rule for crashes. `holder` may be NULL. */
void explain_port(const struct scene *scene, int port, const struct listener *holder,
                  struct diagnosis *diagnosis);
void explain_lost_coordinator(const struct scene *scene, const struct joiner *joiner,
                              struct diagnosis *diagnosis);
/* The number that two of the job's processes have both claimed, the dead included; or -1. */
int duplicate_rank(const struct history *history);
