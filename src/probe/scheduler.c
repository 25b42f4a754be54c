#include "probe/scheduler.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "probe/proc.h"

#include <sched.h>
#include <string.h>

enum { SCHED_FILE_SIZE = 4096 };

static int read_stat(pid_t pid, int tid, struct proc_stat *ret) {
    char text[1024];
    ssize_t got =
        file_read_small(AT_FDCWD, proc_path(pid, "task/%d/stat", tid).text, text, sizeof text);
    return got < 0 ? (int)got : proc_parse_stat(text, ret);
}

int sched_read_cpu(pid_t pid, struct thread *thread) {
    char text[128];
    if (file_read_small(AT_FDCWD, proc_path(pid, "task/%d/schedstat", thread->tid).text, text,
                        sizeof text) > 0) {
        thread->cpu = strtod(text, NULL) / 1e9;
        return 0;
    }
    struct proc_stat stat;
    int error = read_stat(pid, thread->tid, &stat);
    if (!error)
        thread->cpu = stat.cpu;
    return error;
}

/* The value on a line "KEY   :   VALUE" of the sched file, or 0. */
static double sched_value(const char *text, const char *key) {
    const char *line = strstr(text, key), *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtod(colon + 1, NULL) : 0;
}

/* Each processor has a task clock of its own, and on a virtual machine they drift apart by the time
 * stolen from each. So a sleep is dated by going to the processor where it began. */
static double time_asleep(double last_ran_ms, int processor) {
    cpu_set_t allowed, there;
    if (last_ran_ms <= 0 || processor < 0 || processor >= CPU_SETSIZE ||
        sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return 0;
    CPU_ZERO(&there);
    CPU_SET((size_t)processor, &there);
    if (sched_setaffinity(0, sizeof there, &there) < 0)
        return 0;
    char text[SCHED_FILE_SIZE];
    ssize_t got = file_read_small(AT_FDCWD, "/proc/thread-self/sched", text, sizeof text);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return got < 0 ? 0 : MAX(sched_value(text, "\nse.exec_start") - last_ran_ms, 0) / 1e3;
}

int sched_read_state(struct arena *arena, pid_t pid, struct thread *thread, int *ret_processor) {
    struct proc_stat stat;
    int error = read_stat(pid, thread->tid, &stat);
    if (error)
        return error;
    thread->name = text_clean_name(arena, stat.name);
    thread->state = (unsigned char)stat.state;
    *ret_processor = stat.processor;
    return 0;
}

void sched_read_times(pid_t pid, int processor, struct thread *thread) {
    char text[SCHED_FILE_SIZE];
    if (file_read_small(AT_FDCWD, proc_path(pid, "task/%d/sched", thread->tid).text, text,
                        sizeof text) <= 0) {
        thread->sleeps = proc_status(thread->tid, "voluntary_ctxt_switches:", 0);
        (void)sched_read_cpu(pid, thread);
        return;
    }
    thread->cpu = sched_value(text, "\nse.sum_exec_runtime") / 1e3;
    thread->sleeps = saturate(sched_value(text, "\nnr_voluntary_switches"));
    if (thread->state != 'R')
        thread->asleep = time_asleep(sched_value(text, "\nse.exec_start"), processor);
}
