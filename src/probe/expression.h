/* Enough of Python's grammar to find the calls and names in one statement. Text that is not Python
 * only gives poor answers. */
#pragma once

#include "base/list.h"

/* A dotted name, outside any string. */
struct mention {
    const char *name; /* It begins with a dot where it follows a bracket, as in `f(x).name`. */
    const char *rest; /* The text after it. */
};

/* Whether a dotted name can have this character. */
bool expression_in_name(char c);
/* Finds the next name from `text` on. Numbers and the names of keyword arguments are skipped. */
bool expression_next(struct arena *arena, const char *text, struct mention *ret);
/* The comma-separated items after an opening bracket. `ret_rest` may be NULL. */
string_list expression_items(struct arena *arena, const char *bracket, const char **ret_rest);
/* What a statement assigns to `name`, alone or among other names; NULL if it does not. */
const char *expression_assigned(const char *statement, const char *name);
