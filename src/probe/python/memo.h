/* Facts that are dear to read and do not change, kept across rounds under a fingerprint.
 * Nothing is ever removed singly: the reader empties it when it is large or old. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* Zeroed, it is empty. */
struct memo {
    struct arena arena;
    struct memo_slot *slots;
    size_t count, capacity;
    size_t bytes; /* All that it holds. */
};

/* Each has keys of its own, so that no collision can mistake one type of fact for another. */
enum memo_kind { MEMO_TYPE, MEMO_CODE, MEMO_FILE, MEMO_KEY, MEMO_LINE, MEMO_HELD_SLOTS };

/* NULL if there is none. */
void *memo_get(const struct memo *memo, enum memo_kind kind, uint64_t key);
void memo_put(struct memo *memo, enum memo_kind kind, uint64_t key, void *value);
/* Zeroed memory, and a copy of a string, that last until memo_release. */
void *memo_alloc(struct memo *memo, size_t size) __attribute__((returns_nonnull));
char *memo_strdup(struct memo *memo, const char *text) __attribute__((returns_nonnull));
void memo_release(struct memo *memo);
