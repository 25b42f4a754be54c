#include "model/lanes.h"

#include <limits.h>

/* More than any difference of occupations can come to. */
static const double BLAME_COST = 1e12;

static struct lanes lanes_with_room(size_t room) {
    return (struct lanes){must_realloc(NULL, (room + 1) * sizeof(struct lane)), 0};
}

void lanes_release(struct lanes *lanes) {
    free(lanes->at);
    *lanes = (struct lanes){0};
}

static int lane_end(const struct lane *lane) {
    return lane->first + lane->count;
}

static bool are_equal(const struct lane *a, const struct lane *b) {
    for (int i = 0; i < OCCUPATIONS; i++)
        if (a->spent[i] != b->spent[i])
            return false;
    return a->blamed == b->blamed;
}

static void append(struct lanes *lanes, const struct lane *lane) {
    struct lane *last = lanes->len ? &lanes->at[lanes->len - 1] : NULL;
    /* What stood for the job before it had ranks gives way to them. */
    if (last && last->first < 0)
        *last = *lane;
    else if (last && lane_end(last) == lane->first && are_equal(last, lane))
        last->count += lane->count;
    else
        lanes->at[lanes->len++] = *lane;
}

struct lanes lanes_of_overview(const struct overview *overview, double seconds) {
    size_t count = 0;
    bool ordered = true;
    SCOPED_FREE struct rank_view *ranks =
        must_realloc(NULL, (overview_ranks(overview) + 1) * sizeof *ranks);
    FOR_EACH (host, overview->hosts) {
        FOR_EACH (rank, host->ranks) {
            ordered &= !count || ranks[count - 1].rank <= rank->rank;
            if (rank->rank >= -1 && rank->rank < LARGEST_RANK)
                ranks[count++] = *rank;
        }
    }
    if (!ordered)
        qsort(ranks, count, sizeof *ranks, rank_view_order);
    const struct verdict *verdict = &overview->verdict;
    const int_list *blamed =
        verdict->settled && verdict->findings.len ? &verdict->findings.at[0].ranks : NULL;
    struct lanes lanes = lanes_with_room(count);
    for (size_t i = 0; i < count; i++) {
        struct lane lane = {ranks[i].rank, 1, blamed && int_list_has(blamed, ranks[i].rank), {0}};
        lane.spent[ranks[i].occupation] = (float)seconds;
        if (!i || ranks[i].rank != ranks[i - 1].rank)
            append(&lanes, &lane);
    }
    return lanes;
}

struct lanes lanes_of_spell(const struct spell *spell) {
    struct lanes lanes = lanes_with_room(spell->bands.len);
    FOR_EACH (band, spell->bands) {
        struct lane lane = {.first = band->first, .count = band->count};
        lane.spent[band->occupation] = (float)spell->seconds;
        append(&lanes, &lane);
    }
    return lanes;
}

/* Adds to `piece` the lane that holds its first rank, if one does, and gives the next rank at which
 * that changes. */
static int take_piece(const struct lanes *lanes, size_t *index, struct lane *piece, bool *held) {
    while (*index < lanes->len && lane_end(&lanes->at[*index]) <= piece->first)
        ++*index;
    if (*index == lanes->len)
        return INT_MAX;
    const struct lane *lane = &lanes->at[*index];
    if (lane->first > piece->first)
        return lane->first;
    *held = true;
    piece->blamed |= lane->blamed;
    for (int i = 0; i < OCCUPATIONS; i++)
        piece->spent[i] += lane->spent[i];
    return lane_end(lane);
}

void lanes_add(struct lanes *lanes, const struct lanes *more) {
    struct lanes sum = lanes_with_room(2 * (lanes->len + more->len));
    size_t ours = 0, theirs = 0;
    for (int rank = -1; rank < INT_MAX;) {
        struct lane piece = {.first = rank};
        bool held = false;
        int end = take_piece(lanes, &ours, &piece, &held);
        rank = take_piece(more, &theirs, &piece, &held);
        rank = MIN(rank, end);
        if (held) {
            piece.count = rank - piece.first;
            append(&sum, &piece);
        }
    }
    lanes_release(lanes);
    *lanes = (struct lanes){must_realloc(sum.at, (sum.len + 1) * sizeof *sum.at), sum.len};
}

void lanes_total(const struct lanes *lanes, double sums[OCCUPATIONS]) {
    double ranks = 0;
    FOR_EACH (lane, *lanes)
        ranks += lane->count;
    FOR_EACH (lane, *lanes)
        for (int i = 0; i < OCCUPATIONS; i++)
            sums[i] += lane->spent[i] * (lane->count / ranks);
}

/* Ward's criterion, with the chi-squared distance. */
static double joining_cost(const struct lane *a, const struct lane *b, const double *usual) {
    double distance = 0;
    for (int i = 0; i < OCCUPATIONS; i++) {
        double difference = a->spent[i] - b->spent[i];
        distance += usual[i] > 0 ? difference * difference / usual[i] : 0;
    }
    return distance * a->count * b->count / ((double)a->count + b->count) +
           (a->blamed != b->blamed ? BLAME_COST : 0);
}

static struct lane joined(const struct lane *a, const struct lane *b) {
    struct lane lane = {a->first, lane_end(b) - a->first, a->blamed && b->blamed, {0}};
    float share = (float)b->count / ((float)a->count + (float)b->count);
    for (int i = 0; i < OCCUPATIONS; i++)
        lane.spent[i] = a->spent[i] + share * (b->spent[i] - a->spent[i]);
    return lane;
}

static int by_cost(const void *a, const void *b) {
    return ORDER(*(const double *)a, *(const double *)b);
}

/* Joins up to half of the pairs, the cheapest. Many at a time keep the whole at n log n. */
static void join_cheapest(struct lanes *lanes, const double *usual) {
    size_t pairs = lanes->len - 1, wanted = MIN(lanes->len - SPELL_BANDS, pairs / 2), kept = 0;
    SCOPED_FREE double *costs = must_alloc(2 * pairs * sizeof *costs);
    for (size_t i = 0; i < pairs; i++)
        costs[i] = costs[pairs + i] = joining_cost(&lanes->at[i], &lanes->at[i + 1], usual);
    qsort(costs + pairs, pairs, sizeof *costs, by_cost);
    double dearest = costs[pairs + wanted - 1];
    for (size_t i = 0; i < lanes->len; i++) {
        bool join = i < pairs && wanted && costs[i] <= dearest;
        lanes->at[kept++] = join ? joined(&lanes->at[i], &lanes->at[i + 1]) : lanes->at[i];
        wanted -= join;
        i += join;
    }
    lanes->len = kept;
}

void lanes_narrow(struct lanes *lanes) {
    if (lanes->len <= SPELL_BANDS)
        return;
    double usual[OCCUPATIONS] = {0};
    lanes_total(lanes, usual);
    while (lanes->len > SPELL_BANDS)
        join_cheapest(lanes, usual);
    lanes->at = must_realloc(lanes->at, SPELL_BANDS * sizeof *lanes->at);
}

void lanes_to_bands(struct arena *arena, const struct lanes *lanes, struct spell *spell) {
    SCOPED_LANES struct lanes few = {0};
    lanes_add(&few, lanes);
    lanes_narrow(&few);
    FOR_EACH (lane, few) {
        enum occupation most = 0;
        for (int i = 0; i < OCCUPATIONS; i++)
            most = lane->spent[i] >= lane->spent[most] ? (enum occupation)i : most;
        struct band *last = spell->bands.len ? &spell->bands.at[spell->bands.len - 1] : NULL;
        if (last && last->occupation == most && last->first + last->count == lane->first)
            last->count += lane->count;
        else
            *LIST_PUSH(arena, spell->bands) = (struct band){lane->first, lane->count, most};
    }
}
