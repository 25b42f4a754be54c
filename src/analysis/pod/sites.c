/* Brings each agent's detail onto the pod's clock and into its numbering. */
#include "analysis/pod/brief.h"
#include "analysis/pod/merge.h"
#include "base/text.h"
#include "model/catalog.h"

#include <string.h>

/* An agent samples at least this often, so an older detail is of one that is itself held up. */
static const double USUAL_AGE = 5, OLDEST_AGE = 8;

/* Above any inode that a file system gives out in practice. */
enum { INODE_TAG_SHIFT = 54 };

static bool gives_detail(const struct history *history, const struct seat *seat) {
    return seat_detailed(seat) && !seat_is_outlived(history, seat) &&
           (seat->contact == CONTACT_ENDED ||
            (seat->contact == CONTACT_HEARD && seat->age <= OLDEST_AGE));
}

static bool is_taken(const struct gathering *gathering, int slot) {
    FOR_EACH (site, gathering->sites)
        if (site->slot == slot)
            return true;
    return false;
}

/* A seat keeps its slot for as long as can be, since findings and the profile remember pids. */
static int find_slot(struct arena *arena, struct pod_track *pod, const struct gathering *gathering,
                     uint64_t id) {
    pod->slots.len = MIN(pod->slots.len, (size_t)MOST_SLOTS);
    for (int slot = 1; slot <= (int)pod->slots.len; slot++)
        if (pod->slots.at[slot - 1] == id && !is_taken(gathering, slot))
            return slot;
    if (pod->slots.len < MOST_SLOTS) {
        *LIST_PUSH(arena, pod->slots) = id;
        return (int)pod->slots.len;
    }
    int slot = 1 + (int)(id % MOST_SLOTS);
    while (is_taken(gathering, slot))
        slot = slot % MOST_SLOTS + 1;
    pod->slots.at[slot - 1] = id;
    return slot;
}

static int by_slot(const void *a, const void *b) {
    return ORDER(((const struct site *)a)->slot, ((const struct site *)b)->slot);
}

struct conversion {
    const struct gathering *gathering;
    const struct site *site;
    uint64_t inode_tag;
    bool shares_host;
    double own_now, shift, now;
};

/* With one agent for each task, what one takes for an outsider may be the next one's rank. */
static int slot_for(const struct conversion *c, int pid) {
    if (!c->shares_host || history_process(&c->site->seat->detail.history, pid))
        return c->site->slot;
    FOR_EACH (other, c->gathering->sites)
        if (text_equal(other->seat->host, c->site->seat->host) &&
            history_process(&other->seat->detail.history, pid))
            return other->slot;
    return c->site->slot;
}

static void convert(void *context, enum field_unit unit, void *number) {
    const struct conversion *c = context;
    if (unit == UNIT_PID) {
        int *pid = number;
        *pid = *pid > 0 ? pid_tagged(slot_for(c, *pid), *pid) : *pid;
    } else if (unit == UNIT_INODE) {
        uint64_t *inode = number;
        *inode ^= *inode ? c->inode_tag : 0;
    } else if (*(double *)number != 0) {
        double *time = number;
        bool present = *time >= c->own_now && c->site->seat->contact == CONTACT_HEARD;
        *time = unit == UNIT_EVENT ? *time + c->shift
                : present          ? c->now
                                   : MIN(*time + c->shift, c->now);
    }
}

static void label(struct detail *own) {
    snapshot_finish(&own->snapshot);
    FOR_EACH (incident, own->history.incidents)
        catalog_label(&incident->frames);
    FOR_EACH (track, own->history.processes) {
        catalog_label(&track->uncaught.frames);
        FOR_EACH (thread, track->threads)
            catalog_label(&thread->last_stack);
    }
}

/* Each host counts its failed connects from its own start; afterwards all counts stand at 0. */
static void rebase_refusals(struct detail *own) {
    uint64_t count = (uint64_t)own->snapshot.failed_connects;
    FOR_EACH (joiner, own->history.startup.joiners)
        joiner->failed_connects = (int64_t)((uint64_t)joiner->failed_connects - count);
    FOR_EACH (track, own->history.processes)
        FOR_EACH (thread, track->threads)
            thread->failed_connects = (int64_t)((uint64_t)thread->failed_connects - count);
}

static void take_in(struct arena *arena, const struct history *history,
                    const struct gathering *gathering, struct site *site) {
    const struct seat *seat = site->seat;
    struct detail *own = &site->own;
    *own = seat->detail;
    schema_own(arena, &detail_schema, own);
    struct conversion c = {.gathering = gathering,
                           .site = site,
                           .own_now = own->history.now,
                           .shift = history->pod.clock - MAX(seat->age, 0) - own->history.now,
                           .now = history->now};
    FOR_EACH (other, gathering->sites) {
        if (!text_equal(other->seat->host, seat->host))
            continue;
        c.shares_host |= other != site;
        c.inode_tag = c.inode_tag ? c.inode_tag : (uint64_t)other->slot << INODE_TAG_SHIFT;
    }
    schema_convert(&detail_schema, own, convert, &c);
    own->snapshot.steady += history->now - (c.own_now + c.shift);
    /* Only a thorough sample has its devices, and the rules take the two lists to be parallel. */
    if (own->snapshot.hardware.accelerators.len > own->history.devices.accelerators.len)
        own->snapshot.hardware.accelerators.len = 0;
    rebase_refusals(own);
    label(own);
}

/* Ranks count from 0 without large gaps, and no two hosts have the same. */
static bool guesses_agree(struct arena *arena, const struct round *round) {
    int_list numbers = {0};
    FOR_EACH (seat, round->seats)
        FOR_EACH (rank, seat->brief.ranks)
            *LIST_PUSH(arena, numbers) = *rank;
    size_t count = numbers.len;
    int_list_settle(&numbers);
    return count > 1 && numbers.len == count &&
           (size_t)numbers.at[count - 1] < 2 * MAX(count, round->seats.len);
}

static void believe_guess(struct site *site) {
    if (history_ranks(&site->own.history))
        return;
    FOR_EACH (track, site->own.history.processes) {
        if (brief_guess(track) >= 0) {
            track->rank = brief_guess(track);
            track->ranked = true;
            return;
        }
    }
}

/* The last of those that are alike, since the first may have been chosen for being the slowest. */
static struct site *find_like(const struct gathering *gathering, const struct seat *seat) {
    struct site *like = NULL;
    FOR_EACH (site, gathering->sites) {
        if (site->seat == seat)
            return site;
        if (site->own.history.likeness == seat->brief.likeness &&
            site->seat->contact == seat->contact &&
            (!like || site->seat->brief.least_waiting >= like->seat->brief.least_waiting))
            like = site;
    }
    return like;
}

static void fold(struct arena *arena, struct site *site) {
    struct history *own = &site->own.history;
    int_list ranks = {0};
    FOR_EACH (track, own->processes)
        track_add_ranks(arena, &ranks, track);
    FOR_EACH (track, own->processes) {
        const struct joiner *joiner = startup_joiner(own, track->pid);
        size_t place = 0;
        while (place < ranks.len && ranks.at[place] != track->rank)
            place++;
        FOR_EACH (twin, site->twins) {
            const struct brief *brief = &(*twin)->brief;
            if (track->ranked && place < brief->ranks.len)
                *LIST_PUSH(arena, track->twins) = brief->ranks.at[place];
            else if (!track->ranked && joiner && joiner->beliefs.part == PART_AGENT && brief->node)
                *LIST_PUSH(arena, track->twins) = brief->node - 1;
        }
        int_list_settle(&track->twins);
    }
}

static void find_twins(struct arena *arena, const struct history *history,
                       struct gathering *gathering) {
    FOR_EACH (seat, gathering->round->seats) {
        gathering->blind |= seat_is_lost(seat);
        if (!seat_is_seen(seat) || seat_is_outlived(history, seat))
            continue;
        struct site *like = find_like(gathering, seat);
        if (like && like->seat != seat) {
            *LIST_PUSH(arena, like->twins) = seat;
        } else if (!like) {
            gathering->blind = true;
            gathering->busy |= seat->contact == CONTACT_HEARD && !seat->brief.quiet;
        }
    }
    FOR_EACH (site, gathering->sites)
        fold(arena, site);
}

static int by_address(const void *a, const void *b) {
    return strcmp(((const struct address_entry *)a)->address,
                  ((const struct address_entry *)b)->address);
}

/* An address that several hosts have, as that of Docker's bridge is, leads to none of them. */
static void list_addresses(struct arena *arena, struct gathering *gathering) {
    LIST(struct address_entry) all = {0};
    FOR_EACH (seat, gathering->round->seats)
        FOR_EACH (address, seat->addresses)
            if (*address && !address_is_loopback(*address))
                *LIST_PUSH(arena, all) = (struct address_entry){*address, seat};
    LIST_SORT(all, by_address);
    for (size_t first = 0, next; first < all.len; first = next) {
        struct address_entry best = all.at[first];
        bool shared = false;
        for (next = first + 1; next < all.len && !by_address(&all.at[next], &best); next++) {
            shared |= !text_equal(all.at[next].seat->host, best.seat->host);
            best = seat_is_seen(all.at[next].seat) ? best : all.at[next];
        }
        if (!shared)
            *LIST_PUSH(arena, gathering->addresses) = best;
    }
}

struct gathering *sites_gather(struct arena *arena, struct history *history,
                               const struct round *round) {
    struct gathering *gathering = ARENA_NEW(arena, struct gathering);
    gathering->round = round;
    double lag = -1;
    FOR_EACH (seat, round->seats) {
        if (!gives_detail(history, seat) || gathering->sites.len == MOST_SLOTS - 1)
            continue;
        int slot = find_slot(arena, &history->pod, gathering, seat->id);
        *LIST_PUSH(arena, gathering->sites) = (struct site){.seat = seat, .slot = slot};
        lag = MAX(lag, seat->contact == CONTACT_HEARD ? MAX(seat->age, 0) : 0);
    }
    /* Waits prove something only for the time in which all were seen to last. Without details the
     * clock hangs back, so as to be able to go there. */
    double now = MAX(history->pod.clock - (lag < 0 ? USUAL_AGE : lag), history->now + 1e-3);
    history->interval = MIN(now - history->now, OLDEST_AGE);
    history->now = now;

    LIST_SORT(gathering->sites, by_slot);
    bool believed = gathering->sites.len && guesses_agree(arena, round);
    FOR_EACH (site, gathering->sites) {
        take_in(arena, history, gathering, site);
        if (believed)
            believe_guess(site);
    }
    if (gathering->sites.len) {
        find_twins(arena, history, gathering);
        list_addresses(arena, gathering);
    }
    return gathering;
}
