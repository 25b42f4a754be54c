#include "analysis/progress.h"

#include "analysis/counters.h"
#include "base/hash.h"
#include "base/text.h"

/* Work that is enough to make a counter a step. A poll costs far less. */
static const double STEP_SHARE = 0.03;

/* For how many seconds a restless thread is taken to be where it was last seen. */
static const double STACK_MEMORY = 12;

enum { MAX_PAUSES = 8 };

/* One thread in one snapshot, with all that is known about it. */
struct sighting {
    struct arena *arena;
    const struct history *history;
    const struct snapshot *snapshot;
    const struct process *process;
    const struct thread *thread;
    struct reading reading;
    struct process_track *owner;
    struct thread_track *track;
};

static bool is_main(const struct sighting *s) {
    return thread_is_main(s->process, s->thread);
}

bool progress_cycling(const struct thread_track *track) {
    return track->rounds > 0;
}

static uint64_t hash_frame(uint64_t hash, const struct frame *frame) {
    return hash_number(hash_text(hash, frame->function),
                       (uint64_t)frame->line << 32 | (uint32_t)frame->instruction);
}

/* By the user's frames where there are any: a library may move about within one long wait. */
static uint64_t hash_place(const struct sighting *s) {
    uint64_t hash = 1;
    if (!s->thread->python.len && !s->thread->native.len)
        return s->track->place;
    FOR_EACH (frame, *thread_frames(s->thread))
        if (frame->user || (!s->reading.own_code && frame->row && s->thread->python.len))
            hash = hash_frame(hash, frame);
    return hash;
}

static uint64_t hash_region(const struct sighting *s) {
    const struct frame *looping = s->reading.looping;
    if (!looping)
        return s->track->place;
    uint64_t hash = hash_text((uint64_t)looping->loop.first, looping->function);
    FOR_EACH (frame, s->thread->python)
        if (frame > looping && frame->user)
            hash = hash_frame(hash, frame);
    return hash;
}

static uint64_t hash_variables(const struct sighting *s) {
    uint64_t hash = 1;
    if (!s->thread->python.len && !s->thread->native.len)
        return s->track->variables;
    /* Frames come and go as a loop calls its helpers; those without variables must not count. */
    FOR_EACH (frame, *thread_frames(s->thread))
        if (frame->state &&
            (!s->reading.looping || frame >= s->reading.looping || !s->reading.looping->loop.polls))
            hash = hash_number(hash, frame->state);
    return hash;
}

/* Tells one wait from the next at the same line: another file, connection or child. */
static uint64_t hash_call(const struct sighting *s) {
    const struct call *call = &s->thread->call;
    uint64_t hash = hash_text(1, call->path);
    FOR_EACH (fd, call->reading) {
        const struct descriptor *file = process_file(s->process, *fd);
        hash = hash_number(hash, file && call->reading.len == 1 ? file->inode : 0);
    }
    return hash;
}

static bool sockets_moved(const struct sighting *s, const int_list *fds, bool sending) {
    /* For the program's own download a trickle is enough. A runtime's threads also carry
     * heartbeats. */
    bool runtimes = !is_main(s) && (s->thread->python.len ? s->reading.inner & DOING(ACT_BACKGROUND)
                                                          : !s->reading.own_code);
    double least = runtimes ? HEARTBEAT_RATE * MAX(s->history->interval, 1) : 1;
    FOR_EACH (fd, *fds) {
        const struct descriptor *file = process_file(s->process, *fd);
        const struct gauge *gauge =
            file && file->kind == FILE_SOCKET
                ? gauge_find(&s->history->sockets, 2 * file->inode + sending)
                : NULL;
        if (gauge && gauge->change >= least)
            return true;
    }
    return false;
}

static bool sleeps(const struct sighting *s) {
    return s->thread->call.kind == CALL_SLEEP;
}

static bool transferred(const struct sighting *s) {
    const struct frame *looping = s->reading.looping;
    bool polls = looping && loop_retries(&looping->loop);
    if (sockets_moved(s, &s->thread->call.reading, false) ||
        sockets_moved(s, &s->thread->call.writing, true))
        return true;
    /* A file's growth is the whole process's, so it is credited only where nothing says otherwise.
     */
    return s->owner->wrote && s->track->ran && !s->reading.waiting &&
           !(polls && looping->loop.header_polls) &&
           !(s->reading.native & (PEER_OPERATIONS | DOING(ACT_DEVICE) | DOING(ACT_TRANSPORT) |
                                  DOING(ACT_BACKGROUND))) &&
           (s->reading.own_code || is_main(s) || s->reading.whole & DOING(ACT_WORKER));
}

static void update_last_stack(const struct sighting *s, bool same_place) {
    const activity_set waits = PEER_OPERATIONS | DOING(ACT_TRANSPORT) | DOING(ACT_DEVICE) |
                               DOING(ACT_BACKGROUND) | DOING(ACT_RENDEZVOUS) | DOING(ACT_FAREWELL);
    const struct thread *thread = s->thread;
    struct thread_track *track = s->track;
    bool runs = thread->state == 'R' || track->busy >= BUSY_SHARE;
    bool restless = is_main(s) && track->blocked;
    if (thread->native.len && (runs || restless) && s->reading.native & waits &&
        !(s->reading.native & (DOING(ACT_COPY) | DOING(ACT_COMPILE)))) {
        track->last_stack = thread->native;
        track->last_stack_seen = s->history->now;
        track->spins = runs;
        return;
    }
    catalog_label(&track->last_stack);
    /* No work follows a farewell, and MPI's wakes so often that a loaded machine seldom lets it be
     * caught. */
    bool parting = restless && stack_activities(&track->last_stack) & DOING(ACT_FAREWELL);
    if (thread->native.len || !same_place ||
        (!parting && s->history->now > track->last_stack_seen + STACK_MEMORY)) {
        track->last_stack = (frame_list){0};
        track->spins = false;
    } else if (parting) {
        track->spins = runs;
    }
}

static void note_step(const struct sighting *s, const struct counter *counter, int64_t change) {
    struct process_track *owner = s->owner;
    if (!is_main(s) && s->thread->tid != owner->driver)
        return;
    double now = s->history->now;
    if (counter && change > 0 && !text_starts(counter->name, "<")) {
        /* Inner counters of the step come and go; the best name seen so far stays. */
        if (text_equal(counter->name, owner->step_name) && owner->last_step) {
            double each = (now - owner->last_step) / (double)change;
            owner->step_time = owner->step_time ? 0.8 * owner->step_time + 0.2 * each : each;
        } else if (counters_better_name(counter->name, owner->step_name)) {
            owner->step_name = counter->name;
            owner->step_time = 0;
        }
    }
    owner->last_step = now;
    owner->steps++;
    owner->counted = counter != NULL;
}

/* A generator that a runtime's thread runs gets on with each sample, which is work but no step. */
static bool only_feeds(const struct sighting *s) {
    return !is_main(s) && s->thread->tid != s->owner->driver &&
           s->reading.whole & ~s->reading.inner & (DOING(ACT_LOADER) | DOING(ACT_CALLBACK));
}

static void show_step(const struct sighting *s) {
    struct process_track *owner = s->owner;
    if (s->thread->tid != (owner->driver ? owner->driver : owner->pid))
        return;
    const struct counter *named =
        catalog_mentions(WORDS_STEP, owner->step_name) ? NULL : counters_named_step(s->thread);
    if (named) {
        owner->step_name = named->name;
        owner->step_time = 0;
    }
    FOR_EACH (frame, s->thread->python)
        FOR_EACH (counter, frame->counters)
            if (owner->step_name && text_equal(counter->name, owner->step_name))
                owner->step = counter->value;
}

/* Whether the thread is at a pause that would, if it came again, show a loop that only waits. */
static bool may_be_polling(const struct sighting *s) {
    const struct frame *looping = s->reading.looping, *top = s->thread->python.at;
    if (looping && looping->loop.open_ended)
        return sleeps(s) || s->thread->call.timed;
    /* The user's own sleep, in a loop that ends by itself or in none, is only a pause. A library's
     * has no source to say so. */
    return sleeps(s) && !(s->thread->python.len && top->user && top->text);
}

/* Counts a round each time that the thread has woken, and is back at an earlier pause. */
static void note_pause(const struct sighting *s) {
    struct thread_track *track = s->track;
    const struct call *call = &s->thread->call;
    if (!may_be_polling(s))
        return;
    /* A signal wakes a long sleep, which then goes on to the same deadline. */
    bool resumed = call->deadline && call->deadline == track->deadline, known = false;
    track->deadline = call->deadline;
    FOR_EACH (place, track->pauses)
        known |= *place == track->place;
    if (known)
        track->rounds += track->ran && !resumed;
    else if (track->pauses.len < MAX_PAUSES)
        *LIST_PUSH(s->arena, track->pauses) = track->place;
}

static void note_remote(const struct sighting *s) {
    const struct call *call = &s->thread->call;
    const int_list *fds = call->reading.len ? &call->reading : &call->writing;
    const struct descriptor *file = fds->len ? process_file(s->process, fds->at[0]) : NULL;
    const struct socket *socket = file ? snapshot_socket(s->snapshot, file->inode) : NULL;
    if (socket && socket->remote && !socket->accepted)
        s->track->remote = socket->remote;
}

static void enter_region(const struct sighting *s, uint64_t region, double since) {
    struct thread_track *track = s->track;
    track->region = region;
    track->region_since = since;
    track->starved_for = 0;
    track->rounds = 0;
    track->pauses.len = 0;
    note_pause(s);
    track->wandered = false;
    track->remote = NULL;
    track->failed_connects = s->snapshot->failed_connects;
}

static void first_sight(const struct sighting *s) {
    struct thread_track *track = s->track;
    double now = s->history->now;
    track->place = hash_place(s);
    track->call = hash_call(s);
    track->variables = hash_variables(s);
    track->variables_since = now;
    track->since = now - MIN(s->thread->asleep, s->process->age);
    enter_region(s, hash_region(s), track->since);
    /* What was born since the last sample has used all of its time since then. */
    if (s->history->now > s->history->began && s->process->age <= s->history->interval) {
        track->ran = track->blocked = true;
        track->busy = s->thread->cpu / MAX(s->history->interval, 0.2);
    }
    update_last_stack(s, false);
}

static bool wants_processor(const struct thread_track *track) {
    return track->runnable > 1 && !track->spins;
}

bool progress_starved(const struct thread_track *track) {
    return wants_processor(track) && track->busy < BUSY_SHARE;
}

/* A loop that is kept from a processor is given as much of one to get further as the least busy
 * loop is, and no less than the job's steps would need. */
static void allow_for_starving(const struct sighting *s) {
    struct thread_track *track = s->track;
    double needed = PATIENCE_FACTOR * s->owner->step_time / LEAST_PATIENCE;
    double fair = MIN(MAX(needed, BUSY_SHARE), 1), now = s->history->now;
    double missed = s->history->interval * MAX(1 - MAX(track->busy, 0) / fair, 0);
    track->moved = MIN(track->moved + missed, now);
    missed = MIN(missed, now - track->region_since);
    track->region_since += missed;
    track->starved_for += missed;
}

static void follow(const struct sighting *s, bool advanced) {
    struct thread_track *track = s->track;
    const struct call *call = &s->thread->call;
    double now = s->history->now;
    bool deep = s->snapshot->depth > DEPTH_STEPS;
    uint64_t place = hash_place(s),
             awaited = deep && call->kind > CALL_NONE ? hash_call(s) : track->call;
    bool same_place = place == track->place || !track->place;
    /* A call without a time-out returns only when it has what it asked for. */
    bool returned =
        track->blocked && call->kind > CALL_NONE && !call->timed && !sleeps(s) && !track->spins;
    bool new_wait = track->ran && (!same_place || awaited != track->call || returned);
    track->place = place;
    track->call = awaited;
    update_last_stack(s, same_place);

    uint64_t region = hash_region(s);
    bool in_open_loop = s->reading.looping && s->reading.looping->loop.open_ended;
    bool busy = (track->busy >= BUSY_SHARE && !track->spins) || progress_starved(track);
    if (advanced || (region != track->region && track->region) ||
        (busy && track->variables_since == now)) {
        enter_region(s, region, now);
        track->moved = now;
    } else {
        track->region = region;
        track->wandered |= !same_place;
        note_pause(s);
        if (new_wait && !progress_cycling(track) && !(busy && in_open_loop))
            track->moved = now;
        else if (in_open_loop && wants_processor(track))
            allow_for_starving(s);
    }
    if (new_wait || advanced)
        track->since = now;
    /* Without its frames and calls, each time that it wakes may be a step. */
    if (s->process->forbidden && track->ran)
        track->since = track->moved = now;
    note_remote(s);
}

void progress_update(struct arena *arena, const struct history *history,
                     const struct snapshot *snapshot, const struct process *process,
                     const struct thread *thread, struct process_track *owner) {
    struct thread_track *track = track_thread(owner, thread->tid);
    bool known = track != NULL;
    if (!known)
        track = LIST_PUSH(arena, owner->threads);
    const struct sighting s = {arena, history, snapshot, process, thread, stack_read(thread),
                               owner, track};
    if (known) {
        track->ran = thread->cpu > track->cpu + 1e-6 ||
                     (thread->sleeps && track->sleeps && thread->sleeps != track->sleeps);
        track->blocked =
            thread->sleeps && track->sleeps ? thread->sleeps != track->sleeps : track->ran;
        track->busy = (thread->cpu - track->cpu) / MAX(history->now - track->sampled, 0.2);
    } else {
        first_sight(&s);
    }
    track->tid = thread->tid;
    track->runnable = thread->state != 'R' ? 0 : track->blocked ? 1 : track->runnable + 1;
    track->cpu = thread->cpu;
    track->sleeps = thread->sleeps;
    track->sampled = history->now;

    uint64_t variables = hash_variables(&s);
    bool changed = track->ran && track->variables && variables != track->variables;
    track->variables = variables;
    if (changed)
        track->variables_since = history->now;
    track->transferred = known && transferred(&s);
    bool worked = (track->busy >= STEP_SHARE && !track->spins) || progress_starved(track) ||
                  owner->busy - track->busy >= BUSY_SHARE || track->transferred ||
                  owner->traffic > 0;
    int64_t change = 0;
    const struct counter *counter =
        counters_update(arena, process, thread, &s.reading, worked, changed, track, &change);
    /* A native program's counters have no names, but its frames' contents show them. */
    track->stepped = counter || (changed && !thread->python.len && s.reading.user);
    if (track->stepped && only_feeds(&s)) {
        track->stepped = false;
        track->transferred = true;
    }
    if (track->stepped)
        note_step(&s, counter, change);
    show_step(&s);
    if (known)
        follow(&s, track->stepped || track->transferred);
}
