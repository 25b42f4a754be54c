/* The latest bytes of a stream, in shared memory. The one writer never waits for a reader, so a
 * reader that falls behind loses the oldest. Positions count from the start of the stream. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

enum {
    RING_SIZE = 256 * 1024,
    RING_CHUNK = 64 * 1024, /* The most that may be written ahead of `head`. */
    RING_HISTORY = RING_SIZE - RING_CHUNK,
};

/* A zeroed ring is empty. */
struct ring {
    _Atomic uint64_t head;
    _Alignas(64) char bytes[RING_SIZE];
};

/* Where `size` bytes from position `from` lie, for readv and writev. Gives the number of parts. */
int ring_span(struct ring *ring, uint64_t from, size_t size, struct iovec ret_parts[2]);
/* Publishes `size` bytes, RING_CHUNK at most, that were written at the head. */
void ring_commit(struct ring *ring, size_t size);
/* Copies without a check, which only the writer can afford. */
void ring_copy(struct ring *ring, uint64_t from, char *ret_bytes, size_t size);
/* Copies from `*cursor` on, and advances it. `ret_gap` says whether bytes were skipped first. */
size_t ring_read(struct ring *ring, uint64_t *cursor, char *ret_bytes, size_t size, bool *ret_gap);
