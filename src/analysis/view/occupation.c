#include "analysis/view/occupation.h"

#include "analysis/pastime.h"
#include "analysis/progress.h"
#include "base/text.h"
#include "model/lookup.h"

/* A program that has shown no step by this age is past its start all the same. */
static const double START_SECONDS = 60;
/* A rank that waits this long for its peers within a checkpoint is not the one that writes it. */
static const double SAVE_WAIT_SECONDS = 3;

static const activity_set OTHER_WAITS = DOING(ACT_QUEUE) | DOING(ACT_PUT) | DOING(ACT_EVENT) |
                                        DOING(ACT_JOIN) | DOING(ACT_CHILD) | DOING(ACT_LOCK) |
                                        DOING(ACT_LOCK_POLL) | DOING(ACT_RETRY) |
                                        DOING(ACT_PROMPT) | DOING(ACT_DEBUGGER) | DOING(ACT_SERVE);

/* A rank, and the thread that takes its steps. */
struct subject {
    const struct scene *scene;
    const struct process *process;
    const struct process_track *track;
    const struct habits *habits;
    const struct thread *thread;
    struct reading reading;
    const struct chain *chain; /* NULL in a light sample. */
};

static bool has_peers(const struct subject *subject) {
    const struct history *history = subject->scene->history;
    return subject->track->in_group || history->world > 1 || history_ranks(history) > 1;
}

static bool saves(const struct thread *thread) {
    FOR_EACH (frame, thread->python)
        if (frame->user && lookup_fits("saving-function", frame->function))
            return true;
    return lookup_frames("saving-call", &thread->python) ||
           (thread->python.len && lookup_fits("saving-line", thread->python.at[0].text));
}

static bool is_starting(const struct subject *subject) {
    return !subject->habits->last_step &&
           (subject->track->launcher || device_starting(&subject->thread->python) ||
            (subject->reading.inner | subject->reading.native) & DOING(ACT_RENDEZVOUS) ||
            (subject->chain && chain_find(subject->chain, WAIT_RENDEZVOUS)) ||
            lookup_frames("starting-call", &subject->thread->python));
}

/* Work before any step is most likely the making of a model or a data set. */
static bool prepares(const struct subject *subject) {
    const struct history *history = subject->scene->history;
    return !subject->habits->last_step && !subject->habits->trains && !subject->reading.looping &&
           history->now < subject->track->born + START_SECONDS &&
           device_activity_of(history, subject->track->pid, NULL) < DEVICE_BUSY;
}

/* A light sample has the state of no thread but the main one, and lists no native thread. */
static bool is_asleep(const struct subject *subject) {
    int state = subject->thread->state                          ? subject->thread->state
                : subject->thread->tid == subject->process->pid ? subject->process->state
                                                                : 'R';
    return state != 'R';
}

static bool runtime_works(const struct subject *subject) {
    FOR_EACH (thread, subject->process->threads)
        if (thread->state == 'R' && !thread->python.len)
            return true;
    return !subject->chain && subject->track->busy >= BUSY_SHARE;
}

/* From outside, a wait for a kernel looks like one for the peers that it needs. */
static enum occupation awaiting_result(const struct subject *subject) {
    return subject->habits->accelerated || !has_peers(subject) || runtime_works(subject)
               ? OCCUPATION_COMPUTING
               : OCCUPATION_PEERS;
}

static enum occupation on_its_own(const struct subject *subject) {
    const struct reading *reading = &subject->reading;
    if (!is_asleep(subject))
        return OCCUPATION_COMPUTING;
    bool on_top = reading->user && reading->user == subject->thread->python.at;
    if ((on_top && lookup_fits("pausing", reading->user->text)) ||
        (reading->inner & OTHER_WAITS && !runtime_works(subject)))
        return OCCUPATION_WAITING;
    if (on_top && has_peers(subject) && lookup_fits("messaging", reading->user->text))
        return OCCUPATION_PEERS;
    if (reading->inner & DOING(ACT_COMPUTE) || subject->habits->accelerated ||
        runtime_works(subject))
        return OCCUPATION_COMPUTING;
    enum call_kind call = subject->thread->call.kind;
    bool for_runtime = (call == CALL_FUTEX || call == CALL_UNKNOWN) && subject->track->in_group;
    return for_runtime ? awaiting_result(subject) : OCCUPATION_WAITING;
}

/* By where it is at this instant. */
static enum occupation by_glimpse(const struct subject *subject, enum pastime pastime) {
    activity_set doing = subject->reading.inner | subject->reading.native;
    const struct frame *user = subject->reading.user;
    switch (pastime) {
    case PASTIME_COMPILE:
        return OCCUPATION_COMPILING;
    case PASTIME_INPUT:
        return OCCUPATION_INPUT;
    case PASTIME_LINK:
        return OCCUPATION_PEERS;
    case PASTIME_PEERS:
        if (doing & (DOING(ACT_COLLECTIVE) | DOING(ACT_BARRIER)) ||
            (user == subject->thread->python.at && user && lookup_fits("meeting", user->text)))
            return OCCUPATION_PEERS;
        return is_asleep(subject) ? awaiting_result(subject) : OCCUPATION_COMPUTING;
    case PASTIME_OWN:
        break;
    }
    return on_its_own(subject);
}

/* One agent does not see the rank at the other end of a link that the program has made itself. */
static bool leads_to_peer(const struct subject *subject, const struct node *node) {
    const struct socket *socket = node->kind == WAIT_SOCKET ? node->socket : NULL;
    return socket && socket->tcp && subject->track->ranked && has_peers(subject) &&
           (socket->accepted || socket->remote_port == subject->process->coordinator_port);
}

/* By a wait that has lasted from one sample to the next, which says more than a glimpse can. */
static enum occupation by_chain(const struct subject *subject, enum occupation glimpsed) {
    const struct chain *chain = subject->chain;
    switch (chain->start->kind) {
    case WAIT_NOTHING:
    case WAIT_WAKING:
        return glimpsed;
    case WAIT_RENDEZVOUS:
        return OCCUPATION_PEERS;
    default:
        break;
    }
    if (glimpsed == OCCUPATION_INPUT || glimpsed == OCCUPATION_COMPILING)
        return glimpsed;
    if (chain->start->reading.inner & DOING(ACT_LOADER))
        return OCCUPATION_INPUT;
    if (leads_to_peer(subject, chain->start))
        return OCCUPATION_PEERS;
    if (chain_find(chain, WAIT_PEERS))
        return chain->start->kind == WAIT_PEERS || chain_waits_for_peers(chain)
                   ? OCCUPATION_PEERS
                   : OCCUPATION_WAITING;
    if (chain->end->kind == WAIT_NOTHING && chain->culprit == subject->track)
        return OCCUPATION_COMPUTING;
    if (chain->end->kind == WAIT_DEVICE)
        return scene_still(subject->scene, chain) < MAX(2 * subject->track->step_time, 2) ? glimpsed
               : has_peers(subject) ? OCCUPATION_PEERS
                                    : OCCUPATION_WAITING;
    if (chain->end != chain->start && chain->start->kind == WAIT_DEVICE)
        return chain->end->reading.whole & DOING(ACT_LOADER) ? OCCUPATION_INPUT
                                                             : OCCUPATION_WAITING;
    return chain->end->kind == WAIT_BUSY_LOOP && chain->end == chain->start ? OCCUPATION_COMPUTING
                                                                            : OCCUPATION_WAITING;
}

static enum occupation classify(const struct subject *subject, enum pastime pastime) {
    if (is_starting(subject))
        return OCCUPATION_STARTING;
    enum occupation occupation = by_glimpse(subject, pastime);
    if (subject->chain)
        occupation = by_chain(subject, occupation);
    bool held_by_peers = occupation == OCCUPATION_PEERS && subject->chain &&
                         scene_still(subject->scene, subject->chain) >= SAVE_WAIT_SECONDS;
    if (!held_by_peers && saves(subject->thread))
        return OCCUPATION_SAVING;
    return occupation == OCCUPATION_COMPUTING && prepares(subject) ? OCCUPATION_STARTING
                                                                   : occupation;
}

struct pursuit occupation_of(const struct scene *scene, const struct rank_profile *rank) {
    struct subject subject = {.scene = scene,
                              .process = snapshot_process(scene->snapshot, rank->pid),
                              .track = history_process(scene->history, rank->pid),
                              .habits = &rank->habits};
    const struct process *process = subject.process;
    if (process && process_stopped(process))
        return (struct pursuit){.occupation = OCCUPATION_STOPPED};
    if (!process || !subject.track || !process->threads.len)
        return (struct pursuit){.occupation = OCCUPATION_UNSEEN};
    subject.thread = process->threads.at;
    for (size_t i = 1; i < process->threads.len; i++)
        if (process->threads.at[i].tid == subject.track->driver)
            subject.thread = &process->threads.at[i];
    subject.reading = stack_read(subject.thread);
    FOR_EACH (chain, scene->chains)
        subject.chain = chain->start->owner == subject.track ? chain : subject.chain;
    struct glimpse glimpse = pastime_of(scene->snapshot, process, subject.track);
    return (struct pursuit){classify(&subject, glimpse.pastime), glimpse.frame};
}

enum occupation occupation_now(const struct history *history, const struct process_track *track) {
    bool asked = history->interrupted && MAX(track->exited, track->raised) >= history->interrupted;
    if (track->raised || (track->exited && track->status > 0))
        return asked ? OCCUPATION_FINISHED : OCCUPATION_FAILED;
    if (track->exited)
        return OCCUPATION_FINISHED;
    const struct occupant *occupant = usage_occupant(&history->usage, track->pid);
    return occupant ? occupant->occupation : OCCUPATION_STARTING;
}
