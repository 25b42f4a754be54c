#include "recovery/council.h"

#include "base/text.h"
#include "recovery/obstacles.h"
#include "recovery/trouble.h"

/* Those who have finished wait this long for the absent, who may yet need another attempt. */
static const double FINISHED_PATIENCE = 60;
/* A host's absence while the job runs is worth a word after this long. */
static const double ABSENCE_WARNED = 90;

static bool takes_part(const struct stance *seat, const struct ruling *ruling) {
    return seat->attempt == ruling->attempt.number;
}

static void begin(const struct council *council, struct ruling *ruling) {
    *ruling = (struct ruling){
        .attempt = {.number = ledger_count(&ruling->ledger) + 1, .started = council->time},
        .decree = DECREE_RUN,
        .seats = ruling->seats,
        .discord = ruling->discord,
        .verdict = ruling->verdict,
        .ledger = ruling->ledger};
}

static void conclude(struct ruling *ruling, enum conclusion conclusion, const char *obstacle) {
    ruling->decree = DECREE_LEAVE;
    ruling->ledger.conclusion = conclusion;
    ruling->ledger.obstacle = conclusion == CONCLUSION_BLOCKED ? obstacle : NULL;
}

/* What stands against another attempt, whatever the ledger says. */
static enum conclusion objection(const struct ruling *ruling) {
    return ruling->interrupted ? CONCLUSION_INTERRUPTED
           : ruling->hopeless  ? CONCLUSION_BLOCKED
                               : CONCLUSION_NONE;
}

static void call_roll(struct arena *arena, const struct council *council, struct ruling *ruling) {
    FOR_EACH (item, council->present) {
        const struct stance *seat = *item;
        const struct stance *chair = council->present.at[0];
        ruling->interrupted |= seat->interrupted;
        ruling->thinning |= seat->phase == PART_ENDED && !council->terms->restarts;
        if (seat->self == ruling->straggler)
            ruling->straggler = 0;
        if (!ruling->discord && seat->asked && !text_equal(seat->asked, chair->asked))
            ruling->discord = arena_printf(arena, "%s has %s, but %s has %s.", chair->host,
                                           chair->asked, seat->host, seat->asked);
        if (seat->unrun && !ruling->hopeless)
            ruling->hopeless = arena_printf(arena, "%s cannot run the command.", seat->host);
    }
}

/* What the other hosts then see is only its consequence, and no diagnosis. */
static void blame_host(struct arena *arena, struct ruling *ruling, enum setback setback,
                       const struct stance *seat, const char *summary) {
    struct attempt *attempt = &ruling->attempt;
    attempt->setback = setback;
    attempt->finding = (struct finding){.summary = summary};
    *LIST_PUSH(arena, attempt->finding.hosts) = seat->host;
}

static void count_seats(struct arena *arena, const struct council *council, struct ruling *ruling) {
    int begun = 0;
    const struct stance *newcomer = NULL;
    FOR_EACH (seat, council->present) {
        begun += takes_part(*seat, ruling);
        newcomer = takes_part(*seat, ruling) ? newcomer : *seat;
    }
    ruling->seats = MAX(ruling->seats, begun);
    if (!council->terms->restarts)
        return;
    if (council->expected && begun >= council->expected)
        ruling->whole = !newcomer; /* There are more than it seemed, and they may join in. */
    else if (ruling->whole && newcomer && ruling->attempt.setback < SETBACK_PREEMPTION)
        blame_host(
            arena, ruling, SETBACK_HOST_LOST, newcomer,
            arena_printf(arena, "%s has come back without its part of the job", newcomer->host));
}

/* The first failure stays on record, since its steward may leave. */
static void hear_failures(struct arena *arena, const struct council *council,
                          struct ruling *ruling) {
    struct attempt *attempt = &ruling->attempt;
    FOR_EACH (item, council->present) {
        const struct stance *seat = *item;
        if (!takes_part(seat, ruling) || seat->interrupted)
            continue;
        if (seat->notice && attempt->setback != SETBACK_PREEMPTION)
            blame_host(arena, ruling, SETBACK_PREEMPTION, seat, seat->notice);
        if (seat->status && !attempt->setback) {
            attempt->setback = SETBACK_CRASH;
            attempt->status = seat->status;
            ruling->verdict = seat->verdict;
        }
    }
}

/* The one that has seen most of the attempt. */
static const struct stance *best_witness(const struct council *council,
                                         const struct ruling *ruling) {
    const struct stance *best = NULL;
    FOR_EACH (item, council->present) {
        const struct stance *seat = *item;
        if (takes_part(seat, ruling) &&
            (!best || (seat->tally.has_step != best->tally.has_step
                           ? seat->tally.has_step
                           : tally_age(&seat->tally) > tally_age(&best->tally))))
            best = seat;
    }
    return best;
}

static bool has_diagnosis(const struct verdict *verdict) {
    return verdict->findings.len && trouble_in(verdict);
}

static const struct stance *most_concerned(const struct council *council,
                                           const struct ruling *ruling) {
    const struct stance *most = NULL;
    FOR_EACH (seat, council->present)
        if (takes_part(*seat, ruling) && (*seat)->concern > (most ? most->concern : CONCERN_NONE))
            most = *seat;
    return most;
}

/* The attempt as it would stand in the ledger if it ended now. */
static struct attempt sum_up(const struct council *council, const struct ruling *ruling,
                             bool ripe) {
    struct attempt attempt = ruling->attempt;
    const struct stance *witness = best_witness(council, ruling);
    attempt.ended = council->time;
    attempt.tally = witness ? witness->tally : attempt.tally;
    if (!attempt.setback && ripe)
        attempt.setback = ruling->verdict.state == STATE_FAILED ? SETBACK_CRASH : SETBACK_STUCK;
    if (!attempt.setback || attempt.finding.hosts.len || !has_diagnosis(&ruling->verdict))
        return attempt;
    attempt.diagnosed = true;
    attempt.finding = ruling->verdict.findings.at[0];
    if (attempt.finding.confidence == CONFIDENCE_LOW) /* A guess may be at a victim. */
        attempt.finding.hosts.len = attempt.finding.ranks.len = 0;
    attempt.limit = ruling->verdict.limit;
    if (attempt.finding.cause == CAUSE_PREEMPTED)
        attempt.setback = SETBACK_PREEMPTION;
    return attempt;
}

/* One that runs, or is about to. */
static const struct stance *any_runner(const struct council *council, const struct ruling *ruling) {
    FOR_EACH (seat, council->present)
        if (takes_part(*seat, ruling) ? (*seat)->phase == PART_RUNNING
                                      : !ruling->whole && !ruling_is_final(ruling))
            return *seat;
    return NULL;
}

/* The ruling as it would be if the attempt were ended now. */
static struct ruling foresee(struct arena *arena, const struct council *council,
                             const struct ruling *ruling, bool running) {
    struct ruling judged = *ruling;
    judged.attempt = sum_up(council, ruling, running);
    judged.ledger = ruling_ledger(arena, ruling, &judged.attempt);
    judged.judgement = objection(ruling) ? (struct judgement){objection(ruling), 0, 0}
                                         : ledger_judge(&judged.ledger, council->terms);
    return judged;
}

static void judge(struct arena *arena, const struct council *council, struct ruling *ruling,
                  bool running) {
    const struct terms *terms = council->terms;
    struct ruling judged = foresee(arena, council, ruling, running);
    enum conclusion conclusion = judged.judgement.conclusion;
    if (running && conclusion && conclusion != CONCLUSION_RECREATE &&
        terms->on_stuck == ON_STUCK_REPORT) {
        ruling->concern = CONCERN_RIPE;
        ruling->judgement = judged.judgement;
        ruling->left_alone = judged.attempt;
        return;
    }
    *ruling = judged;
    ruling->decree = DECREE_END;
    ruling->awaited = NULL;
    if (!running && !terms->restarts) /* Nobody has asked for what it left to be ended. */
        conclude(ruling, conclusion, ruling->hopeless);
}

static void finish(struct arena *arena, const struct council *council, struct ruling *ruling) {
    const struct stance *witness = best_witness(council, ruling);
    bool patient = council->terms->restarts && !ruling_is_final(ruling);
    if (patient && !council_is_complete(council, ruling) &&
        council->short_for < MIN(FINISHED_PATIENCE, council->terms->host_wait))
        return;
    ruling->attempt = sum_up(council, ruling, false);
    ruling->ledger = ruling_ledger(arena, ruling, &ruling->attempt);
    ruling->verdict = witness ? witness->verdict : (struct verdict){0};
    conclude(ruling, objection(ruling) ?: CONCLUSION_FINISHED, ruling->hopeless);
}

static void watch_start(const struct council *council, struct ruling *ruling) {
    const struct stance *witness = best_witness(council, ruling);
    if (!ruling->starts_over && witness && ledger_starts_over(&ruling->ledger, &witness->tally)) {
        ruling->starts_over = true;
        ruling->attempt.tally = witness->tally;
    }
}

/* A blocked port is better learnt of now than at the first hang. */
static void miss_the_absent(struct arena *arena, const struct council *council,
                            struct ruling *ruling) {
    if (council_is_complete(council, ruling))
        ruling->awaited = NULL;
    else if (council->terms->restarts && !ruling->awaited && !ruling->concern &&
             council->short_for >= ABSENCE_WARNED && !ruling_is_final(ruling))
        ruling->awaited = obstacle_of_absence(arena, council, ruling);
}

static void oversee(struct arena *arena, const struct council *council, struct ruling *ruling) {
    count_seats(arena, council, ruling);
    hear_failures(arena, council, ruling);
    watch_start(council, ruling);
    miss_the_absent(arena, council, ruling);
    const struct stance *worst = most_concerned(council, ruling);
    enum concern concern = worst ? worst->concern : CONCERN_NONE;
    const struct stance *runner = any_runner(council, ruling);
    bool running = runner;
    if (council->leaving && runner)
        ruling->straggler = runner->self;
    bool decisive = concern == CONCERN_RIPE && ruling->concern != CONCERN_RIPE;
    if (worst && (decisive || concern > ruling->concern) &&
        (!ruling->attempt.setback || !has_diagnosis(&ruling->verdict)))
        ruling->verdict = worst->verdict;

    if (!running && !ruling->attempt.setback) {
        finish(arena, council, ruling);
    } else if (!running || decisive) {
        judge(arena, council, ruling, running);
    } else if (!concern || concern > ruling->concern) {
        ruling->concern = concern;
        ruling->grace = worst ? worst->grace : 0;
        if (concern == CONCERN_TROUBLE)
            ruling->judgement = foresee(arena, council, ruling, true).judgement;
    }
}

static void await_clearing(struct arena *arena, const struct council *council,
                           struct ruling *ruling) {
    bool final = ruling_is_final(ruling), clear = true, settled = true;
    FOR_EACH (seat, council->present) {
        clear &= seat_is_clear(*seat, ruling);
        settled &= seat_is_clear(*seat, ruling) || obstacle_at(council, ruling, *seat);
    }
    ruling->awaited = obstacle_to_restart(arena, council, ruling, final) ?: ruling->awaited;
    if (final && settled)
        conclude(ruling, objection(ruling) ?: ruling->judgement.conclusion, ruling->hopeless);
    else if (clear && council_is_complete(council, ruling)) {
        if (council->in_force >= ruling->judgement.delay)
            begin(council, ruling);
    } else if (ruling->awaited && council->in_force >= council->terms->host_wait)
        conclude(ruling, objection(ruling) ?: CONCLUSION_BLOCKED, ruling->awaited);
}

/* Whether more are about to connect. Of those who leave, only the last may conclude. */
static bool is_gathering(const struct council *council, const struct ruling *ruling) {
    if (council_is_complete(council, ruling) && !ruling->straggler)
        return false;
    if (ruling->decree == DECREE_WAIT)
        return council->terms->restarts && council->in_force < COUNCIL_GATHERING &&
               !objection(ruling);
    return council->sitting < COUNCIL_GATHERING && (!council->leaving || ruling->straggler);
}

void council_rule(struct arena *arena, const struct council *council, struct ruling *ruling) {
    if (ruling->decree == DECREE_LEAVE)
        return;
    call_roll(arena, council, ruling);
    if (is_gathering(council, ruling))
        return;
    if (ruling->decree == DECREE_WAIT && objection(ruling))
        conclude(ruling, objection(ruling), ruling->hopeless);
    else if (ruling->decree == DECREE_WAIT)
        begin(council, ruling);
    else if (ruling->decree == DECREE_RUN)
        oversee(arena, council, ruling);
    else
        await_clearing(arena, council, ruling);
}
