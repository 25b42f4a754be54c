/* Small string helpers. Unless it says otherwise, each takes NULL as the empty string. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>
#include <stdint.h>

bool text_equal(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
bool text_has(const char *text, const char *part);
/* Whether `word` is within the first `size` bytes, with no letter, digit or `_` on either side. */
bool text_has_word(const char *text, size_t size, const char *word);
/* Whether all of `text` fits `pattern`, in which `*` stands for any run of bytes. */
bool text_glob(const char *pattern, const char *text);
/* For sorting a string_list that holds no NULL: node9 comes before node10. */
int text_order(const void *a, const void *b);
/* A copy in lower case. NULL stays NULL. */
char *text_lower(struct arena *arena, const char *text);
/* What follows the last slash. */
const char *text_basename(const char *path);
/* What follows the last dot. */
const char *text_last_name(const char *dotted);
/* A whole string as a decimal number, or -EINVAL. */
int text_to_int(const char *text, int64_t *ret);
/* The number after `key` at the start of a line, as in /proc/PID/status; else `fallback`. */
int64_t text_field(const char *text, const char *key, int64_t fallback);

/* Makes foreign bytes safe to show or store: valid UTF-8 with no control or direction-changing
 * characters (those become \xNN), cut with "..." after about `limit` bytes. */
char *text_clean(struct arena *arena, const char *bytes, size_t size, size_t limit);
/* The same for a string, with a limit that suits a path. NULL stays NULL. */
char *text_clean_name(struct arena *arena, const char *text);
/* The columns that clean text takes, counting one for each character. */
size_t text_width(const char *text, size_t size);
/* The same for a whole string. */
size_t text_columns(const char *text);

/* "11 s", "4 min 10 s", "2 h 5 min". */
char *text_duration(struct arena *arena, double seconds);
/* "512 B", "64 KiB", "1.5 GiB". */
char *text_size(struct arena *arena, double bytes);
