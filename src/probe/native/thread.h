/* Copies a thread's registers and stack, stopping it only if there is no other way. */
#pragma once

#include "probe/native/native.h"
#include "probe/native/space.h"
#include "probe/native/unwind.h"

/* Counters that tell whether a thread has been computing without a break. */
struct thread_activity {
    int64_t sleeps;
    int64_t nanoseconds,
        ticks; /* Two measures of CPU time; a kernel may lack or delay the first. */
};

struct thread_activity thread_activity(pid_t pid, pid_t tid);

/* Copies the thread that `stack` asks for into a zeroed `copy`, whose buffer the caller releases in
 * any case. If it may be seized, `before` is an earlier reading of its activity. */
int thread_copy(const struct native_stack *stack, const data_range_list *data,
                struct thread_activity before, double deadline, struct thread_copy *copy);
