/* A crash that comes of releases which do not go together. */
#include "analysis/rules/version_mismatch.h"

#include <signal.h>
#include <string.h>

static const activity_set MEETING = DOING(ACT_RENDEZVOUS) | PEER_OPERATIONS;

/* An error of a mismatched package's import, or of the start of the platform that it is for. */
static bool follows_from(const struct incident *incident, const struct conflict *conflict) {
    if (incident->kind != INCIDENT_ERROR && incident->kind != INCIDENT_FALLBACK)
        return false;
    if (conflict->platform)
        return version_is_inside(&incident->frames, conflict, NULL) && incident->message &&
               strcasestr(incident->message, conflict->platform);
    return version_is_inside(&incident->frames, conflict, "<module>") &&
           !text_starts(incident->message, "ModuleNotFoundError");
}

static bool fails_to_meet(const struct failure *failure) {
    const struct incident *incident = failure->incident;
    if (!incident || !incident->frames.len)
        return failure_signal(failure->process) == SIGABRT &&
               (!incident || incident->kind == INCIDENT_ERROR || incident->kind == INCIDENT_ECHO);
    return stack_activities(&incident->frames) & MEETING &&
           (incident->kind == INCIDENT_ERROR || incident->kind == INCIDENT_ECHO ||
            incident->kind == INCIDENT_MISMATCH);
}

RULE(crash, 100, crash_of_version);
bool crash_of_version(const struct scene *scene, const struct failure *failure,
                      struct diagnosis *diagnosis) {
    const struct incident *incident = failure->incident;
    const release_list *releases =
        version_releases(scene->history, failure->process->pid, incident);
    const struct conflict *conflict =
        version_find_conflict(scene, releases, incident ? incident->message : NULL);
    struct skew skew = releases_skew(scene->arena, scene->history);
    /* A line that was only logged is not what ended a process that raised something else. */
    bool said = incident && version_complained_of(incident) &&
                (incident->frames.len || !failure->process->raised);
    if (diagnosis->finding.cause == CAUSE_OUT_OF_MEMORY ||
        (!said && version_has_worked(scene->history)))
        return false;
    if (conflict && (said || (incident && follows_from(incident, conflict)))) {
        version_name_conflict(scene, releases, conflict, diagnosis);
        diagnosis->finding.confidence = said ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    } else if (skew.odd && (said || fails_to_meet(failure))) {
        version_name_skew(scene, &skew, diagnosis);
    } else if (said) {
        version_name_complaint(scene, releases, say_process(scene, failure->process), diagnosis);
    } else {
        if (conflict)
            version_add_conflict(scene, conflict, diagnosis);
        if (skew.odd)
            version_add_skew(scene, &skew, diagnosis);
        return false;
    }
    const struct frame *frame = incident ? version_user_frame(&incident->frames, releases) : NULL;
    if (frame)
        diagnosis->finding.where = place_of(frame);
    return true;
}
