/* What the history remembers about accelerators. */
#pragma once

#include "analysis/cpu_track.h"

struct history;
struct node;

/* What a device's own counters show, the most hopeful last. */
enum device_activity {
    DEVICE_UNSEEN,
    DEVICE_IDLE,
    DEVICE_SPINS, /* Something runs, and uses neither memory nor power: a kernel that waits. */
    DEVICE_BUSY,  /* Something runs, which may be a wait, or another job's work. */
    DEVICE_COMPUTES,
};

struct accelerator_track {
    enum device_activity activity; /* The most hopeful of the last few seconds... */
    double seen;                   /* ...and when that last showed. */
    bool counted;
    int64_t uncorrected; /* Its count of memory errors... */
    bool remap_failed;
    double read; /* ...and when those two were last read. */
    /* Each fault came at some time after this; 0 if there has been none. */
    double error_after, remap_after;
};

struct device_track {
    struct hardware hardware;                    /* As of the last thorough sample. */
    LIST(struct accelerator_track) accelerators; /* Parallel to those. */
    int lock_holder;                             /* The last that libtpu's lock has had. */
    int64_t link_bytes;                          /* Of all fabrics and NVLinks. */
    double link_rate;                            /* Bytes a second. */
    double links_busy; /* When they last carried more than any housekeeping does. */
    LIST(struct cpu_track) on_cpu;
};

extern const struct schema device_track_schema;

/* Called for each snapshot, once the processes' tracks and ranks are up to date. */
void device_update(struct arena *arena, struct history *history, const struct snapshot *snapshot);
/* Corrects a thread's wait by what only this knows, before the graph is linked. */
void device_recognise(const struct history *history, struct node *node);

/* Whether a process computes on that one of the hardware's accelerators, as nearly as is known. */
bool device_serves(const struct hardware *hardware, const struct accelerator *device, int pid);
/* Whether a process has any accelerator open. */
bool device_held_by(const struct hardware *hardware, int pid);
/* Whether every device that serves a process by device_serves is known to be this job's. */
bool device_is_certain(const struct history *history, int pid);
/* Whether the host's fabrics and NVLinks have lately carried much, for whatever job. */
bool device_links_busy(const struct history *history);
/* The most hopeful activity among a process's devices, and one that shows it, or NULL. It is
 * DEVICE_BUSY where they disagree, and some may be another job's. */
enum device_activity device_activity_of(const struct history *history, int pid,
                                        const struct accelerator **ret_device);
/* The node on which a thread is blocked, or NULL. */
const char *device_call(const struct process *process, const struct thread *thread);
/* The thread through which a waiting one waits for a device: itself, or one of its runtime's. NULL
 * if there is none. */
const struct thread *device_caller(const struct node *node);
/* Whether a thread is in a framework's start of its back-end. */
bool device_starting(const frame_list *python);
