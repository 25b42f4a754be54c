/* Runs ssh, gcloud and their like, each in a session of its own and so without a terminal. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

#include <sys/types.h>

/* A zeroed one is not running. */
struct tool {
    pid_t pid;
    int stream; /* Its standard input and output. Neither of these blocks... */
    int errors; /* ...and each is -1 once closed. */
};

/* Appends the words, of which any that are NULL are left out. */
#define WORDS_ADD(arena, list, ...)                                                                \
    words_add(arena, list, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))
void words_add(struct arena *arena, string_list *list, const char *const *words, size_t count);
/* "--zone=VALUE", or NULL if there is no value. */
const char *word_flag(struct arena *arena, const char *flag, const char *value);

/* Our own, less the variables that `unwanted` picks, if it is not NULL, and with no way left for
 * ssh to ask a question in a window. */
char **tool_environment(struct arena *arena, bool (*unwanted)(const char *entry));
/* Allows this process that many more descriptors; tools still get the limit that we were given. */
int tool_allow_descriptors(size_t count);

int tool_start(struct tool *tool, const string_list *command, char *const *environment);
/* Reads what has come, as read(2) does. Of the errors, only the last few lines are kept. */
ssize_t tool_read_output(struct tool *tool, struct buf *output);
ssize_t tool_read_errors(struct tool *tool, struct buf *said);
void tool_keep_words(struct buf *said, const char *bytes, size_t size);
/* Whether it has exited; `ret_status` is then as a shell would give it. */
bool tool_exited(const struct tool *tool, int *ret_status);
/* Asks it, and all that it has started, to end. */
void tool_terminate(const struct tool *tool);
/* Lets go of it, and only asks it to end: srun, if it were killed, would leave its step running. */
void tool_dismiss(struct tool *tool);
/* Reaps those that have been dismissed, and kills any that are left after that long. */
void tools_reap(double seconds);

/* Runs a command with no input to its end, or until `wake_fd` is readable. If it fails,
 * `ret_problem` says why. */
int tool_capture(struct arena *arena, const string_list *command, char *const *environment,
                 int wake_fd, struct buf *output, const char **ret_problem);
/* The same with a time limit of the caller's, and the end of its errors in `said`. */
int tool_capture_within(struct arena *arena, const string_list *command, char *const *environment,
                        int wake_fd, double seconds, struct buf *output, struct buf *said,
                        const char **ret_problem);
