/* What the analysis remembers from one snapshot to the next. It has a serial form, so that a
 * recording can begin in the middle of a run.
 *
 * Times are on the history's own clock, `now`, which stands still while the watcher itself is held
 * up. It starts high, so that what began before the first snapshot has a time too and 0 can mean
 * "never". */
#pragma once

#include "analysis/collective_track.h"
#include "analysis/device_track.h"
#include "analysis/eviction.h"
#include "analysis/makeup_track.h"
#include "analysis/profile.h"
#include "analysis/startup_track.h"
#include "analysis/step_clock.h"
#include "analysis/version_track.h"
#include "analysis/view/usage.h"
#include "model/snapshot.h"
#include "model/time_limits.h"
#include "model/verdict.h"

/* The last value of a counter, a file's position or a socket's byte count. */
struct gauge {
    uint64_t key;
    int64_t value;
    int64_t change; /* Over the last interval. */
};

typedef LIST(struct gauge) gauge_list;

struct thread_track {
    int tid;
    double sampled, cpu;
    int64_t sleeps;
    /* Over the last interval: */
    double busy;       /* Its share of a processor. */
    bool ran, blocked; /* It had a processor at all; it went to sleep at least once. */
    int runnable;      /* Samples in a row in which it wanted a processor, with no sleep between. */
    bool stepped;      /* A counter advanced, along with work. */
    bool transferred;  /* What it reads or writes has advanced. */

    uint64_t place, call; /* Hashes of where it is in the user's code, and of what it waits on. */
    double since;         /* When the present wait began. */
    double moved;         /* When it was last seen to get further. */
    /* Not every sample can take the native stack of a thread that spins, or that sleeps in very
     * short spells. This is the last that one did. */
    frame_list last_stack;
    double last_stack_seen;
    bool spins;

    /* The loop that it has been in since it last made progress: */
    uint64_t region;
    double region_since;
    double starved_for;      /* Time without a processor, by which `region_since` was put off. */
    LIST(uint64_t) pauses;   /* The places at which it has paused there. */
    double deadline;         /* Of the last of those pauses, where that is known. */
    int rounds;              /* Times that it was seen to have gone round. */
    bool wandered;           /* It was seen at more than one instruction. */
    const char *remote;      /* The last server that it waited for there. */
    int64_t failed_connects; /* The job's count, when it came there. */

    uint64_t variables; /* A hash of all that are not counters. */
    double variables_since;
    gauge_list counters;
};

struct process_track {
    int pid, parent;
    int64_t started;
    double born;
    const char *command;
    claim_list claims; /* All that it has made; some show only for a moment. */
    bool in_group, launcher, worker;
    bool ranked;
    int rank;
    bool principal; /* It was a rank, or the main program of a job that has none. */
    int driver;     /* The thread that takes its steps, where that is not the main one. */

    double cpu, children_cpu;
    int64_t major_faults;
    double busy, children_busy;
    bool wrote;     /* A file that is no log has grown, or was read further. */
    double traffic; /* Bytes a second to and from its peers. */
    double stopped_since;
    gauge_list files;
    uint64_t error_file; /* The inode of its stderr, if that is a regular file. */
    LIST(struct thread_track) threads;

    const char *step_name;
    int64_t step;
    double last_step, step_time;
    int steps;    /* Samples in which it advanced. */
    bool counted; /* Its steps show in a Python variable, which is cheap to read. */
    struct stride stride;

    struct place last_place;
    double last_seen; /* At that place. */
    struct exception uncaught;
    double raised;  /* When that was first seen. */
    double leaving; /* When it was first seen in its shutdown. */
    double exited;
    int status;
    bool oom_killed; /* The OOM killer struck in the job's cgroup at that time... */
    bool oom_nearby; /* ...or somewhere on the host. */

    /* In a pod, the ranks that it stands for beside its own; of a launcher, the nodes. Not stored.
     */
    int_list twins;
};

/* A finding, and the state that it gave or would have given. */
struct opinion {
    enum state state;
    double time;  /* 0 if there is none. */
    double began; /* When the stall did. */
    struct finding finding;
};

/* A spell of close sampling, to decide whether a job that advances wastes its hardware. */
struct inquiry {
    bool open;
    int held;                      /* So far, for these ranks. */
    double next;                   /* When a suspicion may open another. */
    double step_time;              /* At the end of the last. */
    LIST(uint64_t) loops;          /* Those that have had one. */
    LIST(struct finding) findings; /* They stand until an inquiry no longer bears them out. */
};

/* What a pod's analysis remembers of its own. The rest of its history comes anew with each round.
 */
struct pod_track {
    double clock;         /* `now` lags behind this, by the age of the oldest detail. */
    LIST(uint64_t) slots; /* The seat that each tag of a pid has been given to; see site.h. */
    double advanced;      /* When all that are heard were last seen to take steps. */
    uint64_t loop;        /* The last that an inquiry was opened for. */
    const struct gathering *gathering; /* Of this round; NULL on a single host. Not stored. */
};

struct history {
    struct time_limits limits;
    double now, steady, began;
    double interval;
    double looked; /* The last sample of DEPTH_WAITS or more... */
    int looks;     /* ...and how many of them there have been in a row. */

    double last_step, last_work, last_move;
    double quiet, longest_quiet; /* With no work in sight: so far, and the longest that ended. */
    double interrupted;          /* When the user asked the job to end. */
    bool outlived_interrupt;
    int world; /* The number of ranks that the job should have, or 0. */
    struct memory memory;
    double oom_killed, oom_nearby; /* When the two counts of kills last rose. */
    gauge_list sockets;
    LIST(struct process_track) processes; /* The live ones, and the dead that still matter. */
    incident_list incidents;
    struct startup_track startup;
    struct device_track devices;
    struct collective_track collectives;
    struct version_track versions;
    struct makeup_track makeup; /* Empty in a pod's. */
    struct profile profile;
    struct inquiry inquiry;
    struct usage usage;           /* Of one host only. */
    struct step_clock step_clock; /* Of a pod, only its stopwatch. */
    struct eviction eviction;
    struct pod_track pod;
    uint64_t likeness; /* As in its brief. */

    struct opinion standing;    /* The alarm that was raised, for as long as nothing has moved. */
    struct opinion suspicion;   /* The latest reading, ripe or not: a time-out may come first. */
    struct opinion overrun;     /* The alarm that only a limit has raised... */
    const char *overrun_option; /* ...and that limit. */
};

extern const struct schema history_schema;

/* How many ranks have been seen, those that have exited included. */
int history_ranks(const struct history *history);
/* Adds its rank, and those that it stands for. */
void track_add_ranks(struct arena *arena, int_list *ranks, const struct process_track *process);
bool track_has_rank(const struct process_track *process, int rank);
/* Its claim from that source, or NULL. */
const struct claim *track_claim(const struct process_track *process, enum rank_source source);
/* Each gives NULL if there is none. */
struct process_track *history_process(const struct history *history, int pid);
struct thread_track *track_thread(const struct process_track *process, int tid);
/* The track itself or its nearest ancestor that is a principal; or NULL, as for NULL. */
const struct process_track *history_principal(const struct history *history,
                                              const struct process_track *track);
const struct gauge *gauge_find(const gauge_list *gauges, uint64_t key);
/* Adds a reading to `gauges`. Its change is from the reading in `before`, or else `first_change`.
 */
const struct gauge *gauge_add(struct arena *arena, gauge_list *gauges, const gauge_list *before,
                              uint64_t key, int64_t value, int64_t first_change);
