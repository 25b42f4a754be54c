/* Keeps secrets out of anything that may be stored or pasted in public. */
#pragma once

#include "base/arena.h"

/* Cleans foreign text (as text_clean does) and replaces with *** whatever looks like a credential:
 * the value of a name such as `token` or `password`, a URL's user part and query, and any long run
 * that looks random. */
char *mask_secrets(struct arena *arena, const char *bytes, size_t size, size_t limit);
/* The same for a path or name, or NULL. Only the first two kinds are looked for, since the names of
 * cache folders look random too. */
char *mask_path(struct arena *arena, const char *path);
