#include "wrap/shared.h"

#include "base/clock.h"
#include "base/scope.h"
#include "wrap/process.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static size_t note_offset(bool stewarded) {
    return sizeof(struct shared) + (stewarded ? SLATE_COUNT * sizeof(struct slate) : 0);
}

int shared_create(const char *note, bool stewarded, struct shared **ret) {
    SCOPED_FD int bell = bell_create();
    if (bell < 0)
        return bell;
    SCOPED_FD int steward_bell = stewarded ? bell_create() : -1;
    SCOPED_FD int watcher_bell = stewarded ? bell_create() : -1;
    if (stewarded && (steward_bell < 0 || watcher_bell < 0))
        return MIN(steward_bell, watcher_bell);

    /* `ulimit -f` applies to a memfd too. Without one, only restarts in place are lost. */
    size_t note_size = strlen(note) + 1;
    size_t size = note_offset(stewarded) + note_size;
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
    shared->steward_bell = take_fd(&steward_bell);
    shared->watcher_bell = take_fd(&watcher_bell);
    shared->stewarded = stewarded;
    shared->job_ended = true;
    shared->job_status = STATUS_UNKNOWN;
    shared->conclusion = STATUS_UNKNOWN;
    memcpy((char *)shared + note_offset(stewarded), note, note_size);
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

const char *shared_note(const struct shared *shared) {
    return (const char *)shared + note_offset(shared->stewarded);
}

void shared_start_afresh(struct shared *shared, struct attempt_facts facts) {
    shared->facts = facts;
    shared->job = 0;
    shared->watcher = 0;
    shared->watchers = 0;
    shared->exec_failed = false;
    shared->interrupted = false;
    shared->stop_signal = 0;
    shared->job_status = STATUS_UNKNOWN;
    for (int signo = 1; signo < NSIG; signo++)
        shared->sightings[signo] = 0;
    /* In this order, or a relay could take the new round for ended. */
    shared->job_ended = false;
    shared->round++;
}

size_t shared_helpers(const struct shared *shared, pid_t *ret_pids, size_t size) {
    const pid_t pids[] = {shared->keeper,  shared->watcher,       shared->witness,
                          shared->steward, shared->relays[0].pid, shared->relays[1].pid};
    _Static_assert(COUNT_OF(pids) == 4 + MAX_RELAYS, "every relay is listed");
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(pids) && count < size; i++)
        if (pids[i] > 0)
            ret_pids[count++] = pids[i];
    return count;
}

bool shared_lacks_helper(const struct shared *shared) {
    return shared->stewarded &&
           (process_is_dead(shared->steward) || process_is_dead(shared->watcher));
}

bool shared_forget_witness(struct shared *shared, pid_t pid) {
    return atomic_compare_exchange_strong(&shared->witness, &pid, 0);
}

void shared_say(const struct shared *shared, const char *text) {
    for (size_t left = strlen(text); left > 0;) {
        size_t size = MIN(left, WORDS_MAX - 1);
        const char *line_end = size < left ? memrchr(text, '\n', size) : NULL;
        if (line_end)
            size = (size_t)(line_end - text) + 1;
        struct iovec parts[] = {{(char *)text, size}, {"\n", text[size - 1] != '\n'}};
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
        if (sendmsg(shared->words_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
            return;
        text += size;
        left -= size;
    }
}

bool shared_condemned(const struct shared *shared) {
    return shared->facts.number > 0 && shared->condemned == shared->facts.number;
}

int shared_interruption(const struct shared *shared) {
    int other = shared->other_interruption;
    return other ? other : shared->terminations != shared->pardoned ? SIGTERM : 0;
}

void shared_announce_end(struct shared *shared) {
    shared->job_ended = true;
    for (size_t i = 0; i < shared->relay_count; i++)
        bell_ring(shared->relays[i].bell);
}

void shared_collect_again(struct shared *shared) {
    shared->round++;
    shared_announce_end(shared);
}

bool shared_collected(struct shared *shared, size_t relay, double deadline) {
    atomic_int *collected = &shared->relays[relay].collected;
    for (int seen; (seen = *collected) < shared->round; shared_await(collected, seen, deadline))
        if (clock_steady() >= deadline)
            return false;
    return true;
}

void shared_publish(atomic_int *word, int value) {
    *word = value;
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void shared_await(atomic_int *word, int old, double deadline) {
    for (int left; *word == old && (left = clock_ms_until(deadline)) > 0;) {
        struct timespec timeout = clock_timespec(left / 1e3);
        syscall(SYS_futex, word, FUTEX_WAIT, old, &timeout, NULL, 0);
    }
}
