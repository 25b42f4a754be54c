/* The latest bytes of a stream, in shared memory. The one writer never waits for a reader, so a
 * reader that falls behind loses the oldest. Positions count from the start of the stream. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

enum {
    RING_SIZE = 640 * 1024,
    RING_CHUNK = 64 * 1024, /* The most that may be written ahead of `head`. */
    RING_HISTORY = RING_SIZE - RING_CHUNK,
};

/* A zeroed ring is empty. */
struct ring {
    _Atomic uint64_t head;
    _Atomic uint64_t seam; /* The latest position at which bytes went past the ring, or 0. */
    _Alignas(64) char bytes[RING_SIZE];
};

/* Where `size` bytes from position `from` lie, for readv and writev. Gives the number of parts. */
int ring_span(struct ring *ring, uint64_t from, size_t size, struct iovec ret_parts[2]);
/* Publishes `size` bytes, RING_CHUNK at most, that were written at the head. */
void ring_commit(struct ring *ring, size_t size);
/* Notes that bytes are about to go past the ring, and to take up no positions. That is allowed only
 * where it leaves the history with one seam. */
bool ring_may_skip(const struct ring *ring);
void ring_skip(struct ring *ring);
/* Copies without a check, which only the writer can afford. */
void ring_copy(struct ring *ring, uint64_t from, char *ret_bytes, size_t size);
/* Copies from `*cursor` on, and advances it. `ret_gap` says whether bytes were skipped first. */
size_t ring_read(struct ring *ring, uint64_t *cursor, char *ret_bytes, size_t size, bool *ret_gap);
