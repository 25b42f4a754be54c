/* A capture takes one process at a time: it copies a batch of threads, walks all the copies while
 * asking the child for the rules that are missing, and then asks for names. Source lines come last,
 * for all processes together, as they can be slow and a stack is of use without them. */
#include "probe/native/native.h"

#include "base/clock.h"
#include "probe/native/thread.h"
#include "probe/native/walk.h"

#include <math.h>
#include <string.h>

enum {
    BATCH_BYTES = 1 << 20, /* Of copied stacks. */
    MOST_SITES = 16384,    /* About 5 MB; beyond it the catalog starts afresh. */
    MAPPINGS_SECONDS = 20, /* How long a library that was swapped for another can go unnoticed. */
    UNUSED_SECONDS = 60,
};

struct native_reader {
    struct code_catalog catalog;
    struct address_space *spaces;
    struct thread_history history;
    uint64_t captures;
};

struct capture {
    struct walk_context context;
    double deadline;
    _Atomic pid_t *reading;
    struct walk *walks; /* For each stack. */
    struct thread_history *history;
};

struct native_reader *native_open(void) {
    return must_alloc(sizeof(struct native_reader));
}

static void forget_all(struct native_reader *reader) {
    space_expire(&reader->spaces, INFINITY);
    catalog_release(&reader->catalog);
}

void native_close(struct native_reader **reader) {
    if (*reader)
        forget_all(*reader);
    free(TAKE(*reader));
}

pid_t native_child(const struct native_reader *reader) {
    return reader->catalog.parser.child.pid;
}

static void now_reading(const struct capture *capture, pid_t pid) {
    if (capture->reading)
        *capture->reading = pid;
}

static bool is_late(const struct capture *capture) {
    return clock_steady() >= capture->deadline;
}

/* Copies threads from `first` on, until the batch is full. Gives the index after the last. */
static size_t copy_batch(struct capture *capture, struct address_space *space, size_t first,
                         size_t end) {
    size_t next = first;
    now_reading(capture, space->pid);
    for (size_t bytes = 0; next < end && bytes < BATCH_BYTES; next++) {
        struct walk *walk = &capture->walks[next];
        int error = is_late(capture) ? -ETIMEDOUT
                                     : thread_copy(capture->history, walk->stack, &space->data,
                                                   capture->deadline, &walk->copy);
        bool cut_short = (error == -EAGAIN || error == -EBUSY) && is_late(capture);
        walk->stack->error = cut_short ? -ETIMEDOUT : error;
        walk->done = error != 0;
        if (!error && !space_data(&space->data, walk->copy.registers.value[ARCH_SP]))
            space->outdated = true;
        bytes += walk->copy.stack.cap;
    }
    return next;
}

static void walk_batch(struct capture *capture, struct address_space *space, size_t first,
                       size_t end) {
    int error = 0;
    for (bool waiting = true; waiting && !error;) {
        waiting = false;
        now_reading(capture, space->pid);
        for (struct walk *walk = capture->walks + first; walk < capture->walks + end; walk++) {
            walk_advance(&capture->context, space, walk);
            waiting |= !walk->done;
        }
        now_reading(capture, 0);
        error = catalog_learn(capture->context.catalog, TOPIC_RULE, capture->deadline);
    }
    for (struct walk *walk = capture->walks + first; walk < capture->walks + end; walk++) {
        buf_release(&walk->copy.stack);
        if (!walk->done)
            walk->stack->error = error;
    }
}

static bool lacks_names(const struct walk *walk) {
    FOR_EACH (frame, walk->frames)
        if (frame->site && !catalog_settled(frame->site, TOPIC_NAME))
            return true;
    return false;
}

/* A stack outside the known ranges is new, or has grown. */
static bool is_current(const struct capture *capture, const struct address_space *space,
                       size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        const struct native_stack *stack = capture->walks[i].stack;
        if (!stack->seize && stack->sp && !space_data(&space->data, stack->sp))
            return false;
    }
    return !space->outdated && space->code.len > 0 &&
           clock_steady() - space->read_at < MAPPINGS_SECONDS;
}

static int refresh(const struct capture *capture, struct address_space *space, size_t first,
                   size_t end) {
    if (is_late(capture))
        return -ETIMEDOUT;
    if (is_current(capture, space, first, end))
        return 0;
    now_reading(capture, space->pid);
    int error = -ESRCH;
    for (size_t i = first; i < end && error == -ESRCH; i++)
        error = space_read(space, capture->walks[i].stack->tid);
    now_reading(capture, 0);
    return error;
}

static void capture_process(struct capture *capture, struct address_space *space, size_t first,
                            size_t end) {
    int error = refresh(capture, space, first, end);
    if (error) {
        for (size_t i = first; i < end; i++)
            capture->walks[i].stack->error = error;
        return;
    }
    for (size_t batch = first, next; batch < end; batch = next) {
        next = copy_batch(capture, space, batch, end);
        walk_batch(capture, space, batch, next);
    }
    error = catalog_learn(capture->context.catalog, TOPIC_NAME, capture->deadline);
    for (struct walk *walk = capture->walks + first; walk < capture->walks + end; walk++)
        if (error && !walk->stack->error && lacks_names(walk))
            walk->stack->error = error;
}

void native_capture(struct native_reader *reader, struct arena *arena, struct native_stack *stacks,
                    size_t count, double deadline, _Atomic pid_t *reading) {
    if (reader->catalog.site_count > MOST_SITES)
        forget_all(reader);
    SCOPED_ARENA struct arena scratch = {0};
    struct capture capture = {
        .context = {&reader->catalog, &scratch, ++reader->captures, clock_steady()},
        .deadline = deadline,
        .reading = reading,
        .walks = ARENA_ARRAY(&scratch, struct walk, count),
        .history = &reader->history,
    };
    for (size_t i = 0; i < count; i++) {
        struct native_stack *stack = capture.walks[i].stack = &stacks[i];
        stack->whole = stack->paused = false;
        memset(&stack->frames, 0, sizeof stack->frames);
        if (stack->seize && !is_late(&capture)) {
            now_reading(&capture, stack->pid);
            thread_watch(capture.history, stack->pid, stack->tid);
        }
    }
    now_reading(&capture, 0);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && stacks[end].pid == stacks[first].pid)
            end++;
        capture_process(&capture, space_find(&reader->spaces, stacks[first].pid), first, end);
    }
    catalog_learn(&reader->catalog, TOPIC_LINES, deadline);
    for (size_t i = 0; i < count; i++)
        if (!stacks[i].error)
            walk_publish(&capture.context, &capture.walks[i], arena);
    catalog_rest(&reader->catalog);
    space_expire(&reader->spaces, capture.context.started - UNUSED_SECONDS);
}
