/* Who else watches this job, and how to know them: from --hosts, or from the environment that the
 * user's engine has made. */
#pragma once

#include "base/list.h"
#include "model/schema.h"

enum { POD_PORT = 29411 };
/* The one entry of a job that is all on this host. Its agents listen nowhere else. */
#define THIS_HOST_ONLY "127.0.0.1"

struct roster {
    const char *engine; /* "Slurm", "--hosts"; NULL if nothing shows any other agent. */
    const char *job;    /* Equal for the agents of one job, and if it can be, for no other's. */
    uint64_t strain;    /* Where it cannot, this may tell them apart: see strain.h. Else 0. */
    const char *host;   /* This one, as the job's owner calls it. */
    string_list hosts;  /* Where to look for the others, in the same order for every agent. */
    int own;            /* This host's place among them, or -1. */
    int task;           /* This agent's number among its host's, from 0. */
    int agents;         /* How many the job should have; 0 if unknown. */
    int port;
    bool complete;      /* `hosts` are all of the job's, and not just its coordinator. */
    bool one_output;    /* The engine shows what all agents print in one place. */
    const char *secret; /* NULL if there is none... */
    const char *advice; /* ...and this then tells the user how to give one, or a better one. */
    bool guessable;     /* The secret keeps other jobs out, but not a user who tries. */
    bool exclusive;     /* A star that has all `agents` takes no more: see strains_shut_out. */
    double since; /* The caller's: when this agent's first predecessor started (steady); or 0. */
};

/* What the user has said. */
struct roster_request {
    const char *hosts; /* The value of --hosts, or NULL. */
    int port;          /* 0 for UNSTALL_PORT, or else POD_PORT. */
    char *const *command;
    const char *circle; /* Sets these apart from the job's others, such as an earlier attempt's. */
};

/* It may wait for a name server, a metadata service or a home directory, so the job must not wait
 * for it. Bad input gives -EINVAL, and `ret_problem` says why. */
int roster_find(struct arena *arena, const struct roster_request *request, struct roster *ret,
                const char **ret_problem);
