#include "wrap/ring.h"

#include "base/scope.h"

#include <string.h>

int ring_span(struct ring *ring, uint64_t from, size_t size, struct iovec ret_parts[2]) {
    size_t offset = from % RING_SIZE;
    size_t first = MIN(size, RING_SIZE - offset);
    ret_parts[0] = (struct iovec){ring->bytes + offset, first};
    ret_parts[1] = (struct iovec){ring->bytes, size - first};
    return first < size ? 2 : 1;
}

void ring_commit(struct ring *ring, size_t size) {
    ring->head += size;
}

bool ring_may_skip(const struct ring *ring) {
    return ring->head == ring->seam || ring->head - ring->seam > RING_HISTORY;
}

void ring_skip(struct ring *ring) {
    ring->seam = ring->head;
}

void ring_copy(struct ring *ring, uint64_t from, char *ret_bytes, size_t size) {
    struct iovec parts[2];
    ring_span(ring, from, size, parts);
    memcpy(ret_bytes, parts[0].iov_base, parts[0].iov_len);
    memcpy(ret_bytes + parts[0].iov_len, parts[1].iov_base, parts[1].iov_len);
}

size_t ring_read(struct ring *ring, uint64_t *cursor, char *ret_bytes, size_t size, bool *ret_gap) {
    for (;;) {
        uint64_t head = ring->head, seam = ring->seam;
        uint64_t from = head - *cursor > RING_HISTORY ? head - RING_HISTORY : *cursor;
        size_t count = MIN(size, (from < seam && seam < head ? seam : head) - from);
        ring_copy(ring, from, ret_bytes, count);

        /* As with a seqlock: whatever the writer may have reached meanwhile is thrown away. */
        atomic_thread_fence(memory_order_acquire);
        uint64_t behind = ring->head - from;
        uint64_t spoiled = behind > RING_HISTORY ? behind - RING_HISTORY : 0;
        if (count > 0 && spoiled >= count)
            continue;
        if (count == 0) {
            *ret_gap = false;
            return 0;
        }
        memmove(ret_bytes, ret_bytes + spoiled, count - spoiled);
        *ret_gap = from + spoiled != *cursor || (seam && from == seam);
        *cursor = from + count;
        return count - spoiled;
    }
}
