#include "analysis/profile.h"

#include "analysis/links.h"
#include "analysis/pastime.h"
#include "analysis/stack.h"
#include "analysis/track.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/lookup.h"

/* A step's weight, and its worth as evidence, stop growing at this many samples. */
enum { MOST_WEIGHT = 3, MOST_WORTH = 8 };
enum { MAX_SPOTS = 24 };
/* Not every sample has the native frames that show a compiler. */
static const double NATIVE_MEMORY = 12;
/* Nor does one fall within a known phase, or catch a stack that changes this fast whole. */
static const double GAP_SECONDS = 5;

static const char *const pastime_names[] = {"own", "peers", "link", "input", "compile", NULL};

static SCHEMA(spot, ENUM(spot, pastime, pastime_names), RECORD(spot, place, place),
              SCALAR(spot, weight), SCALAR(spot, pending));

static SCHEMA(compilation, MOMENT(compilation, began), MOMENT(compilation, seen),
              SCALAR(compilation, context), SCALAR(compilation, phase),
              RECORD(compilation, place, place), SCALAR(compilation, cpu),
              SCALAR(compilation, resident));

static SCHEMA(habits, SCALAR(habits, trains), SCALAR(habits, accelerated), SCALAR(habits, loads),
              SCALAR(habits, variables), MOMENT(habits, last_step),
              RECORD(habits, workload, workload), RECORD(habits, compilation, compilation));

static SCHEMA(links, SCALAR(links, count), SCALAR(links, opaque), SCALAR(links, bytes),
              SCALAR(links, sent_off_host), SCALAR(links, received_off_host),
              SCALAR(links, segments), SCALAR(links, resent));

static SCHEMA(rank_profile, PID(rank_profile, pid), RECORD(rank_profile, habits, habits),
              RECORDS(rank_profile, spots, spot), SCALAR(rank_profile, first_step),
              SCALAR(rank_profile, compiled_steps), SCALAR(rank_profile, compiled),
              SCALAR(rank_profile, function), RECORDS(rank_profile, arguments, argument),
              RECORD(rank_profile, before, argument), RECORD(rank_profile, after, argument),
              SCALAR(rank_profile, same), SCALAR(rank_profile, different),
              SCALAR(rank_profile, apart), SCALAR(rank_profile, last_same),
              SCALAR(rank_profile, loads), SCALAR(rank_profile, load),
              SCALAR(rank_profile, measured), RECORD(rank_profile, last, links),
              RECORD(rank_profile, moved, links));

SCHEMA(profile, SCALAR(profile, began), SCALAR(profile, step_began), SCALAR(profile, first_fold),
       SCALAR(profile, taken), SCALAR(profile, pending), SCALAR(profile, steps),
       SCALAR(profile, samples), SCALAR(profile, weight), SCALAR(profile, loop),
       SCALAR(profile, newcomer), SCALAR(profile, first_fabric_bytes),
       SCALAR(profile, fabric_bytes), RECORDS(profile, ranks, rank_profile));

void profile_restart(struct history *history) {
    struct profile *profile = &history->profile;
    *profile = (struct profile){.began = history->now,
                                .step_began = history->now,
                                .loop = profile->loop,
                                .ranks = profile->ranks};
    FOR_EACH (rank, profile->ranks)
        *rank = (struct rank_profile){.pid = rank->pid, .habits = rank->habits};
}

static bool takes_part(const struct process_track *track) {
    return track && track->principal && !track->exited;
}

static void update_roster(struct arena *arena, struct history *history) {
    struct profile *profile = &history->profile;
    bool newcomer = false;
    LIST_FILTER(rank, profile->ranks, takes_part(history_process(history, rank->pid)));
    FOR_EACH (track, history->processes) {
        bool known = !takes_part(track);
        FOR_EACH (rank, profile->ranks)
            known |= rank->pid == track->pid;
        if (!known)
            LIST_PUSH(arena, profile->ranks)->pid = track->pid;
        newcomer |= !known;
    }
    if (newcomer)
        profile_restart(history);
    profile->newcomer = newcomer;
}

/* A `while` loop may have no counter. Its variables must then show that it has gone round. */
static void note_step(const struct history *history, const struct glimpse *glimpse,
                      struct rank_profile *rank) {
    const struct process_track *track = history_process(history, rank->pid);
    struct habits *habits = &rank->habits;
    habits->last_step = MAX(habits->last_step, track->last_step);
    if (track->last_step || !glimpse->loop || !text_starts(glimpse->loop->loop.header, "while") ||
        glimpse->loop->loop.polls)
        return;
    if (habits->variables && habits->variables != glimpse->loop->state) {
        habits->last_step = history->now;
        habits->compilation = (struct compilation){0};
    }
    habits->variables = glimpse->loop->state;
}

static void end_step(struct history *history) {
    struct profile *profile = &history->profile;
    FOR_EACH (rank, profile->ranks)
        if (rank->habits.last_step <= profile->step_began)
            return;
    profile->step_began = history->now;
    if (!profile->pending)
        return;
    double weight = MIN(profile->pending, MOST_WEIGHT);
    FOR_EACH (rank, profile->ranks) {
        FOR_EACH (spot, rank->spots) {
            spot->weight += weight * spot->pending / profile->pending;
            spot->pending = 0;
        }
        rank->compiled_steps += rank->compiled;
        rank->compiled = false;
        if (!profile->steps)
            rank->first_step = history_process(history, rank->pid)->step;
    }
    profile->first_fold = profile->steps++ ? profile->first_fold : history->now;
    profile->weight += weight;
    profile->samples += MIN(profile->pending, MOST_WORTH);
    profile->pending = 0;
}

static void add_spot(struct arena *arena, struct rank_profile *rank,
                     const struct glimpse *glimpse) {
    struct place place = place_of(glimpse->frame);
    struct spot *elsewhere = NULL;
    FOR_EACH (spot, rank->spots) {
        if (spot->pastime != glimpse->pastime)
            continue;
        if (place_equal(&spot->place, &place)) {
            spot->pending++;
            return;
        }
        elsewhere = spot->place.file ? elsewhere : spot;
    }
    if (rank->spots.len < MAX_SPOTS || !elsewhere) {
        elsewhere = LIST_PUSH(arena, rank->spots);
        elsewhere->pastime = glimpse->pastime;
        elsewhere->place = rank->spots.len <= MAX_SPOTS ? place : (struct place){0};
    }
    elsewhere->pending++;
}

static void note_compilation(const struct history *history, const struct process *process,
                             const struct glimpse *glimpse, struct compilation *compilation) {
    if (glimpse->pastime != PASTIME_COMPILE) {
        const struct thread *first = process->threads.at;
        bool same_call = glimpse->frame && glimpse->frame->line == compilation->place.line &&
                         glimpse->context == compilation->context && !glimpse->frame->row;
        double memory = same_call && !first->native.len ? NATIVE_MEMORY
                        : same_call || !glimpse->frame  ? GAP_SECONDS
                                                        : 0;
        if (history->now >= compilation->seen + memory)
            *compilation = (struct compilation){0};
        return;
    }
    if (!compilation->began || compilation->context != glimpse->context)
        *compilation = (struct compilation){.began = history->now,
                                            .context = glimpse->context,
                                            .cpu = process->cpu,
                                            .resident = process->resident};
    compilation->seen = history->now;
    compilation->phase = glimpse->phase;
    compilation->place = place_of(glimpse->frame);
}

/* A shape that changes always causes a compilation, and an integer only if it is static. */
static void note_arguments(const struct workload *workload, struct rank_profile *rank) {
    if (!workload->arguments.len)
        return;
    FOR_EACH (now, workload->arguments) {
        FOR_EACH (then, rank->arguments) {
            if (!text_equal(then->name, now->name) ||
                !text_equal(workload->compiled, rank->function) ||
                (text_equal(then->shape, now->shape) && then->value == now->value) ||
                (rank->after.shape && (!now->shape || !text_equal(now->name, rank->after.name))))
                continue;
            rank->before = *then;
            rank->after = *now;
        }
    }
    rank->function = workload->compiled;
    rank->arguments = workload->arguments;
}

/* A hash of where the loops stand. The step may be an outer loop's, which says too little. */
static uint64_t position_of(const struct process *process) {
    uint64_t position = 0;
    FOR_EACH (frame, process->threads.at[0].python)
        FOR_EACH (counter, frame->counters)
            if (frame->loop.first == process->workload.training_loop &&
                (text_ends(counter->name, ">") || catalog_mentions(WORDS_STEP, counter->name)))
                position = hash_number(position, (uint64_t)counter->value);
    return position;
}

/* Ranks are read one after another, so only neighbours are likely to be caught in the same step. */
static void compare_feeds(const struct history *history, const struct process *previous,
                          const struct process *process, struct rank_profile *rank) {
    enum { LEAST_ELEMENTS = 32 };
    uint64_t same = 0;
    bool differ = false;
    FOR_EACH (mine, process->workload.feeds) {
        FOR_EACH (theirs, previous->workload.feeds) {
            if (mine->line != theirs->line || !text_equal(mine->expression, theirs->expression))
                continue;
            differ |= mine->hash != theirs->hash;
            same += mine->elements >= LEAST_ELEMENTS ? mine->hash : 0;
        }
    }
    if (differ) {
        bool together = history_process(history, previous->pid)->step ==
                            history_process(history, process->pid)->step &&
                        position_of(previous) == position_of(process);
        ++*(together ? &rank->different : &rank->apart);
    } else if (same && same != rank->last_same) {
        rank->same++;
        rank->last_same = same;
    }
}

static bool shows_training(const struct process *process) {
    const activity_set training = DOING(ACT_BACKWARD) | DOING(ACT_TRAINER);
    FOR_EACH (frame, process->threads.at[0].python)
        if (frame->row && DOING(frame->row->activity) & training &&
            !text_has(frame->file, "/tqdm/") && !lookup_fits("not-training", frame->function))
            return true;
    return process->workload.training_loop != 0;
}

static void note_load(const struct snapshot *snapshot, struct rank_profile *rank) {
    int busiest = -1;
    rank->habits.accelerated = false;
    FOR_EACH (accelerator, snapshot->hardware.accelerators) {
        if (!int_list_has(&accelerator->holders, rank->pid))
            continue;
        rank->habits.accelerated = true;
        busiest = accelerator->load.known ? MAX(busiest, accelerator->load.busy) : busiest;
    }
    rank->loads += busiest >= 0;
    rank->load += MAX(busiest, 0) / 100.0;
}

/* A sample that falls between two batches shows none, which must not clear the job. */
static void note_workload(const struct workload *seen, struct workload *known) {
    if (seen->training_loop &&
        (seen->feeds.len || !known->feeds.len || seen->training_loop != known->training_loop))
        *known = *seen;
}

static void add_rank(struct arena *arena, struct history *history, const struct snapshot *snapshot,
                     const struct process *process, struct glimpse glimpse,
                     struct rank_profile *rank) {
    add_spot(arena, rank, &glimpse);
    note_compilation(history, process, &glimpse, &rank->habits.compilation);
    note_arguments(&process->workload, rank);
    rank->compiled |=
        glimpse.pastime == PASTIME_COMPILE && !lookup_fits("mere-tracing", glimpse.phase);
    rank->habits.trains |= shows_training(process);
    rank->habits.loads |= (stack_read(process->threads.at).whole & DOING(ACT_LOADER)) != 0;
    note_workload(&process->workload, &rank->habits.workload);
    if (rank == history->profile.ranks.at && glimpse.loop)
        history->profile.loop =
            hash_text((uint64_t)glimpse.loop->loop.first, glimpse.loop->function);
    if (snapshot->depth == DEPTH_STEPS)
        return;
    links_update(history, snapshot, process, rank);
    note_load(snapshot, rank);
}

static void note_fabrics(struct profile *profile, const struct snapshot *snapshot) {
    uint64_t bytes = 0;
    FOR_EACH (fabric, snapshot->hardware.fabrics)
        bytes += (uint64_t)fabric->bytes;
    profile->fabric_bytes = (int64_t)(bytes & INT64_MAX);
    if (!profile->first_fabric_bytes)
        profile->first_fabric_bytes = profile->fabric_bytes;
}

void profile_update(struct arena *arena, struct history *history, const struct snapshot *snapshot) {
    struct profile *profile = &history->profile;
    update_roster(arena, history);
    struct glimpse *glimpses = ARENA_ARRAY(arena, struct glimpse, profile->ranks.len);
    FOR_EACH (rank, profile->ranks) {
        const struct process *process = snapshot_process(snapshot, rank->pid);
        if (!process || !process->threads.len)
            return;
        struct glimpse *glimpse = &glimpses[rank - profile->ranks.at];
        *glimpse = pastime_of(snapshot, process, history_process(history, rank->pid));
        note_step(history, glimpse, rank);
    }
    end_step(history);
    const struct process *previous = NULL;
    FOR_EACH (rank, profile->ranks) {
        const struct process *process = snapshot_process(snapshot, rank->pid);
        add_rank(arena, history, snapshot, process, glimpses[rank - profile->ranks.at], rank);
        if (previous)
            compare_feeds(history, previous, process, rank);
        previous = process;
    }
    if (snapshot->depth > DEPTH_STEPS)
        note_fabrics(profile, snapshot);
    profile->pending++;
    profile->taken++;
}

double profile_share(const struct profile *profile, const struct rank_profile *rank,
                     enum pastime pastime) {
    double weight = 0;
    FOR_EACH (spot, rank->spots)
        weight += spot->pastime == pastime ? spot->weight : 0;
    return profile->weight > 0 ? weight / profile->weight : 0;
}

const struct spot *profile_hottest(const struct rank_profile *rank, enum pastime pastime) {
    const struct spot *hottest = NULL;
    FOR_EACH (spot, rank->spots)
        if (spot->pastime == pastime && spot->place.file && spot->weight > 0 &&
            (!hottest || spot->weight > hottest->weight))
            hottest = spot;
    return hottest;
}

double profile_step_time(const struct history *history) {
    const struct profile *profile = &history->profile;
    const struct process_track *track =
        profile->ranks.len ? history_process(history, profile->ranks.at[0].pid) : NULL;
    if (!track || profile->steps < 2)
        return track ? track->step_time : 0;
    /* The counter may have begun again with an epoch, or not be the innermost one. */
    double counted = (double)track->step - (double)profile->ranks.at[0].first_step,
           seen = profile->steps - 1, time = profile->step_began - profile->first_fold;
    if (counted >= seen && (!track->step_time || time / counted < 2 * track->step_time))
        return time / counted;
    return track->step_time ? MIN(track->step_time, time / seen) : time / seen;
}
