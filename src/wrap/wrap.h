/* Runs a job so that it cannot tell, and gives a watcher a safe seat beside it.
 *
 *   keeper (the caller) -> watcher -> job
 *
 * The keeper owns the signals and the exit status, relays own the output, and neither depends on
 * the watcher: it may crash, hang or be killed. Keeper and watcher are both subreapers. */
#pragma once

#include "wrap/steward.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The watcher's view of the wrapper. All its functions but wrap_say are for the watcher's main
 * thread. */
struct wrap_link;

struct wrap_options {
    char *const *argv;    /* Our own, so that a watcher that crashed can execute itself again. */
    char *const *command; /* The job. */
    bool capture;         /* False leaves stdout and stderr alone. */
    const char *const *withheld; /* Variables that the job is not to have, ending in NULL. */
    const char *note;            /* Handed to every watcher of this job; see wrap_note. */
    /* Runs in the watcher until the job has ended, and has WRAP_LAST_WORDS seconds more to return.
     * It does not run if the command cannot be executed. The watcher has a session of its own,
     * /dev/null as 0, 1 and 2, and none of the caller's other descriptors. It blocks SIGCHLD and
     * ignores all other signals but those of a crash, and its children inherit that. */
    void (*watch)(struct wrap_link *link);
    /* Runs in the steward. NULL for a job of one attempt, which then begins at once. */
    void (*steward)(struct wrap_post *post);
    bool once; /* No attempt will follow the first, so an outer `run`'s number is left in place. */
    double steward_patience; /* 0 for STEWARD_PATIENCE. */
};

enum {
    WRAP_LAST_WORDS = 3,
    WRAP_EXIT_FAILED = 125,
    WRAP_EXIT_CANNOT_RUN = 126,
    WRAP_EXIT_NOT_FOUND = 127,
};

/* Call before anything with side effects. In a watcher that is starting again it runs `watch` and
 * never returns; elsewhere it does nothing. */
void wrap_resume(char *const *argv, void (*watch)(struct wrap_link *link));
/* Ends as the job does: with its status, or by its signal. */
_Noreturn void wrap_run(const struct wrap_options *options);

const char *wrap_note(const struct wrap_link *link);
pid_t wrap_job(const struct wrap_link *link);
pid_t wrap_keeper(const struct wrap_link *link);
/* How many watchers of this attempt came before this one. */
int wrap_predecessors(const struct wrap_link *link);
/* The wrapper's own processes, this one included: gives the count, at most `size`. */
size_t wrap_helpers(const struct wrap_link *link, pid_t *ret_pids, size_t size);
/* Whether someone has asked the whole job to end since this attempt began: the keeper has got a
 * SIGINT, SIGQUIT, SIGTERM or SIGHUP that the caller was not ignoring. */
bool wrap_interrupted(const struct wrap_link *link);

/* Readable when wrap_reap has something to do. */
int wrap_wake_fd(const struct wrap_link *link);
/* Reaps adopted orphans, calling `reaped` with each one's wait status. True once the job itself
 * has ended; `ret_status` is then its wait status, or -1 if only the keeper can know it.
 * This is also how the keeper learns that the job has stopped itself, so call it promptly. Children
 * of other threads and ptrace stops are left alone. `reaped` may be NULL. */
bool wrap_reap(struct wrap_link *link, void (*reaped)(void *, pid_t pid, int status), void *context,
               int *ret_status);

/* One for each relay. Output that goes to a regular file has none: read the file, which
 * stays open as the keeper's descriptor 1 or 2. */
size_t wrap_streams(const struct wrap_link *link);
/* The next bytes of a relayed stream; 0 if there are none. The copy is lossy: where the job wrote
 * faster than this was called, or in a flood (flood.h), bytes are skipped and `ret_gap` is set.
 * After the job has ended, it includes the job's last FLOOD_END bytes at least. Each watcher starts
 * at the oldest byte kept of its attempt. */
size_t wrap_read(struct wrap_link *link, size_t stream, char *ret_bytes, size_t size,
                 bool *ret_gap);
/* The relay of a stream, whose descriptor 1 is the real destination; 0 once it has ended. */
pid_t wrap_relay(const struct wrap_link *link, size_t stream);

/* Shows `text` (whole lines) on the real stderr, starting on a line of its own. Never blocks: what
 * cannot be written now follows later, within bounds. */
void wrap_say(struct wrap_link *link, const char *text);
/* Whether the real stderr is a terminal. */
bool wrap_on_terminal(const struct wrap_link *link);

struct attempt_facts {
    int number;              /* 0 if there is no steward. */
    int64_t redo_until;      /* From steward_begin. */
    double began;            /* On the steady clock. */
    int64_t output_sizes[2]; /* Of stdout and stderr by then, where those are files. */
};

struct attempt_facts wrap_attempt(const struct wrap_link *link);
/* Whether the steward is about to end the job. That makes wrap_wake_fd readable, and counts for
 * wrap_interrupted. */
bool wrap_condemned(const struct wrap_link *link);
/* Replaces what steward_reading gives: whole or not at all, and SLATE_SIZE at most. Without a
 * steward nothing is kept. */
int wrap_tell_steward(struct wrap_link *link, const struct buf *reading);
/* Appends that, so that a watcher can go on from its predecessor's. */
void wrap_last_told(struct wrap_link *link, struct buf *out);
/* How many of the host's failed TCP connections were the stewards'. */
int64_t wrap_steward_connects(const struct wrap_link *link);
