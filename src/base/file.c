#include "base/file.h"

#include "base/clock.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

ssize_t file_read_small(int dir, const char *path, char *ret_text, size_t size) {
    SCOPED_FD int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return last_error();
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, ret_text, size - 1));
    if (got < 0)
        return last_error();
    ret_text[got] = '\0';
    return got;
}

int fd_read_all(int fd, size_t limit, struct buf *out) {
    enum { CHUNK = 16 * 1024 };
    for (size_t total = 0; total <= limit;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, CHUNK), CHUNK));
        if (got <= 0)
            return got < 0 ? last_error() : 0;
        buf_commit(out, (size_t)got);
        total += (size_t)got;
    }
    return -EFBIG;
}

int file_read(int dir, const char *path, size_t limit, struct buf *out) {
    SCOPED_FD int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? last_error() : fd_read_all(fd, limit, out);
}

ssize_t file_read_link(int dir, const char *path, char *ret_text, size_t size) {
    ssize_t got = readlinkat(dir, path, ret_text, size - 1);
    if (got < 0)
        return last_error();
    ret_text[got] = '\0';
    return got;
}

int fd_write_all(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (put < 0)
            return last_error();
        done += (size_t)put;
    }
    return 0;
}

static int replace(int dir, const char *path, const void *bytes, size_t size, bool public) {
    char draft[PATH_MAX];
    /* A pid alone could meet a draft that a crash has left: a watcher starts again under its own.
     */
    if (snprintf(draft, sizeof draft, "%s.%d.%.0f.tmp", path, getpid(), clock_steady() * 1e6) >=
        (int)sizeof draft)
        return -ENAMETOOLONG;
    int fd = openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return last_error();
    if (public) /* Some file systems have no modes. */
        (void)fchmod(fd, 0644);
    int error = fd_write_all(fd, bytes, size);
    if (close(fd) < 0 && !error)
        error = last_error();
    if (!error && renameat(dir, draft, dir, path) < 0)
        error = last_error();
    if (error)
        unlinkat(dir, draft, 0);
    return error;
}

int file_replace(int dir, const char *path, const void *bytes, size_t size) {
    return replace(dir, path, bytes, size, false);
}

int file_publish(int dir, const char *path, const void *bytes, size_t size) {
    return replace(dir, path, bytes, size, true);
}

size_t fd_unread(int fd) {
    int count = 0;
    return ioctl(fd, FIONREAD, &count) == 0 ? (size_t)count : 0;
}
