/* What a ledger means for the next attempt, and for the hosts. */
#include "base/text.h"
#include "recovery/ledger.h"
#include "recovery/steps.h"

#include <math.h>

static const double FIRST_DELAY = 3, DELAY_GROWTH = 3, LONGEST_DELAY = 3 * 60;

/* A finding that names more hosts than a link has ends is about the job, and not about them. */
enum { FEW_HOSTS = 2 };

static double back_off(int setbacks) {
    return setbacks < 2 ? 0 : fmin(FIRST_DELAY * pow(DELAY_GROWTH, setbacks - 2), LONGEST_DELAY);
}

static enum conclusion conclude(const struct attempt *last, const struct terms *terms) {
    const struct standing *standing = &last->standing;
    bool affordable = standing->spent <= terms->restarts;
    if (last->recreated)
        return CONCLUSION_NONE;
    if (terms->recreatable && last->setback == SETBACK_PREEMPTION)
        return affordable ? CONCLUSION_RECREATE : CONCLUSION_SPENT;
    if (terms->recreatable && standing->ailments > 0 && standing->recreated)
        return CONCLUSION_SPENT;
    if (terms->recreatable && standing->ailments > 1)
        return CONCLUSION_RECREATE;
    if (terms->restarts <= 0)
        return CONCLUSION_SPENT;
    return standing->repeats ? CONCLUSION_BUG : affordable ? CONCLUSION_NONE : CONCLUSION_SPENT;
}

struct judgement ledger_judge(const struct ledger *ledger, const struct terms *terms) {
    const struct attempt *last = ledger_last(ledger);
    if (!last)
        return (struct judgement){.left = terms->restarts};
    struct judgement judgement = {.conclusion = conclude(last, terms),
                                  .left = MAX(terms->restarts - last->standing.spent, 0)};
    if (judgement.conclusion == CONCLUSION_NONE && !last->recreated)
        judgement.delay = back_off(last->standing.setbacks);
    return judgement;
}

/* A link that stays cut, or a device that holds its processes, blocks the very restart. */
bool ledger_is_for_launcher(const struct ledger *ledger, const struct terms *terms) {
    const struct attempt *last = ledger_last(ledger);
    return ledger->conclusion == CONCLUSION_RECREATE ||
           (ledger->conclusion == CONCLUSION_BLOCKED && terms->recreatable && last &&
            last->standing.ailments > 0 && !last->standing.recreated);
}

/* At most the average, since the steps just before a failure may have been slow. */
static double last_step_time(const struct ledger *ledger) {
    double step_time = 0;
    FOR_EACH (attempt, ledger->attempts) {
        const struct tally *tally = &attempt->tally;
        double span = steps_from(tally->first_step, tally->last_step);
        if (tally->has_step && !tally->epochs && span > 0)
            step_time = fmin(tally->step_time, steps_seconds(tally) / span);
    }
    return step_time;
}

bool ledger_starts_over(const struct ledger *ledger, const struct tally *running) {
    enum { FAR_STEPS = 10, FAR_EPOCHS = 2 };
    int64_t furthest = ledger_furthest_step(ledger);
    if (furthest < (running->epochs ? FAR_EPOCHS : FAR_STEPS) || !steps_known(running) ||
        running->epochs != ledger_last(ledger)->standing.epochs)
        return false;
    /* Until its pace is known, it may only be winding forward. */
    if (!running->epochs && steps_skipped(running->step_time, last_step_time(ledger)))
        return false;
    /* Checkpoints at even intervals never lose more than half, however late a start is seen. */
    return !steps_resumed(running) && running->first_step < furthest / 2;
}

bool attempt_blames(const struct attempt *attempt, const char *host) {
    return attempt->setback != SETBACK_NONE && attempt->setback != SETBACK_PREEMPTION &&
           (attempt->host_count <= FEW_HOSTS || attempt->finding.hardware) &&
           string_list_has(&attempt->finding.hosts, host);
}

string_list ledger_suspects(struct arena *arena, const struct ledger *ledger) {
    string_list once = {0}, again = {0};
    FOR_EACH (attempt, ledger->attempts) {
        FOR_EACH (host, attempt->finding.hosts) {
            string_list *list = string_list_has(&once, *host) ? &again : &once;
            if (attempt_blames(attempt, *host) && !string_list_has(list, *host))
                *LIST_PUSH(arena, *list) = *host;
        }
        /* The names live on, but not the machines. */
        if (attempt->recreated)
            once.len = again.len = 0;
    }
    return again;
}

string_list ledger_broken_hosts(struct arena *arena, const struct ledger *ledger) {
    const struct attempt *last = ledger_last(ledger);
    string_list hosts = {0};
    if (last && last->finding.hardware)
        FOR_EACH (host, last->finding.hosts)
            *LIST_PUSH(arena, hosts) = *host;
    return hosts;
}
