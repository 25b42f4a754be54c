/* Single fields of /proc/PID/stat, for the layers that cannot use the probe's reader. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Numbered as in proc(5). */
enum stat_field {
    STAT_LINE_PARENT = 4,
    STAT_LINE_USER_TICKS = 14,
    STAT_LINE_SYSTEM_TICKS = 15,
    STAT_LINE_THREADS = 20,
    STAT_LINE_STARTED = 22,
    STAT_LINE_ARG_START = 48,
    STAT_LINE_ARG_END = 49,
};

struct stat_line {
    char text[1200];
};

/* Empty if the process is gone. Its state and all its numbers are then 0. */
struct stat_line stat_line_of(pid_t pid);
char stat_line_state(const struct stat_line *line);
uint64_t stat_line_number(const struct stat_line *line, enum stat_field field);
