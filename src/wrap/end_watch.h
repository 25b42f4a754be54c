/* Notices the end of a process that need not be a child. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct end_watch {
    pid_t pid;
    int fd; /* Readable when end_watch_fired is worth asking. */
    bool is_pidfd;
};

void end_watch_open(struct end_watch *watch, pid_t pid);
bool end_watch_fired(const struct end_watch *watch);
