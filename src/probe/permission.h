/* The right to read another process's memory: who has it, and what would give it to us. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <sys/types.h>

/* Does not touch the process's memory, so it cannot block on that. */
bool permission_to_read(pid_t pid);
/* For a process that we may not read: what the user can do about it, as a clause. */
const char *permission_remedy(struct arena *arena, pid_t pid);
