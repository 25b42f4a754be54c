/* Runs a command to its end, within a time limit. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

enum { CALL_OUTPUT_KEPT = 16 * 1024 };

struct call_order {
    const char *const *words; /* Ends in NULL. The program is looked for in PATH. */
    const char *input;        /* May be NULL. It need not be read. */
    string_list variables;    /* NAME=VALUE, in addition to ours; it gets none of our secrets. */
    double seconds;
    size_t kept;    /* How much of the end of its output is wanted; 0 for CALL_OUTPUT_KEPT. */
    bool sheltered; /* It is to go on through a SIGTERM. Otherwise its signals are as usual. */
};

/* It has a session of its own and no other descriptor of ours, and both its streams go to `output`.
 * Gives its status as a shell would, or -ETIMEDOUT once its process group has been killed, or why
 * it could not start. */
int call_run(const struct call_order *call, struct buf *output);
/* The last line that says anything, clean and masked; or "". */
const char *call_last_words(struct arena *arena, const struct buf *output);
