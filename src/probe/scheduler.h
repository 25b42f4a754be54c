/* A thread as the scheduler sees it. */
#pragma once

#include "model/snapshot.h"

#include <sys/types.h>

/* Sets `cpu` alone, as cheaply as can be. */
int sched_read_cpu(pid_t pid, struct thread *thread);
/* Sets `name`, `state`, `cpu` and `sleeps`; with `date` also `asleep`, which may briefly move the
 * calling thread to another processor. */
int sched_read(struct arena *arena, pid_t pid, bool date, struct thread *thread);
