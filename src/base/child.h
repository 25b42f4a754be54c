/* A copy of this program that does risky work for us, and can be killed at any moment. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A zeroed one is not running. */
struct child {
    _Atomic pid_t pid;
    int socket, pidfd; /* Valid while there is a pid; old kernels give no pidfd. */
};

/* Runs this program with one argument, in a session of its own. Its standard input is the other end
 * of `socket`, which is of that type, and it inherits nothing else. */
int child_start(struct child *child, const char *argument, char *const *environment, int type);
/* Kills it. False if it is stuck in the kernel: it then keeps its pid, for a later try. */
bool child_kill(struct child *child);
/* Kills it, if there is one, and forgets it even if it has not died. */
void child_stop(struct child *child);

/* For the child itself: takes a name, dies with its parent, and leaves no core. */
void child_confine(const char *name);
