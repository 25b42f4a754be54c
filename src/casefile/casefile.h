/* All that can be learnt of a past or present run from what it left: for `report` and `compare`. */
#pragma once

#include "logs/inquiry/inquiry.h"
#include "model/timeline.h"
#include "record/recording.h"

enum casefile_source { CASEFILE_RUN, CASEFILE_RECORDING, CASEFILE_LOGS };

enum milestone_kind { MILESTONE_START, MILESTONE_VERDICT, MILESTONE_RESTART, MILESTONE_END };

/* An event of the run. */
struct milestone {
    enum milestone_kind kind;
    double time;
    int attempt;      /* 0 without recovery options. */
    enum state state; /* Of a verdict. */
    const char *text; /* "rank 2 is stopped", "exit status 1" */
};

/* Every string is clean and masked, and a part that the source lacks is empty. */
struct casefile {
    enum casefile_source source;
    const char *name; /* The last part of its path. */
    /* What the run is to be remembered for: its last verdict if that is an alarm; else, if it was
     * restarted, the alarm behind the last restart; else the last. A job that ends while it is
     * stuck or slow is remembered for that, unless its end has a cause of its own. */
    struct verdict verdict;
    /* The findings of its last `slow` verdict, whatever came after; else empty. */
    LIST(struct finding) waste;
    const char *outcome; /* "finished after 2 restarts", "still running"; may be NULL. */
    /* Only from CASEFILE_LOGS: quotes, candidates and what is ruled out. */
    struct log_verdict logs;
    LIST(struct milestone) milestones;
    /* From a recording, the part that it covers. */
    struct timeline timeline;
    holdup_list waits; /* At the verdict. */
    /* At the verdict too, for report_stacks; both NULL if there is no recording. */
    const struct history *history;
    const struct snapshot *snapshot;
    double snapshot_age;  /* If the job had ended, they are from this much earlier; else 0. */
    const char *output;   /* The end of the job's. */
    string_list problems; /* What could not be read, though the rest could. */

    struct casefile_store *store; /* Owns all of the above. */
};

/* Reads one run directory or attempt's folder, one recording, or any number of logs, telling them
 * by their contents. Of several hosts' directories, or a folder that holds them, it takes the one
 * that knows most. If there is nothing to show it fails, and `problem` is told why. */
int casefile_open(const string_list *paths, struct casefile *ret, struct buf *problem);
/* Accepts a zeroed one. */
void casefile_release(struct casefile *casefile);
