/* Turns what the Python reader sees into a snapshot's frames, counters and targets. This is where
 * a job's memory enters a snapshot, so this decides what may: numbers, hashes, and the paths that
 * are being waited for. */
#pragma once

#include "model/snapshot.h"
#include "probe/python/python.h"
#include "probe/source.h"

/* One round of reading one process. */
struct interpreter {
    struct arena *arena;
    struct py_reader *reader;
    struct sources *sources;
    struct process *process;
    const char *directory; /* The working directory, against which file names are made absolute. */
    bool thorough;         /* Read targets and ranks too, not counters alone. */
    bool stacks_only;      /* Read no counters. */
    py_item_list threads;  /* Empty at first: the threading module's table, once it is needed. */
};

/* Fills `thread->ident`, `daemon` and `python`, and adds any claim to a rank that they show. */
void interpreter_read_thread(struct interpreter *interpreter, const struct py_thread *from,
                             struct thread *thread);
/* Fills what belongs to the process as a whole: its uncaught exception, and the claims that
 * os.environ and the frameworks' own objects make. */
void interpreter_read_process(struct interpreter *interpreter);
