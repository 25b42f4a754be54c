/* A whole job at one instant, small enough to make each second for thousands of ranks: what `top`,
 * the metrics and a run's timeline are made from. The rules of snapshot.h hold here too. */
#pragma once

#include "model/verdict.h"

/* Stored by name or by letter, never by number. */
enum occupation {
    OCCUPATION_UNSEEN, /* Its host is not heard, or it cannot be read. */
    OCCUPATION_STARTING,
    OCCUPATION_COMPUTING,
    OCCUPATION_PEERS,
    OCCUPATION_INPUT,
    OCCUPATION_COMPILING,
    OCCUPATION_SAVING,
    OCCUPATION_WAITING, /* For anything else: a lock, a server, a prompt, a timer. */
    OCCUPATION_STOPPED,
    OCCUPATION_FINISHED,
    OCCUPATION_FAILED,
    OCCUPATIONS,
};

/* "peers", for programs; "waiting for peers", for people. Both end in NULL. */
extern const char *const occupation_names[], *const occupation_words[];
/* One for each, so that no display has to rely on colour. */
#define OCCUPATION_LETTERS "?b#picswT.X"

/* Whether it can be a part of a step. */
static inline bool occupation_takes_time(enum occupation occupation) {
    return occupation >= OCCUPATION_COMPUTING && occupation <= OCCUPATION_STOPPED;
}

struct rank_view {
    int rank; /* -1 for the main program of a job without ranks. */
    enum occupation occupation;
    bool has_step;
    int64_t step; /* From an agent of an older release, it is its host's. */
    int device;   /* The index of the one that it uses, plus 1; 0 for none, or for several. */
};

/* Its use is as last read: some seconds ago if someone watches, and else up to five minutes. */
struct device_view {
    const char *model;
    int index;
    int busy;                          /* Percent; -1 if unknown. */
    int64_t memory_used, memory_total; /* 0 if unknown. */
};

typedef LIST(struct device_view) device_view_list;

struct host_view {
    const char *name;
    LIST(struct rank_view) ranks; /* In order. */
    device_view_list devices;     /* Those that the job uses. */
};

/* A part of the recent steps' time, as a mean over the ranks. */
struct expense {
    enum occupation occupation;
    double share;       /* All add up to 1. */
    struct place place; /* The line that takes most of it, if that is known. */
};

typedef LIST(struct expense) expense_list;

struct overview {
    double time;         /* Since 1970. */
    double began;        /* When the watcher did; 0 if unknown. */
    const char *command; /* The job's. */
    int attempt;         /* From 1; 0 without recovery options. */
    struct verdict verdict;
    LIST(struct host_view) hosts; /* In the job's order. */
    expense_list expenses;        /* The largest first; empty until there are enough samples. */
};

/* A thread in the wait graph. */
struct holdup {
    int_list ranks; /* Its own, and those that are like it; empty for a process outside the job. */
    const char *host; /* These two are the first one's, where several are joined. */
    int pid;
    const char *role;  /* "main thread", "loader worker", "thread prefetch", "outside the job" */
    const char *doing; /* "waits in barrier" */
    struct place place;
    bool at_fault;
    int_list waits_for; /* Indexes into the same list. They may form cycles, even of one. */
};

typedef LIST(struct holdup) holdup_list;

struct stack_line {
    struct place place; /* A native frame without a line has its library as the file. */
    bool user, native;
};

/* One rank, seen closely. */
struct closeup {
    int rank;
    const char *host;
    const char *note;              /* Why something is missing, or NULL. */
    LIST(struct stack_line) stack; /* Of its main thread, innermost first. */
    holdup_list chain;             /* From that thread to the end of its waits. */
};

extern const struct schema overview_schema, expense_schema, device_view_schema, holdup_schema,
    closeup_schema;

size_t overview_ranks(const struct overview *overview);
/* By rank, for qsort. */
int rank_view_order(const void *a, const void *b);
