#include "probe/sampler.h"

#include "base/clock.h"
#include "probe/exits.h"
#include "probe/lookout.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

enum { STREAMS = 2, MAX_ATTEMPTS = 3, MAX_ABANDONED = 64 };

/* A step is given up only after this many checks find it overdue, so that a jump in time (we were
 * stopped, or the machine was) is not taken for a blocked read. */
enum { OVERDUE_CHECKS = 4 };
static const double CHECK_SECONDS = 0.25;

/* A thread, and everything that it touches. Whoever lets go of it last frees it. */
struct worker {
    atomic_int owners;
    atomic_bool dismissed;
    sem_t go, done;
    struct survey *survey;
    struct survey_progress progress;
    pid_t blocked_on;

    struct arena arena;
    struct survey_request request;
    struct scan_output output;
    struct snapshot snapshot;
};

struct sampler {
    struct worker *worker;
    struct worker *abandoned[MAX_ABANDONED];
    size_t abandoned_count;
    struct exits *exits;
    struct lookout *lookout;
    bool fresh;

    struct arena lists; /* Holds the lists in these. */
    struct origin origin;
    int_list own, relays;

    struct scanner scanners[STREAMS];
    struct arena pending;
    struct scan_output output; /* Its incidents wait in `pending` for the next snapshot. */
};

static void let_go(struct worker *worker) {
    if (atomic_fetch_sub(&worker->owners, 1) > 1)
        return;
    survey_close(&worker->survey);
    buf_release(&worker->output.text);
    arena_release(&worker->arena);
    free(worker);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    while (TEMP_FAILURE_RETRY(sem_wait(&worker->go)) == 0 && !worker->dismissed) {
        survey_take(worker->survey, &worker->request, &worker->progress, &worker->output,
                    &worker->snapshot);
        sem_post(&worker->done);
    }
    let_go(worker);
    return NULL;
}

static struct worker *start_worker(struct sampler *sampler) {
    struct worker *worker = must_alloc(sizeof *worker);
    worker->owners = 2;
    sem_init(&worker->go, 0, 0);
    sem_init(&worker->done, 0, 0);
    worker->survey = survey_open(&sampler->origin, sampler->fresh);
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, worker) != 0) {
        worker->owners = 1;
        let_go(worker);
        return NULL;
    }
    pthread_detach(thread);
    sampler->fresh = false;
    return worker;
}

static void dismiss(struct worker *worker) {
    worker->dismissed = true;
    sem_post(&worker->go);
    let_go(worker);
}

static void set_lists(struct sampler *sampler, const int_list *roots, const int_list *own,
                      const int_list *relays) {
    struct arena old = sampler->lists;
    sampler->lists = (struct arena){0};
    sampler->origin.roots = int_list_copy(&sampler->lists, roots);
    sampler->origin.reapers = int_list_copy(&sampler->lists, &sampler->origin.reapers);
    sampler->own = int_list_copy(&sampler->lists, own);
    sampler->relays = int_list_copy(&sampler->lists, relays);
    int_list_add(&sampler->lists, &sampler->own, getpid());
    arena_release(&old);
}

struct sampler *sampler_open(const struct origin *origin) {
    struct sampler *sampler = must_alloc(sizeof *sampler);
    sampler->origin = *origin;
    set_lists(sampler, &origin->roots, &sampler->own, &sampler->relays);
    if (!origin->stacks_only) {
        sampler->exits = exits_open();
        sampler->lookout = lookout_open();
    }
    sampler->fresh = true;
    sampler->output.arena = &sampler->pending;
    return sampler;
}

void sampler_close(struct sampler **pointer) {
    struct sampler *sampler = TAKE(*pointer);
    if (!sampler)
        return;
    if (sampler->worker) {
        survey_close(&sampler->worker->survey);
        dismiss(sampler->worker);
    }
    for (size_t i = 0; i < sampler->abandoned_count; i++)
        dismiss(sampler->abandoned[i]);
    for (size_t i = 0; i < STREAMS; i++)
        scanner_release(&sampler->scanners[i]);
    lookout_close(&sampler->lookout);
    exits_close(&sampler->exits);
    buf_release(&sampler->output.text);
    arena_release(&sampler->pending);
    arena_release(&sampler->lists);
    free(sampler);
}

void sampler_set_own(struct sampler *sampler, const int_list *own, const int_list *relays) {
    set_lists(sampler, &sampler->origin.roots, own, relays);
}

void sampler_feed(struct sampler *sampler, size_t stream, const char *bytes, size_t size,
                  bool gap) {
    struct scanner *scanner = &sampler->scanners[stream % STREAMS];
    if (gap)
        scanner_skip(scanner);
    sampler->output.time = clock_steady();
    scanner_feed(scanner, bytes, size, &sampler->output);
}

void sampler_reaped(struct sampler *sampler, int pid, int status) {
    exits_reaped(sampler->exits, pid, status);
}

const struct buf *sampler_output(const struct sampler *sampler) {
    return &sampler->output.text;
}

/* Tells the request what is still blocked, and dismisses the threads whose reads have returned. */
static void review_abandoned(struct sampler *sampler, struct arena *arena,
                             struct survey_request *request) {
    for (size_t i = sampler->abandoned_count; i-- > 0;) {
        struct worker *worker = sampler->abandoned[i];
        if (sem_trywait(&worker->done) == 0) {
            dismiss(worker);
            sampler->abandoned[i] = sampler->abandoned[--sampler->abandoned_count];
        } else if (worker->blocked_on == READING_FILES) {
            request->keep_off_files = true;
        } else {
            int_list_add(arena, &request->unresponsive, worker->blocked_on);
        }
    }
}

static bool await_worker(struct worker *worker) {
    for (int overdue = 0; overdue < OVERDUE_CHECKS;) {
        double until = MAX(worker->progress.due, clock_steady() + CHECK_SECONDS);
        struct timespec limit = clock_timespec(until);
        if (TEMP_FAILURE_RETRY(sem_clockwait(&worker->done, CLOCK_MONOTONIC, &limit)) == 0)
            return true;
        overdue = clock_steady() > worker->progress.due ? overdue + 1 : 0;
    }
    return false;
}

static bool run_worker(struct sampler *sampler, const struct plan *plan) {
    struct worker *worker = sampler->worker;
    worker->request = (struct survey_request){
        .plan = *plan,
        .own = int_list_copy(&worker->arena, &sampler->own),
        .relays = int_list_copy(&worker->arena, &sampler->relays),
    };
    worker->request.plan.focus = int_list_copy(&worker->arena, &plan->focus);
    FOR_EACH (incident, sampler->output.incidents) {
        struct incident *copy = LIST_PUSH(&worker->arena, worker->request.relayed);
        *copy = *incident;
        schema_own(&worker->arena, &incident_schema, copy);
    }
    review_abandoned(sampler, &worker->arena, &worker->request);
    worker->output = (struct scan_output){.arena = &worker->arena};
    worker->progress.due = clock_steady() + 1;
    sem_post(&worker->go);
    if (await_worker(worker))
        return true;
    worker->blocked_on = worker->progress.reading;
    sampler->abandoned[sampler->abandoned_count++] = TAKE(sampler->worker);
    return false;
}

static void collect(struct sampler *sampler, struct arena *arena, struct snapshot *snapshot) {
    struct worker *worker = sampler->worker;
    *arena = worker->arena;
    worker->arena = (struct arena){0};
    *snapshot = worker->snapshot;
    snapshot->incidents = worker->output.incidents;
    scan_keep_end(&sampler->output.text, worker->output.text.data, worker->output.text.len);
    buf_release(&worker->output.text);

    sampler->output.incidents = (incident_list){0};
    arena_release(&sampler->pending);
    if (sampler->exits)
        exits_update(sampler->exits, arena, snapshot);
    snapshot->outlook = lookout_latest(sampler->lookout, arena);

    /* A successor to this worker must know the orphans too. */
    int_list members = {0};
    FOR_EACH (process, snapshot->processes)
        int_list_add(arena, &members, process->pid);
    set_lists(sampler, &members, &sampler->own, &sampler->relays);
}

int sampler_take(struct sampler *sampler, const struct plan *plan, struct arena *ret_arena,
                 struct snapshot *ret) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        if (sampler->abandoned_count == MAX_ABANDONED) {
            SCOPED_ARENA struct arena scratch = {0};
            review_abandoned(sampler, &scratch, &(struct survey_request){0});
            break;
        }
        if (!sampler->worker && !(sampler->worker = start_worker(sampler)))
            return -EAGAIN;
        if (run_worker(sampler, plan)) {
            collect(sampler, ret_arena, ret);
            return 0;
        }
    }
    return -ETIMEDOUT;
}
