#include "probe/tree.h"

#include "base/clock.h"
#include "base/file.h"

#include <string.h>

/* Some sandboxes report no last pid, so a scan is due after this long in any case. */
static const double RESCAN_SECONDS = 5;

void tree_init(struct tree *tree, const int_list *roots, const int_list *reapers) {
    *tree = (struct tree){.earliest = INT64_MAX};
    tree->reapers = int_list_copy(&tree->arena, reapers);
    FOR_EACH (root, *roots) {
        struct proc_stat stat;
        if (proc_stat(*root, &stat) < 0)
            continue;
        int_list_add(&tree->arena, &tree->members, *root);
        tree->earliest = MIN(tree->earliest, stat.started);
        if (stat.session == *root)
            int_list_add(&tree->arena, &tree->sessions, *root);
    }
}

void tree_release(struct tree *tree) {
    arena_release(&tree->arena);
}

/* The newest pid, which stays the same for as long as nothing on the host forks. */
static long read_last_pid(void) {
    char text[128];
    if (file_read_small(AT_FDCWD, "/proc/loadavg", text, sizeof text) < 0)
        return 0;
    const char *last = strrchr(text, ' ');
    return last ? strtol(last, NULL, 10) : 0;
}

static bool belongs(const struct tree *tree, const struct proc_stat *stat) {
    if (proc_is_steward(stat))
        return false;
    return int_list_has(&tree->members, stat->parent) ||
           int_list_has(&tree->sessions, stat->session) ||
           (int_list_has(&tree->reapers, stat->parent) && stat->started >= tree->earliest);
}

void tree_admit(struct tree *tree, const proc_census *newcomers) {
    int self = getpid();
    /* Once pids have wrapped around, a child can come before its parent. */
    for (size_t before = SIZE_MAX; before != tree->members.len;) {
        before = tree->members.len;
        FOR_EACH (newcomer, *newcomers)
            if (newcomer->pid != self && belongs(tree, &newcomer->stat))
                int_list_add(&tree->arena, &tree->members, newcomer->pid);
    }
    FOR_EACH (newcomer, *newcomers)
        if (!int_list_has(&tree->members, newcomer->pid))
            int_list_add(&tree->arena, &tree->strangers, newcomer->pid);
}

void tree_refresh(struct tree *tree, const int_list *own) {
    long last_pid = read_last_pid();
    if (last_pid && last_pid == tree->last_pid && clock_steady() < tree->scanned + RESCAN_SECONDS)
        return;
    SCOPED_ARENA struct arena scratch = {0};
    int_list pids;
    if (proc_processes(&scratch, &pids) < 0)
        return;

    struct tree next = {
        .earliest = tree->earliest, .last_pid = last_pid, .scanned = clock_steady()};
    next.reapers = int_list_copy(&next.arena, &tree->reapers);
    next.sessions = int_list_copy(&next.arena, &tree->sessions);
    proc_census newcomers = {0};
    FOR_EACH (pid, pids) {
        struct proc_stat stat;
        if (int_list_has(own, *pid) || int_list_has(&tree->strangers, *pid))
            int_list_add(&next.arena, &next.strangers, *pid);
        else if (int_list_has(&tree->members, *pid))
            int_list_add(&next.arena, &next.members, *pid);
        else if (proc_stat(*pid, &stat) == 0)
            *LIST_PUSH(&scratch, newcomers) = (struct proc_entry){*pid, stat};
    }
    tree_admit(&next, &newcomers);
    tree_release(tree);
    *tree = next;
}

void tree_forget(struct tree *tree, int pid) {
    LIST_FILTER(member, tree->members, *member != pid);
    tree->last_pid = 0;
}
