/* Native stacks of another process's threads.
 *
 * A blocked thread is never stopped: it is unwound from the sp and pc that /proc gives. A running
 * one is copied only if the caller asks, and by a perf sample, which stops nothing either. Where
 * those are refused it is seized, if it is calm (calm.h), for as long as copying takes. The
 * caller's thread does all reading of the job; ELF and DWARF files are parsed in a child, under a
 * deadline. What the child says about an address is kept, for all processes that map the file, so a
 * repeated capture only copies stacks and follows known rules.
 *
 * While a thread is seized, this process gets SIGCHLD, and wait calls in any of its threads may
 * report that thread as CLD_TRAPPED (WIFSTOPPED), whatever their flags. Ignore such reports. */
#pragma once

#include "probe/memory.h"

/* The child's argv[1]. main() must hand over to native_child_main when it sees it. */
#define NATIVE_CHILD_ARGUMENT "--internal-unwinder"

int native_child_main(void);

struct native_frame {
    uint64_t pc;
    const char *module;   /* The mapped file's path, raw; NULL if none. */
    const char *function; /* Demangled, without parameters or template arguments; may be NULL. */
    const char *file;     /* NULL without debug information, and in CPython and libc. */
    int line;
    /* A hash of this frame's own stack memory and callee-saved registers, so it changes when the
     * function's variables do. Compare it only between frames of equal pc. 0 if unknown, as when a
     * blocked thread holds one of the function's registers and no callee has saved it. */
    uint64_t state;
    bool inlined; /* Into the next frame, whose pc and state it shares. */
};

struct native_stack {
    /* In: */
    pid_t pid, tid;
    bool seize;      /* The thread runs and may be seized. Otherwise it is blocked, at: */
    uint64_t sp, pc; /* from /proc/PID/task/TID/syscall. */
    /* Out: */
    /* 0, or why there are no frames: -EAGAIN if it would not hold still, -EBUSY if it did not stop
     * in time, -ESRCH, -EPERM, -ETIMEDOUT. */
    int error;
    bool paused;                      /* It was seized, which the kernel counts as a sleep. */
    bool whole;                       /* It reaches _start or clone. */
    LIST(struct native_frame) frames; /* Innermost first; at most NATIVE_MAX_FRAMES. */
};

enum { NATIVE_MAX_FRAMES = 128 };

/* Holds the child and the caches that make a repeated capture cheap. One thread at a time. */
struct native_reader;

struct native_reader *native_open(void);
/* Ends the child. Accepts a pointer to NULL. */
void native_close(struct native_reader **reader);
/* The child's pid, or 0: it is no part of the job. Someone else may reap it. */
pid_t native_child(const struct native_reader *reader);

/* Fills each stack; those of one process must be adjacent. Frames and strings go into `arena`.
 * Stacks that are not done by `deadline` (on the steady clock) get -ETIMEDOUT, and what was learnt
 * so far makes the next call quicker; one that lacks only source lines is given without them. If
 * `reading` is not NULL, it holds the pid that is being read at any moment, or 0, so that another
 * thread can tell whose read never returned. */
void native_capture(struct native_reader *reader, struct arena *arena, struct native_stack *stacks,
                    size_t count, double deadline, _Atomic pid_t *reading);
