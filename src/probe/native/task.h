/* What can be read of one thread without stopping it. */
#pragma once

#include "probe/native/space.h"
#include "probe/native/unwind.h"

struct position {
    bool running;
    uint64_t sp, pc; /* 0 if it runs. */
};

/* One of the files in /proc/PID/task/TID, as file_read_small gives it. */
ssize_t task_read(pid_t pid, pid_t tid, const char *name, char *ret_text, size_t size);
/* Where the thread is blocked now. -ESRCH if it has ended. */
int task_position(pid_t pid, pid_t tid, struct position *ret);
/* Fills in the stack of `copy`, from its stack pointer to the end of the range that holds it. */
int task_copy_stack(pid_t tid, const data_range_list *data, struct thread_copy *copy);
