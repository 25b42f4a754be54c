/* A watcher that crashes executes itself again. It so stays the job's ancestor, which Yama demands
 * of whoever reads the job's memory. */
#pragma once

#include <stddef.h>

/* Names the shared memory's descriptor, in the environment of the new image. */
#define CRASH_RESUME_VARIABLE "UNSTALL_RESUME_FD"

enum { CRASH_MAX_FDS = 8 };

/* From now on a crash of any thread leads to an exec with `argv`, in which `fds` stay open. */
void crash_arm(char *const *argv, int memory_fd, const int fds[CRASH_MAX_FDS]);
