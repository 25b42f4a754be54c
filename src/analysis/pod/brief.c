#include "analysis/pod/brief.h"

#include "analysis/failure.h"
#include "analysis/pod/pod.h"
#include "analysis/stand.h"
#include "base/hash.h"

#include <math.h>

/* A wait is worth the hub's attention once it is longer than two steps, within these bounds. */
static const double SHORTEST_WAIT = 2, LONGEST_WAIT = 8;

/* Of a profile, for its shares to be worth telling. */
enum { LEAST_SAMPLES = 12 };

int brief_guess(const struct process_track *process) {
    if (!process->principal || process->ranked || process->launcher)
        return -1;
    const struct claim *best = NULL;
    FOR_EACH (claim, process->claims)
        if ((claim->source == RANK_FROM_VARIABLE || claim->source == RANK_FROM_ARGUMENT) &&
            (!best || claim->source < best->source))
            best = claim;
    return best ? best->rank : -1;
}

static void add_ranks(const struct scene *scene, struct brief *brief) {
    const struct history *history = scene->history;
    FOR_EACH (track, history->processes)
        track_add_ranks(scene->arena, &brief->ranks, track);
    FOR_EACH (track, history->processes) {
        if (!brief->ranks.len && brief_guess(track) >= 0) {
            int_list_add(scene->arena, &brief->ranks, brief_guess(track));
            brief->guessed = true;
        }
    }
    FOR_EACH (joiner, history->startup.joiners)
        if (joiner->beliefs.part == PART_AGENT && joiner->beliefs.numbered)
            brief->node = joiner->beliefs.rank + 1;
}

static bool takes_steps(const struct history *history, double pause) {
    FOR_EACH (rank, history->profile.ranks)
        if (history->now > rank->habits.last_step + pause)
            return false;
    return history->profile.ranks.len > 0;
}

/* One that has finished well is nobody's loss until somebody waits. */
static bool has_lost_rank(const struct scene *scene) {
    failure_list failures = failures_find(scene->arena, scene->history);
    FOR_EACH (failure, failures)
        if (failure->process->ranked && (failure->process->status || failure->process->raised) &&
            failure->time > scene->history->last_step - LONGEST_WAIT)
            return true;
    return false;
}

static enum pace find_pace(const struct scene *scene, const struct verdict *verdict,
                           int *ret_quiet) {
    const struct history *history = scene->history;
    double step_time = 0, quiet = history->now - MAX(history->last_work, history->last_move);
    FOR_EACH (track, history->processes)
        step_time = MAX(step_time, track->principal && !track->exited ? track->step_time : 0);
    double notable = MIN(MAX(2 * step_time, SHORTEST_WAIT), LONGEST_WAIT), waited = 0;
    bool troubled = has_lost_rank(scene), rests = false;
    FOR_EACH (chain, scene->chains) {
        double still = scene_still(scene, chain);
        rests |= chain->end->kind == WAIT_SLEEP;
        quiet = MIN(quiet, still);
        if (chain_excused(chain))
            continue;
        waited = MAX(waited, still);
        troubled |= still >= notable && !chain_waits_for_peers(chain);
    }
    /* A poller that is caught awake has not recovered. */
    troubled |= history->standing.time && history->standing.finding.cause != CAUSE_UNKNOWN;
    troubled |=
        verdict->state == STATE_SLOW && verdict->findings.len > history->inquiry.findings.len;
    troubled |= verdict->state == STATE_HEALTHY && verdict->pending && !history->inquiry.open &&
                !history->last_step && history->now > history->began + LONGEST_WAIT;
    *ret_quiet = rests || !scene->chains.len ? 0 : (int)MIN(MAX(quiet, 0), 1e6);
    if (scene->snapshot->ended)
        return PACE_ENDED;
    if (troubled || waited >= notable)
        return troubled ? PACE_TROUBLED : PACE_WAITS;
    *ret_quiet = 0;
    return takes_steps(history, MAX(2 * step_time, SHORTEST_WAIT)) ? PACE_ADVANCES : PACE_WORKS;
}

/* A peer by its distance and a group by its size, since each rank has others. */
static uint64_t hash_wait(uint64_t hash, const struct scene *scene, const struct chain *chain) {
    const struct node *end = chain->end;
    if (chain_excused(chain))
        return hash_number(hash, WAIT_NOTHING);
    hash = hash_text(hash_number(hash, end->kind), end->operation);
    hash = hash_number(hash, end->target.ranks.len);
    /* On a device, ranks at one line may be in different collectives, or in none. */
    struct stand stand = stand_of(scene->arena, scene->history, end);
    hash = hash_number(hash_text(hash, stand.operation), (uint64_t)stand.number);
    hash = hash_number(hash, stand.call ? (uint64_t)stand.call->elements : 0);
    hash = hash_number(hash, device_activity_of(scene->history, end->process->pid, NULL));
    hash = hash_number(hash, device_caller(end) != NULL);
    if (end->point_to_point && end->target.ranks.len)
        hash = hash_number(hash, (uint64_t)end->target.ranks.at[0] - (uint64_t)end->owner->rank);
    FOR_EACH (frame, *thread_frames(end->thread))
        if (frame->user)
            hash = hash_number(hash_text(hash, frame->function), (uint64_t)frame->line);
    return hash_number(hash_number(hash, chain->start->leaving),
                       (uint64_t)chain->start->owner->step);
}

static uint64_t hash_beliefs(uint64_t hash, const struct joiner *joiner) {
    const struct beliefs *beliefs = &joiner->beliefs;
    const uint64_t numbers[] = {beliefs->part,
                                beliefs->joining,
                                (uint64_t)beliefs->world,
                                (uint64_t)beliefs->port,
                                beliefs->numbered && beliefs->rank == 0,
                                beliefs->numbered && beliefs->rank >= beliefs->world,
                                joiner->cut != 0};
    const char *const texts[] = {beliefs->host,    beliefs->file,    beliefs->id,
                                 beliefs->backend, beliefs->release, beliefs->proxy.name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = hash_text(hash, texts[i]);
    return hash_bytes(hash, numbers, sizeof numbers);
}

/* Whatever could make one host the cause, among many that wait at the same line. */
static uint64_t hash_host(uint64_t hash, const struct scene *scene) {
    const struct history *history = scene->history;
    FOR_EACH (joiner, history->startup.joiners)
        hash = hash_beliefs(hash, joiner);
    FOR_EACH (installation, history->versions.installations)
        FOR_EACH (release, installation->releases)
            hash = hash_text(hash, release->version);

    FOR_EACH (device, history->devices.hardware.accelerators)
        hash = hash_number(hash_number(hash, device->health.lost), (uint64_t)device->health.xid);
    FOR_EACH (dump, history->collectives.dumps)
        FOR_EACH (group, dump->groups)
            hash = hash_number(hash, (uint64_t)group->launched);
    failure_list failures = failures_find(scene->arena, history);
    FOR_EACH (failure, failures) {
        const struct frame *frame =
            failure->incident ? frames_innermost_user(&failure->incident->frames) : NULL;
        hash = hash_number(hash_number(hash, failure->ending), (uint64_t)failure->process->status);
        hash = hash_number(hash, frame ? (uint64_t)frame->line : 0);
    }
    return hash_number(hash_number(hash, history->interrupted != 0),
                       (uint64_t)scene->snapshot->status);
}

static uint64_t find_likeness(const struct scene *scene, const struct verdict *verdict,
                              const struct brief *brief) {
    uint64_t hash = hash_number(hash_number(1, brief->ranks.len), brief->node != 0);
    FOR_EACH (finding, scene->history->inquiry.findings)
        hash = hash_text(hash, cause_names[finding->cause]);
    if (brief->pace <= PACE_ADVANCES)
        return hash;
    FOR_EACH (chain, scene->chains)
        hash = hash_wait(hash, scene, chain);
    if (verdict->findings.len)
        hash = hash_text(hash, cause_names[verdict->findings.at[0].cause]);
    return hash_host(hash_number(hash, brief->pace), scene);
}

static void add_shares(const struct profile *profile, struct brief *brief) {
    if (profile->samples < LEAST_SAMPLES)
        return;
    FOR_EACH (rank, profile->ranks) {
        int waiting =
            1 + (int)lround(100 * MIN(MAX(profile_share(profile, rank, PASTIME_PEERS), 0), 1));
        brief->least_waiting = brief->least_waiting ? MIN(brief->least_waiting, waiting) : waiting;
        brief->most_waiting = MAX(brief->most_waiting, waiting);
    }
}

struct brief brief_make(const struct scene *scene, const struct verdict *verdict) {
    const struct history *history = scene->history;
    struct brief brief = {.world = history->world,
                          .settled = verdict->settled,
                          .has_step = verdict->has_step,
                          .step = verdict->step,
                          .step_time = round(verdict->step_time * 1024) / 1024,
                          .loop = history->profile.loop,
                          .wastes = history->inquiry.findings.len > 0,
                          .status = scene->snapshot->status,
                          .failed = verdict->state == STATE_FAILED,
                          .stopwatch = history->step_clock.stopwatch,
                          .outlook = history->eviction.outlook};
    add_ranks(scene, &brief);
    add_shares(&history->profile, &brief);
    brief.pace = find_pace(scene, verdict, &brief.quiet);
    brief.likeness = find_likeness(scene, verdict, &brief);
    brief.glance = glance_make(scene->arena, history, &brief);
    return brief;
}

struct brief brief_of(struct arena *arena, const struct analysis *analysis,
                      const struct snapshot *snapshot) {
    struct brief brief = analysis->brief;
    schema_own(arena, &brief_schema, &brief);
    brief.pace = snapshot->ended ? PACE_ENDED : brief.pace;
    return brief;
}
