#include "analysis/cpu_track.h"

#include "analysis/progress.h"
#include "analysis/stack.h"
#include "base/text.h"
#include "model/lookup.h"

SCHEMA(cpu_track, PID(cpu_track, pid), RECORD(cpu_track, backend, backend),
       MOMENT(cpu_track, since), SCALAR(cpu_track, trains), SCALAR(cpu_track, other_pool),
       SCALAR(cpu_track, computed), SCALAR(cpu_track, cores), RECORD(cpu_track, place, place));

/* NumPy and the tokenizers have pools of threads too. */
static bool has_other_pool(const struct process *process) {
    double balance = 0;
    FOR_EACH (thread, process->threads)
        if (!thread->python.len)
            balance += lookup_fits("xla-thread", thread->name) ? -thread->cpu : thread->cpu;
    return balance > 2;
}

static bool computes(const struct process *process, const struct process_track *owner,
                     struct cpu_track *track) {
    double python_busy = 0;
    bool compiles = false;
    FOR_EACH (thread, process->threads) {
        const struct thread_track *known = track_thread(owner, thread->tid);
        python_busy += known && thread->python.len ? known->busy : 0;
        compiles |= (stack_read(thread).whole & DOING(ACT_COMPILE)) != 0;
        track->trains |= lookup_frames("model-code", &thread->python);
    }
    /* On a crowded host, or under a quota, it gets less of a processor than it asks for. */
    bool asks = false;
    FOR_EACH (thread, process->threads)
        asks |= thread->state == 'R';
    if (compiles || (owner->busy < BUSY_SHARE && !asks))
        return false;
    /* A compiled JAX step has no Python frame, and runs on XLA's own threads. */
    if (track->backend.framework == FRAMEWORK_JAX && !track->trains)
        return !track->other_pool && owner->busy - python_busy >= owner->busy / 4;
    return track->trains;
}

static void update_on_cpu(struct arena *arena, struct history *history,
                          const struct snapshot *snapshot, const struct process *process) {
    struct device_track *devices = &history->devices;
    const struct process_track *owner = history_process(history, process->pid);
    struct cpu_track *track = NULL;
    FOR_EACH (known, devices->on_cpu)
        track = known->pid == process->pid ? known : track;
    if (!track && owner && !owner->worker && text_equal(process->backend.platform, "cpu")) {
        track = LIST_PUSH(arena, devices->on_cpu);
        *track = (struct cpu_track){.pid = process->pid, .since = history->now};
    }
    if (!track || !owner)
        return;
    /* The script may be what showed that it chose the CPU, and its frames go when it ends. */
    if (snapshot->depth > DEPTH_STEPS && process->backend.platform && !owner->leaving) {
        track->backend = process->backend;
        track->other_pool = has_other_pool(process);
    }
    /* Once it is established, a checkpoint or an evaluation changes nothing. */
    if (computes(process, owner, track)) {
        track->place = track->computed < FALLBACK_SECONDS ? owner->last_place : track->place;
        track->computed += history->interval;
        track->cores = track->cores ? 0.8 * track->cores + 0.2 * owner->busy : owner->busy;
    } else if (track->computed < FALLBACK_SECONDS) {
        track->computed = MAX(track->computed - history->interval / 2, 0);
    }
}

void cpu_update(struct arena *arena, struct history *history, const struct snapshot *snapshot) {
    struct device_track *devices = &history->devices;
    if (devices->hardware.accelerators.len)
        FOR_EACH (process, snapshot->processes)
            update_on_cpu(arena, history, snapshot, process);
    LIST_FILTER(track, devices->on_cpu,
                snapshot_process(snapshot, track->pid) &&
                    text_equal(track->backend.platform, "cpu"));
}
