/* Starting the job as the caller would have, and ending as the job did. */
#pragma once

#include "wrap/shared.h"

/* What the keeper changes in itself, and the job must not inherit. */
struct inheritance {
    sigset_t blocked;
    bool ignores_children;
};

/* Blocks all signals and fills any closed one of 0, 1 and 2 until the next exec. */
void job_set_aside(struct inheritance *ret);
/* Says why on stderr if it fails, and exits with 126 or 127. */
_Noreturn void job_exec(struct shared *shared, char *const *command,
                        const struct inheritance *inheritance);
/* Stops the calling process by `signo`, and returns when it is continued. */
void job_mirror_stop(int signo);
/* Ends the calling process with the same wait status, but for the core dump. */
_Noreturn void job_mirror_end(int status);
