/* Takes one snapshot of a job, on the calling thread. Any read may block for ever: sampler.h runs
 * this under a deadline. */
#pragma once

#include "logs/scanner.h"
#include "probe/proc.h"
#include "probe/source.h"

struct survey;

/* Where a job begins. It is the roots, their descendants, and the orphans that the reapers adopt.
 */
struct origin {
    int_list roots, reapers;
    /* If we started it: the process whose stdout and stderr it got, and their sizes then. */
    int starter;
    int64_t output_sizes[2];
    /* Only the processes, their ranks and their stacks are wanted, which is several times quicker.
     * Such snapshots support no verdict. */
    bool stacks_only;
    /* With that, and if it is not empty, the host is not searched again. It must outlive the
     * sampler. */
    proc_census census;
};

struct survey_request {
    struct plan plan;
    int_list own, relays; /* Our processes, and those of them that carry the job's output. */
    int_list unresponsive;
    incident_list relayed; /* Found in the output that came through us. */
    bool keep_off_files;   /* A read of one of the job's files has not returned. */
};

/* Where a survey has got to, for another thread to see. */
struct survey_progress {
    _Atomic pid_t reading; /* The process being read, 0 for none, or READING_FILES. */
    _Atomic double due;    /* When the current step should be over, on the steady clock. */
};

/* With `fresh`, output from before now is read too. */
struct survey *survey_open(const struct origin *origin, bool fresh);
/* Accepts a pointer to NULL. */
void survey_close(struct survey **pointer);
/* Fills all but the exits and incidents, allocating from `output->arena`. */
void survey_take(struct survey *survey, const struct survey_request *request,
                 struct survey_progress *progress, struct scan_output *output,
                 struct snapshot *ret);
