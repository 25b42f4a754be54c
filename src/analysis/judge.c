#include "analysis/judge.h"

#include "analysis/overrun.h"
#include "analysis/rules/counts.h"
#include "analysis/rules/hosts.h"
#include "analysis/rules/rule.h"
#include "analysis/rules/versions.h"
#include "analysis/summary.h"
#include "analysis/waste.h"

/* Rates, and so any claim that nothing moves, take this many thorough samples in a row. */
enum { LEAST_LOOKS = 3 };

static const int gravity[] = {
    [STATE_IDLE] = 0, [STATE_UNKNOWN] = 1, [STATE_STUCK] = 2, [STATE_FAILED] = 3};

struct suspect {
    struct diagnosis diagnosis;
    const struct chain *chain; /* NULL for the job as a whole. */
};

typedef LIST(struct suspect) suspect_list;

static bool same_finding(const struct finding *a, const struct finding *b) {
    return a->cause == b->cause && place_equal(&a->where, &b->where);
}

static struct diagnosis diagnose(const struct scene *whole, const struct chain *chain) {
    const struct scene *scene = scene_at(whole, chain->end->process->pid);
    struct diagnosis diagnosis = {
        .state = STATE_STUCK,
        .finding = {.confidence = CONFIDENCE_MEDIUM, .where = place_of(chain_user_frame(chain))},
        .age = scene_quiet(scene, chain),
        .due = scene->patience,
    };
    blame(scene, chain->culprit, &diagnosis);
    diagnosis.finding.pids.len = 0;
    int_list_add(scene->arena, &diagnosis.finding.pids, chain->end->process->pid);
    for (chain_rule *const *rule = chain_rules; *rule; rule++)
        if ((*rule)(scene, chain, &diagnosis))
            break;
    return diagnosis;
}

/* Ranks with the same fault at the same line make one finding. */
static void add_suspect(const struct scene *scene, suspect_list *suspects,
                        const struct chain *chain, struct diagnosis diagnosis) {
    FOR_EACH (known, *suspects) {
        struct diagnosis *same = &known->diagnosis;
        if (same->state != diagnosis.state || !same_finding(&same->finding, &diagnosis.finding))
            continue;
        int_list_merge(scene->arena, &same->finding.ranks, &diagnosis.finding.ranks);
        int_list_merge(scene->arena, &same->finding.pids, &diagnosis.finding.pids);
        same->age = MIN(same->age, diagnosis.age);
        return;
    }
    *LIST_PUSH(scene->arena, *suspects) = (struct suspect){diagnosis, chain};
}

static int urgency(const struct suspect *suspect) {
    return 1000 * gravity[suspect->diagnosis.state] + 100 * suspect->diagnosis.proof +
           (suspect->chain ? suspect->chain->weight : 99);
}

static int by_urgency(const void *a, const void *b) {
    const struct suspect *first = a, *second = b;
    return urgency(first) != urgency(second) ? ORDER(urgency(second), urgency(first))
                                             : ORDER(first->chain, second->chain);
}

/* The likeliest cause first. */
static suspect_list find_suspects(const struct scene *scene) {
    suspect_list suspects = {0};
    struct diagnosis diagnosis;
    for (job_rule *const *rule = job_rules; *rule; rule++) {
        if ((*rule)(scene, &diagnosis) && (diagnosis.proof || !scene->excused)) {
            add_suspect(scene, &suspects, NULL, diagnosis);
            return suspects;
        }
    }
    /* Those that wait for their peers are victims, unless there is nobody else. */
    bool all_wait = scene->waiters.len == scene->live || !scene->ranked;
    FOR_EACH (chain, scene->chains) {
        if (chain_excused(chain) || (!all_wait && chain_waits_for_peers(chain)))
            continue;
        diagnosis = diagnose(scene, chain);
        if ((diagnosis.proof && !chain->guessed) || !scene->excused)
            add_suspect(scene, &suspects, chain, diagnosis);
    }

    LIST_SORT(suspects, by_urgency);
    return suspects;
}

static bool is_ripe(const struct scene *scene, const struct diagnosis *diagnosis) {
    if (diagnosis->state == STATE_FAILED)
        return diagnosis->age >= diagnosis->due;
    return diagnosis->age >= diagnosis->due && scene->history->looks >= LEAST_LOOKS &&
           !scene->snapshot->ended;
}

/* A rank that polls or waits on a queue may well be waiting for the one that is blocked. */
static bool is_further_fault(const struct suspect *first, const struct suspect *other) {
    enum wait_kind kind = other->chain->end->kind;
    return other->diagnosis.state == first->diagnosis.state && kind != WAIT_POLL &&
           kind != WAIT_ITEM && kind != WAIT_EVENT && kind != WAIT_BUSY_LOOP;
}

static struct opinion opinion_of(const struct scene *scene, const struct diagnosis *diagnosis) {
    double now = scene->history->now;
    return (struct opinion){diagnosis->state, now, now - diagnosis->age, diagnosis->finding};
}

void verdict_adopt(const struct scene *scene, const struct opinion *opinion,
                   struct verdict *verdict) {
    verdict->state = opinion->state;
    verdict->settled = true;
    verdict->stalled = scene->history->now - opinion->began;
    verdict->summary = opinion->finding.summary;
    verdict->findings.len = 0;
    if (opinion->state != STATE_IDLE)
        *LIST_PUSH(scene->arena, verdict->findings) = opinion->finding;
}

/* What is due at once, as a suspension is, is a plain fact and overrules an alarm too. */
static bool says_more(const struct diagnosis *latest, const struct opinion *old) {
    if (latest->state != old->state)
        return gravity[latest->state] > gravity[old->state] || latest->due == 0;
    return latest->finding.cause != old->finding.cause && finding_is_proven(&latest->finding);
}

/* An alarm stays as it was raised until the job moves: a poller caught awake, or at another line of
 * its loop, is no change. A failure stays until ranks are running again. */
static bool still_stands(const struct scene *scene, const struct diagnosis *ripe) {
    const struct history *history = scene->history;
    const struct opinion *standing = &history->standing;
    if (!standing->time)
        return false;
    if (standing->state == STATE_FAILED)
        return ripe ? ripe->state == STATE_FAILED || ripe->state == STATE_IDLE
                    : history->last_step <= standing->time;
    if (ripe && says_more(ripe, standing))
        return false;
    /* Dying takes some work, which is no recovery. */
    if (standing->state != STATE_IDLE && (history->interrupted || scene->snapshot->ended))
        return history->last_step <= standing->time &&
               !(scene->snapshot->ended && scene->snapshot->status == 0);
    return MAX(history->last_work, history->last_move) <= standing->time && !scene->snapshot->ended;
}

static void present(const struct scene *scene, suspect_list *suspects, const struct suspect *first,
                    struct verdict *verdict) {
    struct opinion opinion = opinion_of(scene, &first->diagnosis);
    verdict_adopt(scene, &opinion, verdict);
    FOR_EACH (other, *suspects)
        if (other > first && opinion.state == STATE_STUCK && is_ripe(scene, &other->diagnosis) &&
            is_further_fault(first, other))
            *LIST_PUSH(scene->arena, verdict->findings) = other->diagnosis.finding;
}

/* Without a finding, a job is known to be healthy only if something was seen to work or sleep. */
static bool seen_healthy(const struct scene *scene) {
    const struct history *history = scene->history;
    if (scene->snapshot->ended || history->last_step == history->now)
        return true;
    bool plain = false;
    FOR_EACH (chain, scene->chains) {
        const struct node *end = chain->end;
        /* A first look cannot tell work from spinning, or a sleep from a poll. */
        if (end->kind == WAIT_NOTHING)
            plain |= history->now - history->began >= 2 * PROOF_SECONDS ||
                     end->track->transferred || end->track->stepped;
        if (end->kind == WAIT_SLEEP)
            plain |= !node_loop(end)->open_ended &&
                     (end->reading.own_code || history->now - history->began >= 2 * PROOF_SECONDS);
    }
    return history->looks >= LEAST_LOOKS &&
           (plain || (scene->excused && history->now - history->began >= scene->patience));
}

struct verdict judge(const struct scene *scene, struct history *history) {
    struct verdict verdict = {.time = scene->snapshot->time, .host = scene->snapshot->host};
    suspect_list suspects = find_suspects(scene);
    struct suspect *first = suspects.at;
    if (suspects.len) {
        versions_explain(scene, &first->diagnosis);
        hosts_explain(scene, &first->diagnosis);
    }
    bool ripe = suspects.len && is_ripe(scene, &first->diagnosis);
    if (suspects.len && first->diagnosis.state == STATE_STUCK &&
        (first->chain || first->diagnosis.finding.cause != CAUSE_COLLECTIVE_MISMATCH))
        add_waiters(scene, &first->diagnosis);
    if (suspects.len)
        add_counts(scene, &first->diagnosis);
    if (suspects.len && first->diagnosis.state == STATE_STUCK && first->diagnosis.age >= 1)
        history->suspicion = opinion_of(scene, &first->diagnosis);

    bool stands = still_stands(scene, ripe ? &first->diagnosis : NULL);
    if (stands && !(ripe && same_finding(&history->standing.finding, &first->diagnosis.finding))) {
        verdict_adopt(scene, &history->standing, &verdict);
    } else if (ripe) {
        present(scene, &suspects, first, &verdict);
        history->standing = opinion_of(scene, &first->diagnosis);
    } else {
        history->standing = (struct opinion){0};
        verdict.settled = !suspects.len && seen_healthy(scene);
        /* A plain exit status is the job's own word, and needs no finding. */
        if (scene->snapshot->ended && scene->snapshot->status > 0 && !history->interrupted)
            verdict.state = STATE_FAILED;
        verdict.stalled = suspects.len ? first->diagnosis.age : 0;
        verdict.ripens = suspects.len ? MAX(first->diagnosis.due - first->diagnosis.age, 0) : 0;
        if (suspects.len && first->diagnosis.state != STATE_IDLE)
            *LIST_PUSH(scene->arena, verdict.findings) = first->diagnosis.finding;
        if (verdict.state == STATE_HEALTHY)
            waste_judge(scene, history, &verdict);
    }
    overrun_judge(scene, history, &verdict);
    eviction_judge(scene, history, &verdict);
    summary_fill(scene, &verdict);
    return verdict;
}
