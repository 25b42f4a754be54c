#include "analysis/track.h"

#include "analysis/notebook.h"
#include "analysis/progress.h"
#include "analysis/ranks.h"
#include "analysis/stack.h"

#include <signal.h>
#include <sys/wait.h>

static const double CLOCK_START = 1e9;
/* No sample is planned further ahead, so a longer gap means that we ourselves were held up. */
static const double LONGEST_INTERVAL = 12;

static const double OOM_SECONDS = 10;
/* A job that still takes steps this long after Ctrl-C has chosen to go on. */
static const double INTERRUPT_SECONDS = 10;

enum { KEPT_INCIDENTS = 48, KEPT_LOGGED = 16, KEPT_HELPERS = 16, FILE_STEP = 256 };

struct place place_of(const struct frame *frame) {
    if (!frame)
        return (struct place){0};
    return (struct place){frame->file ? frame->file : frame->module, frame->line, frame->function,
                          frame->text};
}

static void advance_clock(struct history *history, const struct snapshot *snapshot) {
    if (!history->now) {
        history->now = history->began = CLOCK_START;
        history->memory = snapshot->memory;
    } else {
        history->interval = MIN(MAX(snapshot->steady - history->steady, 1e-3), LONGEST_INTERVAL);
        history->now += history->interval;
    }
    history->steady = snapshot->steady;
    if (snapshot->interrupted && !history->interrupted && !history->outlived_interrupt)
        history->interrupted = history->now - history->interval;
    if (history->interrupted && history->last_step > history->interrupted + INTERRUPT_SECONDS) {
        history->interrupted = 0;
        history->outlived_interrupt = true;
    }
}

bool track_was_held_up(const struct history *history) {
    return history->interval >= LONGEST_INTERVAL;
}

static double own_time(const struct history *history, double steady) {
    return history->now - MIN(MAX(history->steady - steady, -1), history->interval + 1);
}

static void update_sockets(struct arena *arena, struct history *history,
                           const struct snapshot *snapshot) {
    gauge_list before = history->sockets;
    history->sockets = (gauge_list){0};
    FOR_EACH (socket, snapshot->sockets) {
        /* A socket that is new to us has moved its bytes lately if the kernel says so. */
        bool recent = history->looks && socket->silent < history->interval;
        if (!socket->tcp || socket->state == SOCKET_LISTENING)
            continue;
        gauge_add(arena, &history->sockets, &before, 2 * socket->inode, socket->received,
                  recent ? socket->received : 0);
        gauge_add(arena, &history->sockets, &before, 2 * socket->inode + 1, socket->sent, 0);
    }
}

static double peer_traffic(const struct history *history, const struct snapshot *snapshot,
                           const struct process *process) {
    double bytes = 0;
    FOR_EACH (file, process->files) {
        const struct socket *socket = file_socket(snapshot, file);
        if (!socket || socket->local_port == process->coordinator_port ||
            socket->remote_port == process->coordinator_port)
            continue;
        for (uint64_t sending = 0; sending < 2; sending++) {
            const struct gauge *gauge = gauge_find(&history->sockets, 2 * socket->inode + sending);
            bytes += gauge ? (double)MAX(gauge->change, 0) : 0;
        }
    }
    double rate = bytes / MAX(history->interval, 1);
    return rate >= HEARTBEAT_RATE ? rate : 0;
}

static void update_files(struct arena *arena, const struct process *process,
                         struct process_track *track) {
    gauge_list before = track->files;
    track->files = (gauge_list){0};
    FOR_EACH (file, process->files)
        if (file->kind == FILE_REGULAR && !file->log)
            track->wrote |= gauge_add(arena, &track->files, &before,
                                      file->inode ^ (uint64_t)file->fd << 48, file->position, 0)
                                ->change >= FILE_STEP;
}

static void merge_claims(struct arena *arena, const struct process *process,
                         struct process_track *track) {
    FOR_EACH (claim, process->claims) {
        LIST_FILTER(old, track->claims, old->source != claim->source);
        *LIST_PUSH(arena, track->claims) = *claim;
    }
    track->in_group |= process->in_group;
}

static void update_role(const struct history *history, const struct process *process,
                        struct process_track *track) {
    const struct thread *main_thread = process->threads.at;
    if (!process->threads.len)
        return;
    struct reading reading = stack_read(main_thread);
    if (process->finalizing || (reading.exits && !(reading.whole & DOING(ACT_DEBUGGER))) ||
        (process->uncaught.type && !main_thread->python.len))
        track->leaving = track->leaving ? track->leaving : history->now;
    else if (main_thread->python.len)
        track->leaving = 0;
    if (!thread_frames(main_thread)->len)
        return;
    track->launcher = reading.whole & DOING(ACT_LAUNCHER);
    track->worker = reading.whole & (DOING(ACT_WORKER) | DOING(ACT_BACKGROUND));
    if (reading.user) {
        track->last_place = place_of(reading.user);
        track->last_seen = history->now;
    }
}

static bool has_thread(const struct process *process, int tid) {
    FOR_EACH (thread, process->threads)
        if (thread->tid == tid)
            return true;
    return false;
}

static void update_process(struct arena *arena, struct history *history,
                           const struct snapshot *snapshot, const struct process *process) {
    struct process_track *track = history_process(history, process->pid);
    bool deep = snapshot->depth > DEPTH_STEPS, known = track && track->started == process->started;
    if (!known) {
        if (process->state == 'Z' && history->now > history->began)
            return;
        track = LIST_PUSH(arena, history->processes);
        *track = (struct process_track){.pid = process->pid,
                                        .started = process->started,
                                        .born = history->now - process->age,
                                        .parent = process->parent,
                                        .status = -1};
    }
    double interval = MAX(history->interval, 0.2);
    track->busy = known ? (process->cpu - track->cpu) / interval : 0;
    track->children_busy = known ? (process->children_cpu - track->children_cpu) / interval : 0;
    track->wrote = known && process->major_faults > track->major_faults;
    track->cpu = process->cpu;
    track->children_cpu = process->children_cpu;
    track->major_faults = process->major_faults;
    track->command = process->command ? process->command
                     : track->command ? track->command
                                      : process->name;
    track->traffic = deep ? peer_traffic(history, snapshot, process) : 0;
    /* What only a thorough look can show must not be overwritten by the environment at exec. */
    if (deep || !known)
        merge_claims(arena, process, track);
    if (deep)
        update_files(arena, process, track);
    const struct descriptor *errors = process_file(process, STDERR_FILENO);
    if (errors)
        track->error_file = errors->kind == FILE_REGULAR ? errors->inode : 0;
    update_role(history, process, track);

    FOR_EACH (thread, process->threads)
        progress_update(arena, history, snapshot, process, thread, track);
    if (deep)
        LIST_FILTER(thread, track->threads, has_thread(process, thread->tid));

    if (!process_stopped(process) || track->busy > 0)
        track->stopped_since = 0;
    if (process_stopped(process) && !track->stopped_since)
        track->stopped_since =
            history->now - (process->threads.len ? process->threads.at[0].asleep : 0);
    /* A console or notebook keeps its last exception too, and lives on. */
    if (process->uncaught.type && track->leaving && !track->raised) {
        track->uncaught = process->uncaught;
        track->raised = known ? history->now - history->interval : track->born;
    }
}

static void note_exit(struct history *history, const struct exit *exit) {
    struct process_track *track = history_process(history, exit->pid);
    if (!track || track->exited)
        return;
    track->exited = own_time(history, exit->time);
    track->status = exit->status;
    track->threads.len = track->files.len = 0;
}

/* The kernel counts its kills but does not say whose, and the count may rise before the exit shows.
 */
static void blame_oom_killer(struct history *history, const struct snapshot *snapshot) {
    if (snapshot->memory.oom_kills > history->memory.oom_kills)
        history->oom_killed = history->now;
    if (snapshot->memory.host_oom_kills > history->memory.host_oom_kills)
        history->oom_nearby = history->now;
    struct memory before = history->memory;
    history->memory = snapshot->memory;
    if (!history->memory.limit) { /* A cgroup may be removed along with its last process. */
        history->memory.limit = before.limit;
        history->memory.cgroup = before.cgroup;
    }
    FOR_EACH (track, history->processes) {
        bool killed =
            track->status < 0 || (WIFSIGNALED(track->status) && WTERMSIG(track->status) == SIGKILL);
        if (!track->exited || !killed || history->now > track->exited + OOM_SECONDS)
            continue;
        bool ours = history->oom_killed > track->exited - OOM_SECONDS;
        /* With no status to show a kill, another job's must not explain an ordinary exit. */
        if (track->status < 0 && snapshot->memory.counted && !ours)
            continue;
        track->oom_nearby |= history->oom_nearby > track->exited - OOM_SECONDS;
        /* The count of a cgroup that we have only just entered may be an old one. */
        track->oom_killed |= ours && track->oom_nearby;
    }
}

/* A dead rank is forgotten once a new set of ranks has started: a restart, or the next program. */
static bool superseded(const struct history *history, const struct process_track *dead) {
    bool any_live = false, any_older = false;
    FOR_EACH (other, history->processes) {
        if (other->exited || !other->principal || other->ranked != dead->ranked)
            continue;
        if (other->born > dead->exited - 0.1 && other->rank == dead->rank)
            return true;
        any_live = true;
        any_older |= other->born < dead->exited;
    }
    return any_live && !any_older;
}

static void forget_the_dead(struct history *history) {
    size_t kept = 0;
    for (size_t i = history->processes.len; i-- > 0;) {
        struct process_track *track = &history->processes.at[i];
        if (!track->exited)
            continue;
        bool matters = track->principal ? !superseded(history, track) : track->status != 0;
        if (!matters || (!track->ranked && ++kept > KEPT_HELPERS))
            track->pid = 0;
    }
    LIST_FILTER(track, history->processes, track->pid != 0);
}

static void add_incident(struct arena *arena, struct history *history, struct incident incident) {
    struct incident *before =
        history->incidents.len ? &history->incidents.at[history->incidents.len - 1] : NULL;
    if (!incident.chained || !before || before->rank != incident.rank ||
        before->pid != incident.pid || before->logged != incident.logged) {
        *LIST_PUSH(arena, history->incidents) = incident;
        return;
    }
    /* The last of a chain is what ended the program, but a wrapper does not change its kind. */
    incident.kind = incident.kind == INCIDENT_ERROR ? before->kind : incident.kind;
    incident.in_thread = before->in_thread;
    *before = incident;
}

/* A busy log must not crowd out the job's output. */
static void forget_old_logged(incident_list *all) {
    size_t logged = 0;
    FOR_EACH (incident, *all)
        logged += incident->logged;
    LIST_FILTER(incident, *all, !(incident->logged && logged-- > KEPT_LOGGED));
}

static void add_incidents(struct arena *arena, struct history *history,
                          const struct snapshot *snapshot) {
    FOR_EACH (incident, snapshot->incidents) {
        struct incident kept = *incident;
        kept.time = own_time(history, incident->time);
        if (kept.kind != INCIDENT_PREEMPTED) /* That is no rank's error. */
            add_incident(arena, history, kept);
    }
    forget_old_logged(&history->incidents);
    /* Those from before the last step go first, since the job has survived them. Then the middle:
     * the first and the last tell most. */
    incident_list *all = &history->incidents;
    size_t excess = all->len - MIN(all->len, (size_t)KEPT_INCIDENTS);
    LIST_FILTER(incident, *all, !(incident->time < history->last_step - 5 && excess && excess--));
    LIST_FILTER(incident, *all, !(incident - all->at >= KEPT_INCIDENTS / 2 && excess && excess--));
    FOR_EACH (incident, *all)
        catalog_label(&incident->frames);
}

void track_update(struct arena *arena, struct history *history, const struct snapshot *snapshot) {
    advance_clock(history, snapshot);
    if (snapshot->depth > DEPTH_STEPS)
        update_sockets(arena, history, snapshot);
    FOR_EACH (process, snapshot->processes)
        update_process(arena, history, snapshot, process);
    FOR_EACH (exit, snapshot->exits)
        note_exit(history, exit);
    FOR_EACH (track, history->processes) {
        if (!snapshot_process(snapshot, track->pid))
            note_exit(history, &(struct exit){track->pid, -1, snapshot->steady});
        catalog_label(&track->uncaught.frames);
    }
    blame_oom_killer(history, snapshot);
    add_incidents(arena, history, snapshot);
    ranks_assign(history);
    forget_the_dead(history);
    notebook_update(history, snapshot);
    startup_update(arena, history, snapshot);
    device_update(arena, history, snapshot);
    collective_update(arena, history, snapshot);
    version_update(arena, history, snapshot);
    makeup_update(arena, history, snapshot);
    eviction_update(history, snapshot);

    history->looks = snapshot->depth > DEPTH_STEPS ? history->looks + 1 : 0;
    if (snapshot->depth > DEPTH_STEPS)
        history->looked = history->now;
}
