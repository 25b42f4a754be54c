/* Copies a running thread without stopping it: the kernel does so in a timer interrupt, as for a
 * profiler. The thread gets no signal, so none of its calls can end early. */
#pragma once

#include "probe/native/space.h"
#include "probe/native/unwind.h"

struct glimpse {
    pid_t tid;
    int fd;
    void *ring; /* NULL unless it is open. */
};

/* Asks for one copy, to be made when the thread next runs. Fails where perf_event_open is refused,
 * as by Docker's filter or by Debian's and Ubuntu's perf_event_paranoid. */
int glimpse_open(pid_t tid, struct glimpse *ret);
/* Accepts a zeroed glimpse. */
void glimpse_close(struct glimpse *glimpse);

/* Waits less than a second for that copy. -EAGAIN if there is none yet: the thread sleeps, waits
 * for a processor, or stays in the kernel, where only a privileged reader gets one. */
int glimpse_take(struct glimpse *glimpse, const data_range_list *data, long nanoseconds,
                 struct thread_copy *copy);
