#include "analysis/wait.h"

#include "analysis/counters.h"
#include "analysis/progress.h"
#include "base/text.h"

/* A busy loop's variables must have stood still for this long before it stops counting as work. */
static const double BUSY_LOOP_SECONDS = 3;

bool node_is_main(const struct node *node) {
    return thread_is_main(node->process, node->thread);
}

const struct loop *node_loop(const struct node *node) {
    static const struct loop none;
    return node->reading.looping ? &node->reading.looping->loop : &none;
}

bool wait_repeats(const struct node *node) {
    bool one_call = node->kind == WAIT_PEERS || node->kind == WAIT_DEVICE ||
                    node->reading.inner & DOING(ACT_LOADER);
    return progress_cycling(node->track) && !one_call &&
           (node->thread->call.timed || node->kind == WAIT_POLL);
}

double wait_since(const struct node *node) {
    if (node->kind == WAIT_STOPPED)
        return node->owner->stopped_since;
    if (node->kind == WAIT_BUSY_LOOP)
        return MAX(node->track->region_since, node->track->variables_since);
    return wait_repeats(node) ? node->track->region_since : node->track->since;
}

bool wait_other_end_in(const struct node *node, const struct process *process) {
    if (!node->file)
        return false;
    FOR_EACH (file, process->files) {
        bool opposite = file->kind == FILE_SOCKET
                            ? node->socket && file->inode == node->socket->peer
                            : file->inode == node->file->inode &&
                                  (node->kind == WAIT_OUTPUT ? file->reads : file->writes);
        if (opposite && file->kind == node->file->kind)
            return true;
    }
    return false;
}

static void gather_target(struct node *node) {
    struct target *target = &node->target;
    FOR_EACH (frame, node->thread->python) {
        const struct target *from = &frame->target;
        if (from->ranks.len && frame == node->reading.operation)
            target->ranks = from->ranks;
        if (from->thread && !target->thread)
            target->thread = from->thread;
        if (from->lock && !target->lock) {
            target->lock = from->lock;
            target->name = frame->user ? from->name : NULL;
        }
        if (from->path && !target->path) {
            target->path = from->path;
            target->inode = from->inode;
        }
        if (frame->user)
            break;
    }
    const struct frame *looping = node->reading.looping;
    if (looping && !target->path) {
        target->path = looping->target.path;
        target->inode = looping->target.inode;
    }
}

static bool is_busy_loop(const struct history *history, const struct node *node) {
    const struct loop *loop = node_loop(node);
    const struct frame *user = node->reading.user;
    if (!loop->open_ended || !text_starts(loop->header, "while") || node->reading.computes ||
        node->reading.inner & (DOING(ACT_COMPUTE) | DOING(ACT_COMPILE)))
        return false;
    /* Staying at one instruction is what a long native call does too, unless there is no call. */
    bool goes_round = node->track->wandered || progress_cycling(node->track) ||
                      user->line == loop->first || !text_has(user->text, "(");
    return goes_round &&
           history->now - MAX(node->track->variables_since, node->track->region_since) >=
               BUSY_LOOP_SECONDS;
}

/* Threads that only report or keep alive are known by what their authors call them. */
static bool is_named_background(const struct node *node) {
    bool watches_files = node_loop(node)->polls && node->target.path;
    bool runs_once = node->reading.user && node->reading.user->text && node->thread->python.len &&
                     !node->reading.looping;
    if (node_is_main(node) || node->reading.whole & DOING(ACT_WORKER) || watches_files || runs_once)
        return false;
    const struct frame *outermost = frames_outermost_user(thread_frames(node->thread));
    return outermost && catalog_mentions(WORDS_BACKGROUND, outermost->function);
}

static enum wait_kind classify_peer_wait(struct node *node) {
    const struct reading *reading = &node->reading;
    activity_set activities = reading->inner | reading->native;
    node->operation = reading->operation ? reading->operation->row->label : NULL;
    node->point_to_point =
        reading->operation && reading->operation->row->activity != ACT_COLLECTIVE;
    if (activities & DOING(ACT_RENDEZVOUS))
        return WAIT_RENDEZVOUS;
    if (reading->inner & DOING(ACT_BARRIER) && node->thread->call.process_shared &&
        node->owner->ranked) {
        node->operation = "barrier";
        return WAIT_PEERS;
    }
    if (activities & (PEER_OPERATIONS | DOING(ACT_TRANSPORT)))
        return WAIT_PEERS;

    return activities & (DOING(ACT_DEVICE) | DOING(ACT_BACKWARD)) ? WAIT_DEVICE : WAIT_OTHER;
}

static enum wait_kind classify_running(const struct history *history, struct node *node) {
    if (node->track->spins) {
        enum wait_kind kind =
            node->reading.native & DOING(ACT_BACKGROUND) ? WAIT_IDLE : classify_peer_wait(node);
        node->spins = true;
        return kind != WAIT_OTHER ? kind : node->reading.own_code ? WAIT_DEVICE : WAIT_IDLE;
    }
    if (is_busy_loop(history, node))
        return WAIT_BUSY_LOOP;
    if (node->track->busy >= BUSY_SHARE || progress_starved(node->track))
        return WAIT_NOTHING;
    return node->track->last_stack.len ? classify_peer_wait(node) : WAIT_WAKING;
}

/* How much a descriptor says about a wait on several. 0 for an event loop's own plumbing. */
static int significance(const struct node *node, const struct descriptor *file,
                        const struct socket *socket, bool writing) {
    bool several = node->thread->call.reading.len + node->thread->call.writing.len > 1 ||
                   text_starts(node->thread->call.name, "epoll");
    if (file->kind == FILE_SOCKET) {
        if (socket && socket->state == SOCKET_LISTENING)
            return 6;
        if (socket && !socket->tcp && several && process_has_inode(node->process, socket->peer))
            return 0;
        return socket && socket->tcp ? (socket->accepted ? 3 : 5) : 2;
    }
    if (file->kind == FILE_PIPE && several && !writing)
        FOR_EACH (other, node->process->files)
            if (other->inode == file->inode && other->writes)
                return 0;
    return file->kind == FILE_OTHER ? 0 : file->kind == FILE_TERMINAL ? 4 : 1;
}

/* Sets `file` and `socket`. True if it waits to write. */
static bool choose_descriptor(const struct snapshot *snapshot, struct node *node) {
    const struct call *call = &node->thread->call;
    int best = 0;
    bool writes = false;
    for (int writing = 0; writing < 2; writing++) {
        FOR_EACH (fd, *(writing ? &call->writing : &call->reading)) {
            const struct descriptor *file = process_file(node->process, *fd);
            const struct socket *socket = file_socket(snapshot, file);
            int weight = file ? significance(node, file, socket, writing) : 0;
            if (weight > best) {
                best = weight;
                node->file = file;
                node->socket = socket;
                writes = writing;
            }
        }
    }
    return writes;
}

static enum wait_kind classify_sleep(const struct node *node) {
    return progress_cycling(node->track) ? WAIT_POLL : WAIT_SLEEP;
}

static enum wait_kind classify_descriptor(const struct node *node, bool writing) {
    const struct call *call = &node->thread->call;
    if (!node->file) {
        if (call->kind == CALL_POLL && call->name)
            return call->timed && node->reading.own_code ? classify_sleep(node) : WAIT_SERVE;
        if (!text_has(node->thread->wchan, "pipe_"))
            return call->kind == CALL_POLL ? WAIT_SERVE : WAIT_OTHER;
        return call->kind == CALL_WRITE ? WAIT_OUTPUT : WAIT_PIPE;
    }
    switch (node->file->kind) {
    case FILE_SOCKET:
        if (writing && node->file->fd <= STDERR_FILENO)
            return WAIT_OUTPUT;
        return node->socket && node->socket->state == SOCKET_LISTENING ? WAIT_SERVE : WAIT_SOCKET;
    case FILE_TERMINAL:
        return writing ? WAIT_OUTPUT : WAIT_PROMPT;
    case FILE_PIPE:
    case FILE_FIFO:
        return writing ? WAIT_OUTPUT : WAIT_PIPE;
    case FILE_DEVICE:
        return WAIT_DEVICE;
    default:
        return WAIT_STORAGE;
    }
}

static enum wait_kind classify_call(const struct node *node, bool writing) {
    switch (node->thread->call.kind) {
    case CALL_SLEEP:
        return classify_sleep(node);
    case CALL_CHILD:
        return WAIT_CHILD;
    case CALL_FILE_LOCK:
        return WAIT_FILE_LOCK;
    case CALL_ACCEPT:
    case CALL_SIGNAL:
        return WAIT_SERVE;
    case CALL_FILE:
        return node->file ? classify_descriptor(node, writing) : WAIT_STORAGE;
    case CALL_READ:
    case CALL_WRITE:
    case CALL_POLL:
    case CALL_CONNECT:
        return classify_descriptor(node, writing);
    case CALL_FUTEX:
        if (node->reading.native & DOING(ACT_JOIN))
            return WAIT_THREAD;
        if (node->reading.inner & DOING(ACT_SHUTDOWN) && node->target.lock == 0)
            return WAIT_THREAD;
        return node->target.lock || node->reading.native & DOING(ACT_LOCK) ? WAIT_LOCK : WAIT_OTHER;
    default:
        return WAIT_OTHER;
    }
}

/* `while not stop.wait(60)` is how a loop sleeps; anywhere else, a time-out is no sleep. */
static enum wait_kind classify_event(const struct node *node) {
    const struct frame *user = node->reading.user;
    if (!node->reading.own_code || !node->thread->call.timed)
        return WAIT_EVENT;
    if (user->loop.first && text_starts(user->text, "while "))
        return user->loop.open_ended ? WAIT_POLL : WAIT_SLEEP;
    bool tested = user->loop.open_ended && text_starts(user->text, "if ");
    return tested || wait_repeats(node) ? WAIT_POLL : WAIT_EVENT;
}

/* What a library's frames say, where the system call agrees that it is that wait. */
static enum wait_kind classify_library(const struct node *node, enum wait_kind by_call) {
    const struct frame *waiting = node->reading.waiting;
    bool leaves_process = by_call == WAIT_STORAGE || by_call == WAIT_FILE_LOCK ||
                          by_call == WAIT_OUTPUT ||
                          (by_call == WAIT_SOCKET && (!node->socket || node->socket->tcp));
    if (node->reading.whole & DOING(ACT_DEBUGGER) && by_call != WAIT_OUTPUT)
        return node->thread->call.kind == CALL_FUTEX ? by_call : WAIT_PROMPT;
    if (!waiting || leaves_process ||
        (waiting->user && waiting->row->activity != ACT_PROMPT &&
         node->thread->call.kind != CALL_FUTEX))
        return by_call;
    switch (waiting->row->activity) {
    case ACT_PROMPT:
        return by_call == WAIT_PIPE || by_call == WAIT_SOCKET || !waiting->user ? WAIT_PROMPT
                                                                                : by_call;
    case ACT_LOADER: /* With no workers, it is the data set's own code that waits. */
        return node->reading.inner & (DOING(ACT_QUEUE) | DOING(ACT_EVENT)) || by_call != WAIT_LOCK
                   ? WAIT_ITEM
                   : by_call;
    case ACT_QUEUE:
        return WAIT_ITEM;
    case ACT_EVENT:
        return classify_event(node);
    case ACT_PUT:
        return WAIT_EVENT;
    case ACT_JOIN:
        return WAIT_THREAD;
    case ACT_CHILD:
        return WAIT_CHILD;
    case ACT_LOCK:
        return node->thread->call.kind == CALL_FUTEX ? WAIT_LOCK : by_call;
    case ACT_LOCK_POLL:
        return WAIT_POLL;
    case ACT_SERVE:
        return WAIT_SERVE;
    default:
        return by_call;
    }
}

static bool is_idle_helper(const struct node *node, enum wait_kind kind) {
    if (kind == WAIT_STORAGE || kind == WAIT_OUTPUT || node->reading.own_code)
        return false;
    /* A library's threads that save in the background wait for peers, and for each other. */
    if ((kind == WAIT_PEERS && node->reading.inner & PEER_OPERATIONS) ||
        (kind == WAIT_THREAD && node->target.thread && !node_is_main(node)))
        return false;
    if (kind == WAIT_SERVE && node->socket &&
        (!node->process->python || node->reading.inner & DOING(ACT_SERVE)))
        return false;
    /* A worker that waits inside a library's data set has a task in hand. */
    if (node->reading.inner & DOING(ACT_WORKER) && !(node->reading.inner & DOING(ACT_LOADER)))
        return kind == WAIT_ITEM || (node->thread->python.at[0].row &&
                                     node->thread->python.at[0].row->activity == ACT_WORKER);
    return !node_is_main(node) || node->reading.inner & DOING(ACT_BACKGROUND);
}

static bool has_child(const struct snapshot *snapshot, const struct process *process) {
    FOR_EACH (other, snapshot->processes)
        if (other->parent == process->pid)
            return true;
    return false;
}

static enum wait_kind classify_blocked(const struct snapshot *snapshot, struct node *node) {
    const struct thread *thread = node->thread;
    bool writing = choose_descriptor(snapshot, node);
    if (text_has(thread->wchan, "mem_cgroup_"))
        return WAIT_MEMORY;
    if (thread->state == 'D') {
        if (text_has(thread->wchan, "kernel_clone") || text_has(thread->wchan, "fork"))
            return WAIT_CHILD;
        return node->file && node->file->kind == FILE_DEVICE ? WAIT_DEVICE : WAIT_STORAGE;
    }
    if (thread->call.kind == CALL_NONE) /* A page fault that a file system has not answered. */
        return WAIT_STORAGE;
    /* Shells and timeout(1) wait for their children by waiting for SIGCHLD. */
    if (thread->call.kind == CALL_SIGNAL && !node->process->python &&
        has_child(snapshot, node->process))
        return WAIT_CHILD;
    enum wait_kind kind = classify_library(node, classify_call(node, writing));
    bool of_its_own = kind == WAIT_STORAGE || kind == WAIT_PROMPT || kind == WAIT_OUTPUT ||
                      kind == WAIT_FILE_LOCK;
    enum wait_kind for_peers = of_its_own ? WAIT_OTHER : classify_peer_wait(node);
    if (for_peers != WAIT_OTHER)
        kind = for_peers;
    return is_idle_helper(node, kind) ? WAIT_IDLE : kind;
}

void wait_classify(const struct history *history, const struct snapshot *snapshot,
                   struct node *node) {
    const struct thread_track *track = node->track;
    node->reading = stack_read(node->thread);
    node->leaving = node_is_main(node) && (node->process->finalizing || node->reading.exits);
    gather_target(node);
    if (process_stopped(node->process))
        node->kind = WAIT_STOPPED;
    else if (track->stepped || track->transferred)
        node->kind = WAIT_NOTHING;
    else if (node->thread->state == 'R' || track->busy >= BUSY_SHARE)
        node->kind = classify_running(history, node);
    else
        node->kind = classify_blocked(snapshot, node);

    bool needs_network = node->kind == WAIT_PEERS || node->kind == WAIT_RENDEZVOUS ||
                         node->kind == WAIT_DEVICE ||
                         (node->kind == WAIT_ITEM && node->reading.native & DOING(ACT_LOADER));
    if (needs_network && node->owner->traffic > 0)
        node->kind = WAIT_NOTHING;
    if (node->kind == WAIT_CHILD && node->owner->children_busy >= BUSY_SHARE)
        node->kind = WAIT_NOTHING;
    node->background = is_named_background(node);
}
