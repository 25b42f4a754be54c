/* One look at a job: plain records that the probes fill and the analysis reads.
 *
 * Everything lives in one arena. Strings may be NULL, and are always clean (text_clean) and free of
 * secrets (mask_secrets). Times are in seconds. Each field has a row in snapshot.c, which gives it
 * a serial form: a field may be added, but never renamed or given another meaning. */
#pragma once

#include "base/list.h"
#include "model/beliefs.h"
#include "model/collectives.h"
#include "model/hardware.h"
#include "model/makeup.h"
#include "model/network.h"
#include "model/schema.h"
#include "model/software.h"
#include "model/workload.h"

#include <stdbool.h>
#include <stdint.h>

/* How much a sample looks at. Each depth includes those before it. */
enum depth {
    DEPTH_STEPS,  /* Processes, and the Python frames and counters of those in focus. */
    DEPTH_WAITS,  /* Every thread, its system call, descriptors, sockets and locks. */
    DEPTH_NATIVE, /* Native frames, and the processes outside the job that it waits for. */
};

/* Which running threads may be stopped for a moment, to take their native stacks. */
enum seizing {
    SEIZE_NONE,
    SEIZE_SPINNING, /* Those that have not blocked since the last sample: no call can be cut short.
                     */
    SEIZE_ALL,      /* A person has asked for it. */
};

/* What the analysis wants from the next sample. */
struct plan {
    enum depth depth;
    int_list focus;       /* At DEPTH_STEPS: the pids whose counters are worth reading. */
    bool study;           /* At the other depths: read the workload of those pids. */
    bool load;            /* At DEPTH_WAITS too, ask the devices how busy they are. */
    enum seizing seizing; /* At DEPTH_NATIVE. */
    double interval;      /* Until that sample. */
    double patience;      /* For a wait that nothing proves hopeless... */
    bool overdue;         /* ...and whether that has run out, with no rank at work. */
};

/* An integer variable of the program. */
struct counter {
    const char *name;
    int64_t value;
    bool shared; /* Another thread could have written it. */
};

/* What the source says about the innermost loop around a line. */
struct loop {
    int first, last; /* Its lines; 0 outside any loop, and without source. */
    int depth;       /* Loops around the line within its function... */
    int outermost;   /* ...and the first line of the outermost of them. */
    const char *header;
    bool open_ended; /* It ends on a condition, not by running out of items or time. */
    bool polls;      /* It asks whether something is there yet... */
    bool header_polls;
    bool locks;    /* ...or tries to take a lock... */
    bool connects; /* ...or to reach a server. */
    bool catches;  /* It swallows exceptions. */
};

/* What a waiting call was asked to wait for, read from its frame's variables. */
struct target {
    int_list ranks;   /* The peer of a send or receive, or the members of a group. */
    uint64_t thread;  /* The Python ident of a thread. */
    uint64_t lock;    /* The address of a lock... */
    const char *name; /* ...and the program's name for it. */
    const char *path; /* A file that is polled for... */
    uint64_t inode;   /* ...and its inode, if it exists. */
};

struct frame {
    const char *function;
    const char *file;   /* Source file; for native frames only with debug information. */
    const char *module; /* Native frames: the executable or library. */
    int line;
    int instruction; /* Python frames: the position within the function. */
    uint64_t state;  /* A hash of the variables that are not among the counters. */
    LIST(struct counter) counters;

    /* From the source, for the user's own frames: */
    const char *text;
    struct loop loop;
    bool in_branch;       /* An `if` or `except` lies between the line and its loop or function. */
    LIST(uint64_t) holds; /* The locks of the `with` blocks around the line. */
    struct target target;

    /* Not stored: catalog_label derives them, so that old recordings gain from new knowledge. */
    bool user;
    const struct catalog_row *row;
};

/* Innermost first. */
typedef LIST(struct frame) frame_list;

enum call_kind {
    CALL_UNKNOWN, /* Not looked at, or not permitted. */
    CALL_NONE,    /* Running, or blocked outside any call, as in a page fault. */
    CALL_READ,
    CALL_WRITE,
    CALL_POLL,
    CALL_ACCEPT,
    CALL_CONNECT,
    CALL_SLEEP,
    CALL_FUTEX,
    CALL_CHILD,
    CALL_FILE_LOCK,
    CALL_FILE, /* Any other call on a path or descriptor: open, stat, fsync, ioctl. */
    CALL_SIGNAL,
    CALL_OTHER,
};

struct call {
    enum call_kind kind;
    const char *name;
    bool timed;
    double deadline, left; /* Of a sleep or timed futex, on its own clock; 0 if unknown. */
    bool process_shared;   /* A futex that another process could wake. */
    int child;             /* The one child that it waits for, or 0 for any. */
    const char *path;
    int_list reading, writing; /* The descriptors that it waits on. */
};

struct thread {
    int tid;
    const char *name;
    int state;         /* The kernel's letter: R, S, D, T, t, Z. */
    double cpu;        /* In all. */
    int64_t sleeps;    /* Voluntary context switches; from DEPTH_WAITS. */
    double asleep;     /* Since it last ran; 0 if unknown. */
    const char *wchan; /* The kernel function that it sleeps in. */
    struct call call;
    uint64_t ident; /* Python's name for it; 0 for a purely native thread. */
    bool daemon;    /* Python does not wait for it at exit. */
    frame_list python, native;
    bool native_cut; /* The native stack does not reach the thread's start. */

    bool entry; /* Not stored: it has a frame of ACT_ENTRY, and has been put first. */
};

enum file_kind {
    FILE_OTHER,
    FILE_REGULAR,
    FILE_PIPE,
    FILE_FIFO,
    FILE_SOCKET,
    FILE_TERMINAL,
    FILE_DEVICE,
};

struct descriptor {
    int fd;
    enum file_kind kind;
    uint64_t inode;
    const char *path; /* Kept only for the standard streams and for what a thread waits on. */
    bool reads, writes;
    bool log; /* Its growth says nothing about progress. */
    int64_t position;
};

/* Where a rank number came from, the most trusted first. */
enum rank_source {
    RANK_FROM_JAX,
    RANK_FROM_CALL, /* An argument of init_process_group or the like. */
    RANK_FROM_ENVIRONMENT,
    RANK_FROM_MPI,
    RANK_FROM_SLURM,
    RANK_FROM_VARIABLE, /* One that the program calls `rank`. */
    RANK_FROM_SPAWN,
    RANK_FROM_LOCAL_RANK,
    RANK_FROM_ARGUMENT,
    RANK_FROM_BIRTH_ORDER, /* Among the children of multiprocessing. */
    RANK_SOURCES,
};

struct claim {
    enum rank_source source;
    int rank;
    int world; /* 0 if unknown. */
};

typedef LIST(struct claim) claim_list;

struct exception {
    const char *type; /* NULL if there is none. */
    frame_list frames;
};

struct process {
    int pid, parent;
    int64_t started; /* With the pid, this names a process for good. */
    double age;
    const char *name, *command;
    int state;
    int status; /* A zombie's wait status. */
    int tracer;
    double cpu, children_cpu;
    int64_t major_faults, resident;

    const char *python;  /* "CPython 3.12" */
    const char *missing; /* What could not be read, and how to allow it. */
    const char *edited;  /* A source file of its own that has changed since it started. */
    bool unresponsive;   /* A read of it has not returned. */
    bool forbidden;      /* We may not read its memory. */
    bool finalizing;
    struct exception uncaught;

    claim_list claims;
    bool in_group;        /* It has joined a framework's process group. */
    int coordinator_port; /* Traffic there is heartbeats, not work. */
    struct beliefs beliefs;
    struct backend backend;
    struct workload workload;
    trait_list traits; /* Only of those in focus, and only now and then. */

    LIST(struct thread) threads; /* The main thread first, if any. */
    LIST(struct descriptor) files;
};

enum socket_state { SOCKET_OTHER, SOCKET_LISTENING, SOCKET_CONNECTING, SOCKET_CONNECTED };

struct socket {
    uint64_t inode;
    uint64_t peer; /* The other end's inode (or its listener's), if that is on this host. */
    enum socket_state state;
    bool tcp;
    bool accepted;   /* It came in through a listener. */
    bool unaccepted; /* The other end still lies in its listener's backlog. */
    bool off_host;
    const char *remote; /* "10.0.0.7:443" */
    const char *local;  /* TCP only: "10.0.0.5", "::". */
    int local_port, remote_port;
    int64_t unread, unacknowledged;
    int64_t received, sent;   /* Bytes in all. */
    double silent;            /* Since data last moved either way; 0 if unknown. */
    double unanswered;        /* Since the other end last acknowledged anything. */
    int retries;              /* Retransmissions and probes in a row that got no answer. */
    int64_t segments, resent; /* Sent, in all, and how many of them made up for a loss. */
    bool closed;              /* The other end has closed it. */
};

/* A file lock that someone holds on a file that the job has open or polls for. */
struct file_lock {
    uint64_t inode;
    int pid; /* 0 or less if the holder is out of sight. */
};

/* A process outside the job, at the other end of a pipe or socket, or holding a lock. */
struct outsider {
    uint64_t inode;
    int pid, state;
    const char *command;
    bool reads, writes;
};

struct exit {
    int pid;
    int status;  /* A wait status, or -1 if it could not be had. */
    double time; /* On the snapshot's steady clock. */
};

enum incident_kind {
    INCIDENT_ERROR,
    INCIDENT_ECHO,      /* It only reports that a peer has gone. */
    INCIDENT_TIMEOUT,   /* It gave up waiting for someone else. */
    INCIDENT_INTERRUPT, /* Someone asked it to end. */
    INCIDENT_LAUNCHER,  /* A launcher's summary of its workers' failures. */
    INCIDENT_MEMORY,
    INCIDENT_SHM,
    INCIDENT_MISMATCH,
    INCIDENT_PORT,        /* It could not listen on its port. */
    INCIDENT_UNREACHABLE, /* It could not reach or resolve an address. */
    INCIDENT_CONFIG,
    INCIDENT_VERSION,
    INCIDENT_DEVICE_BUSY,
    INCIDENT_DEVICE,    /* A device or its driver reported a fault. */
    INCIDENT_FALLBACK,  /* A framework gave up on the accelerator. */
    INCIDENT_PREEMPTED, /* The scheduler has taken the job's nodes back. */
    INCIDENT_AT_EXIT,   /* A runtime's threads were cut off by the program's end. */
};

/* A traceback or a known error message in the job's output. */
struct incident {
    enum incident_kind kind;
    double time;
    int rank;       /* From the line's prefix, or -1. */
    int pid;        /* The first process that was seen to write to that file, or 0. */
    bool chained;   /* It was raised while the one before it was being handled. */
    bool in_thread; /* It ended a thread, not the program. */
    bool fatal;     /* A signal's handler printed it, and the process then died of the signal. */
    bool logged; /* It is from a log file, where handled errors go: it shows no trouble itself. */
    const char *message;
    frame_list frames;
};

typedef LIST(struct exit) exit_list;
typedef LIST(struct incident) incident_list;

struct memory {
    int64_t oom_kills;      /* So far, in the job's cgroups. */
    bool counted;           /* That count could be read for each of them. */
    int64_t host_oom_kills; /* So far, on the whole host. */
    int64_t limit;          /* The tightest cgroup limit; 0 if none. */
    const char *cgroup;     /* The one with that limit. */
    int64_t shm_size, shm_free;
};

/* What the cloud says of the machine, in sentences without their end. */
struct outlook {
    const char *notice;       /* It is being taken away. */
    const char *announcement; /* Maintenance lies ahead, or is of a kind that the job survives. */
};

struct snapshot {
    double time;   /* Since 1970. */
    double steady; /* On a clock that never jumps. */
    const char *host;
    enum depth depth;
    bool load_wanted; /* The plan asked for it. */
    bool suspended;   /* The user has stopped the job from its terminal. */
    bool interrupted; /* The user has asked it to end. */
    bool ended;
    int status; /* Once it has ended: its wait status, or -1. */
    struct memory memory;
    int64_t failed_connects; /* So far, in the job's network namespace. */
    bool files_hang;         /* A read of the job's source or output has not returned. */
    bool sockets_hidden;     /* That namespace could not be entered. */

    struct outlook outlook;
    struct network network;
    struct hardware hardware;
    struct collectives collectives;
    struct software software;

    LIST(struct process) processes; /* In order of pid. */
    LIST(struct socket) sockets;    /* In order of inode. */
    LIST(struct file_lock) locks;
    LIST(struct outsider) outsiders;
    exit_list exits;         /* Since the last snapshot, in order. */
    incident_list incidents; /* Likewise. */
};

extern const struct schema snapshot_schema, frame_schema, memory_schema, claim_schema,
    exception_schema, incident_schema, outlook_schema;
extern const char *const source_names[], *const incident_names[];

/* Each gives NULL if there is none. */
const struct process *snapshot_process(const struct snapshot *snapshot, int pid);
const struct socket *snapshot_socket(const struct snapshot *snapshot, uint64_t inode);
const struct outsider *snapshot_outsider(const struct snapshot *snapshot, uint64_t inode);
const struct descriptor *process_file(const struct process *process, int fd);
const struct frame *frames_innermost_user(const frame_list *frames);
const struct frame *frames_outermost_user(const frame_list *frames);
/* The socket behind a descriptor, which may be NULL or of another kind. */
const struct socket *file_socket(const struct snapshot *snapshot, const struct descriptor *file);
/* The innermost frame of the user's own code, in Python if there is one. */
const struct frame *thread_user_frame(const struct thread *thread);
/* The stack that says most: the Python one if there is one. */
const frame_list *thread_frames(const struct thread *thread);
bool process_has_inode(const struct process *process, uint64_t inode);
/* The process's first thread, unless a framework runs the program in another. */
bool thread_is_main(const struct process *process, const struct thread *thread);
bool process_stopped(const struct process *process);
/* That of its oldest process. */
double snapshot_age(const struct snapshot *snapshot);

/* Restores order and labels after a snapshot was filled or loaded. */
void snapshot_finish(struct snapshot *snapshot);
