/* What the analysis says about a job. Strings are clean, and may be NULL. */
#pragma once

#include "base/list.h"
#include "model/cause.h"
#include "model/schema.h"

enum state { STATE_HEALTHY, STATE_IDLE, STATE_SLOW, STATE_STUCK, STATE_FAILED, STATE_UNKNOWN };
enum confidence { CONFIDENCE_LOW, CONFIDENCE_MEDIUM, CONFIDENCE_HIGH };

static inline bool is_alarm(enum state state) {
    return state != STATE_HEALTHY && state != STATE_IDLE;
}

struct place {
    const char *file; /* NULL if there is no such place. */
    int line;         /* 0 in native code without debug information; `file` is then the program. */
    const char *function;
    const char *text;
};

struct finding {
    enum cause cause;
    enum confidence confidence;
    int_list ranks;    /* Those at fault, never the victims. */
    int_list pids;     /* The processes at the end of the chain of waits. */
    string_list hosts; /* Theirs, in a pod's verdict. */
    struct place where;
    const char *summary;
    string_list evidence;
    const char *fix;
    const char *error; /* What a rank that crashed said. */
    bool hardware;     /* A device has itself reported a fault. */
    bool rank_unsure; /* The cause is proven, and only a doubt about the rank lowers the confidence.
                       */
};

/* Ranks that are at the same place, doing the same thing. */
struct rank_row {
    int_list ranks; /* Empty for a process that has no rank. */
    int pid;        /* Of the first of them. */
    struct place place;
    const char *doing; /* "waits in barrier"... */
    bool indirect;     /* ...or, with a subject of its own, "its worker waits for a lock". */
    bool follows;      /* They wait for other ranks. */
    string_list hosts; /* Theirs, in a pod's verdict. */
};

struct verdict {
    double time;
    const char *host; /* NULL in a pod's verdict... */
    int hosts;        /* ...which is about this many. */
    enum state state;
    /* False while the job has made no progress for too short a time to tell: the state is then
     * `healthy`, and the findings are only the reading so far. */
    bool settled;
    double ripens; /* Then, in how long that reading will be an alarm; else 0. Not stored. */
    bool pending;  /* Watching for longer may yet show waste, or worse. */
    int reminder;  /* Rises when a lasting finding is worth saying again. */
    bool ended;
    /* The option whose time has run out, such as "--max-startup", if the user has set one. */
    const char *limit;
    const char *waiver;  /* The one of the notes that says why such a limit cannot be applied. */
    const char *summary; /* For a verdict without findings. */
    double stalled;      /* For how long nothing has advanced. */
    bool has_step;
    int64_t step;
    double step_time;              /* 0 if unknown. */
    LIST(struct finding) findings; /* The root cause first. */
    LIST(struct rank_row) rows;    /* Those at fault first. */
    string_list notes;             /* What could not be seen. */
};

extern const char *const state_names[], *const confidence_names[];
extern const struct schema verdict_schema, finding_schema, place_schema;

/* Whether its cause is, even if its rank is not. */
bool finding_is_proven(const struct finding *finding);
/* Equal for two verdicts that say the same: state, first cause, ranks and line; and for a slow job,
 * its other causes and the reminder. */
uint64_t verdict_identity(const struct verdict *verdict);
/* Tells apart, too, what is no new alarm but must be passed on: a `limit` or a `waiver`. */
uint64_t verdict_revision(const struct verdict *verdict);
/* "rank 2", "ranks 0-1,5"; a long list is cut short and counted. */
const char *ranks_text(struct arena *arena, const int_list *ranks);
/* "host1", "host0, host2", "node[01-16]"; a long list is cut short and counted. */
const char *hosts_text(struct arena *arena, const string_list *hosts);
/* Whether they are one line of one file. */
bool place_equal(const struct place *a, const struct place *b);
/* "train.py:9", or the function and program where there is no line. */
const char *place_text(struct arena *arena, const struct place *place);
