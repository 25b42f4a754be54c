/* The system call that a thread is blocked in, and what it waits for. */
#pragma once

#include "model/snapshot.h"

#include <sys/types.h>

struct blocked_at {
    uint64_t sp, pc; /* Both 0 unless the thread is blocked and they could be read. */
};

/* Fills `thread->call` and, where it adds something, `thread->wchan`. Without permission to see the
 * call, its kind is inferred from the wchan. `may_read` false keeps off the process's memory. */
void call_read(struct arena *arena, pid_t pid, bool may_read, struct thread *thread,
               struct blocked_at *ret);
