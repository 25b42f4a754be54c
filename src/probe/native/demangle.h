/* Function names as people say them: c10d::Reducer::finalize_backward. */
#pragma once

#include "base/arena.h"

/* The name behind a symbol, without version, clone suffix, return type, template arguments or
 * parameters. Never NULL. A crafted symbol can take very long. */
const char *demangle(struct arena *arena, const char *symbol);
/* The same for a name that is already in C++ notation. */
const char *demangle_shorten(struct arena *arena, const char *name);
