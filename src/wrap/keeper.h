/* The inside of the keeper. keeper.c is its course from start to end, attempt.c starts the job, and
 * duties.c is what it does whenever it waits. */
#pragma once

#include "wrap/end_watch.h"
#include "wrap/forward.h"
#include "wrap/job.h"
#include "wrap/outputs.h"
#include "wrap/stewardship.h"

struct keeper {
    const struct wrap_options *options;
    struct shared *shared;
    struct inheritance inheritance;
    struct outputs outputs;
    struct forwarder forwarder;
    struct stewardship stewardship;

    /* Of the latest attempt. */
    struct end_watch job_end;
    pid_t watcher; /* 0 if there is none. */
    int watchers, witnesses;
    int stop_signal;      /* The job is, or may soon be, stopped by this. */
    bool stop_received;   /* The keeper has got that too. */
    double stop_deadline; /* Until when to look for that. */
};

/* Starts the watcher, which starts the job and the witness. */
int attempt_begin(struct keeper *keeper, int number);

/* Waits until something happens or the deadline passes. Says whether a signal came from outside. */
bool keeper_step(struct keeper *keeper, double deadline);
void keeper_note_job_end(struct keeper *keeper);
