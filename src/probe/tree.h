/* Which processes belong to a job. A process joins through its parent, and stays whatever becomes
 * of that parent or of its session. */
#pragma once

#include "probe/proc.h"

struct tree {
    struct arena arena;
    int_list members;   /* Ascending. */
    int_list strangers; /* Seen and found unrelated, so that each is read only once. */
    int_list reapers;   /* Our own processes, which adopt the job's orphans. */
    int_list sessions;  /* Those that a root leads: orphans from before we came are found there. */
    int64_t earliest;   /* When the oldest root started. */
    long last_pid;
    double scanned;
};

void tree_init(struct tree *tree, const int_list *roots, const int_list *reapers);
/* Finds new members and forgets those that are gone. `own` are never members. */
void tree_refresh(struct tree *tree, const int_list *own);
/* Sorts these processes into members and strangers. */
void tree_admit(struct tree *tree, const proc_census *newcomers);
/* For a member whose pid has passed to another process. */
void tree_forget(struct tree *tree, int pid);
void tree_release(struct tree *tree);
