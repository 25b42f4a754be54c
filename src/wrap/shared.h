/* The memory that the wrapper's processes share. It outlives any one of them, so a relay or a
 * watcher that starts again finds here all that it needs. */
#pragma once

#include "wrap/ring.h"

#include <signal.h>
#include <sys/types.h>

enum { MAX_RELAYS = 2, STATUS_UNKNOWN = -1 };

struct shared_relay {
    _Atomic pid_t pid;
    int bell;              /* Rung when `job_ended` or `closing` changes. */
    _Atomic uint64_t sent; /* How much of the ring has reached the destination. */
    _Atomic uint64_t end;  /* Where the job's output ends, once `collected`. */
    atomic_int collected;  /* The ring holds all that the job wrote. */
    atomic_bool lingering; /* All is delivered, and the relay stays only for a daemon. */
    struct ring ring;
};

/* Descriptors have the same number in every process that holds them. A bell is an eventfd. */
struct shared {
    pid_t keeper;
    _Atomic pid_t job, watcher, witness;
    int memory_fd; /* This memory; -1 if it would not survive an exec. */
    int words_fd;  /* Carries wrap_say's messages to the relay of stderr. */
    int keeper_bell;
    bool on_terminal;
    uint64_t ending_signals; /* Those that ask the job to end, as a mask like /proc's. */

    atomic_int watchers;        /* How many have started. */
    atomic_bool exec_failed;    /* There is no job to watch. */
    atomic_bool interrupted;    /* One of `ending_signals` has reached the keeper. */
    atomic_int stop_signal;     /* What stopped the job, until the keeper takes note. */
    atomic_bool keeper_stopped; /* It has stopped itself, because the job is stopped. */
    atomic_bool job_ended;
    atomic_int job_status;
    atomic_bool closing;         /* Nothing more will be said. */
    atomic_uint sightings[NSIG]; /* Signals that the witness got, until the keeper takes note. */

    /* The first `streams` relays carry output. One more may be there only to speak. */
    size_t relay_count, streams;
    struct shared_relay relays[MAX_RELAYS];
    char note[];
};

/* Makes the calling process the keeper. */
int shared_create(const char *note, struct shared **ret);
/* Maps it again after an exec; -EINVAL unless `fd` is such memory and the caller its watcher. */
int shared_attach(int fd, struct shared **ret);

/* Tells the relays to collect the job's last output. */
void shared_announce_end(struct shared *shared);
/* Changes a word, and wakes those in shared_await. */
void shared_publish(atomic_int *word, int value);
/* Waits until a word is no longer `old`, or a steady-clock deadline has passed. */
void shared_await(atomic_int *word, int old, double deadline);

int bell_create(void);
void bell_ring(int bell);
void bell_clear(int bell);

static inline uint64_t signal_bit(int signo) {
    return UINT64_C(1) << (signo - 1);
}
