/* A stop that lands in a blocking call can cut a large write or read short, and nothing can undo
 * that. /proc says "running" of such a thread too, whenever it has just been woken. So a thread is
 * seized only after it has been seen to compute for a while without sleeping once. One that does
 * sleep is caught asleep instead. */
#include "probe/native/thread.h"

#include "base/clock.h"
#include "base/hash.h"
#include "probe/native/seize.h"
#include "probe/native/task.h"

#include <string.h>

enum { BLOCKED_TRIES = 3 };
/* The CPU time without a sleep that earns a seizure. After `relax_seconds`, less will do: a thread
 * that writes much would have been caught asleep by then. */
static const double busy_seconds = 0.02, relaxed_busy_seconds = 0.002;
static const double relax_seconds = 0.05, watch_seconds = 0.25;

/* utime and stime, which are the 12th and 13th fields after the name. */
static int64_t parse_ticks(const char *stat) {
    const char *at = strrchr(stat, ')');
    for (int field = 0; at && field < 12; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    char *next;
    int64_t user = strtoll(at, &next, 10);
    return user + strtoll(next, NULL, 10);
}

static struct thread_mark read_mark(pid_t pid, pid_t tid) {
    struct thread_mark mark = {.tid = tid, .time = clock_steady()};
    char text[1024];
    if (task_read(pid, tid, "schedstat", text, sizeof text) > 0)
        mark.nanoseconds = strtoll(text, NULL, 10);
    if (task_read(pid, tid, "stat", text, sizeof text) > 0)
        mark.ticks = parse_ticks(text);
    mark.sleeps = task_sleeps(pid, tid);
    return mark;
}

static struct thread_mark *mark_of(struct thread_history *history, pid_t tid) {
    return &history->marks[(size_t)tid % COUNT_OF(history->marks)];
}

/* The CPU time that the thread has used since `mark`, which starts anew if it has slept. */
static double unbroken_seconds(struct thread_mark *mark, pid_t pid, pid_t tid) {
    struct thread_mark now = read_mark(pid, tid);
    if (mark->tid != tid || mark->sleeps != now.sleeps || mark->ticks > now.ticks)
        *mark = now;
    /* Each of the two tick counts may have been about to turn over. */
    double by_ticks = (double)(now.ticks - mark->ticks - 2) / (double)sysconf(_SC_CLK_TCK);
    return MAX((double)(now.nanoseconds - mark->nanoseconds) / 1e9, by_ticks);
}

void thread_watch(struct thread_history *history, pid_t pid, pid_t tid) {
    unbroken_seconds(mark_of(history, tid), pid, tid);
}

/* `*where` is where the thread was last seen. It is updated, and -EAGAIN given, if it has moved:
 * the copy may then be of a stack that was changing. */
static int copy_blocked(struct thread_history *history, const struct native_stack *stack,
                        const data_range_list *data, struct position *where,
                        struct thread_copy *copy) {
    struct position before = *where;
    copy->registers = (struct registers){.pc = before.pc, .known = REGISTER_BIT(ARCH_SP)};
    copy->registers.value[ARCH_SP] = before.sp;
    int read_error = task_copy_stack(stack->tid, data, copy);
    uint64_t *steady =
        &history->steady_copies[(size_t)stack->tid % COUNT_OF(history->steady_copies)];
    uint64_t digest =
        hash_bytes(hash_number(before.sp, before.pc), copy->stack.data, copy->stack.len);
    if (!read_error && digest == *steady)
        return 0;
    int error = task_position(stack->pid, stack->tid, where);
    if (error)
        return error;
    if (where->sp != before.sp || where->pc != before.pc)
        return -EAGAIN;
    *steady = digest;
    return read_error;
}

static bool is_busy(const struct native_stack *stack, struct thread_mark *mark, double started) {
    double unbroken = unbroken_seconds(mark, stack->pid, stack->tid);
    bool relaxed = clock_steady() - MIN(started, mark->time) >= relax_seconds;
    return unbroken >= (relaxed ? relaxed_busy_seconds : busy_seconds);
}

static int copy_running(struct thread_history *history, const struct native_stack *stack,
                        const data_range_list *data, double deadline, struct thread_copy *copy) {
    struct thread_mark *mark = mark_of(history, stack->tid);
    double started = clock_steady(), give_up = MIN(deadline, started + watch_seconds);
    for (long pause = 20000;; pause = MIN(2 * pause, 1000000)) {
        struct position where;
        int error = task_position(stack->pid, stack->tid, &where);
        if (error)
            return error;
        error = -EAGAIN;
        if (!where.running) {
            error = copy_blocked(history, stack, data, &where, copy);
        } else if (is_busy(stack, mark, started)) {
            error = seize_copy(stack->pid, stack->tid, mark->sleeps, data, deadline, copy);
            mark->sleeps += !error; /* The kernel counts our stop as one. */
        }
        if (error != -EAGAIN || clock_steady() >= give_up)
            return error;
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
}

int thread_copy(struct thread_history *history, const struct native_stack *stack,
                const data_range_list *data, double deadline, struct thread_copy *copy) {
    if (stack->seize)
        return copy_running(history, stack, data, deadline, copy);
    struct position where = {.sp = stack->sp, .pc = stack->pc};
    int error = -EAGAIN;
    for (int i = 0; i < BLOCKED_TRIES && error == -EAGAIN && !where.running; i++)
        error = copy_blocked(history, stack, data, &where, copy);
    return error;
}
