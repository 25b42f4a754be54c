/* TCP connections to a job's own ports, made from inside its network namespace. */
#pragma once

/* Connects to a numeric address by `deadline` (clock_steady), and gives a non-blocking descriptor.
 * A wildcard stands for its loopback. -EPERM if the namespace of `pid` cannot be entered. */
int dial(int pid, const char *address, int port, double deadline);
/* Waits for poll(2) events. -ETIMEDOUT once the deadline has passed, even if they are there. */
int dial_wait(int fd, short events, double deadline);
