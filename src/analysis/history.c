#include "analysis/history.h"

static SCHEMA(gauge, SCALAR(gauge, key), SCALAR(gauge, value), SCALAR(gauge, change));

static SCHEMA(thread_track, PID(thread_track, tid), MOMENT(thread_track, sampled),
              SCALAR(thread_track, cpu), SCALAR(thread_track, sleeps), SCALAR(thread_track, busy),
              SCALAR(thread_track, ran), SCALAR(thread_track, blocked),
              SCALAR(thread_track, runnable), SCALAR(thread_track, stepped),
              SCALAR(thread_track, transferred), SCALAR(thread_track, place),
              SCALAR(thread_track, call), MOMENT(thread_track, since), MOMENT(thread_track, moved),
              RECORDS(thread_track, last_stack, frame), MOMENT(thread_track, last_stack_seen),
              SCALAR(thread_track, spins), SCALAR(thread_track, region),
              MOMENT(thread_track, region_since), SCALAR(thread_track, starved_for),
              SCALARS(thread_track, pauses), SCALAR(thread_track, deadline),
              SCALAR(thread_track, rounds), SCALAR(thread_track, wandered),
              SCALAR(thread_track, remote), SCALAR(thread_track, failed_connects),
              SCALAR(thread_track, variables), MOMENT(thread_track, variables_since),
              RECORDS(thread_track, counters, gauge));

static SCHEMA(process_track, PID(process_track, pid), PID(process_track, parent),
              SCALAR(process_track, started), EVENT(process_track, born),
              SCALAR(process_track, command), RECORDS(process_track, claims, claim),
              SCALAR(process_track, in_group), SCALAR(process_track, launcher),
              SCALAR(process_track, worker), SCALAR(process_track, ranked),
              SCALAR(process_track, rank), SCALAR(process_track, principal),
              PID(process_track, driver), SCALAR(process_track, cpu),
              SCALAR(process_track, children_cpu), SCALAR(process_track, major_faults),
              SCALAR(process_track, busy), SCALAR(process_track, children_busy),
              SCALAR(process_track, wrote), SCALAR(process_track, traffic),
              MOMENT(process_track, stopped_since), RECORDS(process_track, files, gauge),
              RECORDS(process_track, threads, thread_track), SCALAR(process_track, step_name),
              SCALAR(process_track, step), MOMENT(process_track, last_step),
              SCALAR(process_track, step_time), SCALAR(process_track, steps),
              SCALAR(process_track, counted), RECORD(process_track, stride, stride),
              RECORD(process_track, last_place, place), EVENT(process_track, last_seen),
              RECORD(process_track, uncaught, exception), EVENT(process_track, raised),
              EVENT(process_track, leaving), EVENT(process_track, exited),
              SCALAR(process_track, status), SCALAR(process_track, oom_killed),
              SCALAR(process_track, oom_nearby), SCALAR(process_track, error_file));

static SCHEMA(opinion, ENUM(opinion, state, state_names), SCALAR(opinion, time),
              SCALAR(opinion, began), RECORD(opinion, finding, finding));

static SCHEMA(inquiry, SCALAR(inquiry, open), SCALAR(inquiry, held), SCALAR(inquiry, next),
              SCALAR(inquiry, step_time), SCALARS(inquiry, loops),
              RECORDS(inquiry, findings, finding));

static SCHEMA(pod_track, SCALAR(pod_track, clock), SCALARS(pod_track, slots),
              SCALAR(pod_track, advanced), SCALAR(pod_track, loop));

SCHEMA(history, SCALAR_IN(history, limits, stall_timeout),
       SCALAR_IN(history, limits, max_step_time), SCALAR_IN(history, limits, max_startup),
       SCALAR(history, now), SCALAR(history, steady), MOMENT(history, began),
       SCALAR(history, interval), MOMENT(history, looked), SCALAR(history, looks),
       MOMENT(history, last_step), MOMENT(history, last_work), MOMENT(history, last_move),
       SCALAR(history, quiet), SCALAR(history, longest_quiet), EVENT(history, interrupted),
       SCALAR(history, outlived_interrupt), SCALAR(history, world), RECORD(history, memory, memory),
       EVENT(history, oom_killed), EVENT(history, oom_nearby), RECORDS(history, sockets, gauge),
       RECORDS(history, processes, process_track), RECORDS(history, incidents, incident),
       RECORD(history, startup, startup_track), RECORD(history, devices, device_track),
       RECORD(history, collectives, collective_track), RECORD(history, versions, version_track),
       RECORD(history, profile, profile), RECORD(history, inquiry, inquiry),
       RECORD(history, pod, pod_track), SCALAR(history, likeness),
       RECORD(history, standing, opinion), RECORD(history, suspicion, opinion),
       RECORD(history, step_clock, step_clock), RECORD(history, eviction, eviction),
       RECORD(history, overrun, opinion), SCALAR(history, overrun_option),
       RECORD(history, usage, usage), RECORD(history, makeup, makeup_track));

int history_ranks(const struct history *history) {
    int count = 0;
    FOR_EACH (track, history->processes)
        count += track->ranked ? 1 + (int)track->twins.len : 0;
    return count;
}

void track_add_ranks(struct arena *arena, int_list *ranks, const struct process_track *process) {
    if (!process->ranked)
        return;
    int_list_add(arena, ranks, process->rank);
    int_list_merge(arena, ranks, &process->twins);
}

const struct claim *track_claim(const struct process_track *process, enum rank_source source) {
    FOR_EACH (claim, process->claims)
        if (claim->source == source)
            return claim;
    return NULL;
}

bool track_has_rank(const struct process_track *process, int rank) {
    return process->ranked && (process->rank == rank || int_list_has(&process->twins, rank));
}

struct process_track *history_process(const struct history *history, int pid) {
    /* From the end, where the newer of two with the same pid is. */
    for (size_t i = history->processes.len; i-- > 0;)
        if (history->processes.at[i].pid == pid)
            return &history->processes.at[i];
    return NULL;
}

struct thread_track *track_thread(const struct process_track *process, int tid) {
    FOR_EACH (thread, process->threads)
        if (thread->tid == tid)
            return thread;
    return NULL;
}

const struct gauge *gauge_find(const gauge_list *gauges, uint64_t key) {
    FOR_EACH (gauge, *gauges)
        if (gauge->key == key)
            return gauge;
    return NULL;
}

const struct gauge *gauge_add(struct arena *arena, gauge_list *gauges, const gauge_list *before,
                              uint64_t key, int64_t value, int64_t first_change) {
    const struct gauge *old = gauge_find(before, key);
    struct gauge *gauge = LIST_PUSH(arena, *gauges);
    *gauge = (struct gauge){key, value,
                            old ? (int64_t)((uint64_t)value - (uint64_t)old->value) : first_change};
    return gauge;
}

const struct process_track *history_principal(const struct history *history,
                                              const struct process_track *track) {
    for (size_t steps = 0; track && !track->principal && steps < history->processes.len; steps++)
        track = history_process(history, track->parent);
    return track && track->principal ? track : NULL;
}
