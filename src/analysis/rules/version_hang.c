/* A hang before the first step that comes of releases which do not go together. */
#include "analysis/rules/version_mismatch.h"

#include <math.h>

/* Between a traceback and the exit: a framework's teardown, and a sample or two. */
static const double DYING_SECONDS = 10;

static const struct frame *user_frame(const struct scene *scene, const struct chain *chain) {
    const struct frame *frame =
        version_user_frame(&chain->end->thread->python,
                           version_releases(scene->history, chain->end->process->pid, NULL));
    return frame ? frame : chain_user_frame(chain);
}

/* Every rank is there and in the same call, so nothing in the program keeps them apart. */
static bool all_wait_to_meet(const struct scene *scene) {
    const struct frame *first = user_frame(scene, scene->chains.at);
    FOR_EACH (chain, scene->chains) {
        const struct frame *frame = user_frame(scene, chain);
        if (!chain_waits_for_peers(chain) || (frame ? frame->line : 0) != (first ? first->line : 0))
            return false;
    }
    return !scene->peers_unseen && (int)scene->live >= scene->history->world;
}

/* The old finding's reasoning does not hold for the new cause. */
static void take_over(const struct scene *scene, const struct chain *chain,
                      struct diagnosis *diagnosis) {
    const struct frame *frame = user_frame(scene, chain);
    diagnosis->state = STATE_STUCK;
    diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
    diagnosis->finding.where = place_of(frame);
    diagnosis->finding.evidence = (string_list){0};
    add_evidence(scene, diagnosis, "%s %s%s, and no step has been taken in %s.",
                 say_node(scene, chain->end), say_wait(scene, chain->end), say_at(scene, frame),
                 say_time(scene, diagnosis->age));
}

/* False if the chain's releases have nothing to say. */
static bool explain_chain(const struct scene *scene, const struct chain *chain,
                          struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    const release_list *releases = version_releases(scene->history, end->process->pid, NULL);
    const struct conflict *conflict = version_find_conflict(scene, releases, NULL);
    enum cause cause = diagnosis->finding.cause;
    if (!conflict ||
        !(chain_waits_for_peers(chain) || version_is_inside(&end->thread->python, conflict, NULL)))
        return false;
    /* A wait for a result may be a long computation, and one for peers may be their fault. */
    bool unexplained = cause == CAUSE_UNKNOWN && end->kind != WAIT_DEVICE &&
                       (!chain_waits_for_peers(chain) || all_wait_to_meet(scene));
    bool of_device = cause == CAUSE_DEVICE_HANG && conflict->platform &&
                     diagnosis->finding.confidence != CONFIDENCE_HIGH;
    if (!unexplained && !of_device) {
        version_add_conflict(scene, conflict, diagnosis);
        return true;
    }
    take_over(scene, chain, diagnosis);
    version_name_conflict(scene, releases, conflict, diagnosis);
    if (!diagnosis->finding.pids.len)
        blame(scene, chain->culprit, diagnosis);
    return true;
}

static bool someone_died_of(const struct history *history, const struct incident *incident) {
    FOR_EACH (track, history->processes) {
        double end = track->raised ? track->raised : track->status ? track->exited : 0;
        if (end && fabs(end - incident->time) <= DYING_SECONDS)
            return true;
    }
    return false;
}

/* A death before the watch began, or between two samples, leaves only its traceback. But one that
 * more ranks have printed than are missing was survived. */
static bool may_have_died_unseen(const struct scene *scene, const struct incident *incident,
                                 bool conflict, const struct diagnosis *diagnosis) {
    size_t printed = 0;
    FOR_EACH (other, scene->history->incidents)
        printed += !other->logged && text_equal(other->message, incident->message);
    return printed <= MAX(diagnosis->finding.ranks.len, (size_t)1) &&
           !scene_rank(scene, incident->rank) &&
           (conflict || incident->time <= scene->history->began);
}

/* A rank that fails in its imports may be gone before any sample, and is then only missed. Programs
 * also print such errors and go on, so the traceback alone is no more than a clue. */
static bool explain_absence(const struct scene *scene, struct diagnosis *diagnosis) {
    const struct incident *clue = NULL;
    FOR_EACH (incident, scene->history->incidents) {
        const struct frame *frame = frames_innermost_user(&incident->frames);
        if (!frame || incident->logged || !version_complained_of(incident))
            continue;
        const release_list *releases = version_releases(scene->history, 0, incident);
        const struct conflict *conflict = version_find_conflict(scene, releases, incident->message);
        if (diagnosis->state != STATE_STUCK ||
            !(someone_died_of(scene->history, incident) ||
              may_have_died_unseen(scene, incident, conflict, diagnosis))) {
            clue = incident;
            continue;
        }
        diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
        diagnosis->finding.where = place_of(frame);
        diagnosis->finding.evidence = (string_list){0};
        add_evidence(scene, diagnosis, "A process failed as it started, and %s.",
                     diagnosis->finding.summary);
        add_evidence(scene, diagnosis, "The error: %s", incident->message);
        if (conflict)
            version_name_conflict(scene, releases, conflict, diagnosis);
        else
            version_name_complaint(scene, releases, "a rank", diagnosis);
        return true;
    }
    if (clue)
        add_evidence(scene, diagnosis, "This error was printed, and may have been handled: %s",
                     clue->message);
    return false;
}

void versions_explain(const struct scene *scene, struct diagnosis *diagnosis) {
    enum cause cause = diagnosis->finding.cause;
    if ((diagnosis->state != STATE_STUCK && diagnosis->state != STATE_UNKNOWN) ||
        cause == CAUSE_VERSION_MISMATCH || cause == CAUSE_RANK_CRASHED || !scene->chains.len ||
        scene->snapshot->suspended || version_has_worked(scene->history))
        return;
    bool awaits_rank = cause == CAUSE_UNKNOWN && scene->chains.at[0].end->kind == WAIT_RENDEZVOUS;
    if ((cause == CAUSE_MISSING_RANK || awaits_rank) && explain_absence(scene, diagnosis))
        return;
    struct skew skew = releases_skew(scene->arena, scene->history);
    bool vague = cause == CAUSE_UNKNOWN || cause == CAUSE_COLLECTIVE_MISMATCH;
    if (skew.odd && vague && all_wait_to_meet(scene) &&
        scene->chains.at[0].end->kind != WAIT_DEVICE) {
        take_over(scene, scene->chains.at, diagnosis);
        version_name_skew(scene, &skew, diagnosis);
        return;
    }
    FOR_EACH (chain, scene->chains)
        if ((!diagnosis->finding.pids.len ||
             int_list_has(&diagnosis->finding.pids, chain->end->process->pid)) &&
            explain_chain(scene, chain, diagnosis))
            break;
    if (skew.odd)
        version_add_skew(scene, &skew, diagnosis);
}
