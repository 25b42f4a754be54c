/* The wait graph: who waits for whom, within the job. Waits for peers are not edges: they are ends,
 * which the rules hold against each other. */
#pragma once

#include "analysis/wait.h"

struct graph {
    LIST(struct node) nodes; /* Those of one process are adjacent, the main thread first. */
};

/* The snapshot must be of DEPTH_WAITS or more, and the history up to date with it. */
struct graph graph_build(struct arena *arena, const struct history *history,
                         const struct snapshot *snapshot);
/* A process's main thread, or NULL. */
struct node *graph_main(const struct graph *graph, int pid);
/* The lock that someone holds on the file which a node waits or polls for, or NULL. */
const struct file_lock *graph_file_lock(const struct snapshot *snapshot, const struct node *node);
