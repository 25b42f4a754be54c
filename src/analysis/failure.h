/* Finds the first failure among a job's exits and tracebacks, and sets its echoes aside. */
#pragma once

#include "analysis/history.h"

/* For the traceback to reach us: a launcher prints it only after it has ended the other ranks. */
#define OUTPUT_SECONDS 5.0

enum ending {
    ENDING_FAULT,   /* An error of its own. */
    ENDING_QUIET,   /* Status 0, or a request to stop: a fault only if others needed it. */
    ENDING_ECHO,    /* It failed because a peer had. */
    ENDING_TIMEOUT, /* It gave up waiting for someone else. */
};

struct failure {
    const struct process_track *process;
    double time;
    enum ending ending;
    const struct incident *incident; /* What it printed; may be NULL. */
    /* Nobody saw its status, and the incident may be an error that it handled: it came well before
     * the end, or had come before. */
    bool doubtful;
};

typedef LIST(struct failure) failure_list;

/* The ranks (or main programs) that have exited or raised, or were shutting down when a peer missed
 * them; earliest first. */
failure_list failures_find(struct arena *arena, const struct history *history);
/* The signal that ended a process, directly or as a shell reports it; or 0. */
int failure_signal(const struct process_track *process);
