#include "job/clerk.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/scope.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { PATIENCE_SECONDS = 5, MOST_WAITING = 32 };

struct turn {
    bool taken;
    pthread_t thread;
};

/* A chore, with all that it needs to outlast its caller. */
struct errand {
    struct chore chore;
    struct turn before;
    struct arena arena;
    struct buf bytes;
};

static struct turn overdue; /* The latest that nobody has waited for. */
static atomic_int waiting, outcome;

static void errand_end(struct errand *errand) {
    buf_release(&errand->bytes);
    arena_release(&errand->arena);
    free(errand);
    waiting--;
}

static void *carry_out(void *argument) {
    struct errand *errand = argument;
    if (errand->before.taken)
        pthread_join(errand->before.thread, NULL);
    outcome = errand->chore.run(&errand->chore);
    errand_end(errand);
    return NULL;
}

static struct errand *errand_of(struct chore chore) {
    struct errand *errand = must_alloc(sizeof *errand);
    *errand = (struct errand){.chore = chore, .before = overdue};
    if (chore.bytes && chore.bytes->len)
        buf_add(&errand->bytes, chore.bytes->data, chore.bytes->len);
    errand->chore.bytes = &errand->bytes;
    errand->chore.directory = arena_strdup(&errand->arena, chore.directory);
    waiting++;
    return errand;
}

static bool ends_in_time(pthread_t thread) {
    struct timespec deadline = clock_timespec(clock_steady() + PATIENCE_SECONDS);
    return pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) == 0;
}

bool clerk_is_overdue(void) {
    overdue.taken = overdue.taken && pthread_tryjoin_np(overdue.thread, NULL) != 0;
    return overdue.taken;
}

int clerk_do(struct chore chore) {
    bool behind = clerk_is_overdue();
    if (waiting >= MOST_WAITING)
        return -ETIMEDOUT;
    struct errand *errand = errand_of(chore);
    pthread_t thread;
    if (pthread_create(&thread, NULL, carry_out, errand) != 0) {
        errand_end(errand);
        return behind ? -ETIMEDOUT : chore.run(&chore);
    }
    if (!behind && ends_in_time(thread))
        return outcome;
    overdue = (struct turn){true, thread};
    return -ETIMEDOUT;
}

const char *clerk_error(int error) {
    return error == -ETIMEDOUT ? "it does not answer" : strerror(-error);
}
