/* Memory that is handed out piece by piece and released all at once. */
#pragma once

#include "base/scope.h"

#include <stdarg.h>
#include <stddef.h>

/* A zeroed arena is empty and ready. It may be moved by assignment. */
struct arena {
    struct arena_block *blocks;
};

#define SCOPED_ARENA SCOPED(arena_release)
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_array(arena, count, sizeof(type)))

/* Zeroed and aligned for any type; never NULL. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_array(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* Gives NULL for NULL. */
char *arena_strdup(struct arena *arena, const char *text);
/* Copies exactly `length` bytes and adds a terminator. */
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Frees everything; the arena can be used again. */
void arena_release(struct arena *arena);

/* calloc and realloc that abort when memory runs out. */
void *must_alloc(size_t size) __attribute__((returns_nonnull));
void *must_realloc(void *memory, size_t size) __attribute__((returns_nonnull));
