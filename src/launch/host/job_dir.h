/* A job's private directory on one host:
 *
 *   state.json  a job_state, padded and rewritten in place, so that a full disk cannot lose it
 *   output      a spool
 *   control     a FIFO, which has a reader for as long as the job has a supervisor
 *   ledger      see handover/handover.h
 *   run-dir     a link to the directory that the user has named with --run-dir
 *   called-off  is there once `unstall stop` has been here
 *
 * Each round of a job has one.
 * It is under the state directory, unless that is on a network file system, which could stall the
 * job's output, or is full. It is then under /tmp, or failing that $TMPDIR. */
#pragma once

#include "launch/host/spool.h"
#include "launch/message.h"

#define JOB_DIR_LEDGER "ledger"
#define JOB_DIR_RUN_LINK "run-dir"

struct job_dir {
    const char *path;
    int lock, state, output;
    int control; /* The maker's reads. A finder's writes, and is -1 if there is no reader. */
};

#define JOB_DIR_CLOSED ((struct job_dir){NULL, -1, -1, -1, -1})

/* Fills in `state->node`, makes the directory, and removes the oldest of ended jobs. On failure
 * `ret->path` is the last place that was tried. */
int job_dir_make(struct arena *arena, struct job_state *state, struct job_dir *ret,
                 struct spool *ret_spool);
int job_dir_open(const char *path, struct job_dir *ret);
/* Opens that of the latest round. `rank` decides only between hosts that share both a disk and a
 * name. */
int job_dir_find(struct arena *arena, const char *job, int rank, struct job_dir *ret);
void job_dir_close(struct job_dir *dir);
void job_dir_remove(const char *path);
/* This host's jobs, the newest first. */
job_state_list job_dir_list(struct arena *arena);

int job_dir_write_state(const struct job_dir *dir, const struct job_state *state);
int job_dir_read_state(struct arena *arena, const struct job_dir *dir, struct job_state *ret);
/* For a finder: whether the job still has its supervisor. */
bool job_dir_supervised(const struct job_dir *dir);

/* Marks all of the job's rounds on this host, so that no launcher starts another. */
void job_dir_call_off(const char *job);
bool job_dir_called_off(const struct job_dir *dir);
/* The same for any of its rounds. */
bool job_dir_any_called_off(const char *job);

struct stop_request {
    int32_t signal, grace_ms;
};

static inline struct stop_request stop_request_make(int signo, double grace) {
    return (struct stop_request){signo, (int32_t)MIN(grace * 1000, INT32_MAX)};
}

/* The reader takes these whole from `control`. */
int job_dir_ask_stop(const struct job_dir *dir, struct stop_request request);
