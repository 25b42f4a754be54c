/* One process of the job, and what is kept about it between samples. */
#pragma once

#include "model/snapshot.h"
#include "probe/call.h"
#include "probe/proc.h"
#include "probe/python/python.h"
#include "probe/source.h"

/* A thread of the last thorough sample, as the native reader needs it. */
struct thread_seat {
    int tid;
    int inner_tid; /* In the process's own PID namespace. */
    int64_t sleeps;
    int pauses;        /* Ours, since then; the kernel counts each as a sleep. */
    bool never_blocks; /* It ran all the way from the sample before, so no call can be cut short. */
    struct blocked_at registers;
};

/* Zeroed, apart from `pid`, it is ready. */
struct member {
    int pid;
    int64_t started;
    uint64_t program; /* Changes when it executes another. */
    uint64_t image;   /* As in struct sources. */

    struct arena identity; /* Holds the next three, which are read once for each program. */
    string_list arguments;
    const char *directory;
    struct process fixed; /* Its command, and the claims of its first environment. */
    bool nested;          /* It is in a PID namespace below ours. */

    struct py_reader *python;
    struct py_identity interpreter;
    int python_error;
    bool python_ran;     /* It has been seen to have a thread. */
    bool python_settled; /* Trying to open it again would give the same. */

    double traits_due; /* The age at which they are read again... */
    bool trained;      /* ...and whether they have been since it began to train. */

    struct arena seating;
    LIST(struct thread_seat) seats;
};

struct member_request {
    enum depth depth;
    bool in_focus;     /* At DEPTH_STEPS, read its counters. */
    bool study;        /* Read its workload. */
    bool unresponsive; /* An earlier read has not returned: keep off its memory. */
    bool stacks_only;  /* As in struct origin. */
};

/* Fills everything about the process but its native frames. */
void member_read(struct member *member, struct arena *arena, struct sources *sources,
                 const struct proc_stat *stat, struct member_request request,
                 struct process *process);
struct thread_seat *member_seat(const struct member *member, int tid);
void member_release(struct member *member);
