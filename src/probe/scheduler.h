/* A thread as the scheduler sees it. */
#pragma once

#include "model/snapshot.h"

#include <sys/types.h>

/* Sets `cpu` alone, as cheaply as can be. */
int sched_read_cpu(pid_t pid, struct thread *thread);
/* Sets `name` and `state`, and gives the processor where it last ran. */
int sched_read_state(struct arena *arena, pid_t pid, struct thread *thread, int *ret_processor);
/* Sets `cpu` and `sleeps`. Given that processor and not -1, it also sets `asleep`, for which the
 * calling thread briefly moves there. */
void sched_read_times(pid_t pid, int processor, struct thread *thread);
