/* Copies a thread's registers and stack, stopping it only if there is no other way. */
#pragma once

#include "probe/native/calm.h"
#include "probe/native/native.h"
#include "probe/native/space.h"
#include "probe/native/unwind.h"

/* What is kept of threads between captures, by tid. Starts zeroed. */
struct thread_history {
    struct calm_mark marks[512];  /* Of those that were seen running last. */
    uint64_t steady_copies[4093]; /* Digests of copies that were found to be consistent. */
};

/* A running thread is watched before it is seized. This starts that, so that waits can overlap. */
void thread_watch(struct thread_history *history, pid_t pid, pid_t tid);

/* Copies the thread that `stack` asks for into a zeroed `copy`, whose buffer the caller releases in
 * any case. */
int thread_copy(struct thread_history *history, struct native_stack *stack,
                const data_range_list *data, double deadline, struct thread_copy *copy);
