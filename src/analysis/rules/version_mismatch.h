/* What the rules for crashes and for hangs share about releases. */
#pragma once

#include "analysis/releases.h"
#include "analysis/rules/versions.h"

/* Releases that have taken steps together go together. */
bool version_has_worked(const struct history *history);
/* The first conflict that can have had a part, or NULL: an unused package has none, nor has a
 * platform that is neither loaded nor named in `message`. `releases` and `message` may be NULL. */
const struct conflict *version_find_conflict(const struct scene *scene,
                                             const release_list *releases, const char *message);
/* Whether the user's innermost line has called into one of the two packages; unless `function` is
 * NULL, into a function of that name. */
bool version_is_inside(const frame_list *frames, const struct conflict *conflict,
                       const char *function);
/* The innermost user frame, or NULL. A framework outside site-packages looks like the user's code,
 * and is passed over. `releases` may be NULL. */
const struct frame *version_user_frame(const frame_list *frames, const release_list *releases);
/* Whether an error is about releases, even if another row has claimed its line. */
bool version_complained_of(const struct incident *incident);

/* These add evidence... */
void version_add_conflict(const struct scene *scene, const struct conflict *conflict,
                          struct diagnosis *diagnosis);
void version_add_skew(const struct scene *scene, const struct skew *skew,
                      struct diagnosis *diagnosis);
/* ...and these the cause and the fix too. The last is for an error that no metadata bears out. */
void version_name_conflict(const struct scene *scene, const release_list *releases,
                           const struct conflict *conflict, struct diagnosis *diagnosis);
void version_name_skew(const struct scene *scene, const struct skew *skew,
                       struct diagnosis *diagnosis);
void version_name_complaint(const struct scene *scene, const release_list *releases,
                            const char *who, struct diagnosis *diagnosis);
