/* Changes lines of JSON so that they stay JSON, and fit their schema. */
#pragma once

#include "fuzz.h"
#include "model/schema.h"

/* Changes one line in place. Gives the new size of all, or 0 if it cannot. `schema` may be NULL. */
size_t json_mutate(char *lines, size_t size, size_t room, const struct schema *schema,
                   unsigned chance, byte_mutator *mutate_bytes);
