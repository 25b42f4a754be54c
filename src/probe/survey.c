#include "probe/survey.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/catalog.h"
#include "probe/cgroup.h"
#include "probe/claims.h"
#include "probe/hardware/hardware.h"
#include "probe/locks.h"
#include "probe/logbooks.h"
#include "probe/member.h"
#include "probe/native/native.h"
#include "probe/network.h"
#include "probe/outsiders.h"
#include "probe/runtimes/collectives.h"
#include "probe/sockets.h"
#include "probe/software.h"
#include "probe/tree.h"

#include <string.h>
#include <sys/utsname.h>

static const double STEP_SECONDS = 4;   /* For reading one process. */
static const double NATIVE_SECONDS = 5; /* For all native stacks. */
static const double NATIVE_KEPT_SECONDS = 10;

enum { MAX_PROCESSES = 2048, MAX_NATIVE_STACKS = 4096 };

typedef LIST(struct member) member_list;

struct survey {
    struct tree tree;
    struct arena roster;
    member_list members; /* Parallel to the processes of the last snapshot. */
    struct sources sources;
    struct cgroups cgroups;
    struct tails tails;
    struct logbooks logbooks;
    bool fresh, stacks_only;
    int starter; /* 0 once its files are followed. */
    int64_t output_sizes[2];
    struct native_reader *native;
    double native_used;
    struct network_reader *network;
    struct hardware_reader *hardware;
    struct collectives_reader *collectives;
    struct software_reader *software;
};

struct survey *survey_open(const struct origin *origin, bool fresh) {
    struct survey *survey = must_alloc(sizeof *survey);
    tree_init(&survey->tree, &origin->roots, &origin->reapers);
    if (origin->census.len)
        tree_admit(&survey->tree, &origin->census);
    survey->starter = origin->starter;
    memcpy(survey->output_sizes, origin->output_sizes, sizeof survey->output_sizes);
    survey->fresh = fresh;
    survey->stacks_only = origin->stacks_only;
    survey->network = network_open();
    survey->hardware = hardware_open();
    survey->collectives = collectives_open();
    survey->software = software_open();
    return survey;
}

void survey_close(struct survey **pointer) {
    struct survey *survey = TAKE(*pointer);
    if (!survey)
        return;
    FOR_EACH (member, survey->members)
        member_release(member);
    native_close(&survey->native);
    network_close(&survey->network);
    hardware_close(&survey->hardware);
    collectives_close(&survey->collectives);
    software_close(&survey->software);
    tails_release(&survey->tails);
    logbooks_release(&survey->logbooks);
    cgroups_release(&survey->cgroups);
    sources_release(&survey->sources);
    arena_release(&survey->roster);
    tree_release(&survey->tree);
    free(survey);
}

static void begin_step(struct survey_progress *progress, pid_t reading, double seconds) {
    progress->due = clock_steady() + seconds;
    progress->reading = reading;
}

/* Makes the members those of the tree, keeping what is known of each. Both lists ascend. */
static void update_roster(struct survey *survey) {
    struct arena roster = {0};
    member_list members = {0};
    size_t old = 0;
    FOR_EACH (pid, survey->tree.members) {
        while (old < survey->members.len && survey->members.at[old].pid < *pid)
            member_release(&survey->members.at[old++]);
        bool known = old < survey->members.len && survey->members.at[old].pid == *pid;
        if (known || members.len < MAX_PROCESSES)
            *LIST_PUSH(&roster, members) =
                known ? survey->members.at[old++] : (struct member){.pid = *pid};
    }
    while (old < survey->members.len)
        member_release(&survey->members.at[old++]);
    arena_release(&survey->roster);
    survey->roster = roster;
    survey->members = members;
}

/* A job may be gone before its first sample, and its files may hold an earlier run's errors. */
static void follow_first_output(struct survey *survey, struct survey_progress *progress) {
    begin_step(progress, READING_FILES, STEP_SECONDS);
    for (int i = 0; i < 2 && survey->starter && survey->fresh; i++)
        tails_add_from(&survey->tails, survey->starter, STDOUT_FILENO + i, survey->output_sizes[i]);
    survey->starter = 0;
}

/* False if the member is gone. */
static bool read_member(struct survey *survey, struct member *member,
                        const struct survey_request *request, struct survey_progress *progress,
                        struct arena *arena, struct snapshot *snapshot) {
    struct proc_stat stat;
    begin_step(progress, member->pid, STEP_SECONDS);
    if (proc_stat(member->pid, &stat) < 0 || (member->started && member->started != stat.started)) {
        tree_forget(&survey->tree, member->pid);
        member_release(member);
        return false;
    }
    bool newcomer = !member->started;
    member->started = stat.started;
    struct member_request wanted = {
        .depth = request->plan.depth,
        .in_focus = int_list_has(&request->plan.focus, member->pid),
        .study = request->plan.study && request->plan.depth > DEPTH_STEPS &&
                 int_list_has(&request->plan.focus, member->pid),
        .unresponsive = int_list_has(&request->unresponsive, member->pid),
        .stacks_only = survey->stacks_only,
    };
    struct process *process = LIST_PUSH(arena, snapshot->processes);
    member_read(member, arena, &survey->sources, &stat, wanted, process);
    if (!survey->stacks_only && (newcomer || wanted.depth > DEPTH_STEPS)) {
        cgroups_add(&survey->cgroups, member->pid);
        begin_step(progress, READING_FILES, STEP_SECONDS);
        if (!request->keep_off_files) {
            tails_add(&survey->tails, process->pid, process->age, survey->fresh);
            logbooks_add(&survey->logbooks, &survey->tails, process, survey->fresh);
        }
    }
    return true;
}

static void copy_native(struct survey *survey, struct arena *arena,
                        const struct native_stack *stack, const struct process *process,
                        struct thread *thread) {
    thread->native_cut = !stack->whole;
    thread->native.at = ARENA_ARRAY(arena, struct frame, thread->native.cap = stack->frames.len);
    FOR_EACH (from, stack->frames)
        *LIST_PUSH(arena, thread->native) = (struct frame){
            .function = text_clean_name(arena, from->function),
            .module = from->module ? text_clean_name(arena, from->module) : "?",
            .file = text_clean_name(arena, from->file),
            .line = from->line,
        };
    catalog_label(&thread->native);
    FOR_EACH (frame, thread->native) {
        const struct native_frame *from = &stack->frames.at[frame - thread->native.at];
        if (!frame->user)
            continue;
        frame->state = from->state;
        struct source *source;
        if (from->file &&
            sources_get(&survey->sources, process->pid, process->age, from->file, &source) == 0)
            frame->text = source_line(arena, source, from->line);
    }
}

static void read_native(struct survey *survey, const struct plan *plan,
                        struct survey_progress *progress, struct arena *arena,
                        struct snapshot *snapshot) {
    SCOPED_ARENA struct arena scratch = {0};
    LIST(struct native_stack) stacks = {0};
    LIST(struct thread *) threads = {0};
    if (!survey->members.at)
        return;
    FOR_EACH (process, snapshot->processes) {
        FOR_EACH (thread, process->threads) {
            struct thread_seat *seat =
                member_seat(&survey->members.at[process - snapshot->processes.at], thread->tid);
            bool seize = seat && thread->state == 'R' && thread->call.kind == CALL_NONE &&
                         plan->seizing >= (seat->never_blocks ? SEIZE_SPINNING : SEIZE_ALL);
            if (!seat || (!seize && !seat->registers.pc) || stacks.len == MAX_NATIVE_STACKS)
                continue;
            *LIST_PUSH(&scratch, threads) = thread;
            *LIST_PUSH(&scratch, stacks) = (struct native_stack){.pid = process->pid,
                                                                 .tid = thread->tid,
                                                                 .seize = seize,
                                                                 .sp = seat->registers.sp,
                                                                 .pc = seat->registers.pc};
        }
    }
    if (!survey->native)
        survey->native = native_open();
    begin_step(progress, 0, NATIVE_SECONDS + STEP_SECONDS);
    native_capture(survey->native, &scratch, stacks.at, stacks.len, clock_steady() + NATIVE_SECONDS,
                   &progress->reading);
    FOR_EACH (stack, stacks) {
        begin_step(progress, stack->pid, STEP_SECONDS);
        const struct process *process = snapshot_process(snapshot, stack->pid);
        const struct member *member = &survey->members.at[process - snapshot->processes.at];
        if (stack->paused)
            member_seat(member, stack->tid)->pauses = 1;
        survey->sources.image = member->image;
        copy_native(survey, arena, stack, process, threads.at[stack - stacks.at]);
    }
    survey->native_used = clock_steady();
}

static void read_numbers(struct survey *survey, struct arena *arena, struct snapshot *snapshot) {
    const string_list **arguments = ARENA_ARRAY(arena, const string_list *, survey->members.len);
    FOR_EACH (member, survey->members)
        arguments[member - survey->members.at] = &member->arguments;
    claims_from_arguments(arena, arguments, snapshot);
}

static void read_waits(struct survey *survey, struct arena *arena, struct snapshot *snapshot) {
    read_numbers(survey, arena, snapshot);
    snapshot->sockets_hidden = sockets_read(arena, snapshot) < 0;
    locks_read(arena, snapshot);
}

static void read_surroundings(struct survey *survey, struct survey_progress *progress,
                              struct arena *arena, struct snapshot *snapshot) {
    begin_step(progress, 0, STEP_SECONDS);
    network_read(survey->network, arena, snapshot);
    begin_step(progress, 0, STEP_SECONDS);
    hardware_read(survey->hardware, arena, snapshot);
}

/* Where a job is partly in a container, this one is inside. */
static pid_t largest_process(const struct snapshot *snapshot) {
    const struct process *largest = NULL;
    FOR_EACH (process, snapshot->processes)
        if (process->resident > (largest ? largest->resident : 0))
            largest = process;
    return largest ? largest->pid : getpid();
}

void survey_take(struct survey *survey, const struct survey_request *request,
                 struct survey_progress *progress, struct scan_output *output,
                 struct snapshot *ret) {
    struct arena *arena = output->arena;
    struct utsname system = {0};
    uname(&system);
    *ret = (struct snapshot){.time = clock_wall(),
                             .steady = clock_steady(),
                             .host = text_clean_name(arena, system.nodename),
                             .depth = request->plan.depth,
                             .load_wanted = request->plan.load,
                             .files_hang = request->keep_off_files};

    int_list own = int_list_copy(arena, &request->own);
    if (survey->native)
        int_list_add(arena, &own, native_child(survey->native));
    if (hardware_child(survey->hardware))
        int_list_add(arena, &own, hardware_child(survey->hardware));
    begin_step(progress, 0, STEP_SECONDS);
    survey->sources.reading = &progress->reading;
    survey->sources.closed = request->keep_off_files;
    if (!survey->stacks_only || !survey->tree.strangers.len)
        tree_refresh(&survey->tree, &own);
    update_roster(survey);
    follow_first_output(survey, progress);
    LIST_FILTER(member, survey->members,
                read_member(survey, member, request, progress, arena, ret));

    begin_step(progress, 0, STEP_SECONDS);
    if (survey->stacks_only) {
        read_numbers(survey, arena, ret);
        snapshot_finish(ret);
        if (ret->depth == DEPTH_NATIVE)
            read_native(survey, &request->plan, progress, arena, ret);
        return;
    }
    if (ret->depth > DEPTH_STEPS)
        read_waits(survey, arena, ret);
    /* 0 stands for an earlier read of the host as a whole that has not returned. */
    bool host_answers = !int_list_has(&request->unresponsive, 0);
    if (host_answers)
        ret->memory = cgroups_read(arena, &survey->cgroups, largest_process(ret));
    snapshot_finish(ret);
    if (host_answers && ret->depth > DEPTH_STEPS)
        read_surroundings(survey, progress, arena, ret);
    if (ret->depth == DEPTH_NATIVE) {
        if (host_answers)
            outsiders_read(arena, ret, &own, &request->relays);
        read_native(survey, &request->plan, progress, arena, ret);
    } else if (clock_steady() > survey->native_used + NATIVE_KEPT_SECONDS) {
        native_close(&survey->native);
    }
    begin_step(progress, 0, STEP_SECONDS);
    collectives_expect(survey->collectives, request->plan.patience, request->plan.overdue);
    if (host_answers && ret->depth > DEPTH_STEPS)
        collectives_read(survey->collectives, arena, ret);
    begin_step(progress, READING_FILES, STEP_SECONDS);
    output->time = ret->steady;
    tails_read(&survey->tails, output);
    FOR_EACH (incident, request->relayed)
        *LIST_PUSH(arena, output->incidents) = *incident;
    begin_step(progress, 0, STEP_SECONDS);
    if (host_answers)
        network_explain(survey->network, arena, &output->incidents, ret);
    begin_step(progress, READING_FILES, STEP_SECONDS);
    if (request->keep_off_files)
        return;
    software_read(survey->software, arena, &output->incidents, ret);
    begin_step(progress, READING_FILES, STEP_SECONDS);
    logbooks_read(&survey->logbooks, output);
}
