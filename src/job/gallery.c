#include "job/gallery.h"

#include "analysis/view/view.h"
#include "base/clock.h"
#include "base/text.h"
#include "job/post.h"

#include <math.h>

static const double HUB_SECONDS = 3;
/* Viewers share one answer of the hub's for this long. */
static const double FRESH_SECONDS = 0.5;

void gallery_admit(struct gallery *gallery, int client, struct petition petition) {
    if (gallery->count == MOST_VISITORS)
        close(client);
    else
        gallery->visitors[gallery->count++] =
            (struct visitor){.fd = client, .petition = petition, .came = clock_steady()};
}

void gallery_release(struct gallery *gallery) {
    while (gallery->count)
        close_fd(&gallery->visitors[--gallery->count].fd);
}

static const struct rank_view *find_rank(const struct overview *own, int rank) {
    FOR_EACH (host, own->hosts)
        FOR_EACH (view, host->ranks)
            if (view->rank == rank)
                return view;
    return NULL;
}

/* The pod keeps its last shape, so that a display does not jump while the hub changes. */
static struct overview without_hub(struct arena *arena, const struct post *post) {
    struct overview own = post_overview(arena, post);
    if (!membership_in_pod(&post->pod))
        return own;
    schema_own(arena, &verdict_schema, &own.verdict);
    *LIST_PUSH(arena, own.verdict.notes) =
        post->pod.role == ROLE_MEMBER && post->pod.hub_is_old
            ? "Only this host's ranks are shown: the pod's hub is of an older release."
            : "Only this host's ranks are seen until the pod's hub answers.";
    if (!post->pod.overview || !own.hosts.len)
        return own;
    struct overview last = post->pod.overview->message.overview;
    schema_own(arena, &overview_schema, &last);
    FOR_EACH (host, last.hosts) {
        bool here = text_equal(host->name, own.hosts.at[0].name);
        host->devices.len = 0;
        if (here)
            host->devices = own.hosts.at[0].devices;
        FOR_EACH (view, host->ranks) {
            const struct rank_view *seen = here ? find_rank(&own, view->rank) : NULL;
            *view = seen ? *seen : (struct rank_view){.rank = view->rank};
        }
    }
    own.hosts = last.hosts;
    return own;
}

/* Whether the hub's answer is still worth waiting for. */
static bool awaits_hub(struct post *post, struct visitor *visitor, enum pod_message_kind kind) {
    if (!membership_can_ask(&post->pod) || clock_steady() >= visitor->came + HUB_SECONDS)
        return false;
    if (!visitor->forwarded)
        agent_post(post->pod.agent,
                   &(struct pod_message){.kind = kind, .rank = visitor->petition.rank}, false);
    visitor->forwarded = true;
    return true;
}

static bool show_job(struct arena *arena, struct post *post, struct visitor *visitor,
                     struct overview *ret) {
    const struct membership *pod = &post->pod;
    if (pod->overview && pod->overview_time > visitor->came - FRESH_SECONDS)
        *ret = post_pod_overview(post);
    else if (awaits_hub(post, visitor, MESSAGE_SHOW_POD))
        return false;
    else
        *ret = without_hub(arena, post);
    return true;
}

static bool show_rank(struct arena *arena, struct post *post, struct visitor *visitor,
                      struct closeup *ret) {
    int rank = visitor->petition.rank;
    for (const struct slip *slip = post->pod.closeups; slip && visitor->forwarded;
         slip = slip->next)
        if (slip->message.closeup.rank == rank) {
            *ret = slip->message.closeup;
            return true;
        }
    /* Every host of a job without ranks has a -1. */
    if (rank >= 0 && awaits_hub(post, visitor, MESSAGE_SHOW_RANK))
        return false;
    struct observer *observer = &post->observer;
    const struct replay *seen = &observer->seen;
    struct overview own = post_overview(arena, post);
    if (membership_in_pod(&post->pod) && !find_rank(&own, rank)) {
        *ret = (struct closeup){
            .rank = rank, .note = "It is not on this host, and the pod's hub has not shown it."};
    } else if (seen->snapshot.depth == DEPTH_STEPS && !seen->snapshot.ended) {
        post->gallery.wants_waits = true;
        observer->due = MIN(observer->due, observer->sampled + OBSERVER_SHORTEST_INTERVAL);
        return false;
    } else {
        *ret = view_rank(arena, &seen->analysis.history, &seen->snapshot, &own.verdict, rank);
    }
    return true;
}

static bool answer(struct post *post, struct visitor *visitor) {
    SCOPED_ARENA struct arena arena = {0};
    struct showing showing = {.pod = membership_in_pod(&post->pod),
                              .directory = post->journal.directory};
    bool ready = visitor->petition.request == REQUEST_OVERVIEW
                     ? show_job(&arena, post, visitor, &showing.overview)
                     : show_rank(&arena, post, visitor, &showing.closeup);
    if (ready)
        control_show(visitor->fd, &showing);
    return ready;
}

double gallery_attend(struct post *post) {
    struct gallery *gallery = &post->gallery;
    double due = INFINITY;
    size_t kept = 0;
    gallery->wants_waits = false;
    for (size_t i = 0; i < gallery->count; i++) {
        struct visitor *visitor = &gallery->visitors[i];
        double now = clock_steady();
        bool sampled = post->observer.seen.snapshot.time != 0;
        if (now > visitor->came + SHOWING_SECONDS || (sampled && answer(post, visitor))) {
            close_fd(&visitor->fd);
            continue;
        }
        if (now < visitor->came + HUB_SECONDS)
            due = MIN(due, visitor->came + HUB_SECONDS);
        gallery->visitors[kept++] = *visitor;
    }
    gallery->count = kept;
    membership_drop_closeups(&post->pod);
    return due;
}
