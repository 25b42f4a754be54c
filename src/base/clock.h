/* Time, always in seconds. */
#pragma once

#include <time.h>

static inline double clock_read(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* For intervals and deadlines: it never jumps. */
static inline double clock_steady(void) {
    return clock_read(CLOCK_MONOTONIC);
}

/* Since 1970, for people and event logs. */
static inline double clock_wall(void) {
    return clock_read(CLOCK_REALTIME);
}

static inline struct timespec clock_timespec(double seconds) {
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

/* What is left until a steady-clock deadline, as poll(2) wants it. */
static inline int clock_ms_until(double deadline) {
    double left = deadline - clock_steady();
    return left <= 0 ? 0 : left > 86400 ? 86400000 : (int)(left * 1000) + 1;
}
