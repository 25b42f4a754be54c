/* The one place that stops a thread of the job. */
#pragma once

#include "probe/native/calm.h"
#include "probe/native/space.h"
#include "probe/native/unwind.h"

/* Stops the thread of that mark, copies it and lets it go. -EAGAIN if the mark no longer holds.
 * -EBUSY if it has not stopped after a short wait, in which case it is let go as soon as it does;
 * or if it was let go because the copy took too long.
 */
int seize_copy(pid_t pid, const struct calm_mark *mark, const data_range_list *data,
               double deadline, struct thread_copy *copy);
