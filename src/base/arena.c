#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Under AddressSanitizer each piece is a block of its own size, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { FIRST_BLOCK_SIZE = 0, BLOCK_SIZE = 0, GRAIN = 1 };
#else
enum { FIRST_BLOCK_SIZE = 1024, BLOCK_SIZE = 16 * 1024, GRAIN = alignof(max_align_t) };
#endif

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static _Noreturn void out_of_memory(void) {
    fputs("unstall: out of memory\n", stderr);
    abort();
}

void *must_alloc(size_t size) {
    void *memory = calloc(1, MAX(size, 1));
    if (!memory)
        out_of_memory();
    return memory;
}

void *must_realloc(void *memory, size_t size) {
    void *moved = realloc(memory, MAX(size, 1));
    if (!moved)
        out_of_memory();
    return moved;
}

static struct arena_block *add_block(struct arena *arena, size_t size) {
    /* Many arenas stay small, and some of those are kept for each process of a job. */
    size_t usual = arena->blocks ? 4 * arena->blocks->size : FIRST_BLOCK_SIZE;
    usual = MIN(usual, (size_t)BLOCK_SIZE);
    size_t room = MAX(size, usual);
    struct arena_block *block = must_realloc(NULL, sizeof *block + room);
    /* A large piece goes behind the current block, whose free space stays in use. */
    struct arena_block **link =
        arena->blocks && size > usual ? &arena->blocks->next : &arena->blocks;
    *block = (struct arena_block){.next = *link, .size = room};
    *link = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t size) {
    if (size > SIZE_MAX / 2)
        out_of_memory();
    size = (size + GRAIN - 1) / GRAIN * GRAIN;
    struct arena_block *block = arena->blocks;
    if (!block || !BLOCK_SIZE || block->size - block->used < size)
        block = add_block(arena, size);
    void *piece = block->bytes + block->used;
    block->used += size;
    return memset(piece, 0, size);
}

void *arena_array(struct arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory();
    return arena_alloc(arena, total);
}

char *arena_strdup(struct arena *arena, const char *text) {
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length) {
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    char brief[256]; /* Most fit, and are then formatted only once. */
    int length = vsnprintf(brief, sizeof brief, format, again);
    va_end(again);
    size_t size = (size_t)MAX(length, 0) + 1;
    char *text = arena_alloc(arena, size);
    if (size <= sizeof brief)
        memcpy(text, brief, size - 1);
    else
        vsnprintf(text, size, format, args);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void arena_release(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}
