#include "job/pod/usher.h"

#include "analysis/pod/pod.h"
#include "analysis/view/view.h"
#include "base/clock.h"
#include "job/pod/seating.h"

#include <math.h>

static const double FRESH_SECONDS = 1, DETAIL_SECONDS = 2;
static const double CLOSEUPS_SHARE = 0.2; /* Of a processor, at most. */

struct overview usher_overview(struct arena *arena, const struct usher *usher, double now) {
    struct round round = seating_round(arena, usher->seats, now);
    round.own = usher->courier->self;
    return view_pod(arena, &round, usher->verdict);
}

void usher_hear(struct usher *usher, uint64_t from, const struct pod_message *message, double now) {
    SCOPED_ARENA struct arena arena = {0};
    if (message->kind == MESSAGE_SHOW_POD)
        courier_send(usher->courier, from,
                     &(struct pod_message){.kind = MESSAGE_OVERVIEW,
                                           .answer = true,
                                           .overview = usher_overview(&arena, usher, now)});
    else if (usher->wish_count < MOST_WISHES)
        usher->wishes[usher->wish_count++] = (struct wish){from, message->rank, now, false};
}

bool usher_awaits(const struct usher *usher, const struct chair *chair) {
    for (size_t i = 0; i < usher->wish_count; i++)
        if (int_list_has(&chair->entry.brief.ranks, usher->wishes[i].rank))
            return true;
    return false;
}

/* A rank that an elastic launcher has moved is also in the last brief of its old agent. */
static const struct chair *chair_of(const struct usher *usher, int rank) {
    const struct chair *found = NULL;
    FOR_EACH (chair, usher->seats->by_id)
        if (int_list_has(&(*chair)->entry.brief.ranks, rank) &&
            (!found || chair_is_present(*chair)))
            found = *chair;
    return found;
}

/* A round of its own: the details that the next round would have, so that the chain goes on across
 * hosts, and this one's. */
static struct closeup look_closely(struct arena *arena, const struct usher *usher,
                                   const struct chair *wanted, int rank, double now) {
    struct round round = seating_round(arena, usher->seats, now);
    round.own = usher->courier->self;
    struct summons summons = pod_summon(arena, usher->pod, &round);
    FOR_EACH (seat, round.seats) {
        const struct chair *chair = seats_find(usher->seats, seat->id);
        if (chair && chair->detail.len &&
            (chair == wanted || int_list_has(&summons.seats, (int)(seat - round.seats.at))) &&
            detail_unpack(arena, &chair->detail, &seat->detail) == 0)
            seat->age = now - chair->sampled;
    }
    return view_rank_in_round(arena, &usher->pod->history, &round, usher->verdict, rank);
}

static void grant(struct usher *usher, const struct wish *wish, const struct chair *chair,
                  bool seen, double now) {
    SCOPED_ARENA struct arena arena = {0};
    struct closeup closeup = {.rank = wish->rank, .note = "No host has reported this rank."};
    if (seen) {
        closeup = look_closely(&arena, usher, chair, wish->rank, now);
    } else if (chair) {
        closeup.host = chair->entry.host;
        closeup.note = chair->entry.contact == CONTACT_ENDED
                           ? "Its host's part of the job has ended."
                           : "Its host's watcher does not answer.";
    }
    courier_send(usher->courier, wish->from,
                 &(struct pod_message){.kind = MESSAGE_CLOSEUP, .closeup = closeup});
    usher->rested = now + (clock_steady() - now) / CLOSEUPS_SHARE;
}

double usher_tick(struct usher *usher, double now) {
    double due = INFINITY;
    size_t kept = 0;
    for (size_t i = 0; i < usher->wish_count; i++) {
        struct wish wish = usher->wishes[i];
        const struct chair *chair = chair_of(usher, wish.rank);
        bool ended = chair && chair->entry.contact == CONTACT_ENDED;
        /* An agent that is summoned may send a sample that it took some seconds before. */
        bool seen =
            chair && chair->detail.len && (ended || chair->detailed > wish.made - FRESH_SECONDS);
        bool awaited =
            chair && chair_is_present(chair) && !seen && now < wish.made + DETAIL_SECONDS;
        if (awaited && !wish.summoned)
            courier_send(usher->courier, chair->entry.id,
                         &(struct pod_message){.kind = MESSAGE_SUMMONS});
        wish.summoned |= awaited;
        if (!awaited && now >= usher->rested) {
            grant(usher, &wish, chair, seen, now);
            continue;
        }
        due = MIN(due, awaited ? wish.made + DETAIL_SECONDS : usher->rested);
        usher->wishes[kept++] = wish;
    }
    usher->wish_count = kept;
    return due;
}
