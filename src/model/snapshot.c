#include "model/snapshot.h"

#include "base/text.h"
#include "model/catalog.h"

static const char *const depth_names[] = {"steps", "waits", "native", NULL};
static const char *const call_names[] = {"unknown",   "none",    "read",   "write", "poll",
                                         "accept",    "connect", "sleep",  "futex", "child",
                                         "file-lock", "file",    "signal", "other", NULL};
static const char *const file_names[] = {"other",  "regular",  "pipe",   "fifo",
                                         "socket", "terminal", "device", NULL};
static const char *const socket_names[] = {"other", "listening", "connecting", "connected", NULL};
const char *const source_names[] = {"jax",      "call",        "environment", "mpi",
                                    "slurm",    "variable",    "spawn",       "local-rank",
                                    "argument", "birth-order", NULL};
const char *const incident_names[] = {
    "error",       "echo",     "timeout",  "interrupt",   "launcher", "memory",
    "shm",         "mismatch", "port",     "unreachable", "config",   "version",
    "device-busy", "device",   "fallback", "preempted",   "at-exit",  NULL};

static SCHEMA(counter, SCALAR(counter, name), SCALAR(counter, value), SCALAR(counter, shared));

static SCHEMA(loop, SCALAR(loop, first), SCALAR(loop, last), SCALAR(loop, depth),
              SCALAR(loop, outermost), SCALAR(loop, header), SCALAR(loop, open_ended),
              SCALAR(loop, polls), SCALAR(loop, header_polls), SCALAR(loop, locks),
              SCALAR(loop, connects), SCALAR(loop, catches));

static SCHEMA(target, SCALARS(target, ranks), SCALAR(target, thread), SCALAR(target, lock),
              SCALAR(target, name), SCALAR(target, path), INODE(target, inode));

SCHEMA(frame, SCALAR(frame, function), SCALAR(frame, file), SCALAR(frame, line),
       SCALAR(frame, module), SCALAR(frame, instruction), SCALAR(frame, state),
       RECORDS(frame, counters, counter), SCALAR(frame, text), RECORD(frame, loop, loop),
       SCALAR(frame, in_branch), SCALARS(frame, holds), RECORD(frame, target, target));

static SCHEMA(call, ENUM(call, kind, call_names), SCALAR(call, name), SCALAR(call, timed),
              SCALAR(call, deadline), SCALAR(call, left), SCALAR(call, process_shared),
              PID(call, child), SCALAR(call, path), SCALARS(call, reading), SCALARS(call, writing));

static SCHEMA(thread, PID(thread, tid), SCALAR(thread, name), SCALAR(thread, state),
              SCALAR(thread, cpu), SCALAR(thread, sleeps), SCALAR(thread, asleep),
              SCALAR(thread, wchan), RECORD(thread, call, call), SCALAR(thread, ident),
              SCALAR(thread, daemon), RECORDS(thread, python, frame),
              RECORDS(thread, native, frame), SCALAR(thread, native_cut));

static SCHEMA(descriptor, SCALAR(descriptor, fd), ENUM(descriptor, kind, file_names),
              INODE(descriptor, inode), SCALAR(descriptor, path), SCALAR(descriptor, reads),
              SCALAR(descriptor, writes), SCALAR(descriptor, log), SCALAR(descriptor, position));

SCHEMA(claim, ENUM(claim, source, source_names), SCALAR(claim, rank), SCALAR(claim, world));

SCHEMA(exception, SCALAR(exception, type), RECORDS(exception, frames, frame));

static SCHEMA(process, PID(process, pid), PID(process, parent), SCALAR(process, started),
              SCALAR(process, age), SCALAR(process, name), SCALAR(process, command),
              SCALAR(process, state), SCALAR(process, status), PID(process, tracer),
              SCALAR(process, cpu), SCALAR(process, children_cpu), SCALAR(process, major_faults),
              SCALAR(process, resident), SCALAR(process, python), SCALAR(process, missing),
              SCALAR(process, edited), SCALAR(process, unresponsive), SCALAR(process, forbidden),
              SCALAR(process, finalizing), RECORD(process, uncaught, exception),
              RECORDS(process, claims, claim), SCALAR(process, in_group),
              SCALAR(process, coordinator_port), RECORD(process, beliefs, beliefs),
              RECORD(process, backend, backend), RECORD(process, workload, workload),
              RECORDS(process, traits, trait), RECORDS(process, threads, thread),
              RECORDS(process, files, descriptor));

static SCHEMA(socket, INODE(socket, inode), INODE(socket, peer), ENUM(socket, state, socket_names),
              SCALAR(socket, tcp), SCALAR(socket, accepted), SCALAR(socket, unaccepted),
              SCALAR(socket, off_host), SCALAR(socket, remote), SCALAR(socket, local_port),
              SCALAR(socket, remote_port), SCALAR(socket, unread), SCALAR(socket, unacknowledged),
              SCALAR(socket, received), SCALAR(socket, sent), SCALAR(socket, silent),
              SCALAR(socket, local), SCALAR(socket, unanswered), SCALAR(socket, retries),
              SCALAR(socket, segments), SCALAR(socket, resent), SCALAR(socket, closed));

static SCHEMA(file_lock, INODE(file_lock, inode), PID(file_lock, pid));

static SCHEMA(outsider, INODE(outsider, inode), PID(outsider, pid), SCALAR(outsider, state),
              SCALAR(outsider, command), SCALAR(outsider, reads), SCALAR(outsider, writes));

static SCHEMA(exit, PID(exit, pid), SCALAR(exit, status), SCALAR(exit, time));

SCHEMA(incident, ENUM(incident, kind, incident_names), EVENT(incident, time),
       SCALAR(incident, rank), PID(incident, pid), SCALAR(incident, chained),
       SCALAR(incident, in_thread), SCALAR(incident, message), RECORDS(incident, frames, frame),
       SCALAR(incident, logged), SCALAR(incident, fatal));

SCHEMA(memory, SCALAR(memory, oom_kills), SCALAR(memory, host_oom_kills), SCALAR(memory, limit),
       SCALAR(memory, cgroup), SCALAR(memory, shm_size), SCALAR(memory, shm_free),
       SCALAR(memory, counted));

SCHEMA(outlook, SCALAR(outlook, notice), SCALAR(outlook, announcement));

SCHEMA(snapshot, SCALAR(snapshot, time), SCALAR(snapshot, steady), SCALAR(snapshot, host),
       ENUM(snapshot, depth, depth_names), SCALAR(snapshot, load_wanted),
       SCALAR(snapshot, suspended), SCALAR(snapshot, interrupted), SCALAR(snapshot, ended),
       SCALAR(snapshot, status), RECORD(snapshot, memory, memory),
       SCALAR(snapshot, failed_connects), SCALAR(snapshot, files_hang),
       SCALAR(snapshot, sockets_hidden), RECORD(snapshot, outlook, outlook),
       RECORD(snapshot, network, network), RECORD(snapshot, hardware, hardware),
       RECORD(snapshot, collectives, collectives), RECORD(snapshot, software, software),
       RECORDS(snapshot, processes, process), RECORDS(snapshot, sockets, socket),
       RECORDS(snapshot, locks, file_lock), RECORDS(snapshot, outsiders, outsider),
       RECORDS(snapshot, exits, exit), RECORDS(snapshot, incidents, incident));

static int by_pid(const void *a, const void *b) {
    return ORDER(((const struct process *)a)->pid, ((const struct process *)b)->pid);
}

static int by_inode(const void *a, const void *b) {
    return ORDER(((const struct socket *)a)->inode, ((const struct socket *)b)->inode);
}

const struct process *snapshot_process(const struct snapshot *snapshot, int pid) {
    return LIST_SEARCH(snapshot->processes, &(struct process){.pid = pid}, by_pid);
}

const struct socket *snapshot_socket(const struct snapshot *snapshot, uint64_t inode) {
    return LIST_SEARCH(snapshot->sockets, &(struct socket){.inode = inode}, by_inode);
}

const struct socket *file_socket(const struct snapshot *snapshot, const struct descriptor *file) {
    return file && file->kind == FILE_SOCKET ? snapshot_socket(snapshot, file->inode) : NULL;
}

const struct outsider *snapshot_outsider(const struct snapshot *snapshot, uint64_t inode) {
    FOR_EACH (outsider, snapshot->outsiders)
        if (outsider->inode == inode)
            return outsider;
    return NULL;
}

const struct descriptor *process_file(const struct process *process, int fd) {
    FOR_EACH (file, process->files)
        if (file->fd == fd)
            return file;
    return NULL;
}

const struct frame *frames_innermost_user(const frame_list *frames) {
    FOR_EACH (frame, *frames)
        if (frame->user)
            return frame;
    return NULL;
}

const struct frame *frames_outermost_user(const frame_list *frames) {
    for (size_t i = frames->len; i-- > 0;)
        if (frames->at[i].user)
            return &frames->at[i];
    return NULL;
}

const frame_list *thread_frames(const struct thread *thread) {
    return thread->python.len ? &thread->python : &thread->native;
}

const struct frame *thread_user_frame(const struct thread *thread) {
    return frames_innermost_user(thread_frames(thread));
}

bool process_has_inode(const struct process *process, uint64_t inode) {
    FOR_EACH (file, process->files)
        if (file->inode == inode)
            return true;
    return false;
}

bool process_stopped(const struct process *process) {
    if (process->state == 'T' || process->state == 't')
        return true;
    const char *wchan = process->threads.len ? process->threads.at[0].wchan : NULL;
    return text_has(wchan, "refrigerator") || text_has(wchan, "freezer_trap");
}

static void put_entry_first(struct process *process) {
    FOR_EACH (thread, process->threads) {
        FOR_EACH (frame, thread->python) {
            if (!frame->row || frame->row->activity != ACT_ENTRY)
                continue;
            struct thread entry = *thread;
            entry.entry = true;
            *thread = process->threads.at[0];
            process->threads.at[0] = entry;
            return;
        }
    }
}

bool thread_is_main(const struct process *process, const struct thread *thread) {
    bool entered = process->threads.len && process->threads.at[0].entry;
    return thread->tid == (entered ? process->threads.at[0].tid : process->pid);
}

double snapshot_age(const struct snapshot *snapshot) {
    double age = 0;
    FOR_EACH (process, snapshot->processes)
        age = MAX(age, process->age);
    return age;
}

void snapshot_finish(struct snapshot *snapshot) {
    LIST_SORT(snapshot->processes, by_pid);
    LIST_SORT(snapshot->sockets, by_inode);
    FOR_EACH (process, snapshot->processes) {
        catalog_label(&process->uncaught.frames);
        FOR_EACH (thread, process->threads) {
            catalog_label(&thread->python);
            catalog_label(&thread->native);
        }
        put_entry_first(process);
    }
}
