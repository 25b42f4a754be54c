/* A pseudo-terminal that stands in for the user's terminal as the job's output. */
#pragma once

#include <stdbool.h>
#include <sys/ioctl.h>

/* Opens one with the settings and size of `real`. It passes bytes on untranslated. */
int terminal_open_like(int real, int *ret_master, int *ret_slave);
/* Gives `master` the size of `real`, if that is no longer `*known`. Says whether it did. */
bool terminal_follow_size(int real, int master, struct winsize *known);
