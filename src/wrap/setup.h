/* What a helper does to itself after its fork, so that it holds and heeds nothing of the job's. */
#pragma once

#include <stddef.h>

/* Closes all but the descriptors in `keep`, of which negative ones are skipped. Those of 0, 1 and 2
 * that are not kept become /dev/null. */
void setup_keep_only(const int *keep, size_t count);
/* Lets go of what `fd` refers to, and keeps its number taken. */
void setup_nullify(int fd);
/* Ignores every signal but SIGCHLD, which is blocked. Blocked ones would queue up for ever. */
void setup_ignore_signals(void);
/* Shows as `name`, followed by `words` (which may be NULL), in ps. This destroys argv. */
void setup_retitle(const char *name, char *const *words);
