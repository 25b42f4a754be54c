#include "job/subject.h"

#include "probe/permission.h"
#include "probe/proc.h"

enum { MAX_GENERATIONS = 64 };

static bool is_at_or_below(int pid, int ancestor) {
    struct proc_stat stat;
    for (int steps = 0; pid != ancestor && steps < MAX_GENERATIONS && proc_stat(pid, &stat) == 0;
         steps++)
        pid = stat.parent;
    return pid == ancestor;
}

static bool watches(const struct watcher_address *watcher, const struct found_job *job) {
    FOR_EACH (root, job->roots)
        if (watcher->root
                ? is_at_or_below(*root, watcher->root)
                : is_at_or_below(*root, watcher->pid) || is_at_or_below(watcher->pid, *root))
            return true;
    return false;
}

static struct subject subject_of(struct arena *arena, const struct found_job *job,
                                 const watcher_list *watchers) {
    struct subject subject = {.job = *job};
    FOR_EACH (watcher, *watchers)
        if (watches(watcher, job))
            *LIST_PUSH(arena, subject.agents) = *watcher;
    if (subject.agents.len == 1) {
        subject.watcher = subject.agents.at[0].pid;
        subject.watcher_root = subject.agents.at[0].root;
    }
    return subject;
}

subject_list subject_parts(struct arena *arena, const struct subject *subject) {
    subject_list parts = {0};
    bool nested = false;
    FOR_EACH (agent, subject->agents) {
        struct subject *part = LIST_PUSH(arena, parts);
        *part = (struct subject){.job.command = subject->job.command,
                                 .watcher = agent->pid,
                                 .watcher_root = agent->root,
                                 .stall_timeout = subject->stall_timeout};
        int_list_add(arena, &part->job.roots, agent->pid);
        FOR_EACH (other, subject->agents)
            nested |= other->root || (other != agent && is_at_or_below(agent->pid, other->pid));
    }
    if (parts.len > 1 && !nested)
        return parts;
    parts.len = 0;
    *LIST_PUSH(arena, parts) = *subject;
    return parts;
}

int subjects_exact(struct arena *arena, const int_list *pids, subject_list *ret, int *ret_bad) {
    struct found_job job;
    int error = discover_exact(arena, pids, &job, ret_bad);
    if (error)
        return error;
    watcher_list watchers = control_watchers(arena);
    *ret = (subject_list){0};
    *LIST_PUSH(arena, *ret) = subject_of(arena, &job, &watchers);
    return 0;
}

int subjects_find(struct arena *arena, const int_list *pids, double stall_timeout,
                  subject_list *ret, int *ret_bad) {
    watcher_list watchers = control_watchers(arena);
    found_job_list jobs = {0};
    if (pids->len) {
        int error = discover_from_pids(arena, pids, &jobs, ret_bad);
        if (error)
            return error;
    } else {
        int_list starters = {0}, followed = {0};
        FOR_EACH (watcher, watchers)
            int_list_add(arena, watcher->root ? &followed : &starters,
                         watcher->root ? watcher->root : watcher->pid);
        jobs = discover_all(arena, &starters, &followed);
    }
    subject_list subjects = {0};
    FOR_EACH (job, jobs) {
        struct subject found = subject_of(arena, job, &watchers);
        found.stall_timeout = stall_timeout;
        bool known = false;
        FOR_EACH (subject, subjects)
            known |= found.watcher && subject->watcher == found.watcher;
        if (!known)
            *LIST_PUSH(arena, subjects) = found;
    }
    *ret = subjects;
    return 0;
}

void subjects_release(subject_list *subjects) {
    FOR_EACH (subject, *subjects) {
        observer_release(&subject->observer);
        buf_release(&subject->recording);
        arena_release(&subject->vigil.memory);
        arena_release(&subject->vigil.last_memory);
    }
}

static int ask_watcher(struct subject *subject, enum request request) {
    SCOPED_BUF struct buf problem = {0};
    struct proc_stat stat;
    if (proc_stat(subject->watcher, &stat) < 0 || stat.state == 'T')
        return -ESRCH;
    buf_truncate(&subject->recording, 0);
    replay_release(&subject->observer.seen);
    struct watcher_address address = {subject->watcher, subject->watcher_root};
    int error = control_ask(address, request, &subject->recording);
    return error ? error
                 : recording_play(&subject->recording, subject->stall_timeout,
                                  &subject->observer.seen, &problem);
}

/* One task's agent does speak for the whole job if it is in a pod with the rest. */
static bool ask_for_pod(struct subject *subject, enum request request) {
    if (subject->agents.len < 2 || subject->watcher || subject->observer.sampler)
        return false;
    subject->watcher = subject->agents.at[0].pid;
    subject->watcher_root = subject->agents.at[0].root;
    return ask_watcher(subject, request) == 0 && subject->observer.seen.analysis.verdict.hosts > 0;
}

struct observer *subject_own_observer(struct subject *subject) {
    struct observer *observer = &subject->observer;
    if (observer->sampler)
        return observer;
    replay_release(&observer->seen);
    struct origin origin = {.roots = subject->job.roots, .stacks_only = subject->stacks_only};
    if (subject->stacks_only)
        origin.census = subject->job.census;
    observer_init(observer, &origin, (struct time_limits){.stall_timeout = subject->stall_timeout});
    return observer;
}

/* As under sudo. A verdict on a whole pod is still worth more than our own view of one host. */
static bool sees_more_than_watcher(const struct subject *subject) {
    const struct replay *seen = &subject->observer.seen;
    FOR_EACH (process, seen->snapshot.processes)
        if (process->forbidden && !seen->analysis.verdict.hosts && permission_to_read(process->pid))
            return true;
    return false;
}

int subject_look(struct subject *subject, enum request request) {
    if (subject->watcher && ask_watcher(subject, request) == 0 && !sees_more_than_watcher(subject))
        return 0;
    if (request != request_own(request) && ask_for_pod(subject, request))
        return 0;
    subject->watcher = 0;
    bool native = request_own(request) == REQUEST_OWN_NATIVE;
    return observer_look(subject_own_observer(subject), native ? DEPTH_NATIVE : DEPTH_WAITS,
                         native ? SEIZE_ALL : SEIZE_NONE, NULL, NULL);
}

static bool lacks_python(const struct replay *seen) {
    FOR_EACH (track, seen->analysis.history.processes) {
        const struct process *process = snapshot_process(&seen->snapshot, track->pid);
        if (track->principal && process && process->threads.len &&
            !process->threads.at[0].python.len)
            return true;
    }
    return false;
}

int subject_look_at_stacks(struct subject *subject, bool native) {
    int error = subject_look(subject, native ? REQUEST_OWN_NATIVE : REQUEST_OWN_NOW);
    if (error || native || !lacks_python(&subject->observer.seen))
        return error;
    return subject_look(subject, REQUEST_OWN_NATIVE);
}

/* The first looks come quickly, since a proof needs only the ages that the kernel keeps. */
double subject_interval(double watched) {
    static const double QUICK_SECONDS = 3, QUICK_INTERVAL = 0.5, INTERVAL = 1;
    return watched < QUICK_SECONDS ? QUICK_INTERVAL : INTERVAL;
}

void subject_export(struct subject *subject, struct buf *out) {
    if (subject->watcher)
        buf_add(out, subject->recording.data, subject->recording.len);
    else
        recorder_export(subject->observer.recorder, out);
}
