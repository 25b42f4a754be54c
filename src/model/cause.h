/* The causes that a finding can name, and their manual pages. Each file of data/causes makes one:
 * 315-storage-stall.txt is CAUSE_STORAGE_STALL. */
#pragma once

#include "base/arena.h"
#include "generated/causes.h"

/* A new cause shifts these numbers, so only the names may be stored, sent or hashed. */
enum cause { CAUSE_ENUMERATORS, CAUSES };
_Static_assert(CAUSE_UNKNOWN == 0, "a zeroed finding, and a later release's cause, are unknown");

/* As they appear in JSON and on the command line; ends in NULL. */
extern const char *const cause_names[];

struct cause_page {
    const char *title; /* One line. */
    const char *body;  /* Paragraphs, wrapped at 78 columns. */
};

struct cause_page cause_page(struct arena *arena, enum cause cause);
