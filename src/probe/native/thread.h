/* Copies a thread's registers and stack, stopping it only if there is no other way. */
#pragma once

#include "probe/native/native.h"
#include "probe/native/space.h"
#include "probe/native/unwind.h"

/* A thread's counters at some moment. While `sleeps` stays the same, it computes without a break.
 */
struct thread_mark {
    pid_t tid;
    double time;
    int64_t sleeps;
    int64_t nanoseconds, ticks; /* CPU time twice over; a kernel may lack or delay the first. */
};

/* What is kept of threads between captures, by tid. Losing an entry only costs time. Starts zeroed.
 */
struct thread_history {
    struct thread_mark marks[509];
    uint64_t steady_copies[4093]; /* Digests of copies that were found to be consistent. */
};

/* A running thread is watched before it is seized. This starts that, so that waits can overlap. */
void thread_watch(struct thread_history *history, pid_t pid, pid_t tid);

/* Copies the thread that `stack` asks for into a zeroed `copy`, whose buffer the caller releases in
 * any case. */
int thread_copy(struct thread_history *history, const struct native_stack *stack,
                const data_range_list *data, double deadline, struct thread_copy *copy);
