/* Fast hashes for telling whether something has changed. Not for secrets or hostile keys. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_number(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ (hash >> 29);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < 8 ? size - at : 8);
        hash = hash_number(hash, word);
    }
    return hash_number(hash, size);
}

/* NULL hashes as the empty string. */
static inline uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text, text ? strlen(text) : 0);
}
