/* The one place that stops a thread of the job. */
#pragma once

#include "probe/native/space.h"
#include "probe/native/unwind.h"

/* Stops a running thread, copies it and lets it go. -EAGAIN if it no longer runs, or task_sleeps no
 * longer gives `sleeps`. -EBUSY if it has not stopped after a short wait, in which case it is let
 * go as soon as it does. */
int seize_copy(pid_t pid, pid_t tid, int64_t sleeps, const data_range_list *data, double deadline,
               struct thread_copy *copy);
