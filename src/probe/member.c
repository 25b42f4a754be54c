#include "probe/member.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "probe/beliefs.h"
#include "probe/claims.h"
#include "probe/files.h"
#include "probe/hardware/backend.h"
#include "probe/interpreter.h"
#include "probe/permission.h"
#include "probe/scheduler.h"
#include "probe/traits.h"
#include "probe/workload.h"

#include <limits.h>
#include <string.h>

enum { MAX_THREADS = 4096 };

/* Until a process is this old, it may not have loaded its interpreter yet. */
static const double LOADING_SECONDS = 5;

void member_release(struct member *member) {
    py_close(&member->python);
    arena_release(&member->identity);
    arena_release(&member->seating);
    *member = (struct member){.pid = member->pid};
}

static void identify(struct member *member, uint64_t program) {
    SCOPED_ARENA struct arena scratch = {0};
    int64_t started = member->started;
    member_release(member);
    member->started = started;
    member->arguments = proc_arguments(&member->identity, member->pid);
    /* In the middle of an exec there are none yet. */
    member->program = member->arguments.len ? program : 0;
    member->fixed.command = proc_command(&member->identity, &member->arguments);
    string_list environment = proc_environment(&scratch, member->pid);
    claims_from_environment(&member->identity, &environment, &member->fixed);
    char directory[PATH_MAX];
    if (file_read_link(AT_FDCWD, proc_path(member->pid, "cwd").text, directory, sizeof directory) >
        0)
        member->directory = arena_strdup(&member->identity, directory);
    member->nested = proc_inner_id(member->pid) != 0;
}

static void open_python(struct member *member, double age) {
    SCOPED_ARENA struct arena scratch = {0};
    mapping_list mappings = memory_first_mappings(&scratch, member->pid);
    member->python_error = py_open(member->pid, &mappings, &member->interpreter, &member->python);
    if (!member->python_error)
        return;
    member->python_error = memory_mappings(&scratch, member->pid, &mappings);
    if (!member->python_error)
        member->python_error =
            py_open(member->pid, &mappings, &member->interpreter, &member->python);
    member->python_settled = member->python_error == -ENOTSUP ||
                             (member->python_error == -ENOEXEC && age > LOADING_SECONDS);
}

struct thread_seat *member_seat(const struct member *member, int tid) {
    FOR_EACH (seat, member->seats)
        if (seat->tid == tid)
            return seat;
    return NULL;
}

static void read_threads(struct member *member, struct arena *arena, struct member_request request,
                         struct process *process) {
    struct member before = *member;
    member->seating = (struct arena){0};
    memset(&member->seats, 0, sizeof member->seats);
    int_list tids = {0};
    (void)proc_numbers(&member->seating, proc_path(member->pid, "task").text, &tids);
    tids.len = MIN(tids.len, (size_t)MAX_THREADS);
    FOR_EACH (tid, tids) {
        struct thread thread = {.tid = *tid};
        int processor;
        const struct thread_seat *known = member_seat(&before, *tid);
        if (sched_read_state(arena, member->pid, &thread, &processor) < 0)
            continue;
        if (!request.stacks_only)
            sched_read_times(member->pid, !before.seats.len && process->age > 2 ? processor : -1,
                             &thread);
        struct thread_seat seat = {.tid = *tid, .sleeps = thread.sleeps};
        seat.inner_tid = known ? known->inner_tid : member->nested ? proc_inner_id(*tid) : *tid;
        seat.never_blocks = known && thread.sleeps <= known->sleeps + known->pauses;
        call_read(arena, member->pid, !process->unresponsive, &thread, &seat.registers);
        *LIST_PUSH(&member->seating, member->seats) = seat;
        struct thread *place = LIST_PUSH(arena, process->threads);
        if (*tid == member->pid) { /* Once pids have wrapped around, it is not the lowest. */
            *place = process->threads.at[0];
            place = process->threads.at;
        }
        *place = thread;
    }
    arena_release(&before.seating);
}

/* The snapshot's thread for one of the interpreter's. With `add`, one that is missing is added. */
static struct thread *thread_for(const struct member *member, struct arena *arena, int inner_tid,
                                 bool add, struct process *process) {
    int tid = member->nested ? 0 : inner_tid;
    FOR_EACH (seat, member->seats)
        if (seat->inner_tid == inner_tid)
            tid = seat->tid;
    FOR_EACH (thread, process->threads)
        if (thread->tid == tid)
            return thread->python.len ? NULL : thread;
    struct thread thread = {.tid = tid};
    if (!add || !tid || sched_read_cpu(member->pid, &thread) < 0)
        return NULL;
    return memcpy(LIST_PUSH(arena, process->threads), &thread, sizeof thread);
}

/* A young process is still importing, and setting its variables. */
static void read_traits(struct member *member, struct arena *arena, struct member_request request,
                        struct py_reader *python, struct process *process) {
    static const double SHARE_OF_AGE = 0.25, LONGEST_PAUSE = 600;
    bool trains = process->workload.training_loop != 0;
    if (request.depth == DEPTH_STEPS || !request.in_focus || request.stacks_only ||
        (process->age < member->traits_due && (member->trained || !trains)))
        return;
    member->traits_due = process->age + MIN(SHARE_OF_AGE * process->age, LONGEST_PAUSE);
    member->trained |= trains;
    traits_read(arena, python, process);
}

static void read_python(struct member *member, struct arena *arena, struct sources *sources,
                        struct member_request request, struct process *process) {
    enum depth depth = request.depth;
    bool add = !process->threads.len;
    if (!member->python && !member->python_settled)
        open_python(member, process->age);
    if (!member->python)
        return;
    struct py_state state;
    int error = py_begin(member->python, &state);
    /* Yama's permission can lapse at any time, as when MPI takes it for its peers. */
    member->python_error = error == -EPERM ? error : 0;
    if (error == -ESTALE)
        member->program = 0;
    /* A library's exit handler, such as MPI's, runs after the interpreter has gone. */
    bool runs = !error && state.threads.len;
    process->finalizing = member->python_ran && !runs && error != -ESTALE && error != -EPERM;
    member->python_ran |= runs;
    if (runs) {
        struct interpreter interpreter = {arena,
                                          member->python,
                                          sources,
                                          process,
                                          member->directory,
                                          depth > DEPTH_STEPS,
                                          request.stacks_only,
                                          {0}};
        process->finalizing = state.finalizing;
        (void)thread_for(member, arena, member->nested ? proc_inner_id(member->pid) : member->pid,
                         add, process);
        FOR_EACH (from, state.threads) {
            struct thread *thread =
                from->frames.len ? thread_for(member, arena, from->tid, add, process) : NULL;
            if (!thread)
                continue;
            interpreter_read_thread(&interpreter, from, thread);
            if (request.stacks_only)
                continue;
            workload_read_compilation(&interpreter, from, thread);
            if (request.study && thread->tid == process->pid)
                workload_study(&interpreter, from, thread);
        }
        if (interpreter.thorough)
            interpreter_read_process(&interpreter);
        if (interpreter.thorough && !request.stacks_only) {
            beliefs_read(&interpreter, &state);
            backend_read(&interpreter, &state);
            read_traits(member, arena, request, member->python, process);
        }
    }
    py_end(member->python);
}

static bool is_forbidden(const struct member *member, const struct process *process) {
    char byte;
    bool seen = member->python || (process->threads.len && process->threads.at[0].call.name);
    return member->python_error == -EPERM ||
           (!seen && !process->unresponsive && memory_read(member->pid, 0, &byte, 1) == -EPERM);
}

static const char *describe_missing(const struct member *member, struct arena *arena,
                                    const struct process *process) {
    if (process->unresponsive)
        return "a read of its memory has not returned, so only /proc's summary is used";
    if (member->python_error == -ENOTSUP)
        return arena_printf(arena,
                            "%s cannot be read (CPython 3.8 to 3.14 can), so Python lines and step "
                            "counters are missing",
                            member->interpreter.name);
    if (!process->forbidden)
        return NULL;
    return arena_printf(
        arena,
        "no permission to read its memory, so stacks, lines and step counters are missing; %s",
        permission_remedy(arena, member->pid));
}

/* Without native frames only the threads that run Python are shown, and a rank can have hundreds of
 * others. False if their ids are not ours, so that nothing has been read. */
static bool read_python_threads(struct member *member, struct arena *arena, struct sources *sources,
                                struct member_request request, struct process *process) {
    if (!request.stacks_only || request.depth == DEPTH_NATIVE || member->nested)
        return false;
    read_python(member, arena, sources, request, process);
    FOR_EACH (thread, process->threads) {
        (void)sched_read_state(arena, member->pid, thread, &(int){0});
        call_read(arena, member->pid, true, thread, &(struct blocked_at){0});
    }
    if (!process->threads.len)
        read_threads(member, arena, request, process);
    return true;
}

static void read_insides(struct member *member, struct arena *arena, struct sources *sources,
                         struct member_request request, bool readable, struct process *process) {
    if (request.depth > DEPTH_STEPS)
        read_threads(member, arena, request, process);
    if (request.depth > DEPTH_STEPS && !request.stacks_only)
        files_read(arena, process);
    if (readable)
        read_python(member, arena, sources, request, process);
    if (readable && !member->python)
        read_traits(member, arena, request, NULL, process);
}

void member_read(struct member *member, struct arena *arena, struct sources *sources,
                 const struct proc_stat *stat, struct member_request request,
                 struct process *process) {
    /* A main thread that has ended shows as a zombie while the others go on. */
    bool dead = stat->state == 'Z' && stat->threads <= 1;
    *process = (struct process){
        .pid = member->pid,
        .parent = stat->parent,
        .started = stat->started,
        .age = proc_age(stat->started),
        .name = text_clean_name(arena, stat->name),
        .state = stat->state == 'Z' && !dead ? 'S' : (unsigned char)stat->state,
        .status = dead ? stat->status : 0,
        .tracer = stat->state == 't' ? (int)proc_status(member->pid, "TracerPid:", 0) : 0,
        .cpu = stat->cpu,
        .children_cpu = stat->children_cpu,
        .major_faults = stat->major_faults,
        .resident = stat->resident,
        .unresponsive = request.unresponsive,
    };
    /* A process that is exiting has given up its memory already. */
    bool readable = stat->state != 'Z' && stat->resident && !request.unresponsive;
    uint64_t program = hash_text(stat->stack, stat->name);
    if (readable && program != member->program)
        identify(member, program);
    sources->image = member->image = stat->stack;
    process->command = arena_strdup(arena, member->fixed.command);
    process->coordinator_port = member->fixed.coordinator_port;
    FOR_EACH (claim, member->fixed.claims)
        *LIST_PUSH(arena, process->claims) = *claim;
    if (dead || (request.depth == DEPTH_STEPS && !request.in_focus))
        return;

    if (!readable || !read_python_threads(member, arena, sources, request, process))
        read_insides(member, arena, sources, request, readable, process);
    if (member->interpreter.present)
        process->python = text_clean_name(arena, member->interpreter.name);
    process->forbidden = is_forbidden(member, process);
    process->missing = describe_missing(member, arena, process);
}
