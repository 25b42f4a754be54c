/* A stop that lands in a blocking call can cut a large write or read short, and nothing can undo
 * that. /proc says "running" of such a thread too, whenever it has just been woken. So a thread is
 * seized only after it has been seen to compute for a while without sleeping once. One that does
 * sleep is caught asleep instead. */
#include "probe/native/thread.h"

#include "base/clock.h"
#include "base/text.h"
#include "probe/native/seize.h"
#include "probe/native/task.h"

#include <string.h>

enum { BUSY_NANOSECONDS = 2000000, BUSY_TICKS = 2, BLOCKED_TRIES = 3 };
static const double watch_seconds = 0.25;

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

struct thread_activity thread_activity(pid_t pid, pid_t tid) {
    struct thread_activity activity = {0};
    char text[8192];
    if (task_read(pid, tid, "schedstat", text, sizeof text) > 0)
        activity.nanoseconds = strtoll(text, NULL, 10);
    if (task_read(pid, tid, "stat", text, sizeof text) > 0)
        activity.ticks = parse_ticks(text);
    if (task_read(pid, tid, "status", text, sizeof text) > 0)
        activity.sleeps = text_field(text, "voluntary_ctxt_switches:", 0);
    return activity;
}

static bool is_busy(pid_t pid, pid_t tid, struct thread_activity *since) {
    struct thread_activity now = thread_activity(pid, tid);
    if (now.sleeps != since->sleeps)
        *since = now;
    return now.nanoseconds - since->nanoseconds >= BUSY_NANOSECONDS ||
           now.ticks - since->ticks >= BUSY_TICKS;
}

/* `*where` is where the thread was last seen. It is updated, and -EAGAIN given, if it has moved:
 * the copy may then be of a stack that was changing. */
static int copy_blocked(const struct native_stack *stack, const data_range_list *data,
                        struct position *where, struct thread_copy *copy) {
    struct position before = *where;
    copy->registers = (struct registers){.pc = before.pc, .known = REGISTER_BIT(ARCH_SP)};
    copy->registers.value[ARCH_SP] = before.sp;
    int read_error = task_copy_stack(stack->tid, data, copy);
    int error = task_position(stack->pid, stack->tid, where);
    if (error)
        return error;
    return where->sp == before.sp && where->pc == before.pc ? read_error : -EAGAIN;
}

static int copy_running(const struct native_stack *stack, const data_range_list *data,
                        struct thread_activity since, double deadline, struct thread_copy *copy) {
    double give_up = MIN(deadline, clock_steady() + watch_seconds);
    for (long pause = 20000;; pause = MIN(2 * pause, 1000000)) {
        struct position where;
        int error = task_position(stack->pid, stack->tid, &where);
        if (!error && !where.running)
            error = copy_blocked(stack, data, &where, copy);
        else if (!error && is_busy(stack->pid, stack->tid, &since))
            error = seize_copy(stack->pid, stack->tid, data, deadline, copy);
        else if (!error)
            error = -EAGAIN;
        if (error != -EAGAIN || clock_steady() >= give_up)
            return error;
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
}

int thread_copy(const struct native_stack *stack, const data_range_list *data,
                struct thread_activity before, double deadline, struct thread_copy *copy) {
    if (stack->seize)
        return copy_running(stack, data, before, deadline, copy);
    struct position where = {.sp = stack->sp, .pc = stack->pc};
    int error = -EAGAIN;
    for (int i = 0; i < BLOCKED_TRIES && error == -EAGAIN && !where.running; i++)
        error = copy_blocked(stack, data, &where, copy);
    return error;
}
