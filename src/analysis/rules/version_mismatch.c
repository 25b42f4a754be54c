#include "analysis/rules/version_mismatch.h"

#include <stdio.h>
#include <string.h>

static const char *say_release(const struct scene *scene, const struct release *release) {
    return release->version ? say(scene, "%s %s", release->name, release->version)
                            : say(scene, "%s of an unknown release", release->name);
}

/* "Installed: jax 0.9.0, jaxlib 0.8.0 (in /env/site-packages); nvidia-driver 535.104.05." */
static void add_releases(const struct scene *scene, const release_list *releases,
                         const struct conflict *conflict, struct diagnosis *diagnosis) {
    LIST(const struct release *) shown = {0};
    FOR_EACH (release, *releases)
        if (release->used || (conflict ? release == conflict->target : !release->place))
            *LIST_PUSH(scene->arena, shown) = release;
    SCOPED_BUF struct buf text = {0};
    for (size_t i = 0; i < shown.len; i++) {
        const char *place = shown.at[i]->place;
        bool last = i + 1 == shown.len, closes = last || !text_equal(place, shown.at[i + 1]->place);
        buf_puts(&text, say_release(scene, shown.at[i]));
        if (closes && place)
            buf_printf(&text, " (%s)", place);
        buf_puts(&text, last ? "" : closes ? "; " : ", ");
    }
    add_evidence(scene, diagnosis, "Installed: %s.", buf_text(&text));
}

void version_add_conflict(const struct scene *scene, const struct conflict *conflict,
                          struct diagnosis *diagnosis) {
    add_evidence(scene, diagnosis, "The release %s needs %s%s, and has %s.",
                 say_release(scene, conflict->owner), conflict->target->name, conflict->specifier,
                 conflict->target->version);
}

static const char *choose_fix(const struct scene *scene, const struct conflict *conflict) {
    const struct release *owner = conflict->owner, *target = conflict->target;
    if (target->place)
        return say(scene, "run `pip install '%s%s'`, or install the %s that goes with %s.",
                   target->name, conflict->specifier, owner->name, say_release(scene, target));
    if (text_starts(owner->name, "nvidia-"))
        return "the job loads an older libcuda than the kernel's module: take its folder (often "
               "/usr/local/cuda/compat) out of LD_LIBRARY_PATH, or install the driver again.";
    return say(scene, "upgrade to %s%s, or install a build of the framework for an older CUDA.",
               target->name, conflict->specifier);
}

void version_name_conflict(const struct scene *scene, const release_list *releases,
                           const struct conflict *conflict, struct diagnosis *diagnosis) {
    name_cause(diagnosis, CAUSE_VERSION_MISMATCH,
               say(scene, "%s does not go with %s", say_release(scene, conflict->owner),
                   say_release(scene, conflict->target)));
    version_add_conflict(scene, conflict, diagnosis);
    add_releases(scene, releases, conflict, diagnosis);
    diagnosis->finding.fix = choose_fix(scene, conflict);
}

void version_add_skew(const struct scene *scene, const struct skew *skew,
                      struct diagnosis *diagnosis) {
    add_evidence(scene, diagnosis, "The ranks' releases differ: %s on %s (%s), but %s on %s (%s).",
                 say_release(scene, skew->odd), ranks_text(scene->arena, &skew->odd_ranks),
                 skew->odd->place, skew->usual->version,
                 ranks_text(scene->arena, &skew->usual_ranks), skew->usual->place);
}

void version_name_skew(const struct scene *scene, const struct skew *skew,
                       struct diagnosis *diagnosis) {
    name_cause(diagnosis, CAUSE_VERSION_MISMATCH,
               say(scene, "the ranks run different releases of %s", skew->usual->name));
    diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
    diagnosis->finding.ranks = skew->odd_ranks;
    diagnosis->finding.pids = skew->odd_pids;
    version_add_skew(scene, skew, diagnosis);
    diagnosis->finding.fix = say(
        scene, "give %s the others' environment, with %s %s; compare `pip freeze` and PYTHONPATH.",
        ranks_text(scene->arena, &skew->odd_ranks), skew->usual->name, skew->usual->version);
}

const struct conflict *version_find_conflict(const struct scene *scene,
                                             const release_list *releases, const char *message) {
    conflict_list conflicts = releases_conflicts(scene->arena, releases);
    const struct conflict *found = NULL;
    FOR_EACH (conflict, conflicts) {
        bool named = message && conflict->platform && strcasestr(message, conflict->platform);
        bool matters = conflict->owner->used && (!conflict->platform || conflict->target->used);
        if (named && (conflict->owner->used || !conflict->target->place))
            return conflict;
        found = !found && matters ? conflict : found;
    }
    return found;
}

bool version_has_worked(const struct history *history) {
    FOR_EACH (track, history->processes)
        if (track->principal && catalog_mentions(WORDS_STEP, track->step_name) && track->step > 1)
            return true;
    FOR_EACH (track, history->processes)
        if (track->principal && track->counted && track->steps > 2)
            return true;
    return false;
}

static bool is_in(const struct frame *frame, const struct release *release) {
    size_t length = release->place ? strlen(release->place) : 0;
    FOR_EACH_ROW (row, "release", 2) {
        if (!length || !text_glob(row->cells.at[0], release->name) ||
            !text_starts(frame->file, release->place))
            continue;
        char pattern[80];
        snprintf(pattern, sizeof pattern, "/%s/*", row->cells.at[1]);
        return text_glob(pattern, frame->file + length);
    }
    return false;
}

const struct frame *version_user_frame(const frame_list *frames, const release_list *releases) {
    FOR_EACH (frame, *frames) {
        bool own = frame->user;
        for (size_t i = 0; own && releases && i < releases->len; i++)
            own = !is_in(frame, &releases->at[i]);
        if (own)
            return frame;
    }
    return NULL;
}

bool version_is_inside(const frame_list *frames, const struct conflict *conflict,
                       const char *function) {
    FOR_EACH (frame, *frames) {
        bool inside = is_in(frame, conflict->owner) || is_in(frame, conflict->target);
        if (inside && (!function || text_equal(frame->function, function)))
            return true;
        if (frame->user && !inside)
            break;
    }
    return false;
}

bool version_complained_of(const struct incident *incident) {
    return incident->kind == INCIDENT_VERSION ||
           (incident->message && messages_live_is(incident->message, INCIDENT_VERSION));
}

void version_name_complaint(const struct scene *scene, const release_list *releases,
                            const char *who, struct diagnosis *diagnosis) {
    name_cause(diagnosis, CAUSE_VERSION_MISMATCH,
               say(scene, "%s has releases that do not go together", who));
    diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
    if (releases)
        add_releases(scene, releases, NULL, diagnosis);
    diagnosis->finding.fix = "install the release that the error asks for. An extension with "
                             "an undefined symbol must be built against the installed framework.";
}

bool versions_explain_fallback(const struct scene *scene, int pid, enum accelerator_kind kind,
                               struct diagnosis *diagnosis) {
    const char *platform = platform_names[kind];
    const release_list *releases = version_releases(scene->history, pid, NULL);
    if (!releases)
        return false;
    const struct conflict *conflict = version_find_conflict(scene, releases, platform);
    if (conflict && text_equal(conflict->platform, platform)) {
        version_add_conflict(scene, conflict, diagnosis);
        diagnosis->finding.fix = choose_fix(scene, conflict);
        return true;
    }
    FOR_EACH_ROW (row, "release-plug-in", 5) {
        const struct release *framework = releases_find(releases, row->cells.at[0]);
        if (!framework || !framework->used || !framework->version ||
            !text_equal(row->cells.at[1], platform))
            continue;
        if (releases_find(releases, row->cells.at[2]))
            return false;
        add_evidence(scene, diagnosis, "It has %s (%s), with %s.", say_release(scene, framework),
                     framework->place, row->cells.at[3]);
        diagnosis->finding.fix =
            say(scene, "%s.", releases_expand(scene->arena, row->cells.at[4], framework));
        return true;
    }
    return false;
}
