#include "wrap/setup.h"

#include "base/file.h"
#include "base/stat_line.h"
#include "base/text.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static bool is_kept(int fd, const int *keep, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (keep[i] == fd)
            return true;
    return false;
}

static int close_ranges(const int *keep, size_t count) {
    for (int first = STDERR_FILENO + 1;;) {
        int next = INT_MAX;
        for (size_t i = 0; i < count; i++)
            if (keep[i] >= first)
                next = MIN(next, keep[i]);
        if (next > first && syscall(SYS_close_range, first, next - 1, 0) < 0)
            return last_error();
        if (next == INT_MAX)
            return 0;
        first = next + 1;
    }
}

/* For kernels before 5.9. */
static void close_one_by_one(const int *keep, size_t count) {
    SCOPED_DIR DIR *dir = opendir("/proc/self/fd");
    if (!dir) {
        for (int fd = getdtablesize() - 1; fd > STDERR_FILENO; fd--)
            if (!is_kept(fd, keep, count))
                close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(dir));) {
        int64_t fd;
        if (text_to_int(entry->d_name, &fd) == 0 && fd > STDERR_FILENO && fd != dirfd(dir) &&
            !is_kept((int)fd, keep, count))
            close((int)fd);
    }
}

void setup_keep_only(const int *keep, size_t count) {
    if (close_ranges(keep, count) < 0)
        close_one_by_one(keep, count);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (!is_kept(fd, keep, count))
            setup_nullify(fd);
}

void setup_nullify(int fd) {
    int null = open("/dev/null", O_RDWR);
    if (null < 0) /* A bare chroot: anything that cannot be written to will do. */
        null = open("/", O_PATH);
    if (null >= 0 && null != fd) {
        dup2(null, fd);
        close(null);
    }
}

void setup_ignore_signals(void) {
    for (int signo = 1; signo < NSIG; signo++)
        signal(signo, signo == SIGCHLD ? SIG_DFL : SIG_IGN);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

void setup_retitle(const char *name, char *const *words) {
    prctl(PR_SET_NAME, name);

    struct stat_line line = stat_line_of(getpid());
    char *area = program_invocation_name;
    uintptr_t start = stat_line_number(&line, STAT_LINE_ARG_START),
              end = stat_line_number(&line, STAT_LINE_ARG_END);
    if (start != (uintptr_t)area || end <= start)
        return;

    SCOPED_BUF struct buf title = {0};
    buf_add(&title, name, strlen(name) + 1);
    for (; words && *words; words++)
        buf_add(&title, *words, strlen(*words) + 1);
    memset(area, 0, end - start);
    memcpy(area, title.data, MIN(title.len, end - start - 1));
}
