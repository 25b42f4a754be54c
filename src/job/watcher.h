/* The watcher of `unstall run`. */
#pragma once

#include "base/arena.h"
#include "wrap/wrap.h"

/* The settings as a note for wrap_options, so that they outlive a watcher. `directory` may be NULL.
 */
const char *watcher_note(struct arena *arena, const char *directory, double stall_timeout);
/* For wrap_options.watch. */
void watcher_watch(struct wrap_link *link);
