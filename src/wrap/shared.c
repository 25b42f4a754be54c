#include "wrap/shared.h"

#include "base/clock.h"
#include "base/scope.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

int shared_create(const char *note, struct shared **ret) {
    SCOPED_FD int bell = bell_create();
    if (bell < 0)
        return bell;

    /* `ulimit -f` applies to a memfd too. Without one, only restarts in place are lost. */
    size_t note_size = strlen(note) + 1;
    size_t size = sizeof(struct shared) + note_size;
    SCOPED_FD int fd = memfd_create("unstall", MFD_CLOEXEC);
    if (fd >= 0 && ftruncate(fd, (off_t)size) < 0)
        close_fd(&fd);
    struct shared *shared =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    if (shared == MAP_FAILED)
        return last_error();

    shared->keeper = getpid();
    shared->memory_fd = take_fd(&fd);
    shared->words_fd = -1;
    shared->keeper_bell = take_fd(&bell);
    shared->job_status = STATUS_UNKNOWN;
    memcpy(shared->note, note, note_size);
    *ret = shared;
    return 0;
}

int shared_attach(int fd, struct shared **ret) {
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_size <= (off_t)sizeof(struct shared))
        return -EINVAL;
    size_t size = (size_t)status.st_size;
    struct shared *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        return last_error();
    if (shared->watcher != getpid() || shared->memory_fd != fd) {
        munmap(shared, size);
        return -EINVAL;
    }
    *ret = shared;
    return 0;
}

void shared_announce_end(struct shared *shared) {
    shared->job_ended = true;
    for (size_t i = 0; i < shared->relay_count; i++)
        bell_ring(shared->relays[i].bell);
}

void shared_publish(atomic_int *word, int value) {
    *word = value;
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void shared_await(atomic_int *word, int old, double deadline) {
    int left;
    while (*word == old && (left = clock_ms_until(deadline)) > 0) {
        struct timespec timeout = {left / 1000, left % 1000 * 1000000L};
        syscall(SYS_futex, word, FUTEX_WAIT, old, &timeout, NULL, 0);
    }
}

int bell_create(void) {
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return bell < 0 ? last_error() : bell;
}

void bell_ring(int bell) {
    eventfd_write(bell, 1);
}

void bell_clear(int bell) {
    eventfd_t rings;
    eventfd_read(bell, &rings);
}
