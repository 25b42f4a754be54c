/* Scope guards and the few macros that every layer uses.
 *
 * The error convention: a function that can fail returns a negative errno and leaves its outputs
 * (named ret...) untouched. Running out of memory is not reported: it aborts the process. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* Calls release(&variable) when the variable leaves its scope. */
#define SCOPED(release) __attribute__((cleanup(release)))
#define SCOPED_FD SCOPED(close_fd)
#define SCOPED_FREE SCOPED(free_pointer)
#define SCOPED_DIR SCOPED(close_dir)

/* Hands a guarded pointer over, so that its guard does nothing. */
#define TAKE(pointer)                                                                              \
    __extension__({                                                                                \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
static inline void close_fd(int *fd) {
    int saved = errno;
    if (*fd >= 0)
        close(take_fd(fd));
    errno = saved;
}

static inline void free_pointer(void *pointer) {
    free(*(void **)pointer);
}

static inline void close_dir(DIR **dir) {
    if (*dir)
        closedir(*dir);
}

/* The last system call's failure, as a negative errno. */
static inline int last_error(void) {
    int error = -errno;
    return error < 0 ? error : -EIO;
}
