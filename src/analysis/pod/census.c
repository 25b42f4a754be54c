#include "analysis/pod/census.h"

#include "analysis/site.h"

/* Percent of a step. Profiles of a few dozen samples differ by less through chance. */
enum { UNEVEN_WAITING = 30 };

static void count_heard(struct census *census, const struct brief *brief) {
    census->heard++;
    stopwatch_merge(&census->stopwatch, &brief->stopwatch);
    census->paces[brief->pace]++;
    census->settled &= brief->settled;
    census->wastes |= brief->wastes;
    census->most_waiting = MAX(census->most_waiting, brief->most_waiting);
    if (brief->least_waiting &&
        (!census->least_waiting || brief->least_waiting < census->least_waiting))
        census->least_waiting = brief->least_waiting;
}

struct census census_take(const struct history *history, const struct round *round) {
    static const struct brief none;
    struct census census = {.settled = true, .first = &none, .stopwatch.rests = true};
    FOR_EACH (seat, round->seats) {
        const struct brief *brief = &seat->brief;
        bool ended = seat->contact == CONTACT_ENDED ||
                     (seat->contact == CONTACT_HEARD && brief->pace == PACE_ENDED);
        if (ended) {
            census.ended++;
            census.failed += (brief->status || brief->failed) && !seat_is_outlived(history, seat);
            census.status = census.status > 0 || !brief->status ? census.status : brief->status;
        } else if (seat->contact == CONTACT_HEARD) {
            count_heard(&census, brief);
        }
        /* One that has gone still shows that the start is over. */
        if (ended || seat->contact != CONTACT_HEARD)
            stopwatch_merge(&census.stopwatch,
                            &(struct stopwatch){.timing = brief->stopwatch.timing, .rests = true});
        bool better = census.first == &none || (brief->has_step && !census.first->has_step) ||
                      (!ended && census.first->pace == PACE_ENDED);
        if (seat_is_seen(seat) && better)
            census.first = brief;
    }
    census.uneven = census.most_waiting - census.least_waiting >= UNEVEN_WAITING;
    return census;
}

bool census_advances(const struct census *census) {
    return census->heard && census->paces[PACE_ADVANCES] == census->heard;
}

bool census_wants_inquiry(const struct census *census, const struct history *history) {
    const struct inquiry *inquiry = &history->inquiry;
    if (!census_advances(census) || inquiry->open)
        return false;
    bool suspected = census->wastes || census->uneven || inquiry->findings.len;
    return !history->pod.loop || (history->now >= inquiry->next &&
                                  (suspected || history->pod.loop != (census->first->loop | 1)));
}
