/* What a process is computing on. The rules of snapshot.h hold here too. */
#pragma once

#include "base/list.h"
#include "model/schema.h"

/* An argument of the function that is being compiled. */
struct argument {
    const char *name;  /* "tokens", "batch.mask" */
    const char *shape; /* "(16, 32)"; NULL for a number... */
    double value;      /* ...which has this instead. */
};

typedef LIST(struct argument) argument_list;

/* A value that the training loop hands to something that takes it for this rank's own share. */
struct feed {
    const char *expression; /* As the source has it. */
    const char *consumer;   /* "pmap" */
    uint64_t hash;          /* Equal only for equal values. */
    int64_t elements;       /* Of the largest array that it is made of. */
    const char *file, *function, *text;
    int line;
};

typedef LIST(struct feed) feed_list;

struct batch_array {
    const char *name; /* "x", "batch['tokens']" */
    LIST(int64_t) shape;
};

/* Whose samples a batch holds, in a job of several ranks. */
enum batch_scope { SCOPE_UNKNOWN, SCOPE_RANK, SCOPE_JOB };

/* What one round of the training loop trains on. */
struct batch {
    int loop; /* Its first line. */
    LIST(struct batch_array) arrays;
    int64_t samples; /* 0 if that cannot be told. */
    enum batch_scope scope;
    string_list counters; /* The variables that count those rounds. */
};

struct workload {
    const char *compiled; /* The name of the function that is being compiled... */
    argument_list arguments;

    /* From the source, and only where the plan asks for a study: */
    int training_loop; /* The first line of the innermost loop that updates a model, or 0. */
    bool exchanges;    /* That loop, or a function that it calls, talks to other ranks. */
    bool parallel;     /* Its file is written for several ranks... */
    bool reads_rank;   /* ...or at least asks which one it is. */
    feed_list feeds;
    struct batch batch;
};

extern const struct schema workload_schema, argument_schema;
extern const char *const scope_names[];
