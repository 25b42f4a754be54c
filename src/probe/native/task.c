#include "probe/native/task.h"

#include "base/file.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

/* A range that goes on for longer than a stack does is a heap, with a coroutine's stack in it. */
enum { LARGEST_STACK = 8 << 20, UNBOUNDED_STACK = 256 * 1024 };

ssize_t task_read(pid_t pid, pid_t tid, const char *name, char *ret_text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return file_read_small(AT_FDCWD, path, ret_text, size);
}

int task_position(pid_t pid, pid_t tid, struct position *ret) {
    char text[256];
    ssize_t length = task_read(pid, tid, "syscall", text, sizeof text);
    if (length < 0)
        return length == -ENOENT ? -ESRCH : length == -EACCES ? -EPERM : (int)length;
    struct position position = {.running = text_starts(text, "running")};
    if (!position.running) {
        const char *pc = strrchr(text, ' ');
        const char *sp = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;
        if (!sp)
            return -EINVAL;
        position.sp = strtoull(sp, NULL, 16);
        position.pc = strtoull(pc, NULL, 16);
        if (!position.pc)
            return -ESRCH;
    }
    *ret = position;
    return 0;
}

int task_copy_stack(pid_t tid, const data_range_list *data, struct thread_copy *copy) {
    uint64_t sp = copy->registers.value[ARCH_SP];
    const struct data_range *range = space_data(data, sp);
    uint64_t end = range && range->end - sp <= LARGEST_STACK ? range->end : sp + UNBOUNDED_STACK;
    copy->address = range ? MAX(sp - ARCH_RED_ZONE, range->start) : sp - ARCH_RED_ZONE;
    size_t size = end - copy->address;
    buf_truncate(&copy->stack, 0);
    ssize_t got = memory_read(tid, copy->address, buf_reserve(&copy->stack, size), size);
    if (got < 0)
        return (int)got;
    buf_commit(&copy->stack, (size_t)got);
    return 0;
}
