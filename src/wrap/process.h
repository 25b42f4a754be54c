/* What the wrapper's processes need to know about each other and the job. */
#pragma once

#include "base/list.h"

#include <stdbool.h>
#include <sys/types.h>

/* Negative if the process is gone. */
pid_t process_parent(pid_t pid);
/* Appends those of its main thread. */
void process_add_children(struct arena *arena, int_list *children, pid_t pid);
/* Whether it has ended, and waits to be reaped. */
bool process_is_dead(pid_t pid);
/* Whether a signal has stopped it. */
bool process_is_stopped(pid_t pid);
/* The same, or a tracer holds it, which hides whether it is stopped. */
bool process_is_held(pid_t pid);
