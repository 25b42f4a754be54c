#include "wrap/end_watch.h"

#include "base/scope.h"
#include "base/stat_line.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

void end_watch_open(struct end_watch *watch, pid_t pid) {
    watch->pid = pid;
    watch->fd = (int)syscall(SYS_pidfd_open, pid, 0);
    watch->is_pidfd = watch->fd >= 0;
    if (watch->is_pidfd)
        return;

    /* Before Linux 5.3 there is only polling. It is a backstop: the job's parent tells at once. */
    static const struct itimerspec every_second = {{.tv_sec = 1}, {.tv_nsec = 1}};
    watch->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    timerfd_settime(watch->fd, 0, &every_second, NULL);
}

bool end_watch_fired(const struct end_watch *watch) {
    if (watch->is_pidfd)
        return poll(&(struct pollfd){watch->fd, POLLIN, 0}, 1, 0) > 0;

    uint64_t ticks;
    if (read(watch->fd, &ticks, sizeof ticks) < 0)
        return false;
    if (kill(watch->pid, 0) < 0 && errno == ESRCH)
        return true;
    /* A main thread that has left its other threads running shows as a zombie too. */
    struct stat_line line = stat_line_of(watch->pid);
    return stat_line_state(&line) == 'Z' && stat_line_number(&line, STAT_LINE_THREADS) == 1;
}
