#include "check/gather/tasks.h"

#include "base/clock.h"

#include <pthread.h>
#include <string.h>

enum { STACK_SIZE = 512 * 1024 };

struct task {
    struct arena arena;
    task_function *function;
    const struct order *order;
    void *record, *draft;
    size_t size;
    pthread_t thread;
};

static void *run(void *argument) {
    struct task *task = argument;
    task->function(&task->arena, task->order, task->draft);
    return NULL;
}

void tasks_start(struct tasks *tasks, task_function *function, const struct order *order,
                 void *record, size_t size) {
    struct task *task = ARENA_NEW(&tasks->arena, struct task);
    *task = (struct task){.function = function, .order = order, .record = record, .size = size};
    task->draft = memcpy(arena_alloc(&task->arena, size), record, size);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    /* A host that is short of processes is one to be reported, so the read is made regardless. */
    if (pthread_create(&task->thread, &attributes, run, task))
        function(&task->arena, order, record);
    else
        *LIST_PUSH(&tasks->arena, tasks->running) = task;
    pthread_attr_destroy(&attributes);
}

void tasks_finish(struct tasks *tasks, double seconds) {
    double end = clock_steady() + seconds;
    struct timespec deadline = clock_timespec(end);
    FOR_EACH (task, tasks->running)
        if (!pthread_clockjoin_np((*task)->thread, NULL, CLOCK_MONOTONIC, &deadline))
            memcpy((*task)->record, (*task)->draft, (*task)->size);
    tasks->running.len = 0;
}
