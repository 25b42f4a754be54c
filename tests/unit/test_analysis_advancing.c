/* A property: a job that advances is never stuck, wherever its threads are caught and whenever they
 * are sampled. The jobs are made up from the catalog's frames. */
#include "analysis/analysis.h"
#include "analysis/scene.h"
#include "base/text.h"
#include "chance.h"
#include "model/catalog.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { JOBS = 500, SAMPLES = 80, MOST_RANKS = 4, FIRST_PID = 100, THREADS = 3, FILES = 5 };

struct rank {
    struct process process, child; /* As they were last caught. */
    struct socket link;
    int64_t step;
    double stepped; /* When that last rose. */
};

struct job {
    struct arena arena;
    struct analysis analysis;
    struct rank ranks[MOST_RANKS];
    int world;
    int worker; /* The rank that computes all through a step while the rest wait for it, or -1. */
    double now, step_time;
    struct loop loop;
    int64_t failed_connects;
};

static void job_release(struct job *job) {
    analysis_release(&job->analysis);
    arena_release(&job->arena);
}

static const char *fitting(struct arena *arena, const char *pattern) {
    char *text = arena_strdup(arena, pattern);
    for (char *star = text; (star = strchr(star, '*'));)
        *star = 'x';
    return text;
}

static int any_peer(const struct job *job) {
    return any_below((size_t)job->world);
}

/* The activity is drawn first, since some have a hundred rows and some have one. */
static struct frame library_frame(struct job *job, enum row_kind kind, activity_set allowed) {
    const struct catalog *catalog = catalog_get();
    const struct catalog_row *row = NULL;
    while (!row) {
        activity_set wanted = DOING(any_below(ACT_CALLBACK + 1)) & allowed;
        size_t fits = 0;
        FOR_EACH (other, catalog->rows)
            if (other->kind == kind && DOING(other->activity) & wanted && one_in(++fits))
                row = other;
    }
    struct frame frame = {.function = fitting(&job->arena, row->function), .line = 1};
    *(kind == ROW_PYTHON ? &frame.file : &frame.module) = fitting(&job->arena, row->place);
    return frame;
}

static struct frame user_frame(struct job *job) {
    static const char *const texts[] = {"time.sleep(1)", "with lock:", "batch = next(loader)",
                                        "loss.item()",   "input()",    "while not done.wait(1):"};
    struct frame frame = {.function = "work",
                          .file = "/src/train.py",
                          .line = 30 + any_below(3),
                          .text = ANY_OF(texts),
                          .in_branch = one_in(2),
                          .target.lock = (uint64_t)any_below(3)};
    if (one_in(2))
        *LIST_PUSH(&job->arena, frame.holds) = 1 + (uint64_t)any_below(2);
    if (one_in(2))
        frame.loop = (struct loop){.first = 29,
                                   .last = 33,
                                   .depth = 1,
                                   .header = "while True:",
                                   .open_ended = true,
                                   .polls = one_in(2),
                                   .locks = one_in(3),
                                   .connects = one_in(3),
                                   .catches = one_in(2)};
    return frame;
}

static struct call any_call(struct job *job) {
    struct call call = {.kind = CALL_NONE + any_below(CALL_OTHER),
                        .name = "call",
                        .timed = one_in(3),
                        .process_shared = one_in(3)};
    call.kind = one_in(3) ? CALL_FUTEX : call.kind;
    *LIST_PUSH(&job->arena, *(call.kind == CALL_WRITE ? &call.writing : &call.reading)) =
        any_below(FILES);
    return call;
}

/* Puts a thread anywhere, in any wait. The outermost of the user's frames is added later. */
static void move_anywhere(struct job *job, struct thread *thread) {
    /* These two say that the frames further out are not the program's own. */
    activity_set inner = ~(DOING(ACT_FORKED) | DOING(ACT_SPAWNED));
    /* A result does wait for a callback or an input pipeline, so a fault there ends the steps. */
    if (job->worker >= 0)
        inner &= ~(DOING(ACT_CALLBACK) | DOING(ACT_LOADER));
    struct arena *arena = &job->arena;
    thread->state = ANY_OF(((int[]){'S', 'S', 'S', 'S', 'R', 'D', 'T'}));
    thread->call = thread->state == 'R' ? (struct call){.kind = CALL_NONE} : any_call(job);
    thread->python = thread->native = (frame_list){0};
    for (int count = any_below(3); count > 0; count--) {
        struct frame frame = library_frame(job, ROW_PYTHON, inner);
        frame.target.thread = (uint64_t)any_below(THREADS + 1);
        if (one_in(3))
            *LIST_PUSH(arena, frame.target.ranks) = any_peer(job);
        *LIST_PUSH(arena, thread->python) = frame;
    }
    *LIST_PUSH(arena, thread->python) = user_frame(job);
    if (one_in(2))
        *LIST_PUSH(arena, thread->native) = library_frame(job, ROW_NATIVE, inner);
}

/* In any collective of all ranks, or in a wait for a result that needs one. */
static void move_to_peers(struct job *job, struct thread *thread) {
    const activity_set waits = DOING(ACT_COLLECTIVE) | DOING(ACT_BACKWARD) | DOING(ACT_DEVICE);
    thread->state = 'S';
    thread->call = (struct call){.kind = CALL_FUTEX, .name = "futex", .timed = one_in(2)};
    thread->python = thread->native = (frame_list){0};
    *LIST_PUSH(&job->arena, thread->python) = library_frame(job, ROW_PYTHON, waits);
}

static struct process new_process(struct job *job, int pid, int parent, int threads) {
    struct process process = {.pid = pid,
                              .parent = parent,
                              .started = pid,
                              .name = "python",
                              .command = "python train.py",
                              .python = "CPython 3.12"};
    for (int i = 0; i < threads; i++) {
        struct thread *thread = LIST_PUSH(&job->arena, process.threads);
        *thread = (struct thread){.tid = pid + 1000 * i, .ident = 1 + (uint64_t)i, .sleeps = 1};
        move_anywhere(job, thread);
    }
    for (int fd = 0; fd < FILES; fd++)
        *LIST_PUSH(&job->arena, process.files) =
            (struct descriptor){.fd = fd,
                                .kind = fd == FILES - 1 ? FILE_SOCKET : any_below(FILE_DEVICE + 1),
                                .inode = (uint64_t)(fd == FILES - 1 ? pid : 1 + any_below(3)),
                                .reads = one_in(2),
                                .writes = one_in(2)};
    return process;
}

static void begin_job(struct job *job) {
    bool counted = one_in(2);
    job->loop = (struct loop){.first = 9,
                              .last = 20,
                              .depth = 1,
                              .outermost = 9,
                              .header = counted ? "for step in range(n):" : "while True:",
                              .open_ended = !counted,
                              .catches = one_in(4)};
    for (int number = 0; number < job->world; number++) {
        struct rank *rank = &job->ranks[number];
        int pid = FIRST_PID + number;
        rank->process = new_process(job, pid, 1, 1 + any_below(THREADS));
        rank->child = new_process(job, pid + MOST_RANKS, pid, 1);
        rank->process.in_group = job->world > 1;
        if (job->world > 1)
            *LIST_PUSH(&job->arena, rank->process.claims) =
                (struct claim){RANK_FROM_ENVIRONMENT, number, job->world};
        rank->link = (struct socket){.inode = (uint64_t)pid,
                                     .peer = FIRST_PID + (uint64_t)any_peer(job),
                                     .state = SOCKET_CONNECTED,
                                     .tcp = true,
                                     .remote = "192.0.2.1:40000",
                                     .local_port = 40000,
                                     .remote_port = 40000};
        if (job->worker >= 0)
            move_to_peers(job, rank->process.threads.at);
    }
}

/* A step takes some work, and may end at the very place where the last sample found it. */
static void let_run(struct job *job, struct rank *rank, double seconds) {
    struct thread *first = rank->process.threads.at;
    int64_t step = (int64_t)(job->now / job->step_time);
    bool stepped = step != rank->step, works = rank - job->ranks == job->worker;
    rank->step = step;
    rank->stepped = (double)step * job->step_time;
    first->cpu += works ? seconds : stepped ? seconds * any_between(0.001, 1) : 0;
    first->sleeps += stepped && !works;
    first->asleep = works ? 0 : job->now - rank->stepped;
    if (works)
        *first = (struct thread){.tid = first->tid,
                                 .state = 'R',
                                 .cpu = first->cpu,
                                 .sleeps = 1,
                                 .call.kind = CALL_NONE};
    else if (stepped && one_in(4))
        (job->worker >= 0 ? move_to_peers : move_anywhere)(job, first);
    FOR_EACH (thread, rank->process.threads)
        if (thread != first && one_in(30))
            move_anywhere(job, thread);
    if (one_in(30))
        move_anywhere(job, rank->child.threads.at);
    rank->link.silent = rank->link.unanswered = job->now;
    rank->link.retries = one_in(10) ? any_below(12) : rank->link.retries;
}

/* As a probe would see it at that depth. */
static struct process seen(const struct job *job, struct arena *arena, struct process process,
                           enum depth depth) {
    __typeof__(process.threads) all = process.threads;
    process.age = job->now;
    process.state = all.at[0].state;
    process.threads.len = process.threads.cap = 0;
    FOR_EACH (thread, all) {
        struct thread *copy = LIST_PUSH(arena, process.threads);
        process.cpu += thread->cpu;
        *copy = *thread;
        copy->native.len = depth == DEPTH_NATIVE ? thread->native.len : 0;
        if (depth == DEPTH_STEPS)
            *copy = (struct thread){.tid = copy->tid, .cpu = copy->cpu, .python = copy->python};
    }
    process.files.len = depth == DEPTH_STEPS ? 0 : process.files.len;
    return process;
}

static struct snapshot sample(struct job *job, struct arena *arena, enum depth depth) {
    struct snapshot snapshot = {.time = 1766655600 + job->now,
                                .steady = 500 + job->now,
                                .depth = depth,
                                .failed_connects = job->failed_connects += any_below(3)};
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->world; rank++) {
        *LIST_PUSH(arena, snapshot.processes) = seen(job, arena, rank->process, depth);
        *LIST_PUSH(arena, snapshot.processes) = seen(job, arena, rank->child, depth);
        if (depth > DEPTH_STEPS)
            *LIST_PUSH(arena, snapshot.sockets) = rank->link;
    }
    schema_own(arena, &snapshot_schema, &snapshot);
    FOR_EACH (process, snapshot.processes) {
        if (process->parent != 1)
            continue;
        int number = process->pid - FIRST_PID;
        struct frame frame = {.function = "<module>",
                              .file = "/src/train.py",
                              .line = 12,
                              .text = "train()",
                              .loop = job->loop,
                              .state = number == job->worker ? any_bits() : 1};
        *LIST_PUSH(arena, frame.counters) =
            (struct counter){.name = "step", .value = job->ranks[number].step};
        *LIST_PUSH(arena, process->threads.at[0].python) = frame;
    }
    snapshot_finish(&snapshot);
    return snapshot;
}

/* Mostly the plan's; but a watcher may be asked early, or be held up for any time. */
static double any_gap(const struct plan *plan) {
    return one_in(20) ? any_between(0, 300) : one_in(3) ? any_between(0.001, 6) : plan->interval;
}

/* Gives the first verdict of `stuck` or `failed`, or NULL. */
static const char *false_alarm(struct job *job, int samples) {
    for (int number = 0; number < samples; number++) {
        SCOPED_ARENA struct arena arena = {0};
        const struct plan *plan = job->analysis.history.now ? &job->analysis.plan : &FIRST_PLAN;
        const struct verdict *verdict = &job->analysis.verdict;
        double gap = any_gap(plan);
        job->now += gap;
        for (int rank = 0; rank < job->world; rank++)
            let_run(job, &job->ranks[rank], gap);
        struct snapshot snapshot = sample(job, &arena, one_in(4) ? DEPTH_NATIVE : plan->depth);
        analysis_step(&job->analysis, &snapshot);
        if (verdict->state == STATE_STUCK || verdict->state == STATE_FAILED)
            return arena_printf(&job->arena, "%s at sample %d, with steps of %.2f s: %s (%.1f s)",
                                state_names[verdict->state], number, job->step_time,
                                verdict->summary, verdict->stalled);
    }
    return NULL;
}

static void try_jobs(bool long_steps) {
    int alarms = 0;
    for (int number = 0; number < JOBS; number++) {
        chance_case((uint64_t)number);
        SCOPED(job_release) struct job job = {.world = 1 + any_below(MOST_RANKS), .worker = -1};
        job.worker = long_steps ? any_peer(&job) : -1;
        job.step_time = long_steps ? any_between(1, 1000) : any_between(0.01, PROOF_SECONDS);
        begin_job(&job);
        const char *alarm = false_alarm(&job, SAMPLES);
        if (alarm)
            print_error("job %d is %s\n", number, alarm);
        alarms += alarm != NULL;
    }
    assert_int_equal(alarms, 0);
}

static void a_job_with_quick_steps_is_never_stuck_wherever_it_is_caught(void **state) {
    (void)state;
    try_jobs(false);
}

static void a_step_of_any_length_is_never_stuck_while_a_rank_works(void **state) {
    (void)state;
    try_jobs(true);
}

static void a_dead_link_is_no_alarm_before_a_step_could_be_seen(void **state) {
    (void)state;
    SCOPED(job_release) struct job job = {.world = 2, .worker = -1, .now = 90, .step_time = 3};
    chance_case(0);
    begin_job(&job);
    for (int looks = 0; looks < 8; looks++, job.now += 0.25) {
        SCOPED_ARENA struct arena arena = {0};
        for (struct rank *rank = job.ranks; rank < job.ranks + job.world; rank++) {
            let_run(&job, rank, 0.25);
            rank->process.threads.len = 1;
            move_to_peers(&job, rank->process.threads.at);
            rank->link.retries = 10;
        }
        struct snapshot snapshot = sample(&job, &arena, DEPTH_WAITS);
        analysis_step(&job.analysis, &snapshot);
        assert_int_not_equal(job.analysis.verdict.state, STATE_STUCK);
    }
}

static void threads_that_wait_for_each_other_prove_nothing_while_a_rank_works(void **state) {
    (void)state;
    SCOPED(job_release) struct job job = {.world = 3, .worker = 2, .step_time = 1e9};
    chance_case(0);
    begin_job(&job);
    for (int looks = 0; looks < 20; looks++, job.now++) {
        SCOPED_ARENA struct arena arena = {0};
        for (int number = 0; number < job.worker; number++) {
            struct rank *rank = &job.ranks[number];
            struct thread first = {.tid = rank->process.pid, .state = 'S', .call.kind = CALL_FUTEX},
                          side = first;
            side.tid += 1000;
            *LIST_PUSH(&arena, first.python) =
                (struct frame){.function = "_engine_run_backward",
                               .file = "/site-packages/torch/autograd/graph.py"};
            *LIST_PUSH(&arena, side.python) = (struct frame){
                .function = "recv", .file = "/site-packages/torch/distributed/distributed_c10d.py"};
            *LIST_PUSH(&arena, side.python.at[0].target.ranks) = 1 - number;
            *LIST_PUSH(&arena, side.python) =
                (struct frame){.function = "work", .file = "/src/train.py"};
            rank->process.threads.len = rank->process.threads.cap = 0;
            *LIST_PUSH(&arena, rank->process.threads) = first;
            *LIST_PUSH(&arena, rank->process.threads) = side;
        }
        let_run(&job, &job.ranks[job.worker], 1);
        struct snapshot snapshot = sample(&job, &arena, DEPTH_WAITS);
        analysis_step(&job.analysis, &snapshot);
        assert_int_not_equal(job.analysis.verdict.state, STATE_STUCK);
    }
}

/* Else the properties could hold for want of any job that can be called stuck. */
static void the_same_jobs_are_often_stuck_once_their_steps_end(void **state) {
    (void)state;
    enum { FEW = 60 };
    int alarms = 0;
    for (int number = 0; number < FEW; number++) {
        chance_case((uint64_t)number);
        SCOPED(job_release)
        struct job job = {.world = 1 + any_below(MOST_RANKS), .worker = -1, .step_time = 1e9};
        begin_job(&job);
        alarms += false_alarm(&job, SAMPLES) != NULL;
    }
    print_message("%d of %d were\n", alarms, FEW);
    assert_true(alarms >= FEW / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_with_quick_steps_is_never_stuck_wherever_it_is_caught),
        cmocka_unit_test(a_step_of_any_length_is_never_stuck_while_a_rank_works),
        cmocka_unit_test(a_dead_link_is_no_alarm_before_a_step_could_be_seen),
        cmocka_unit_test(threads_that_wait_for_each_other_prove_nothing_while_a_rank_works),
        cmocka_unit_test(the_same_jobs_are_often_stuck_once_their_steps_end),
    };
    chance_begin();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
