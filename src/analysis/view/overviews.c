#include "analysis/site.h"
#include "analysis/view/view.h"
#include "base/text.h"

/* A rank's status is not always to be had, and its wait for a device looks like one for peers. */
static enum occupation as_culprit(const struct verdict *verdict, enum occupation seen) {
    enum cause cause = verdict->findings.at[0].cause;
    if (cause == CAUSE_DEVICE_HANG && seen == OCCUPATION_PEERS)
        return OCCUPATION_WAITING;
    if (cause == CAUSE_RANK_EXITED || cause == CAUSE_MISSING_RANK || seen == OCCUPATION_UNSEEN)
        return seen;
    return cause == CAUSE_RANK_CRASHED || seen == OCCUPATION_FINISHED ? OCCUPATION_FAILED : seen;
}

/* A host cannot tell that a socket of the program's own making leads to a rank, but a hub can. */
static bool follows_a_peer(const struct verdict *verdict, int rank) {
    FOR_EACH (row, verdict->rows)
        if (row->follows && int_list_has(&row->ranks, rank))
            return true;
    return false;
}

static void heed_verdict(struct overview *overview) {
    const struct verdict *verdict = &overview->verdict;
    bool blames = verdict->settled && verdict->findings.len &&
                  (verdict->state == STATE_FAILED || verdict->state == STATE_STUCK);
    FOR_EACH (host, overview->hosts) {
        FOR_EACH (rank, host->ranks) {
            if (blames && int_list_has(&verdict->findings.at[0].ranks, rank->rank))
                rank->occupation = as_culprit(verdict, rank->occupation);
            else if (blames && rank->occupation == OCCUPATION_WAITING &&
                     follows_a_peer(verdict, rank->rank))
                rank->occupation = OCCUPATION_PEERS;
            /* A program may kill its ranks once it is done. */
            if (verdict->ended && verdict->state == STATE_HEALTHY &&
                rank->occupation == OCCUPATION_FAILED)
                rank->occupation = OCCUPATION_FINISHED;
        }
    }
}

struct overview view_host(struct arena *arena, const struct analysis *analysis,
                          const struct snapshot *snapshot) {
    const struct history *history = &analysis->history;
    struct overview overview = {.time = snapshot->time,
                                .began = snapshot->time - (history->now - history->began),
                                .verdict = analysis->verdict,
                                .expenses = usage_expenses(arena, &history->usage)};
    struct host_view *host = LIST_PUSH(arena, overview.hosts);
    *host = glance_host(arena, history);
    host->name = snapshot->host;
    enum occupation ending =
        overview.verdict.state == STATE_FAILED ? OCCUPATION_FAILED : OCCUPATION_FINISHED;
    if (!host->ranks.len)
        *LIST_PUSH(arena, host->ranks) =
            (struct rank_view){.rank = -1, .occupation = OCCUPATION_STARTING};
    FOR_EACH (rank, host->ranks)
        if (snapshot->ended && (rank->occupation < OCCUPATION_FINISHED ||
                                (rank->rank < 0 && ending == OCCUPATION_FAILED)))
            rank->occupation = ending;
    heed_verdict(&overview);
    return overview;
}

static void add_seat(struct arena *arena, const struct seat *seat, struct host_view *host) {
    size_t ranks = host->ranks.len, devices = host->devices.len;
    struct brief brief = seat->brief;
    brief.pace = seat->contact == CONTACT_ENDED ? PACE_ENDED : brief.pace;
    glance_unfold(arena, &brief, host);
    if (seat->contact == CONTACT_HEARD)
        return;
    for (size_t i = ranks; i < host->ranks.len && !seat_is_seen(seat); i++)
        host->ranks.at[i].occupation = OCCUPATION_UNSEEN;
    for (size_t i = devices; i < host->devices.len; i++)
        host->devices.at[i] = (struct device_view){
            .model = host->devices.at[i].model, .index = host->devices.at[i].index, .busy = -1};
}

static bool is_unknown(const struct host_view *host) {
    return host->ranks.len == 1 && host->ranks.at[0].rank < 0 &&
           host->ranks.at[0].occupation == OCCUPATION_UNSEEN;
}

/* Hosts that were never heard have the ranks that nobody else has, if those divide among them. */
static void deal_out_missing(struct arena *arena, const struct round *round,
                             struct overview *overview) {
    size_t world = 0, unknown = 0;
    FOR_EACH (seat, round->seats)
        world = MAX(world, (size_t)MAX(seat->brief.world, 0));
    FOR_EACH (host, overview->hosts)
        unknown += is_unknown(host);
    if (!unknown || world > LARGEST_WORLD)
        return;
    bool *taken = ARENA_ARRAY(arena, bool, world);
    size_t missing = world, next = 0;
    FOR_EACH (seat, round->seats) {
        FOR_EACH (rank, seat->brief.ranks) {
            if (*rank >= 0 && (size_t)*rank < world && !taken[*rank]) {
                taken[*rank] = true;
                missing--;
            }
        }
    }
    size_t each = world / overview->hosts.len;
    FOR_EACH (host, overview->hosts) {
        if (!each || missing != each * unknown || !is_unknown(host))
            continue;
        for (host->ranks.len = 0; host->ranks.len < each; next++)
            if (!taken[next])
                LIST_PUSH(arena, host->ranks)->rank = (int)next;
    }
}

struct overview view_pod(struct arena *arena, const struct round *round,
                         const struct verdict *verdict) {
    struct overview overview = {.time = round->time, .verdict = *verdict};
    struct expense expenses[OCCUPATIONS] = {0};
    struct host_view *host = NULL;
    FOR_EACH (seat, round->seats) {
        /* The agents of one host sit side by side. */
        if (!host || !seat->host || !text_equal(host->name, seat->host))
            host = LIST_PUSH(arena, overview.hosts);
        host->name = seat->host;
        add_seat(arena, seat, host);
        if (seat_is_seen(seat))
            glance_add_expenses(&seat->brief, expenses);
    }
    FOR_EACH (each, overview.hosts)
        LIST_SORT(each->ranks, rank_view_order);
    deal_out_missing(arena, round, &overview);
    overview.expenses = expenses_rank(arena, expenses);
    heed_verdict(&overview);
    return overview;
}

struct overview view_latest(struct arena *arena, const struct analysis *analysis,
                            const struct snapshot *snapshot) {
    const struct gathering *gathering = analysis->history.pod.gathering;
    return gathering ? view_pod(arena, gathering->round, &analysis->verdict)
                     : view_host(arena, analysis, snapshot);
}
