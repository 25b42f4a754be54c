/* The hosts that have answered call on each other while the late ones are still awaited, so a dead
 * host and a blocked port cost their time side by side. */
#include "check/canvass.h"

#include "base/clock.h"
#include "base/hash.h"
#include "check/gather/gather.h"

/* With no news for this long, the hosts that are there begin to call. */
static const double LULL_SECONDS = 0.5;
/* Until one has answered, nothing says how long that should take: gcloud may be making keys. */
static const double FIRST_ANSWER_SECONDS = 60;
static const double SLACK_SECONDS = 2;
static const double HANDSHAKE_SECONDS = 0.1; /* For each host, on a busy machine. */

struct post {
    bool running;
    int_list asked; /* The paths whose outcomes it owes. */
};

struct canvass {
    struct arena *arena;
    struct fleet *fleet;
    struct survey *survey;
    struct post *posts;
    struct order order; /* What all orders share. */
    size_t awaited, dialling, running;
    bool fresh; /* Some host has been seen since the paths were last added to. */
    double began, first_answer, last_arrival, last_dial;
};

static void send_order(struct canvass *canvass, size_t host, const struct order *order) {
    SCOPED_BUF struct buf message = {0};
    schema_write(&message, &order_schema, order);
    fleet_send(canvass->fleet, host, &message);
}

static void ask_to_look(struct canvass *canvass, size_t host) {
    SCOPED_ARENA struct arena scratch = {0};
    struct order order = canvass->order;
    order.kind = ORDER_LOOK;
    order.place = (int)host;
    order.plan = canvass->survey->plan;
    int_list names = survey_names_for(&scratch, canvass->survey->hosts.len, order.place);
    FOR_EACH (other, names)
        *LIST_PUSH(&scratch, order.lookups) = (struct lookup){
            .host = *other, .name = fleet_host(canvass->fleet, (size_t)*other)->address};
    send_order(canvass, host, &order);
}

static void ask_to_dial(struct canvass *canvass) {
    SCOPED_ARENA struct arena scratch = {0};
    struct survey *survey = canvass->survey;
    size_t first = survey->paths.len;
    survey_add_paths(canvass->arena, survey);
    for (size_t i = first; i < survey->paths.len; i++)
        *LIST_PUSH(canvass->arena, canvass->posts[survey->paths.at[i].from].asked) = (int)i;
    for (size_t host = 0; host < survey->hosts.len; host++) {
        struct order order = canvass->order;
        order.kind = ORDER_DIAL;
        FOR_EACH (path, canvass->posts[host].asked)
            *LIST_PUSH(&scratch, order.paths) = survey->paths.at[*path];
        if (order.paths.len) {
            send_order(canvass, host, &order);
            canvass->dialling++;
        }
    }
    canvass->fresh = false;
    canvass->last_dial = clock_steady();
}

/* `why` is NULL for a host that has said nothing. */
static void lose(struct canvass *canvass, size_t place, const char *why) {
    struct surveyed *host = &canvass->survey->hosts.at[place];
    struct post *post = &canvass->posts[place];
    if (!post->running)
        return;
    fleet_drop(canvass->fleet, place);
    canvass->running--;
    canvass->dialling -= post->asked.len > 0;
    *post = (struct post){0};
    host->trouble = arena_strdup(canvass->arena, why);
    if (host->state == HOST_AWAITED) {
        canvass->awaited--;
        host->state = why ? HOST_UNREACHABLE : HOST_SILENT;
    }
}

static int take_facts(struct canvass *canvass, const struct fleet_event *event) {
    struct surveyed *host = &canvass->survey->hosts.at[event->host];
    if (facts_read(canvass->arena, event->bytes, event->size, &host->facts) < 0)
        return -EBADMSG;
    host->state = HOST_SEEN;
    canvass->awaited--;
    canvass->fresh = true;
    canvass->last_arrival = clock_steady();
    /* This machine's own answer says nothing of the way to the others. */
    if (!canvass->first_answer && !fleet_host(canvass->fleet, event->host)->local)
        canvass->first_answer = canvass->last_arrival;
    return 0;
}

static int take_outcomes(struct canvass *canvass, const struct fleet_event *event) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list *asked = &canvass->posts[event->host].asked;
    struct order answer = {0};
    const char *problem;
    if (schema_read(&scratch, &order_schema, event->bytes, event->size, &answer, &problem) < 0 ||
        !asked->len || answer.paths.len != asked->len)
        return -EBADMSG;
    for (size_t i = 0; i < asked->len; i++) {
        const struct path *tried = &answer.paths.at[i],
                          *path = &canvass->survey->paths.at[asked->at[i]];
        for (size_t j = 0; j < MIN(path->dials.len, tried->dials.len); j++) {
            path->dials.at[j].outcome = tried->dials.at[j].outcome;
            path->dials.at[j].packet = tried->dials.at[j].packet;
        }
    }
    asked->len = 0;
    canvass->dialling--;
    canvass->last_dial = clock_steady();
    return 0;
}

static void take_event(struct canvass *canvass, const struct fleet_event *event) {
    bool awaited = canvass->survey->hosts.at[event->host].state == HOST_AWAITED;
    if (event->news == FLEET_READY)
        canvass->last_arrival = clock_steady();
    else if (event->news == FLEET_GONE)
        lose(canvass, event->host, event->bytes ? event->bytes : "unstall ended there");
    else if ((awaited ? take_facts : take_outcomes)(canvass, event) < 0)
        lose(canvass, event->host, "its answer makes no sense");
}

/* A host is late by the measure of the others, so a slow way in is no fault. */
static double arrival_deadline(const struct canvass *canvass) {
    double reading = gather_setting_time(&canvass->survey->plan) + SLACK_SECONDS;
    if (canvass->first_answer)
        return canvass->last_arrival + MAX(reading, 2 * (canvass->first_answer - canvass->began));
    /* A launch would only wait for the same logins again. */
    bool patient = canvass->survey->plan.launching || fleet_may_be_slow(canvass->fleet);
    return canvass->last_arrival + reading +
           (patient ? FIRST_ANSWER_SECONDS
                    : SLACK_SECONDS + HANDSHAKE_SECONDS * (double)canvass->awaited);
}

static double dial_deadline(const struct canvass *canvass) {
    return canvass->last_dial + dial_time(&canvass->survey->plan) + SLACK_SECONDS;
}

static void give_up_late_hosts(struct canvass *canvass) {
    double now = clock_steady();
    bool unseen = now >= arrival_deadline(canvass), undialled = now >= dial_deadline(canvass);
    for (size_t host = 0; host < canvass->survey->hosts.len; host++) {
        if (unseen && canvass->survey->hosts.at[host].state == HOST_AWAITED)
            lose(canvass, host, NULL);
        else if (undialled && canvass->posts[host].asked.len)
            lose(canvass, host, "it stopped answering");
    }
}

static void collect(struct canvass *canvass) {
    while (canvass->awaited || canvass->dialling || canvass->fresh) {
        bool may_dial = canvass->fresh && !canvass->dialling;
        if (may_dial &&
            (!canvass->awaited || clock_steady() >= canvass->last_arrival + LULL_SECONDS)) {
            ask_to_dial(canvass);
            continue;
        }
        double deadline = may_dial            ? canvass->last_arrival + LULL_SECONDS
                          : !canvass->awaited ? dial_deadline(canvass)
                          : canvass->dialling
                              ? MIN(arrival_deadline(canvass), dial_deadline(canvass))
                              : arrival_deadline(canvass);
        struct fleet_event event;
        int error = fleet_next(canvass->fleet, deadline, -1, &event);
        if (!error)
            take_event(canvass, &event);
        else if (error == -ETIMEDOUT)
            give_up_late_hosts(canvass);
        else
            return;
    }
}

/* A launch may follow at once, so the ports must be known to be free. */
static void dismiss(struct canvass *canvass) {
    for (size_t host = 0; host < canvass->survey->hosts.len; host++)
        if (canvass->posts[host].running)
            send_order(canvass, host, &(struct order){.kind = ORDER_END});
    struct fleet_event event;
    double patience = canvass->survey->plan.patience;
    while (canvass->running &&
           fleet_next(canvass->fleet, clock_steady() + patience, -1, &event) == 0)
        canvass->running -= event.news == FLEET_GONE;
    for (size_t host = 0; host < canvass->survey->hosts.len; host++)
        fleet_drop(canvass->fleet, host);
}

void canvass(struct arena *arena, struct fleet *fleet, struct survey *survey) {
    size_t count = fleet_size(fleet);
    double now = clock_steady();
    struct canvass canvass = {
        .arena = arena,
        .fleet = fleet,
        .survey = survey,
        .posts = ARENA_ARRAY(arena, struct post, count),
        .order = {.badge = hash_bytes((uint64_t)getpid(), &now, sizeof now),
                  .plan.patience = survey->plan.patience},
        .awaited = count,
        .running = count,
        .began = now,
        .last_arrival = now,
    };
    for (size_t host = 0; host < count; host++)
        *LIST_PUSH(arena, survey->hosts) = (struct surveyed){
            .name = fleet_host(fleet, host)->name, .address = fleet_host(fleet, host)->address};
    for (size_t host = 0; host < count; host++) {
        canvass.posts[host].running = true;
        fleet_start(fleet, host, CHECK_ERRAND_ARGUMENT);
        ask_to_look(&canvass, host);
    }
    collect(&canvass);
    dismiss(&canvass);
}
