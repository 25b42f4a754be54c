#include "sweep/family.h"

#include "base/text.h"

#include <signal.h>
#include <sys/syscall.h>

enum { ROUNDS = 4 };

struct entry {
    struct relative process;
    enum kinship kinship;
    bool dead;
};

struct census {
    struct arena *arena;
    const struct family_search *search;
    int_list listed; /* Every pid that has been dealt with. */
    LIST(struct entry) entries;
};

static int by_pid(const void *a, const void *b) {
    return ORDER(*(const int *)a, *(const int *)b); /* An entry begins with its pid. */
}

static int by_depth(const void *a, const void *b) {
    const struct relative *one = a, *other = b;
    return one->depth != other->depth ? ORDER(one->depth, other->depth)
                                      : ORDER(other->pid, one->pid);
}

/* The state of a thread that has not ended, or 'Z'. A main thread that has left others running
 * shows as a zombie, and so do the dead threads of a process whose tracer does not collect them. */
static char live_state(const struct relative *process) {
    if (process->stat.state != 'Z' || process->stat.threads <= 1)
        return process->stat.state;
    SCOPED_ARENA struct arena scratch = {0};
    int_list tids = {0};
    (void)proc_numbers(&scratch, proc_path(process->pid, "task").text, &tids);
    FOR_EACH (tid, tids) {
        struct proc_stat stat;
        if (proc_stat(*tid, &stat) == 0 && stat.state != 'Z' && stat.state != 'X')
            return stat.state;
    }
    return 'Z';
}

/* False if it has ended, perhaps after a fork that the list was too early for. */
static bool enter(struct census *census, int pid) {
    const struct family_search *search = census->search;
    struct relative process = {.pid = pid};
    int error = proc_stat(pid, &process.stat);
    if (error)
        return error == -EPERM || error == -EACCES;
    if (search->elders && process.stat.started < search->since) {
        int_list_add(search->memory, search->elders, pid);
        return true;
    }
    process.stat.state = live_state(&process);
    bool dead = process.stat.state == 'Z' || process.stat.state == 'X';
    *LIST_PUSH(census->arena, census->entries) =
        (struct entry){process, search->kinship(search->context, &process), dead};
    return !dead;
}

/* Reads the processes that are new to the census. False if another round is needed. */
static bool count_round(struct census *census) {
    int_list pids = {0}, *elders = census->search->elders;
    bool whole = proc_processes(census->arena, &pids) == 0;
    if (elders)
        LIST_FILTER(pid, *elders, int_list_has(&pids, *pid));
    /* The newest are the likeliest to go. */
    for (size_t i = pids.len; i-- > 0;)
        if (!int_list_has(&census->listed, pids.at[i]) &&
            !(elders && int_list_has(elders, pids.at[i])))
            whole &= enter(census, pids.at[i]);
    int_list_merge(census->arena, &census->listed, &pids);
    return whole;
}

static const struct entry *parent_of(const struct census *census, const struct entry *entry) {
    const struct entry *parent = LIST_SEARCH(census->entries, &entry->process.stat.parent, by_pid);
    /* A parent that is the younger has only taken over the pid, while we read. */
    return parent && parent->process.stat.started <= entry->process.stat.started ? parent : NULL;
}

/* A process whose parent went while we read has a new one by now. */
static void follow_adoptions(struct census *census) {
    const int_list *elders = census->search->elders;
    FOR_EACH (entry, census->entries) {
        struct proc_stat *stat = &entry->process.stat, now;
        if (stat->parent && !parent_of(census, entry) &&
            !(elders && int_list_has(elders, stat->parent)) &&
            proc_stat(entry->process.pid, &now) == 0 && now.started == stat->started)
            stat->parent = now.parent;
    }
}

/* 0 for an outsider. */
static int depth_of(const struct census *census, const struct entry *entry) {
    int depth = 0;
    for (int level = 1; entry && entry->kinship != KIN_NONE && level <= (int)census->entries.len;
         level++, entry = parent_of(census, entry))
        if (entry->kinship == KIN_MEMBER || entry->kinship == KIN_ROOT)
            depth = level;
    return depth;
}

struct family family_find(struct arena *arena, const struct family_search *search) {
    SCOPED_ARENA struct arena scratch = {0};
    struct census census = {.arena = &scratch, .search = search};
    struct family family = {.blurred = true};
    for (int round = 0; round < ROUNDS && family.blurred; round++)
        family.blurred = !count_round(&census);
    LIST_SORT(census.entries, by_pid);
    follow_adoptions(&census);
    FOR_EACH (entry, census.entries) {
        entry->process.depth = depth_of(&census, entry);
        bool spared = entry->kinship == KIN_ROOT || entry->kinship == KIN_BETWEEN;
        if (entry->process.depth && !spared && !entry->dead)
            *LIST_PUSH(arena, family.members) = entry->process;
    }
    LIST_SORT(family.members, by_depth);
    return family;
}

int relative_signal(const struct relative *relative, int signo) {
    /* Opened first, the descriptor names the very process whose start is then checked. */
    SCOPED_FD int pidfd = (int)syscall(SYS_pidfd_open, relative->pid, 0);
    struct proc_stat stat;
    if (proc_stat(relative->pid, &stat) < 0 || stat.started != relative->stat.started)
        return -ESRCH;
    long failed = pidfd >= 0 ? syscall(SYS_pidfd_send_signal, pidfd, signo, NULL, 0)
                             : kill(relative->pid, signo);
    return failed ? last_error() : 0;
}

static const char *why_undying(struct arena *arena, const struct relative *relative) {
    if (relative_signal(relative, 0) == -EPERM)
        return ", another user's";
    int64_t tracer = proc_status(relative->pid, "TracerPid:", 0);
    if (tracer && relative->stat.state == 't')
        return arena_printf(arena, ", held by the debugger with pid %d", (int)tracer);
    return relative->stat.state == 'D' ? ", stuck in the kernel" : "";
}

const char *relative_text(struct arena *arena, const struct relative *relative, bool undying) {
    return arena_printf(arena, "%s (pid %d%s)", text_clean_name(arena, relative->stat.name),
                        relative->pid, undying ? why_undying(arena, relative) : "");
}
