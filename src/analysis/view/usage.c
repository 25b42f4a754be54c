#include "analysis/view/usage.h"

#include "analysis/track.h"
#include "analysis/view/occupation.h"
#include "base/text.h"
#include "model/timeline.h"

#include <math.h>

/* Time counts for less by a factor of e after this long, or after this many steps. */
static const double MEMORY_SECONDS = 60, MEMORY_STEPS = 8;
/* What has shrunk to this share of all is forgotten. */
static const double NEGLIGIBLE = 0.002;
/* Starting NVML costs far more than a sample does, so it is rare unless somebody looks. Then it is
 * asked often enough to stay loaded. */
static const double LOAD_SECONDS = 300, WATCHED_LOAD_SECONDS = 10;

enum { MOST_OUTLAYS = 32, LEAST_SAMPLES = 8 };
/* NVML's first answer may take a few samples to come. */
enum { MOST_TRIES = 4 };

static SCHEMA(occupant, PID(occupant, pid), ENUM(occupant, occupation, occupation_names),
              SCALAR(occupant, device));
static SCHEMA(outlay, ENUM(outlay, occupation, occupation_names), RECORD(outlay, place, place),
              SCALAR(outlay, weight), SCALAR(outlay, pending));
SCHEMA(usage, RECORDS(usage, occupants, occupant), RECORDS(usage, outlays, outlay),
       MOMENT(usage, first_step), MOMENT(usage, step_began), SCALAR(usage, samples),
       SCALAR(usage, pending), RECORDS(usage, devices, device_view), MOMENT(usage, loads_read),
       MOMENT(usage, loads_asked), SCALAR(usage, unanswered));

static void add_outlay(struct arena *arena, struct usage *usage, enum occupation occupation,
                       struct place place, double seconds) {
    FOR_EACH (outlay, usage->outlays) {
        if (outlay->occupation == occupation && place_equal(&outlay->place, &place)) {
            outlay->pending += seconds;
            return;
        }
    }
    bool room = usage->outlays.len < MOST_OUTLAYS;
    FOR_EACH (outlay, usage->outlays) {
        if (!room && outlay->occupation == occupation && !outlay->place.file) {
            outlay->pending += seconds;
            return;
        }
    }
    *LIST_PUSH(arena, usage->outlays) = (struct outlay){
        .occupation = occupation, .place = room ? place : (struct place){0}, .pending = seconds};
}

static bool has_stepped(const struct history *history) {
    FOR_EACH (rank, history->profile.ranks)
        if (rank->habits.last_step > history->usage.step_began)
            return true;
    return false;
}

/* A step counts only once it is over, so that neither the start nor a hang passes for one. */
static void end_step(struct history *history) {
    struct usage *usage = &history->usage;
    const struct process_track *first = history_process(history, history->profile.ranks.at[0].pid);
    double memory = MAX(MEMORY_SECONDS, first ? MEMORY_STEPS * first->step_time : 0);
    double spent = 0, total = 0;
    FOR_EACH (outlay, usage->outlays)
        spent += outlay->pending;
    double kept = exp(-spent / memory);
    FOR_EACH (outlay, usage->outlays) {
        if (spent > 0)
            outlay->weight = kept * outlay->weight + (1 - kept) * outlay->pending / spent;
        outlay->pending = 0;
        total += outlay->weight;
    }
    LIST_FILTER(outlay, usage->outlays, outlay->weight > NEGLIGIBLE * total);
    usage->samples = (int)MIN((int64_t)usage->samples + usage->pending, LEAST_SAMPLES);
    usage->pending = 0;
    usage->step_began = history->now;
    usage->first_step = usage->first_step ? usage->first_step : history->now;
}

static bool serves_job(const struct history *history, const struct accelerator *device) {
    FOR_EACH (track, history->processes)
        if (!track->exited && device_serves(&history->devices.hardware, device, track->pid))
            return true;
    return false;
}

static bool has_load(const struct hardware *hardware) {
    FOR_EACH (device, hardware->accelerators)
        if (device->load.known)
            return true;
    return false;
}

/* False if what was last read is still the best that is known. */
static bool note_loads(struct history *history, const struct snapshot *snapshot) {
    struct usage *usage = &history->usage;
    if (snapshot->depth == DEPTH_STEPS)
        return false;
    bool read = has_load(&snapshot->hardware);
    if (snapshot->load_wanted || snapshot->depth == DEPTH_NATIVE) {
        usage->loads_asked = history->now;
        usage->unanswered = read ? 0 : MIN(usage->unanswered, MOST_TRIES) + 1;
    }
    usage->loads_read = read                              ? history->now
                        : usage->unanswered >= MOST_TRIES ? 0
                                                          : usage->loads_read;
    return read || !usage->loads_read;
}

bool usage_wants_load(const struct history *history, bool watched) {
    const struct usage *usage = &history->usage;
    if (!usage->devices.len || (!usage->step_began && !watched))
        return false;
    if (usage->unanswered && usage->unanswered < MOST_TRIES)
        return true;
    bool often = watched && !usage->unanswered;
    /* What was read while the job started says nothing of its steps. */
    return usage->loads_asked <= usage->first_step ||
           history->now >= usage->loads_asked + (often ? WATCHED_LOAD_SECONDS : LOAD_SECONDS);
}

static int find_device(const struct hardware *hardware, int pid) {
    int found = 0, count = 0;
    FOR_EACH (device, hardware->accelerators) {
        if (device_serves(hardware, device, pid)) {
            found = MIN(device->index, INT32_MAX - 1) + 1;
            count++;
        }
    }
    return count == 1 ? found : 0;
}

static void list_devices(struct arena *arena, struct history *history) {
    struct usage *usage = &history->usage;
    const struct hardware *hardware = &history->devices.hardware;
    usage->devices = (device_view_list){0};
    FOR_EACH (device, hardware->accelerators) {
        if (!serves_job(history, device))
            continue;
        bool known = device->load.known;
        *LIST_PUSH(arena, usage->devices) =
            (struct device_view){.model = device->model,
                                 .index = device->index,
                                 .busy = known ? device->load.busy : -1,
                                 .memory_used = known ? device->load.memory_used : 0,
                                 .memory_total = known ? device->load.memory_total : 0};
    }
}

void usage_update(const struct scene *scene, struct history *history) {
    struct usage *usage = &history->usage;
    if (has_stepped(history))
        end_step(history);
    bool listed = note_loads(history, scene->snapshot);
    if (listed)
        list_devices(scene->arena, history);
    struct usage before = *usage;
    usage->occupants.len = usage->occupants.cap = 0;
    FOR_EACH (rank, history->profile.ranks) {
        struct pursuit pursuit = occupation_of(scene, rank);
        const struct occupant *known = listed ? NULL : usage_occupant(&before, rank->pid);
        *LIST_PUSH(scene->arena, usage->occupants) = (struct occupant){
            rank->pid, pursuit.occupation,
            known ? known->device : find_device(&history->devices.hardware, rank->pid)};
        if (usage->step_began && occupation_takes_time(pursuit.occupation))
            add_outlay(scene->arena, usage, pursuit.occupation, place_of(pursuit.frame),
                       history->interval / (double)history->profile.ranks.len);
    }
    usage->pending += usage->step_began && usage->pending < LEAST_SAMPLES;
}

const struct occupant *usage_occupant(const struct usage *usage, int pid) {
    FOR_EACH (occupant, usage->occupants)
        if (occupant->pid == pid)
            return occupant;
    return NULL;
}

expense_list expenses_rank(struct arena *arena, const struct expense all[static OCCUPATIONS]) {
    double costs[OCCUPATIONS];
    const struct place *places[OCCUPATIONS];
    for (size_t i = 0; i < OCCUPATIONS; i++) {
        costs[i] = all[i].share;
        places[i] = &all[i].place;
    }
    return expenses_of(arena, costs, places);
}

expense_list usage_expenses(struct arena *arena, const struct usage *usage) {
    if (usage->samples < LEAST_SAMPLES)
        return (expense_list){0};
    struct expense all[OCCUPATIONS] = {0};
    double hottest[OCCUPATIONS] = {0};
    FOR_EACH (outlay, usage->outlays) {
        all[outlay->occupation].share += MAX(outlay->weight, 0);
        if (outlay->place.file && outlay->weight > hottest[outlay->occupation]) {
            hottest[outlay->occupation] = outlay->weight;
            all[outlay->occupation].place = outlay->place;
        }
    }
    return expenses_rank(arena, all);
}
