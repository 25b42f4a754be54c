/* A running thread is glimpsed. Where that is refused, one that sleeps at times is caught asleep,
 * and only one that is calm is seized. Any other goes without a stack. */
#include "probe/native/thread.h"

#include "base/clock.h"
#include "base/hash.h"
#include "probe/native/glimpse.h"
#include "probe/native/seize.h"
#include "probe/native/task.h"

enum { BLOCKED_TRIES = 3 };
static const double watch_seconds = 0.25, calm_wait_seconds = 0.5;

/* The thread's own, or else the one that has gone unused for longest. */
static struct calm_mark *mark_of(struct thread_history *history, pid_t tid) {
    struct calm_mark *oldest = history->marks;
    for (struct calm_mark *mark = oldest; mark < history->marks + COUNT_OF(history->marks);
         mark++) {
        if (mark->tid == tid)
            return mark;
        if (mark->time + mark->held < oldest->time + oldest->held)
            oldest = mark;
    }
    return oldest;
}

void thread_watch(struct thread_history *history, pid_t pid, pid_t tid) {
    calm_update(mark_of(history, tid), pid, tid);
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

static bool is_seizing_allowed(void) {
    const char *forbidden = getenv("UNSTALL_NEVER_PAUSE");
    return !forbidden || !*forbidden;
}

static int seize_if_calm(struct calm_mark *mark, struct native_stack *stack,
                         const data_range_list *data, double deadline, struct thread_copy *copy) {
    if (!calm_update(mark, stack->pid, stack->tid))
        return -EAGAIN;
    int error = seize_copy(stack->pid, mark, data, deadline, copy);
    stack->paused = !error || error == -EBUSY;
    mark->sleeps += !error; /* The kernel counts our stop as one. */
    return error;
}

static int copy_running(struct thread_history *history, struct native_stack *stack,
                        const data_range_list *data, double deadline, struct thread_copy *copy) {
    struct calm_mark *mark = mark_of(history, stack->tid);
    SCOPED(glimpse_close) struct glimpse glimpse = {0};
    bool may_seize = glimpse_open(stack->tid, &glimpse) < 0 && is_seizing_allowed();
    double started = clock_steady(), due = calm_due(mark);
    /* With only a sleep to hope for, the time that it has already gone without one counts. */
    if (!glimpse.ring && !may_seize) {
        calm_update(mark, stack->pid, stack->tid);
        started = mark->time;
    }
    for (long pause = 20000;; pause = MIN(2 * pause, 1000000)) {
        struct position where;
        int error = task_position(stack->pid, stack->tid, &where);
        if (error)
            return error;
        error = -EAGAIN;
        if (!where.running)
            error = copy_blocked(history, stack, data, &where, copy);
        else if (may_seize)
            error = seize_if_calm(mark, stack, data, deadline, copy);
        /* Calm is waited for once; a thread that breaks it would do so again. */
        bool nearly_calm = may_seize && calm_due(mark) == due && due <= started + calm_wait_seconds;
        double from = nearly_calm ? MAX(started, due) : started;
        if (error != -EAGAIN || clock_steady() >= MIN(deadline, from + watch_seconds))
            return error;
        if (!glimpse.ring)
            nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        else if ((error = glimpse_take(&glimpse, data, pause, copy)) != -EAGAIN)
            return error;
    }
}

int thread_copy(struct thread_history *history, struct native_stack *stack,
                const data_range_list *data, double deadline, struct thread_copy *copy) {
    if (stack->seize)
        return copy_running(history, stack, data, deadline, copy);
    struct position where = {.sp = stack->sp, .pc = stack->pc};
    int error = -EAGAIN;
    for (int i = 0; i < BLOCKED_TRIES && error == -EAGAIN && !where.running; i++)
        error = copy_blocked(history, stack, data, &where, copy);
    return error;
}
