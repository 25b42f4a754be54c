#include "analysis/waste.h"

#include "analysis/pastime.h"
#include "analysis/rules/rule.h"

#include <math.h>

/* Samples that a suspicion needs; that clear a job; that withdraw a finding; and that are too many.
 */
enum { FEWEST = 6, ENOUGH = 14, ENOUGH_TO_WITHDRAW = 48, MOST = 240 };
enum { SCREENED = 64, KEPT_LOOPS = 16 };

static const double FIRST_GAP = 5, LONGEST_GAP = 160, REVIEW_SECONDS = 60;
static const double STEP_TIME_CHANGE = 1.4;
/* `why` gives a job this long to show a step, and as many looks as an idle host fits into that. */
static const double OPENING_SECONDS = 9;
enum { OPENING_LOOKS = 10 };

static bool is_opening(const struct history *history, double began) {
    return history->now < began + OPENING_SECONDS ||
           (!history->inquiry.held && history->profile.taken < OPENING_LOOKS);
}

static bool steps_within(const struct history *history, double seconds) {
    FOR_EACH (rank, history->profile.ranks) {
        const struct process_track *track = history_process(history, rank->pid);
        /* A pod keeps its profile through rounds without details, and so without processes. */
        if (!track || history->now > rank->habits.last_step + MAX(3 * track->step_time, seconds))
            return false;
    }
    return history->profile.ranks.len > 0;
}

double waste_interval(const struct history *history) {
    const double golden = 0.6180339887;
    if (!history->inquiry.open || !steps_within(history, OPENING_SECONDS))
        return 0;
    /* Never in time with the job's own rhythm. */
    double jitter = 0.75 + 0.5 * fmod(golden * history->profile.taken, 1);
    return jitter * MIN(MAX(profile_step_time(history) / 8, 0.28), 1);
}

static struct finding *find_standing(const struct inquiry *inquiry, const struct finding *like) {
    FOR_EACH (finding, inquiry->findings)
        if (finding->cause == like->cause && (like->cause != CAUSE_STRAGGLER || !like->ranks.len ||
                                              int_list_has(&finding->ranks, like->ranks.at[0])))
            return finding;
    return NULL;
}

static void open_inquiry(struct history *history) {
    history->inquiry.open = true;
    profile_restart(history);
}

static void close_inquiry(struct history *history) {
    struct inquiry *inquiry = &history->inquiry;
    double gap = MIN(ldexp(FIRST_GAP, inquiry->held), LONGEST_GAP);
    inquiry->next = history->now + (inquiry->findings.len ? MAX(gap, REVIEW_SECONDS) : gap);
    inquiry->step_time = profile_step_time(history);
    inquiry->held++;
    inquiry->open = false;
    profile_restart(history);
}

static bool enters_new_loop(struct arena *arena, struct history *history) {
    struct inquiry *inquiry = &history->inquiry;
    FOR_EACH (loop, inquiry->loops)
        if (*loop == history->profile.loop)
            return false;
    if (inquiry->loops.len == KEPT_LOOPS)
        return false;
    *LIST_PUSH(arena, inquiry->loops) = history->profile.loop;
    return true;
}

static void screen(const struct scene *scene, struct history *history) {
    const struct inquiry *inquiry = &history->inquiry;
    struct diagnosis diagnosis;
    double now = history_process(history, history->profile.ranks.at[0].pid)->step_time,
           then = inquiry->step_time;
    bool suspected = inquiry->findings.len || !inquiry->held ||
                     (now > 0 && then > 0 && MAX(now / then, then / now) > STEP_TIME_CHANGE);
    for (profile_rule *const *rule = profile_rules; *rule && history->profile.samples >= FEWEST;
         rule++)
        suspected = suspected || (*rule)(scene, &diagnosis);
    if (suspected && history->now >= inquiry->next)
        open_inquiry(history);
    else if (history->profile.samples >= SCREENED)
        profile_restart(history);
}

/* True while a suspicion is neither borne out nor cleared. */
static bool inquire(const struct scene *scene, struct history *history) {
    struct inquiry *inquiry = &history->inquiry;
    const struct profile *profile = &history->profile;
    int_list upheld = {0};
    bool suspected = false;
    for (profile_rule *const *rule = profile_rules; *rule && profile->steps; rule++) {
        struct diagnosis diagnosis;
        if (!(*rule)(scene, &diagnosis))
            continue;
        const struct finding *finding = &diagnosis.finding;
        if (!find_standing(inquiry, finding)) {
            /* A later rule must wait for the one that may explain it. */
            if (diagnosis.age < diagnosis.due || (suspected && profile->samples < MOST / 2)) {
                suspected = true;
                continue;
            }
            LIST_FILTER(old, inquiry->findings, old->cause != finding->cause);
            *LIST_PUSH(scene->arena, inquiry->findings) = *finding;
        }
        int_list_add(scene->arena, &upheld, finding->cause);
    }
    int needed = suspected                            ? MOST
                 : upheld.len < inquiry->findings.len ? ENOUGH_TO_WITHDRAW
                                                      : ENOUGH;
    if (profile->samples >= needed && profile->steps >= 3) {
        LIST_FILTER(finding, inquiry->findings, int_list_has(&upheld, finding->cause));
        close_inquiry(history);
        return false;
    }
    return suspected || is_opening(history, profile->began);
}

/* Before any step has been seen: whether time is being lost, should this prove to be one. */
static bool may_be_losing_time(const struct scene *scene) {
    FOR_EACH (chain, scene->chains) {
        const struct node *start = chain->start;
        struct glimpse glimpse = pastime_of(scene->snapshot, start->process, start->owner);
        if ((glimpse.loop || start->owner->step_name) &&
            (glimpse.pastime == PASTIME_PEERS || glimpse.pastime == PASTIME_INPUT ||
             start->process->workload.training_loop))
            return true;
    }
    return false;
}

static bool follow_profile(const struct scene *scene, struct history *history) {
    if (history->profile.newcomer)
        history->inquiry = (struct inquiry){0};
    /* The loop is over, and what was wrong with it says nothing of what follows. */
    if (history->profile.ranks.len && !steps_within(history, REVIEW_SECONDS))
        history->inquiry.findings.len = 0;
    if (!steps_within(history, OPENING_SECONDS))
        return is_opening(history, history->began) && may_be_losing_time(scene);
    if (enters_new_loop(scene->arena, history))
        open_inquiry(history);
    else if (!history->inquiry.open)
        screen(scene, history);
    return history->inquiry.open && inquire(scene, history);
}

void waste_judge(const struct scene *scene, struct history *history, struct verdict *verdict) {
    bool pending = !scene->snapshot->ended && follow_profile(scene, history);
    LIST(struct finding) findings = {0};
    for (waste_rule *const *rule = waste_rules; *rule && !scene->snapshot->ended; rule++) {
        struct diagnosis diagnosis;
        if (!(*rule)(scene, &diagnosis))
            continue;
        pending |= diagnosis.age < diagnosis.due;
        /* Ranks that wait for a compiler have no second cause. */
        if (diagnosis.age < diagnosis.due ||
            (findings.len && findings.at[findings.len - 1].cause == CAUSE_SLOW_COMPILE))
            continue;
        *LIST_PUSH(scene->arena, findings) = diagnosis.finding;
        if (diagnosis.finding.cause == CAUSE_STRAGGLER) /* It explains a time-out that follows. */
            history->suspicion = (struct opinion){STATE_SLOW, history->now,
                                                  history->now - diagnosis.age, diagnosis.finding};
        if (diagnosis.finding.cause == CAUSE_SLOW_COMPILE && diagnosis.due > 0)
            verdict->reminder = ilogb(diagnosis.age / diagnosis.due);
    }
    FOR_EACH (finding, history->inquiry.findings)
        *LIST_PUSH(scene->arena, findings) = *finding;
    if (!findings.len) {
        verdict->pending = pending;
        return;
    }
    /* A stall that is ripening would be the graver news. */
    verdict->pending = verdict->stalled > 2 * profile_step_time(history) + 1;
    verdict->state = STATE_SLOW;
    verdict->settled = true;
    verdict->stalled = 0;
    verdict->summary = findings.at[0].summary;
    verdict->findings.len = 0;
    FOR_EACH (finding, findings)
        *LIST_PUSH(scene->arena, verdict->findings) = *finding;
}
