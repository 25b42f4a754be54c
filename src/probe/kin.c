#include "probe/kin.h"

#include "base/clock.h"
#include "base/text.h"
#include "probe/proc.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static const double SEARCH_SECONDS = 0.25;

/* Enough to tell multiprocessing's `-c` from another, and short of the numbers in it. */
enum { CODE_COMPARED = 40, MOST_GENERATIONS = 64 };

static const char *read_link(struct arena *arena, int pid, const char *name) {
    char target[PATH_MAX];
    ssize_t length = readlink(proc_path(pid, "%s", name).text, target, sizeof target);
    return length > 0 ? arena_strndup(arena, target, (size_t)length) : NULL;
}

/* An interpreter's script, module or code; "" if there is none, and NULL if it cannot be read. */
static const char *read_script(struct arena *arena, int pid) {
    struct proc_stat stat;
    /* The command line of a process that is stuck in the kernel may never come. */
    if (proc_stat(pid, &stat) < 0 || stat.state == 'D')
        return NULL;
    string_list arguments = proc_arguments(arena, pid);
    for (size_t i = 1; i < arguments.len; i++) {
        const char *argument = arguments.at[i];
        if (text_equal(arguments.at[i - 1], "-c"))
            return arena_strndup(arena, argument, strnlen(argument, CODE_COMPARED));
        if (*argument != '-')
            return text_basename(argument);
    }
    return "";
}

int kin_count(const struct snapshot *snapshot, int pid) {
    SCOPED_ARENA struct arena scratch = {0};
    const char *program = read_link(&scratch, pid, "exe"),
               *space = read_link(&scratch, pid, "ns/net"), *script = read_script(&scratch, pid);
    int_list pids = {0};
    if (!program || !space || !script || proc_processes(&scratch, &pids) < 0)
        return 0;
    int count = 0;
    double deadline = clock_steady() + SEARCH_SECONDS;
    for (size_t i = pids.len; i-- > 0 && clock_steady() < deadline;) {
        int other = pids.at[i];
        if (snapshot_process(snapshot, other) ||
            !text_equal(read_link(&scratch, other, "exe"), program) ||
            !text_equal(read_link(&scratch, other, "ns/net"), space))
            continue;
        /* One that is reading from a slow disk is given the benefit of the doubt. */
        const char *theirs = read_script(&scratch, other);
        count += !theirs || text_equal(theirs, script);
    }
    return count;
}

int kin_batch_tasks(int pid) {
    SCOPED_ARENA struct arena scratch = {0};
    string_list environment = proc_environment(&scratch, pid);
    struct proc_stat other;
    int_list pids = {0};
    int64_t tasks;
    /* A step has an id, and salloc's shell no task number. */
    if (proc_getenv(&environment, "SLURM_STEP_ID") || !proc_getenv(&environment, "SLURM_PROCID") ||
        !proc_getenv(&environment, "SLURM_JOB_ID") ||
        text_to_int(proc_getenv(&environment, "SLURM_NTASKS"), &tasks) < 0 ||
        proc_processes(&scratch, &pids) < 0)
        return 0;
    FOR_EACH (candidate, pids)
        if (proc_stat(*candidate, &other) == 0 && text_equal(other.name, "srun"))
            return 0;
    return (int)MIN(MAX(tasks, 0), 1 << 20);
}

bool kin_is_ancestor(int ancestor, int pid) {
    struct proc_stat stat;
    for (int i = 0; i < MOST_GENERATIONS && pid > 0 && proc_stat(pid, &stat) == 0; i++)
        if ((pid = stat.parent) == ancestor)
            return true;
    return false;
}
