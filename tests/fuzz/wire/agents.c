/* The messages of a pod's agents, as a hub and a member take them. */
#include "analysis/view/view.h"
#include "base/clock.h"
#include "job/pod/hub.h"
#include "moments.h"
#include "wire/parsers.h"

enum { AGENTS = 3, MOST_MESSAGES = 8, LARGEST_SEED = 28000 };

/* One line of the input. The detail is compressed here, out of the mutator's way. */
struct posting {
    int from;
    struct pod_message message;
    struct detail detail;
};

SCHEMA(posting, SCALAR(posting, from), RECORD(posting, message, pod_message),
       RECORD(posting, detail, detail));

static void deliver(void *context, uint64_t to, const struct buf *bytes) {
    SCOPED_ARENA struct arena arena = {0};
    (void)context, (void)to;
    REQUIRE(pod_message_read(&arena, bytes->data, bytes->len, &(struct pod_message){0}) == 0);
}

static void announce(void *found, const struct verdict *verdict, bool fresh) {
    *(bool *)found |= fresh && verdict->findings.len;
    show_verdict(verdict);
}

static void take_as_member(struct seats *seats, const struct pod_message *message, double now) {
    if (message->kind == MESSAGE_ROLL || message->kind == MESSAGE_LEGACY)
        seats_adopt(seats, message, false, now);
    else if (message->kind == MESSAGE_VERDICT)
        show_verdict(&message->verdict);
    else if (message->kind == MESSAGE_OVERVIEW || message->kind == MESSAGE_CLOSEUP)
        show_views(&message->overview, &message->closeup);
}

bool run_agents(const char *bytes, size_t size) {
    static const char *names[AGENTS] = {"a", "b", "c"};
    const struct roster roster = {
        .host = "a", .hosts = {names, AGENTS, AGENTS}, .agents = AGENTS, .complete = true};
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(seats_release) struct seats hubs = {0};
    SCOPED(seats_release) struct seats members = {0};
    bool found = false;
    double now = clock_steady();
    seats_init(&hubs, &roster);
    seats_init(&members, &roster);
    SCOPED(hub_close)
    struct hub *hub =
        hub_open(&(struct hub_options){.courier = {deliver, &found, 1}, .announce = announce},
                 &hubs, &(struct verdict){0}, now);
    for (int i = 0; i < AGENTS; i++)
        hub_join(hub, &(struct mesh_peer){.id = 1 + (uint64_t)i, .host = names[i], .place = i},
                 now);

    struct slice lines = {bytes, size};
    struct posting posting;
    for (int i = 0; i < MOST_MESSAGES && take_line(&arena, &lines, &posting_schema, &posting);
         i++) {
        SCOPED_BUF struct buf wire = {0};
        struct pod_message message;
        put_line(&wire, &pod_message_schema, &posting.message);
        if (posting.detail.snapshot.time)
            detail_pack(&posting.detail, &wire);
        REQUIRE(pod_message_read(&arena, wire.data, wire.len, &message) == 0);
        hub_hear(hub, 1 + (unsigned)posting.from % AGENTS, &message, now);
        take_as_member(&members, &message, now);
    }
    hub_hurry(hub, now);
    hub_tick(hub, now + 1); /* Much later, and the details would be too old to count. */
    return found;
}

static void post(struct buf *lines, size_t from, struct pod_message message, struct detail detail) {
    put_line(lines, &posting_schema, &(struct posting){(int)from, message, detail});
}

static bool seed_round(const struct moment *moment) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf lines = {0};
    SCOPED_BUF struct buf others = {0};
    const struct replay *replay = moment->replay;
    const struct analysis *analysis = &replay->analysis;
    struct pod_message roll = {.kind = MESSAGE_ROLL, .roll.whole = true};
    struct round round = moment_round(&arena, moment);
    for (size_t i = 0; i < MIN(round.seats.len, (size_t)AGENTS); i++) {
        const struct seat *seat = &round.seats.at[i];
        bool ended = seat->contact == CONTACT_ENDED;
        post(&lines, i,
             (struct pod_message){ended ? MESSAGE_GOODBYE : MESSAGE_BRIEF, .brief = seat->brief},
             ended ? seat->detail : (struct detail){0});
        if (!ended && seat_detailed(seat))
            post(&lines, i, (struct pod_message){.kind = MESSAGE_DETAIL}, seat->detail);
        *LIST_PUSH(&arena, roll.roll.entries) = (struct roll_entry){
            seat->id, seat->host, .contact = seat->contact, .brief = seat->brief};
    }
    post(&others, 1, roll, (struct detail){0});
    post(&others, 1, (struct pod_message){MESSAGE_VERDICT, .verdict = analysis->verdict},
         (struct detail){0});
    post(&others, 2, (struct pod_message){.kind = MESSAGE_SHOW_POD}, (struct detail){0});
    return (lines.len > LARGEST_SEED || seed_buf(&lines)) && seed_buf(&others);
}

void sow_agents(void) {
    moments_of("hosts_*", seed_round);
}
