/* Runs another program on this host for its answer. */
#pragma once

#include "base/buf.h"

struct program_answer {
    struct buf out, err;
};

void program_answer_release(struct program_answer *answer);
#define SCOPED_ANSWER SCOPED(program_answer_release)

/* Runs a program with no input, and adds what it prints to `answer`. Gives its exit status as a
 * shell would, or a negative errno: -ETIMEDOUT if it had to be killed after `seconds`. */
int program_ask(const char *const *arguments, double seconds, struct program_answer *answer);
/* The last line of its stderr that has any text, cleaned; or else `fallback`. */
const char *program_complaint(struct arena *arena, const struct program_answer *answer,
                              const char *fallback);
