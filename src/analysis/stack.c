#include "analysis/stack.h"

#include "base/text.h"

/* These say what a thread is for, not what it waits for. */
static const activity_set ROLES = DOING(ACT_BACKGROUND) | DOING(ACT_WORKER) | DOING(ACT_LAUNCHER) |
                                  DOING(ACT_SPAWNED) | DOING(ACT_FORKED) | DOING(ACT_TRAINER) |
                                  DOING(ACT_COMPUTE) | DOING(ACT_COMPILE) | DOING(ACT_SHUTDOWN) |
                                  DOING(ACT_FAREWELL) | DOING(ACT_CALLBACK) | DOING(ACT_ENTRY);

static activity_set activity_of(const struct frame *frame) {
    return frame->row ? DOING(frame->row->activity) : 0;
}

activity_set stack_activities(const frame_list *frames) {
    activity_set activities = 0;
    FOR_EACH (frame, *frames)
        activities |= activity_of(frame);
    return activities;
}

static void read_python(const struct thread *thread, struct reading *reading) {
    bool inner = true;
    FOR_EACH (frame, thread->python) {
        /* A rank is no pool's worker, even if that is how it was started. */
        if (reading->whole & DOING(ACT_SPAWNED))
            break;
        activity_set activity = activity_of(frame);
        reading->whole |= activity;
        if (frame->user && frame->loop.first && !reading->looping)
            reading->looping = frame;
        if (!inner)
            continue;
        reading->inner |= activity;
        if (activity & ~ROLES)
            reading->waiting = frame;
        if (activity & PEER_OPERATIONS)
            reading->operation = frame;
        inner = !frame->user && !(activity & (DOING(ACT_WORKER) | DOING(ACT_BACKGROUND)));
        reading->own_code = frame->user;
    }
}

/* The interpreter calls a function with no module beneath it only for atexit and its like. */
static bool runs_exit_handler(const struct thread *thread) {
    const struct frame *outermost =
        thread->python.len ? &thread->python.at[thread->python.len - 1] : NULL;
    return outermost && outermost->user && !text_equal(outermost->function, "<module>");
}

static bool is_interpreter_or_system(const struct frame *frame) {
    const char *module = text_basename(frame->module);
    return text_has(module, "python") || text_starts(module, "libc.") ||
           text_starts(module, "libc-") || text_starts(module, "libpthread") ||
           text_starts(module, "ld-") || module[0] == '[';
}

static void read_native(const struct thread *thread, struct reading *reading) {
    const struct frame *operation = NULL;
    FOR_EACH (frame, thread->native) {
        reading->native |= activity_of(frame);
        if (activity_of(frame) & PEER_OPERATIONS || (!operation && frame->row && frame->row->label))
            operation = frame;
    }
    if (!reading->operation)
        reading->operation = operation;
    if (thread->native.len) {
        const struct frame *top = &thread->native.at[0];
        bool extension =
            text_has(top->module, "-packages/") || text_has(top->module, "lib-dynload");
        reading->computes = extension || !is_interpreter_or_system(top);
    }
}

struct reading stack_read(const struct thread *thread) {
    struct reading reading = {.user = thread_user_frame(thread)};
    read_python(thread, &reading);
    read_native(thread, &reading);
    reading.exits = runs_exit_handler(thread) ||
                    (reading.whole | reading.native) & (DOING(ACT_SHUTDOWN) | DOING(ACT_FAREWELL));
    if (!thread->python.len)
        reading.own_code = reading.user != NULL;
    return reading;
}
