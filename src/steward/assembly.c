#include "steward/assembly.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

enum { EVENTS_AT_A_TIME = 4096 };
static const double FLUSH_SECONDS = 0.5;

/* One line of JSON, with one or the other. No message names a command or a process to end. */
struct motion {
    LIST(struct stance) stance;
    LIST(struct ruling) ruling;
};

static SCHEMA(motion, RECORDS(motion, stance, stance), RECORDS(motion, ruling, ruling));

int assembly_open(struct assembly *assembly, const struct roster *roster) {
    *assembly = (struct assembly){.roster = roster, .chairs = !roster, .sat = clock_steady()};
    return roster ? mesh_open(roster, &assembly->mesh) : 0;
}

static void vacate(struct assembly *assembly, uint64_t peer, uint64_t self) {
    FOR_EACH (seat, assembly->seats)
        if (seat->peer == peer || seat->stance.self == self) {
            arena_release(&seat->arena);
            seat->peer = 0;
        }
    LIST_FILTER(seat, assembly->seats, seat->peer);
}

static void reconvene(struct assembly *assembly, bool chairs, uint64_t chair) {
    FOR_EACH (seat, assembly->seats)
        arena_release(&seat->arena);
    assembly->seats.len = 0;
    assembly->chairs = chairs;
    assembly->chair = chair;
    assembly->sat = clock_steady();
    assembly->told = 0;
}

void assembly_close(struct assembly *assembly) {
    mesh_close(&assembly->mesh, FLUSH_SECONDS);
    reconvene(assembly, false, 0);
    arena_release(&assembly->arena);
}

int assembly_fd(const struct assembly *assembly) {
    return assembly->mesh ? mesh_fd(assembly->mesh) : -1;
}

static void send_motion(struct assembly *assembly, uint64_t to, const struct motion *motion) {
    SCOPED_BUF struct buf text = {0};
    schema_write(&text, &motion_schema, motion);
    mesh_send(assembly->mesh, to, &text);
}

static void send_ruling(struct assembly *assembly, uint64_t to, struct ruling ruling) {
    send_motion(assembly, to, &(struct motion){.ruling = {&ruling, 1, 1}});
}

void assembly_announce(struct assembly *assembly, const struct ruling *ruling) {
    if (assembly->mesh)
        send_ruling(assembly, 0, *ruling);
}

/* The tally and the verdict's words change with every sample, and go along with other news. */
static uint64_t gist_of(const struct stance *stance) {
    const uint64_t numbers[] = {(uint64_t)stance->attempt, (uint64_t)stance->past, stance->phase,
                                stance->concern,           stance->interrupted,    stance->emptied,
                                stance->tally.has_step};
    uint64_t hash = hash_bytes(0, numbers, sizeof numbers);
    return hash_text(hash_text(hash, stance->notice), stance->obstacle) | 1;
}

void assembly_report(struct assembly *assembly, const struct stance *stance) {
    if (!assembly->chair || gist_of(stance) == assembly->told)
        return;
    assembly->told = gist_of(stance);
    struct stance copy = *stance;
    send_motion(assembly, 0, &(struct motion){.stance = {&copy, 1, 1}});
}

static void seat_member(struct assembly *assembly, uint64_t peer, const struct stance *stance) {
    if (!stance_is_whole(stance))
        return;
    vacate(assembly, peer, stance->self);
    assembly->heard = clock_steady();
    struct seat_held *seat = LIST_PUSH(&assembly->arena, assembly->seats);
    *seat = (struct seat_held){.peer = peer, .stance = *stance};
    schema_own(&seat->arena, &stance_schema, &seat->stance);
    if (!assembly->roster->complete && !string_list_has(&assembly->hosts, stance->host))
        *LIST_PUSH(&assembly->arena, assembly->hosts) =
            arena_strdup(&assembly->arena, stance->host);
}

static void hear(struct assembly *assembly, const struct mesh_event *event,
                 const struct assembly_listener *listener) {
    SCOPED_ARENA struct arena arena = {0};
    struct motion motion = {0};
    const char *problem;
    if ((!assembly->chairs && event->peer.id != assembly->chair) ||
        schema_read(&arena, &motion_schema, event->bytes, event->size, &motion, &problem) < 0)
        return;
    if (motion.stance.len && assembly->chairs)
        seat_member(assembly, event->peer.id, motion.stance.at);
    if (motion.ruling.len)
        listener->ruled(listener->context, motion.ruling.at, !assembly->chairs);
}

static void take_event(struct assembly *assembly, const struct mesh_event *event,
                       const struct ruling *ruling, const struct assembly_listener *listener) {
    switch (event->news) {
    case MESH_LEADS:
        reconvene(assembly, true, 0);
        break;
    case MESH_FOLLOWS:
        reconvene(assembly, false, event->peer.id);
        send_ruling(assembly, 0, *ruling);
        break;
    case MESH_JOINED:
        send_ruling(assembly, event->peer.id, *ruling);
        break;
    case MESH_LEFT:
        if (event->peer.id == assembly->chair)
            reconvene(assembly, false, 0);
        vacate(assembly, event->peer.id, 0);
        break;
    case MESH_MESSAGE:
        hear(assembly, event, listener);
        break;
    case MESH_TROUBLE:
        listener->trouble(listener->context, event->bytes);
        break;
    case MESH_ABSENT:
        break;
    }
}

void assembly_attend(struct assembly *assembly, const struct ruling *ruling,
                     const struct assembly_listener *listener) {
    struct mesh_event event;
    for (int i = 0; assembly->mesh && i < EVENTS_AT_A_TIME && mesh_next(assembly->mesh, &event);
         i++)
        take_event(assembly, &event, ruling, listener);
}

struct council assembly_council(struct arena *arena, const struct assembly *assembly,
                                const struct stance *own) {
    const struct roster *roster = assembly->roster;
    struct council council = {.expected = roster ? roster->agents : 1,
                              .sitting = clock_steady() - assembly->sat,
                              .quiet_for = clock_steady() - assembly->heard};
    if (roster)
        council.hosts = roster->complete ? roster->hosts : assembly->hosts;
    *LIST_PUSH(arena, council.present) = own;
    FOR_EACH (seat, assembly->seats)
        *LIST_PUSH(arena, council.present) = &seat->stance;
    return council;
}
