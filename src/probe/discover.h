/* Finds jobs that are already running. */
#pragma once

#include "probe/proc.h"

struct found_job {
    int_list roots;      /* Its launcher, or each rank where they were started one by one. */
    const char *command; /* Of the first root; masked. */
    proc_census census;  /* The host's processes when it was found; may be empty. */
};

typedef LIST(struct found_job) found_job_list;

/* The jobs that these processes belong to; a thread stands for its process. Gives -ESRCH for a pid
 * that does not exist and -EPERM for another user's, and sets `ret_bad` to it. */
int discover_from_pids(struct arena *arena, const int_list *pids, found_job_list *ret,
                       int *ret_bad);
/* The same, for one job whose roots are just these processes. */
int discover_exact(struct arena *arena, const int_list *pids, struct found_job *ret, int *ret_bad);
/* This user's jobs: whatever has a rank or uses a training framework, those that `watchers` have
 * started, and those that the `followed` processes belong to. Failing those, Python scripts. */
found_job_list discover_all(struct arena *arena, const int_list *watchers,
                            const int_list *followed);
