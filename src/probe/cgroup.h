/* The memory that a job may use: its cgroups (v1 or v2) and /dev/shm. */
#pragma once

#include "model/snapshot.h"

#include <sys/types.h>

/* The memory cgroups that the job's processes have been seen in. A zeroed one is empty. */
struct cgroups {
    struct arena arena;
    string_list directories;
};

/* Adds the cgroup of a process, if it is new and can be found. */
void cgroups_add(struct cgroups *cgroups, pid_t pid);
/* `pid` is any live process of the job, for its view of /dev/shm. */
struct memory cgroups_read(struct arena *arena, const struct cgroups *cgroups, pid_t pid);
void cgroups_release(struct cgroups *cgroups);
