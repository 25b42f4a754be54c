#include "probe/tails.h"

#include "base/clock.h"
#include "probe/files.h"
#include "probe/proc.h"

#include <fcntl.h>

enum { MAX_TAILS = 128, MAX_BACKLOG = 128 * 1024 };

struct tail {
    uint64_t inode;
    int fd;
    off_t offset;
    struct scanner scanner;
};

static void add_stream(struct tails *tails, int pid, double age, int stream, bool fresh) {
    struct proc_path link = proc_path(pid, "fd/%d", stream);
    struct statx status;
    if (files_stat_cached(link.text, &status) < 0 || !S_ISREG(status.stx_mode))
        return;
    FOR_EACH (tail, tails->files)
        if (tail->inode == status.stx_ino)
            return;
    /* A log that is appended to holds an earlier run's errors. */
    bool stale = (double)status.stx_mtime.tv_sec + 1 < clock_wall() - age;
    int fd = tails->files.len < MAX_TAILS
                 ? open(link.text, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                 : -1;
    if (fd >= 0)
        *LIST_PUSH(&tails->arena, tails->files) = (struct tail){
            .inode = status.stx_ino,
            .fd = fd,
            .offset = fresh && !stale ? 0 : (off_t)status.stx_size,
            .scanner.pid = pid,
        };
}

void tails_add(struct tails *tails, int pid, double age, bool fresh) {
    add_stream(tails, pid, age, STDERR_FILENO, fresh);
    add_stream(tails, pid, age, STDOUT_FILENO, fresh);
}

static void read_tail(struct tail *tail, struct scan_output *output) {
    off_t size = lseek(tail->fd, 0, SEEK_END);
    if (size < tail->offset || size - tail->offset > MAX_BACKLOG) {
        tail->offset = MAX(size - MAX_BACKLOG, 0);
        scanner_skip(&tail->scanner);
    }
    while (tail->offset < size) {
        char bytes[16 * 1024];
        ssize_t got = pread(tail->fd, bytes, sizeof bytes, tail->offset);
        if (got <= 0)
            break;
        tail->offset += got;
        scanner_feed(&tail->scanner, bytes, (size_t)got, output);
    }
}

void tails_read(struct tails *tails, struct scan_output *output) {
    FOR_EACH (tail, tails->files)
        read_tail(tail, output);
}

void tails_release(struct tails *tails) {
    FOR_EACH (tail, tails->files) {
        close_fd(&tail->fd);
        scanner_release(&tail->scanner);
    }
    arena_release(&tails->arena);
}
