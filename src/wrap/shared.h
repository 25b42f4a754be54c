/* The memory that the wrapper's processes share. It outlives any one of them, so a relay or a
 * watcher that starts again finds here all that it needs. */
#pragma once

#include "wrap/bell.h"
#include "wrap/ring.h"
#include "wrap/slate.h"
#include "wrap/wrap.h"

#include <signal.h>
#include <sys/types.h>

enum { MAX_RELAYS = 2, STATUS_UNKNOWN = -1, KIN_SLOTS = 1024 };
enum { WORDS_MAX = 16 * 1024 }; /* The longest message on `words_fd`. */
/* Written by the keeper, the watcher and the steward. */
enum { SLATE_STATE, SLATE_READING, SLATE_MEMORY, SLATE_COUNT };

struct shared_relay {
    _Atomic pid_t pid;
    int bell;               /* Rung when `job_ended`, `round` or `closing` changes. */
    _Atomic uint64_t start; /* Where the attempt's output begins. */
    _Atomic uint64_t sent;  /* How much of the ring has reached the destination. */
    _Atomic uint64_t end;   /* Where the job's output ends, once `collected`. */
    atomic_int collected;   /* The latest `round` of which the ring holds all that the job wrote. */
    atomic_bool lingering;  /* All is delivered, and the relay stays only for a daemon. */
    struct ring ring;
};

/* Descriptors have the same number in every process that holds them. */
struct shared {
    pid_t keeper;
    _Atomic pid_t job, watcher, witness, steward;
    int memory_fd; /* This memory; -1 if it would not survive an exec. */
    int words_fd;  /* Carries wrap_say's messages to the relay of stderr. */
    int keeper_bell;
    int steward_bell, watcher_bell; /* -1 unless `stewarded`. */
    bool on_terminal, stewarded;
    uint64_t ending_signals; /* Those that ask the job to end, as a mask like /proc's. */

    /* Of the latest attempt. Before the first, the job counts as ended. */
    struct attempt_facts facts;
    atomic_int watchers;        /* How many have started. */
    atomic_bool exec_failed;    /* There is no job to watch. */
    atomic_bool interrupted;    /* One of `ending_signals` has reached the keeper. */
    atomic_int stop_signal;     /* What stopped the job, until the keeper takes note. */
    atomic_bool keeper_stopped; /* It has stopped itself, because the job is stopped. */
    atomic_bool job_ended;
    atomic_int job_status;
    atomic_uint sightings[NSIG]; /* Signals that the witness got, until the keeper takes note. */

    atomic_int round;    /* Grows whenever the relays will have to collect once more. */
    atomic_bool closing; /* Nothing more will be said. */

    /* Ending signals from outside the job, which are counted only for a steward. */
    atomic_uint interruptions;
    atomic_uint terminations, pardoned; /* The SIGTERMs among them. */
    atomic_int other_interruption;      /* The latest of the rest. */
    _Atomic uint64_t kin[KIN_SLOTS];    /* See kin.h. */

    /* The steward's orders. */
    atomic_int ordered, condemned; /* Numbers of attempts. */
    _Atomic int64_t redo_until;
    atomic_int conclusion; /* A wait status, or STATUS_UNKNOWN. */
    _Atomic int64_t steward_connects;
    atomic_int missed_calls; /* Of the keeper's, since the steward last looked. */

    /* The first `streams` relays carry output. One more may be there only to speak. */
    size_t relay_count, streams;
    struct shared_relay relays[MAX_RELAYS];
    struct slate slates[]; /* Only if `stewarded`. The note comes after them. */
};

/* Makes the calling process the keeper. */
int shared_create(const char *note, bool stewarded, struct shared **ret);
/* Maps it again after an exec; -EINVAL unless `fd` is such memory and the caller its watcher. */
int shared_attach(int fd, struct shared **ret);
const char *shared_note(const struct shared *shared);
/* Forgets the last attempt, none of whose helpers may be left. */
void shared_start_afresh(struct shared *shared, struct attempt_facts facts);

/* As wrap_helpers. */
size_t shared_helpers(const struct shared *shared, pid_t *ret_pids, size_t size);
/* Whether recovery waits for the keeper to replace the steward or the watcher. */
bool shared_lacks_helper(const struct shared *shared);
/* For a process that has been reaped. Says whether it was the witness. */
bool shared_forget_witness(struct shared *shared, pid_t pid);
/* As wrap_say. */
void shared_say(const struct shared *shared, const char *text);
/* As wrap_condemned. */
bool shared_condemned(const struct shared *shared);
/* As in struct attempt_state. */
int shared_interruption(const struct shared *shared);

/* Tells the relays to collect the job's last output. */
void shared_announce_end(struct shared *shared);
/* After that: has them collect what has come since. */
void shared_collect_again(struct shared *shared);
/* Whether a relay has done so. It waits for that until a steady-clock deadline, which may be 0. */
bool shared_collected(struct shared *shared, size_t relay, double deadline);
/* Changes a word, and wakes those in shared_await. */
void shared_publish(atomic_int *word, int value);
/* Waits until a word is no longer `old`, or a steady-clock deadline has passed. */
void shared_await(atomic_int *word, int old, double deadline);

static inline uint64_t signal_bit(int signo) {
    return UINT64_C(1) << (signo - 1);
}
