#include "job/post.h"

#include "analysis/view/view.h"
#include "base/clock.h"
#include "job/control.h"

static struct overview labelled(const struct post *post, struct overview overview) {
    overview.command = post->command;
    overview.attempt = post->journal.informant ? informant_attempt(post->journal.informant) : 0;
    overview.began = post->journal.began;
    return overview;
}

struct overview post_overview(struct arena *arena, const struct post *post) {
    const struct replay *seen = &post->observer.seen;
    struct overview overview = view_host(arena, &seen->analysis, &seen->snapshot);
    if (membership_in_pod(&post->pod)) {
        struct verdict own = overview.verdict;
        overview.verdict = membership_verdict(&post->pod);
        /* The hub repeats no verdict just for these. */
        overview.verdict.has_step = own.has_step;
        overview.verdict.step = own.step;
        overview.verdict.step_time = own.step_time;
    }
    return labelled(post, overview);
}

struct overview post_pod_overview(const struct post *post) {
    return labelled(post, post->pod.overview->message.overview);
}

/* The one place where a new overview reaches those who keep or export it: this host's after each
 * sample and, on the hub, the pod's after a round. It lasts only for the call. */
static void publish(struct post *post, const struct overview *overview, enum extent extent) {
    if (extent == EXTENT_POD)
        exporter_take_pod(&post->exporter, overview);
    else
        exporter_take_own(&post->exporter, overview, extent == EXTENT_HOST,
                          post->pod.role == ROLE_HUB);
    annalist_take_makeups(&post->annalist, &post->pod.makeups);
    if (extent == EXTENT_POD)
        annalist_take_pod(&post->annalist, overview);
    else
        annalist_take_host(&post->annalist, overview, &post->observer.seen);
}

static void publish_own(struct post *post) {
    SCOPED_ARENA struct arena arena = {0};
    if (informant_is_frozen(post->journal.informant))
        return;
    struct overview overview = post_overview(&arena, post);
    publish(post, &overview, membership_in_pod(&post->pod) ? EXTENT_HOST : EXTENT_JOB);
}

static void publish_pod(struct post *post) {
    if (!post->pod.overview_is_news || informant_is_frozen(post->journal.informant))
        return;
    post->pod.overview_is_news = false;
    struct overview overview = post_pod_overview(post);
    publish(post, &overview, EXTENT_POD);
}

static int sample(struct post *post, enum depth depth, enum seizing seizing,
                  struct buf *recording) {
    if (post->before_look)
        post->before_look(post->context);
    membership_prepare(&post->pod, &post->observer, &post->circumstances);
    int error = observer_look(&post->observer, depth, seizing, &post->circumstances, recording);
    if (!error)
        informant_take_sample(post->journal.informant, &post->observer);
    return error;
}

static void look(struct post *post, enum depth depth, enum seizing seizing, struct buf *recording) {
    if (sample(post, depth, seizing, recording) == 0) {
        membership_report(&post->pod, &post->journal, &post->observer);
        publish_own(post);
    }
    informant_report(post->journal.informant, membership_is_stale(&post->pod));
}

static void serve(struct post *post) {
    struct petition petition;
    SCOPED_FD int client = control_accept(post->listener, &petition);
    SCOPED_BUF struct buf reply = {0};
    if (client < 0)
        return;
    enum request request = petition.request;
    if (request == REQUEST_OVERVIEW || request == REQUEST_CLOSEUP) {
        gallery_admit(&post->gallery, take_fd(&client), petition);
        return;
    }
    poll(NULL, 0, clock_ms_until(post->observer.sampled + OBSERVER_SHORTEST_INTERVAL));
    bool native = request_own(request) == REQUEST_OWN_NATIVE;
    bool whole = request_own(request) == REQUEST_OWN_ALL;
    look(post, native ? DEPTH_NATIVE : DEPTH_WAITS, native ? SEIZE_ALL : SEIZE_NONE,
         whole ? NULL : &reply);
    if (whole)
        recorder_export(post->observer.recorder, &reply);
    if (request != request_own(request))
        membership_overrule(&post->pod, &post->journal, &post->observer, whole, &reply);
    control_reply(client, &reply);
}

void post_attend(struct post *post, struct pollfd *fds, size_t count) {
    if (clock_steady() >= post->observer.due)
        look(post, post->gallery.wants_waits ? DEPTH_WAITS : DEPTH_STEPS, SEIZE_NONE, NULL);
    publish_pod(post);
    double awaited = gallery_attend(post);
    enum { CLIENT, POD, OWN_FDS };
    struct pollfd all[OWN_FDS + POST_MAX_FDS] = {[CLIENT] = {MAX(post->listener, -1), POLLIN, 0},
                                                 [POD] = {membership_fd(&post->pod), POLLIN, 0}};
    for (size_t i = 0; i < count; i++)
        all[OWN_FDS + i] = (struct pollfd){fds[i].fd, fds[i].events, 0};
    poll(all, OWN_FDS + count, clock_ms_until(MIN(post->observer.due, awaited)));
    for (size_t i = 0; i < count; i++)
        fds[i].revents = all[OWN_FDS + i].revents;
    if (all[POD].revents)
        membership_attend(&post->pod, &post->journal, &post->observer);
    if (all[CLIENT].revents)
        serve(post);
}

/* An attempt may be condemned before its verdict is published, and is not sampled after that. */
static void note_condemned(struct post *post) {
    SCOPED_ARENA struct arena arena = {0};
    if (!informant_is_frozen(post->journal.informant) || !post->observer.seen.snapshot.time)
        return;
    struct overview overview = post_overview(&arena, post);
    enum state state = overview.verdict.state;
    if (post->pod.role == ROLE_HUB && post->pod.overview)
        overview = post_pod_overview(post);
    overview.verdict.state = state;
    overview.time = clock_wall();
    annalist_take_last(&post->annalist, &overview);
}

void post_finish(struct post *post) {
    double ended = clock_steady();
    note_condemned(post);
    /* The user is waiting for their prompt, and only exits and output matter now. */
    post->observer.seen.analysis.plan = (struct plan){.depth = DEPTH_STEPS};
    int error = sample(post, DEPTH_STEPS, SEIZE_NONE, NULL);
    if (!informant_is_frozen(post->journal.informant))
        membership_leave(&post->pod, &post->journal, &post->observer, ended);
    informant_finish(post->journal.informant, &post->observer, post->circumstances.status);
    if (!error)
        publish_own(post);
    publish_pod(post);
    exporter_finish(&post->exporter, true);
    annalist_save(&post->annalist);
    journal_finish(&post->journal, &post->observer, &post->circumstances);
}

void post_detach(struct post *post) {
    exporter_finish(&post->exporter, false);
    annalist_save(&post->annalist);
    journal_finish(&post->journal, &post->observer, NULL);
}

void post_release(struct post *post) {
    close_fd(&post->listener);
    gallery_release(&post->gallery);
    annalist_release(&post->annalist);
    membership_release(&post->pod);
    observer_release(&post->observer);
}
