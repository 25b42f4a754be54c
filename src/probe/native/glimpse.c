#include "probe/native/glimpse.h"

#include "probe/native/task.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    /* The ring has room for one record, whose size must fit into 16 bits. */
    RING_BYTES = 64 * 1024,
    STACK_BYTES = RING_BYTES - 1024,
    /* Of the thread's CPU time. An interrupt that finds it in the kernel may be in vain. */
    PERIOD_NANOSECONDS = 100000,
};

struct record {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[__builtin_popcountll(ARCH_SAMPLED)];
    uint64_t stack_size; /* Less than STACK_BYTES near the end of the address space. */
    uint64_t stack[];    /* And then how many of those bytes are filled in. */
};

static size_t mapped_size(void) {
    size_t page = (size_t)getpagesize();
    return page + MAX(page, (size_t)RING_BYTES);
}

static int open_event(pid_t tid, bool user_only) {
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD_NANOSECONDS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = ARCH_SAMPLED,
        .sample_stack_user = STACK_BYTES,
        .wakeup_events = 1,
        .disabled = true,
        .exclude_kernel = user_only,
    };
    int fd = (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? last_error() : fd;
}

int glimpse_open(pid_t tid, struct glimpse *ret) {
    SCOPED_FD int fd = open_event(tid, false);
    if (fd == -EACCES)
        fd = open_event(tid, true);
    if (fd < 0)
        return fd;
    void *ring = mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return last_error();
    struct glimpse glimpse = {tid, take_fd(&fd), ring};
    if (ioctl(glimpse.fd, PERF_EVENT_IOC_REFRESH, 1) < 0) {
        int error = last_error();
        glimpse_close(&glimpse);
        return error;
    }
    *ret = glimpse;
    return 0;
}

void glimpse_close(struct glimpse *glimpse) {
    if (!glimpse->ring)
        return;
    munmap(TAKE(glimpse->ring), mapped_size());
    close_fd(&glimpse->fd);
}

static bool has_record(const struct glimpse *glimpse) {
    const struct perf_event_mmap_page *control = glimpse->ring;
    return __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE) > 0;
}

/* The kernel's copy lacks the red zone, and ends early at a page that is not resident. So it is
 * laid over one that is read now; that far up, a stack seldom changes. */
static void copy_stack(const struct record *record, pid_t tid, const data_range_list *data,
                       struct thread_copy *copy) {
    uint64_t sp = copy->registers.value[ARCH_SP];
    size_t filled =
        MIN(record->stack[record->stack_size / sizeof *record->stack], record->stack_size);
    if (task_copy_stack(tid, data, copy) == 0 && copy->stack.len > sp - copy->address) {
        size_t below = sp - copy->address;
        memcpy(copy->stack.data + below, record->stack, MIN(filled, copy->stack.len - below));
        return;
    }
    copy->address = sp;
    buf_truncate(&copy->stack, 0);
    buf_add(&copy->stack, record->stack, filled);
}

int glimpse_take(struct glimpse *glimpse, const data_range_list *data, long nanoseconds,
                 struct thread_copy *copy) {
    if (!has_record(glimpse))
        ppoll(&(struct pollfd){glimpse->fd, POLLIN, 0}, 1,
              &(struct timespec){.tv_nsec = nanoseconds}, NULL);
    if (!has_record(glimpse))
        return -EAGAIN;
    const struct record *record = (const void *)((const char *)glimpse->ring + getpagesize());
    if (record->header.type != PERF_RECORD_SAMPLE || record->abi != PERF_SAMPLE_REGS_ABI_64 ||
        record->stack_size > STACK_BYTES)
        return -ENOEXEC;
    copy->registers = arch_sampled_registers(record->registers);
    copy_stack(record, glimpse->tid, data, copy);
    return 0;
}
