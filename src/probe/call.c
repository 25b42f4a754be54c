#include "probe/call.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "model/mask.h"
#include "probe/memory.h"
#include "probe/proc.h"

#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { MAX_POLLED = 256 };

/* One call's arguments, and where its findings go. */
struct decoder {
    struct arena *arena;
    pid_t pid;
    uint64_t argument[6];
    struct call *call;
};

static void add_fd(struct decoder *d, int fd, bool writing) {
    if (fd >= 0)
        int_list_add(d->arena, writing ? &d->call->writing : &d->call->reading, fd);
}

static void on_fd(struct decoder *d) {
    add_fd(d, (int)d->argument[0], d->call->kind == CALL_WRITE || d->call->kind == CALL_CONNECT);
}

static void take_path(struct decoder *d, uint64_t address) {
    char path[PATH_MAX];
    ssize_t got = memory_read(d->pid, address, path, sizeof path - 1);
    if (got > 0) {
        path[got] = '\0';
        d->call->path = mask_path(d->arena, path);
    }
}

static void on_path_at(struct decoder *d) {
    take_path(d, d->argument[1]);
}

static void take_deadline(struct decoder *d, clockid_t clock, uint64_t address) {
    struct timespec deadline;
    if (memory_read(d->pid, address, &deadline, sizeof deadline) != sizeof deadline)
        return;
    d->call->deadline = (double)deadline.tv_sec + (double)deadline.tv_nsec / 1e9;
    d->call->left = MAX(d->call->deadline - clock_read(clock), 0);
}

static void on_sleep(struct decoder *d) {
    d->call->timed = true;
}

static void on_clock_sleep(struct decoder *d) {
    d->call->timed = true;
    if (d->argument[1] & TIMER_ABSTIME && d->argument[0] <= CLOCK_MONOTONIC)
        take_deadline(d, (clockid_t)d->argument[0], d->argument[2]);
}

static void on_futex(struct decoder *d) {
    d->call->timed = d->argument[3] != 0;
    d->call->process_shared = !(d->argument[1] & FUTEX_PRIVATE_FLAG);
    if (d->call->timed && (d->argument[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
        take_deadline(d, d->argument[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                      d->argument[3]);
}

/* Polling nothing is how many programs sleep, CPython before 3.11 among them. */
static void finish_poll(struct decoder *d, bool timed, size_t count) {
    d->call->timed = timed;
    if (count == 0)
        d->call->kind = timed ? CALL_SLEEP : CALL_SIGNAL;
}

static void take_pollfds(struct decoder *d, bool timed) {
    struct pollfd fds[MAX_POLLED];
    size_t count = MIN(d->argument[1], COUNT_OF(fds));
    ssize_t got = count ? memory_read(d->pid, d->argument[0], fds, count * sizeof *fds) : 0;
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *fds; i++)
        add_fd(d, fds[i].fd, fds[i].events & POLLOUT);
    finish_poll(d, timed, count);
}

static void on_poll(struct decoder *d) {
    take_pollfds(d, (int)d->argument[2] >= 0);
}

static void on_ppoll(struct decoder *d) {
    take_pollfds(d, d->argument[2] != 0);
}

static void on_select(struct decoder *d) {
    int count = MIN(MAX((int)d->argument[0], 0), FD_SETSIZE);
    for (int writing = 0; writing < 2 && count; writing++) {
        unsigned char bits[FD_SETSIZE / 8] = {0};
        if (memory_read(d->pid, d->argument[1 + writing], bits, (size_t)(count + 7) / 8) < 0)
            continue;
        for (int fd = 0; fd < count; fd++)
            if (bits[fd / 8] >> fd % 8 & 1)
                add_fd(d, fd, writing);
    }
    finish_poll(d, d->argument[4] != 0, (size_t)count);
}

static void on_epoll(struct decoder *d) {
    SCOPED_BUF struct buf info = {0};
    (void)file_read(AT_FDCWD, proc_path(d->pid, "fdinfo/%d", (int)d->argument[0]).text, 1, &info);
    const char *row = buf_text(&info);
    for (int count = 0; count < MAX_POLLED && (row = strstr(row, "tfd:")); count++) {
        char *end;
        long fd = strtol(row + strlen("tfd:"), &end, 10);
        const char *events = strchr(end, ':');
        add_fd(d, (int)fd, events && strtoul(events + 1, NULL, 16) & EPOLLOUT);
        row = end;
    }
    d->call->timed = (int)d->argument[3] >= 0;
}

static void on_wait4(struct decoder *d) {
    d->call->child = MAX((int)d->argument[0], 0);
}

static void on_waitid(struct decoder *d) {
    d->call->child = d->argument[0] == P_PID ? (int)d->argument[1] : 0;
}

#ifdef SYS_open
static void on_path(struct decoder *d) {
    take_path(d, d->argument[0]);
}
#endif

static const struct known_call {
    long number;
    const char *name;
    enum call_kind kind;
    void (*decode)(struct decoder *);
} known_calls[] = {
#define CALL(name, kind, decode)                                                                   \
    { SYS_##name, #name, CALL_##kind, decode }
    CALL(futex, FUTEX, on_futex),      CALL(read, READ, on_fd),
    CALL(readv, READ, on_fd),          CALL(pread64, READ, on_fd),
    CALL(preadv, READ, on_fd),         CALL(recvfrom, READ, on_fd),
    CALL(recvmsg, READ, on_fd),        CALL(write, WRITE, on_fd),
    CALL(writev, WRITE, on_fd),        CALL(pwrite64, WRITE, on_fd),
    CALL(pwritev, WRITE, on_fd),       CALL(sendto, WRITE, on_fd),
    CALL(sendmsg, WRITE, on_fd),       CALL(sendfile, WRITE, on_fd),
    CALL(accept, ACCEPT, on_fd),       CALL(accept4, ACCEPT, on_fd),
    CALL(connect, CONNECT, on_fd),     CALL(ppoll, POLL, on_ppoll),
    CALL(pselect6, POLL, on_select),   CALL(epoll_pwait, POLL, on_epoll),
    CALL(nanosleep, SLEEP, on_sleep),  CALL(clock_nanosleep, SLEEP, on_clock_sleep),
    CALL(wait4, CHILD, on_wait4),      CALL(waitid, CHILD, on_waitid),
    CALL(flock, FILE_LOCK, on_fd),     CALL(fcntl, FILE_LOCK, on_fd),
    CALL(openat, FILE, on_path_at),    CALL(newfstatat, FILE, on_path_at),
    CALL(statx, FILE, on_path_at),     CALL(faccessat, FILE, on_path_at),
    CALL(mkdirat, FILE, on_path_at),   CALL(unlinkat, FILE, on_path_at),
    CALL(renameat, FILE, on_path_at),  CALL(renameat2, FILE, on_path_at),
    CALL(getdents64, FILE, on_fd),     CALL(fstat, FILE, on_fd),
    CALL(fsync, FILE, on_fd),          CALL(fdatasync, FILE, on_fd),
    CALL(close, FILE, on_fd),          CALL(ioctl, FILE, on_fd),
    CALL(rt_sigsuspend, SIGNAL, NULL), CALL(rt_sigtimedwait, SIGNAL, NULL),
#ifdef SYS_open /* Newer architectures have only the forms above. */
    CALL(poll, POLL, on_poll),         CALL(select, POLL, on_select),
    CALL(epoll_wait, POLL, on_epoll),  CALL(open, FILE, on_path),
    CALL(stat, FILE, on_path),         CALL(lstat, FILE, on_path),
    CALL(access, FILE, on_path),       CALL(mkdir, FILE, on_path),
    CALL(rename, FILE, on_path),       CALL(unlink, FILE, on_path),
    CALL(pause, SIGNAL, NULL),
#endif
#undef CALL
};

static const struct known_wchan {
    const char *part;
    enum call_kind kind;
    void (*resumed)(struct decoder *); /* For a call that shows as restart_syscall. */
} known_wchans[] = {
    {"nanosleep", CALL_SLEEP, on_sleep},   {"futex", CALL_FUTEX, on_futex},
    {"ep_poll", CALL_POLL, NULL},          {"poll", CALL_POLL, on_poll},
    {"select", CALL_POLL, NULL},           {"do_wait", CALL_CHILD, NULL},
    {"lock_inode", CALL_FILE_LOCK, NULL},  {"setlk", CALL_FILE_LOCK, NULL},
    {"accept", CALL_ACCEPT, NULL},         {"pipe_write", CALL_WRITE, NULL},
    {"pipe_read", CALL_READ, NULL},        {"wait_woken", CALL_READ, NULL},
    {"sk_wait_data", CALL_READ, NULL},     {"stream_read", CALL_READ, NULL},
    {"wait_for_partner", CALL_FILE, NULL}, {"request_wait_answer", CALL_FILE, NULL},
    {"sigsuspend", CALL_SIGNAL, NULL},     {"pause", CALL_SIGNAL, NULL},
};

static void read_wchan(struct arena *arena, pid_t pid, struct thread *thread) {
    char name[128];
    if (file_read_small(AT_FDCWD, proc_path(pid, "task/%d/wchan", thread->tid).text, name,
                        sizeof name) > 1)
        thread->wchan = text_clean_name(arena, name);
}

static void infer_from_wchan(struct decoder *d, const char *wchan, bool has_arguments) {
    for (const struct known_wchan *known = known_wchans;
         known < known_wchans + COUNT_OF(known_wchans); known++) {
        if (text_has(wchan, known->part)) {
            d->call->kind = known->kind;
            d->call->timed = true; /* For all that we know. */
            if (has_arguments && known->resumed)
                known->resumed(d);
            return;
        }
    }
}

static void decode(struct decoder *d, long number) {
    d->call->kind = number < 0 ? CALL_NONE : CALL_OTHER;
    for (const struct known_call *known = known_calls; known < known_calls + COUNT_OF(known_calls);
         known++) {
        if (known->number == number) {
            d->call->kind = known->kind;
            d->call->name = known->name;
            if (known->decode)
                known->decode(d);
            return;
        }
    }
}

void call_read(struct arena *arena, pid_t pid, bool may_read, struct thread *thread,
               struct blocked_at *ret) {
    struct decoder d = {.arena = arena, .pid = pid, .call = &thread->call};
    char text[256], *at;
    *ret = (struct blocked_at){0};
    if (!may_read || file_read_small(AT_FDCWD, proc_path(pid, "task/%d/syscall", thread->tid).text,
                                     text, sizeof text) < 0) {
        read_wchan(arena, pid, thread);
        infer_from_wchan(&d, thread->wchan, false);
        return;
    }
    /* "running", or the call's number, its arguments unless that is -1, then sp and pc. */
    long number = strtol(text, &at, 10);
    if (at == text) {
        thread->call.kind = CALL_NONE;
        thread->state = 'R';
        return;
    }
    if (thread->state == 'R')
        thread->state = 'S';
    for (size_t i = 0; i < COUNT_OF(d.argument) && number >= 0; i++)
        d.argument[i] = strtoull(at, &at, 16);
    ret->sp = strtoull(at, &at, 16);
    ret->pc = strtoull(at, &at, 16);
    decode(&d, number);
    if (thread->tid == pid || thread->state == 'D' || thread->call.kind != CALL_FUTEX)
        read_wchan(arena, pid, thread);
    if (number == SYS_restart_syscall)
        infer_from_wchan(&d, thread->wchan, true);
}
