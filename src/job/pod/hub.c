#include "job/pod/hub.h"

#include "analysis/pod/pod.h"
#include "base/clock.h"
#include "base/hash.h"
#include "job/pod/seating.h"
#include "job/pod/usher.h"
#include "record/recording.h"

#include <math.h>

/* A new hub waits this long for the others, and longer for as long as they keep coming. */
static const double GATHER_SECONDS = 3, NEXT_COMER_SECONDS = 1, LONGEST_GATHERING = 15;
static const double LOOK_SECONDS = 0.7, LOOK_SPACING = 2, DETAIL_SECONDS = 2;
static const double ROUND_SPACING = 0.25, LONGEST_INTERVAL = 5;
static const double ROUNDS_SHARE = 0.25; /* Of a processor, at most. */
/* A verdict that says the same in other words goes out no more often than this. */
static const double RETELL_SECONDS = 5;
static const double DISPLAY_SPACING = 0.9;
static const double STALE_DETAIL_SECONDS = 15;
static const double ROLL_SPACING = 0.25, ROLL_SPACING_PER_SEAT = 0.01;

struct hub {
    struct hub_options options;
    struct seats *seats;
    double opened, hurried;
    double pressed;   /* As `hurried`, for one round: a member that has failed waits for it. */
    double gathering; /* Until when; 0 once that is over. */

    struct analysis pod;
    struct arena round_memory; /* What `pod` may point to. */
    struct recorder *recorder; /* NULL before the first round. */
    double due, earliest;      /* For the next round. */
    double summoned;           /* When the round that is under way began; 0 if none is. */
    double looked;             /* When everybody was last asked to look. */
    int owed_briefs, owed_details;
    bool troubled; /* Some brief of the last round was, or one since. */

    struct arena verdict_memory;
    struct verdict verdict;
    uint64_t told_identity, told_wording;
    double told, roll_due;

    struct usher usher;
    double displayed;
};

static struct pod_message verdict_message(const struct hub *hub, bool answer) {
    struct pod_message message = {
        .kind = MESSAGE_VERDICT, .answer = answer, .shows = true, .verdict = hub->verdict};
    /* Nobody is shown these unless `why` asks. */
    if (!answer && hub->verdict.state == STATE_HEALTHY)
        message.verdict.rows.len = message.verdict.findings.len = 0;
    return message;
}

static uint64_t wording_of(const struct verdict *verdict) {
    uint64_t hash = hash_number(verdict->settled, verdict->pending);
    FOR_EACH (note, verdict->notes)
        hash = hash_text(hash, *note);
    return hash;
}

static void set_verdict(struct hub *hub, struct verdict verdict, bool fresh, double now) {
    SCOPED_ARENA struct arena old = hub->verdict_memory;
    hub->verdict_memory = (struct arena){0};
    schema_own(&hub->verdict_memory, &verdict_schema, &verdict);
    hub->verdict = verdict;
    uint64_t identity = hash_number(verdict_revision(&verdict), verdict.ended);
    if (identity == hub->told_identity &&
        (wording_of(&verdict) == hub->told_wording || now < hub->told + RETELL_SECONDS))
        return;
    hub->told_identity = identity;
    hub->told_wording = wording_of(&verdict);
    hub->told = now;
    hub->options.announce(hub->options.courier.context, &hub->verdict, fresh);
    struct pod_message message = verdict_message(hub, false);
    courier_send(&hub->options.courier, 0, &message);
}

static void inherit(struct hub *hub, const struct verdict *verdict, double now) {
    if (!verdict->time || verdict->state == STATE_HEALTHY || hub->verdict.state != STATE_HEALTHY)
        return;
    analysis_release(&hub->pod);
    hub->pod = (struct analysis){.history.limits = hub->options.limits};
    recorder_close(&hub->recorder);
    set_verdict(hub, *verdict, false, now);
    pod_inherit(&hub->pod, &hub->verdict);
}

struct hub *hub_open(const struct hub_options *options, struct seats *seats,
                     const struct verdict *last, double now) {
    struct hub *hub = must_alloc(sizeof *hub);
    *hub = (struct hub){.options = *options,
                        .seats = seats,
                        .opened = now,
                        .hurried = INFINITY,
                        .pressed = INFINITY,
                        .gathering = now + GATHER_SECONDS,
                        .looked = -INFINITY,
                        .pod.history.limits = options->limits};
    hub->usher = (struct usher){.courier = &hub->options.courier,
                                .seats = seats,
                                .pod = &hub->pod,
                                .verdict = &hub->verdict};
    inherit(hub, last, now);
    return hub;
}

void hub_close(struct hub **pointer) {
    struct hub *hub = TAKE(*pointer);
    if (!hub)
        return;
    if (hub->seats->changed)
        bequest_send_roll(&hub->options.courier, hub->seats, clock_steady());
    recorder_close(&hub->recorder);
    analysis_release(&hub->pod);
    arena_release(&hub->round_memory);
    arena_release(&hub->verdict_memory);
    free(hub);
}

void hub_join(struct hub *hub, const struct mesh_peer *peer, double now) {
    seats_join(hub->seats, peer, now);
    if (hub->gathering)
        hub->gathering =
            MIN(MAX(hub->gathering, now + NEXT_COMER_SECONDS), hub->opened + LONGEST_GATHERING);
    struct pod_message message = verdict_message(hub, false);
    if (message.verdict.time && peer->id != hub->options.courier.self)
        courier_send(&hub->options.courier, peer->id, &message);
}

void hub_hurry(struct hub *hub, double time) {
    hub->hurried = time;
    hub->earliest = MIN(hub->earliest, time);
}

/* The first to complain is as often a victim as not, and the others' briefs may predate the fault.
 */
static void have_all_look(struct hub *hub, double now) {
    if (now < hub->looked + LOOK_SPACING || hub->verdict.state == STATE_FAILED)
        return;
    hub->looked = now;
    hub->owed_briefs = 0;
    FOR_EACH (chair, hub->seats->by_id)
        hub->owed_briefs += (*chair)->owes_brief = chair_is_present(*chair);
    struct pod_message look = {.kind = MESSAGE_LOOK};
    courier_send(&hub->options.courier, 0, &look);
    courier_send(&hub->options.courier, hub->options.courier.self, &look);
}

static void settle_brief(struct hub *hub, struct chair *chair) {
    hub->owed_briefs -= chair->owes_brief;
    chair->owes_brief = false;
}

static void settle_detail(struct hub *hub, struct chair *chair) {
    hub->owed_details -= chair->owes_detail && chair->asked;
    chair->owes_detail = false;
}

static void hear_brief(struct hub *hub, struct chair *chair, const struct pod_message *message,
                       double now) {
    const struct brief *old = &chair->entry.brief, *brief = &message->brief;
    bool troubling = brief->pace == PACE_TROUBLED &&
                     (old->pace != PACE_TROUBLED || old->likeness != brief->likeness);
    seats_take_brief(hub->seats, chair, brief);
    if (message->answer)
        settle_brief(hub, chair);
    if (!troubling)
        return;
    hub->due = now;
    if (!hub->troubled)
        have_all_look(hub, now);
    hub->troubled = true;
}

static void hear_goodbye(struct hub *hub, struct chair *chair, const struct pod_message *message,
                         double now) {
    const struct courier *courier = &hub->options.courier;
    bool own = chair->entry.id == courier->self;
    chair->entry.contact = CONTACT_ENDED;
    chair->heard = now - MAX(message->age, 0);
    hub->seats->changed = true;
    seats_take_brief(hub->seats, chair, &message->brief);
    seats_take_detail(hub->seats, chair, message, own, now);
    settle_brief(hub, chair);
    settle_detail(hub, chair);
    if (own || !message->clean)
        bequest_add(courier, hub->seats, chair, now);
    courier_send(courier, chair->entry.id, &(struct pod_message){.kind = MESSAGE_FAREWELL});
    if (message->clean)
        return;
    hub->due = now;
    /* An engine may kill them all as soon as that one has left. */
    if (!hub->gathering && hub->verdict.state != STATE_FAILED)
        hub->pressed = MIN(hub->pressed, MAX(chair->heard + AGENT_LAST_SECONDS - HURRY_SECONDS,
                                             now + LOOK_SECONDS));
    have_all_look(hub, now);
}

void hub_hear(struct hub *hub, uint64_t from, const struct pod_message *message, double now) {
    struct chair *chair = seats_find(hub->seats, from);
    if (!chair)
        return;
    bool heard = chair->entry.contact == CONTACT_HEARD;
    chair->heard = heard ? now : chair->heard;
    if (message->kind == MESSAGE_BRIEF && heard) {
        hear_brief(hub, chair, message, now);
    } else if (message->kind == MESSAGE_DETAIL && heard) {
        seats_take_detail(hub->seats, chair, message,
                          chair->owes_detail || usher_awaits(&hub->usher, chair), now);
        settle_detail(hub, chair);
    } else if (message->kind == MESSAGE_GOODBYE) {
        hear_goodbye(hub, chair, message, now);
    } else if (message->kind == MESSAGE_QUESTION) {
        struct pod_message answer = verdict_message(hub, true);
        courier_send(&hub->options.courier, from, &answer);
    } else if (message->kind == MESSAGE_SHOW_POD || message->kind == MESSAGE_SHOW_RANK) {
        usher_hear(&hub->usher, from, message, now);
    } else if (message->kind == MESSAGE_ROLL || message->kind == MESSAGE_LEGACY) {
        seats_adopt(hub->seats, message, true, now);
    } else if (message->kind == MESSAGE_VERDICT && now < hub->opened + LONGEST_GATHERING) {
        inherit(hub, &message->verdict, now);
    }
}

/* One that still owes the answer to an earlier round is not waited for again. */
static void summon(struct hub *hub, const struct round *round, const struct summons *summons) {
    FOR_EACH (number, summons->seats) {
        struct chair *chair = seats_find(hub->seats, round->seats.at[*number].id);
        if (!chair || !chair_is_present(chair) || chair->asked || chair->owes_detail)
            continue;
        chair->asked = chair->owes_detail = true;
        hub->owed_details++;
        courier_send(&hub->options.courier, chair->entry.id,
                     &(struct pod_message){.kind = MESSAGE_SUMMONS, .study = summons->study});
    }
}

static void add_details(struct hub *hub, struct arena *arena, struct round *round,
                        const struct summons *summons, double now) {
    FOR_EACH (number, summons->seats) {
        struct seat *seat = &round->seats.at[*number];
        struct chair *chair = seats_find(hub->seats, seat->id);
        if (!chair || !chair->detail.len || detail_unpack(arena, &chair->detail, &seat->detail) < 0)
            continue;
        seat->age = now - chair->sampled;
        if (seat->contact == CONTACT_ENDED)
            bequest_add(&hub->options.courier, hub->seats, chair, now);
    }
}

static void end_round(struct hub *hub, double now) {
    hub->summoned = 0;
    hub->owed_details = 0;
    hub->troubled = false;
    hub->pressed = INFINITY;
    if (!hub->gathering)
        seats_give_up(hub->seats);
    FOR_EACH (item, hub->seats->by_id) {
        struct chair *chair = *item;
        chair->asked = false;
        hub->troubled |= chair_is_present(chair) && chair->entry.brief.pace == PACE_TROUBLED;
        if (chair_is_present(chair) && now > chair->sampled + STALE_DETAIL_SECONDS)
            seats_drop_detail(hub->seats, chair);
    }
}

static double last_moment(const struct hub *hub) {
    return MIN(hub->hurried, hub->pressed);
}

static void display(struct hub *hub, double now) {
    SCOPED_ARENA struct arena arena = {0};
    if (!hub->options.display || (now < hub->displayed + DISPLAY_SPACING && hub->told != now))
        return;
    hub->displayed = now;
    struct overview overview = usher_overview(&arena, &hub->usher, now);
    hub->options.display(hub->options.courier.context, &overview);
}

/* Briefs change while details are awaited, so the summons is drawn up again each time. */
static void hold_round(struct hub *hub, double now) {
    SCOPED_ARENA struct arena arena = {0};
    struct round round = seating_round(&arena, hub->seats, now);
    round.own = hub->options.courier.self;
    struct summons summons = pod_summon(&arena, &hub->pod, &round);
    hub->summoned = hub->summoned ? hub->summoned : now;
    summon(hub, &round, &summons);
    if (hub->owed_details > 0 && now < MIN(hub->summoned + DETAIL_SECONDS, last_moment(hub)))
        return;

    SCOPED_ARENA struct arena old = hub->round_memory;
    hub->round_memory = (struct arena){0};
    schema_own(&hub->round_memory, &round_schema, &round);
    add_details(hub, &hub->round_memory, &round, &summons, now);
    hub->recorder = hub->recorder ? hub->recorder : recorder_open();
    recorder_add_round(hub->recorder, &hub->pod.history, &round);
    pod_step(&hub->pod, &round, &(struct snapshot){0});
    set_verdict(hub, hub->pod.verdict, true, now);
    display(hub, now);

    hub->earliest = now + MAX(ROUND_SPACING, (clock_steady() - now) / ROUNDS_SHARE);
    hub->due = hub->summoned + MIN(summons.interval, LONGEST_INTERVAL);
    end_round(hub, now);
}

static double next_round(const struct hub *hub) {
    double awaited = hub->gathering;
    if (hub->owed_briefs > 0)
        awaited = MAX(awaited, hub->looked + LOOK_SECONDS);
    if (hub->owed_details > 0)
        awaited = MAX(awaited, hub->summoned + DETAIL_SECONDS);
    awaited = MIN(awaited, last_moment(hub));
    if (hub->summoned)
        return awaited;
    return MAX(awaited, MAX(MIN(hub->due, hub->hurried), hub->earliest));
}

double hub_tick(struct hub *hub, double now) {
    struct seats *seats = hub->seats;
    if (hub->gathering && (now >= hub->gathering || seating_complete(seats))) {
        hub->gathering = 0;
        seats_give_up(seats);
    }
    if (now >= next_round(hub))
        hold_round(hub, now);
    if (seats->changed && now >= hub->roll_due) {
        bequest_send_roll(&hub->options.courier, seats, now);
        hub->roll_due = now + ROLL_SPACING + ROLL_SPACING_PER_SEAT * (double)seats->by_id.len;
    }
    double wished = usher_tick(&hub->usher, clock_steady());
    return MIN(MIN(next_round(hub), wished), seats->changed ? hub->roll_due : INFINITY);
}

void hub_export(struct hub *hub, struct buf *out) {
    if (hub->recorder)
        recorder_export(hub->recorder, out);
}
