/* Preloaded, this makes the wall clock jump every 40 s: by hours or days, forwards and back. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *ret) {
    static const time_t offsets[] = {0, 7200, -7200, 30 * 86400L, 0, -400 * 86400L};
    int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real(clock, ret);
    if (result == 0 && clock == CLOCK_REALTIME)
        ret->tv_sec += offsets[ret->tv_sec / 40 % (sizeof offsets / sizeof *offsets)];
    return result;
}
