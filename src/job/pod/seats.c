#include "job/pod/seats.h"

#include "base/clock.h"
#include "base/hash.h"

enum { DETAIL_BYTES = 32 << 20, LEAST_GARBAGE = 256 };

void seats_init(struct seats *seats, const struct roster *roster) {
    *seats = (struct seats){0};
    listing_init(&seats->listing, roster, clock_steady());
}

void seats_drop_detail(struct seats *seats, struct chair *chair) {
    seats->detail_bytes -= chair->detail.len;
    buf_release(&chair->detail);
    chair->bequeathed = false;
}

static void free_chair(struct seats *seats, struct chair *chair) {
    seats_drop_detail(seats, chair);
    free(chair);
    seats->arranged = false;
    seats->changed = true;
}

void seats_release(struct seats *seats) {
    FOR_EACH (chair, seats->by_id)
        free_chair(seats, *chair);
    listing_release(&seats->listing);
    arena_release(&seats->arena);
}

void seats_forget(struct seats *seats) {
    const struct roster *roster = seats->listing.roster;
    seats_release(seats);
    seats_init(seats, roster);
}

/* Of the first chair whose id is not lower. */
static size_t position_of(const struct seats *seats, uint64_t id) {
    size_t low = 0, high = seats->by_id.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (seats->by_id.at[middle]->entry.id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct chair *seats_find(const struct seats *seats, uint64_t id) {
    size_t at = position_of(seats, id);
    return at < seats->by_id.len && seats->by_id.at[at]->entry.id == id ? seats->by_id.at[at]
                                                                        : NULL;
}

static struct chair *add_chair(struct seats *seats, uint64_t id) {
    size_t at = position_of(seats, id);
    (void)LIST_PUSH(&seats->arena, seats->by_id);
    for (size_t i = seats->by_id.len - 1; i > at; i--)
        seats->by_id.at[i] = seats->by_id.at[i - 1];
    struct chair *chair = seats->by_id.at[at] = must_alloc(sizeof *chair);
    chair->entry.id = id;
    return chair;
}

static void remove_chair(struct seats *seats, struct chair *chair) {
    LIST_FILTER(other, seats->by_id, *other != chair);
    free_chair(seats, chair);
}

/* Briefs replace each other all the time, so now and then what is in use moves to a new arena. */
static void count_garbage(struct seats *seats) {
    if (++seats->garbage < MAX(seats->by_id.len, (size_t)LEAST_GARBAGE))
        return;
    SCOPED_ARENA struct arena old = seats->arena;
    seats->arena = (struct arena){0};
    chair_list *lists[] = {&seats->by_id, &seats->in_order};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        chair_list moved = {0};
        FOR_EACH (chair, *lists[i])
            *LIST_PUSH(&seats->arena, moved) = *chair;
        *lists[i] = moved;
    }
    FOR_EACH (chair, seats->by_id)
        schema_own(&seats->arena, &roll_entry_schema, &(*chair)->entry);
    seats->garbage = 0;
}

static uint64_t place_of_agent(const char *host, int task) {
    return hash_text(hash_number(0, (uint64_t)task), host);
}

static void set_entry(struct seats *seats, struct chair *chair, struct roll_entry entry) {
    entry.host = entry.host ? entry.host : "";
    schema_own(&seats->arena, &roll_entry_schema, &entry);
    chair->entry = entry;
    chair->place = place_of_agent(entry.host, entry.task);
    seats->arranged = false;
    seats->changed = true;
    count_garbage(seats);
}

/* Another agent's chair at that place, or NULL. */
static struct chair *find_twin(const struct seats *seats, uint64_t id, uint64_t place,
                               bool present) {
    FOR_EACH (chair, seats->by_id)
        if ((*chair)->place == place && (*chair)->entry.id != id &&
            chair_is_present(*chair) == present)
            return *chair;
    return NULL;
}

struct chair *seats_join(struct seats *seats, const struct mesh_peer *peer, double now) {
    struct chair *chair = seats_find(seats, peer->id);
    if (!chair) {
        struct chair *old =
            find_twin(seats, peer->id, place_of_agent(peer->host, peer->task), false);
        /* One that is expected may be alive, on a host that does not number its tasks. */
        if (old && !old->connected && !old->expected)
            remove_chair(seats, old);
        chair = add_chair(seats, peer->id);
    }
    bool ended = chair->entry.contact == CONTACT_ENDED;
    set_entry(seats, chair,
              (struct roll_entry){.id = peer->id,
                                  .host = peer->host,
                                  .task = peer->task,
                                  .addresses = peer->addresses,
                                  .contact = ended ? CONTACT_ENDED : CONTACT_HEARD,
                                  .brief = chair->entry.brief});
    chair->connected = true;
    chair->alive = false;
    chair->expected = chair->owes_brief = chair->owes_detail = chair->heir = false;
    chair->joined = now;
    chair->heard = ended ? chair->heard : now;
    return chair;
}

static enum contact contact_of(enum mesh_loss loss) {
    return loss == LOSS_CLOSED ? CONTACT_CLOSED : CONTACT_SILENT;
}

/* A restarted agent may connect before the loss of its predecessor shows. */
static bool is_superseded(const struct seats *seats, const struct chair *chair) {
    const struct chair *twin = find_twin(seats, chair->entry.id, chair->place, true);
    return twin && twin->joined >= chair->heard;
}

void seats_lose(struct seats *seats, const struct mesh_event *event, double now) {
    struct chair *chair = seats_find(seats, event->peer.id);
    if (!chair)
        return;
    chair->connected = chair->expected = chair->heir = false;
    seats->changed = true;
    chair->alive = event->alive;
    if (event->foreign || is_superseded(seats, chair)) {
        remove_chair(seats, chair);
    } else if (chair->entry.contact != CONTACT_ENDED) {
        chair->entry.contact = contact_of(event->loss);
        chair->heard = now - event->silent;
    }
}

void seats_note_absence(struct seats *seats, const struct mesh_event *event) {
    (void)listing_note(&seats->listing, event);
    seats->arranged = false;
}

static bool same_ranks(const struct brief *a, const struct brief *b) {
    return a->world == b->world && a->node == b->node && a->ranks.len == b->ranks.len &&
           (!a->ranks.len || !memcmp(a->ranks.at, b->ranks.at, a->ranks.len * sizeof(int)));
}

void seats_take_brief(struct seats *seats, struct chair *chair, const struct brief *brief) {
    seats->changed |= !same_ranks(&chair->entry.brief, brief) ||
                      !chair->entry.brief.outlook.notice != !brief->outlook.notice;
    chair->entry.brief = *brief;
    schema_own(&seats->arena, &brief_schema, &chair->entry.brief);
    count_garbage(seats);
}

void seats_take_detail(struct seats *seats, struct chair *chair, const struct pod_message *message,
                       bool wanted, double now) {
    seats_drop_detail(seats, chair);
    if (!message->detail.len || (!wanted && seats->detail_bytes > DETAIL_BYTES))
        return;
    buf_add(&chair->detail, message->detail.data, message->detail.len);
    seats->detail_bytes += chair->detail.len;
    chair->sampled = now - MAX(message->age, 0);
    chair->detailed = now;
}

static void expect(struct chair *chair, double now) {
    chair->connected = chair->heir = false;
    if (chair->entry.contact != CONTACT_HEARD)
        return;
    chair->entry.contact = CONTACT_SILENT;
    chair->expected = true;
    chair->heard = now;
}

void seats_disband(struct seats *seats, double now) {
    FOR_EACH (chair, seats->by_id)
        expect(*chair, now);
    FOR_EACH (host, seats->listing.hosts)
        host->tried = host->refuses = host->alive = false;
    if (seats->all_came)
        seats->listing.began = now;
    seats->changed = true;
}

/* NULL if more is known already. */
static struct chair *adopt_entry(struct seats *seats, const struct roll_entry *entry, bool offered,
                                 double now) {
    struct chair *chair = seats_find(seats, entry->id);
    if (!entry->id || (offered && chair && (chair->connected || entry->contact != CONTACT_ENDED)))
        return NULL;
    uint64_t place = place_of_agent(entry->host, entry->task);
    if (offered && !chair && entry->contact != CONTACT_HEARD &&
        find_twin(seats, entry->id, place, true))
        return NULL;
    chair = chair ? chair : add_chair(seats, entry->id);
    set_entry(seats, chair, *entry);
    chair->heard = now - MAX(entry->silent, 0);
    chair->expected = false;
    if (offered)
        expect(chair, now);
    return chair;
}

static int by_entry_id(const void *a, const void *b) {
    return ORDER(((const struct roll_entry *)a)->id, ((const struct roll_entry *)b)->id);
}

static void forget_others(struct seats *seats, const struct roll *roll) {
    SCOPED_ARENA struct arena arena = {0};
    LIST(struct roll_entry) sorted = {0};
    FOR_EACH (entry, roll->entries)
        *LIST_PUSH(&arena, sorted) = *entry;
    LIST_SORT(sorted, by_entry_id);
    FOR_EACH (chair, seats->by_id) {
        if ((*chair)->connected || ((*chair)->detail.len && !roll->whole) ||
            LIST_SEARCH(sorted, &(*chair)->entry, by_entry_id))
            continue;
        free_chair(seats, TAKE(*chair));
    }
    LIST_FILTER(chair, seats->by_id, *chair != NULL);
}

void seats_adopt(struct seats *seats, const struct pod_message *message, bool offered, double now) {
    const struct roll *roll = &message->roll;
    if (message->kind == MESSAGE_ROLL && !offered)
        forget_others(seats, roll);
    seats->all_came |= roll->all_came;
    FOR_EACH (entry, roll->entries) {
        struct chair *chair = adopt_entry(seats, entry, offered, now);
        if (!chair || message->kind != MESSAGE_LEGACY)
            continue;
        seats_take_detail(seats, chair, message, true, now);
        chair->bequeathed = true;
        return;
    }
}

void seats_give_up(struct seats *seats) {
    for (size_t i = seats->by_id.len; i-- > 0;) {
        struct chair *chair = seats->by_id.at[i];
        if (!chair->expected)
            continue;
        chair->expected = false;
        if (find_twin(seats, chair->entry.id, chair->place, true))
            remove_chair(seats, chair);
    }
}
