#include "probe/python/memo.h"

#include "base/hash.h"

struct memo_slot {
    uint64_t key;
    void *value;
};

static uint64_t with_kind(uint64_t key, enum memo_kind kind) {
    return key << 3 | kind;
}

static struct memo_slot *find_slot(const struct memo *memo, uint64_t key) {
    size_t mask = memo->capacity - 1, at = hash_number(0, key) & mask;
    while (memo->slots[at].value && memo->slots[at].key != key)
        at = (at + 1) & mask;
    return &memo->slots[at];
}

void *memo_get(const struct memo *memo, enum memo_kind kind, uint64_t key) {
    return memo->capacity ? find_slot(memo, with_kind(key, kind))->value : NULL;
}

static void grow(struct memo *memo) {
    SCOPED_FREE struct memo_slot *old = memo->slots;
    size_t old_capacity = memo->capacity;
    memo->capacity = MAX(2 * old_capacity, 64);
    memo->slots = must_alloc(memo->capacity * sizeof *old);
    memo->bytes += (memo->capacity - old_capacity) * sizeof *old;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].value)
            *find_slot(memo, old[i].key) = old[i];
}

void memo_put(struct memo *memo, enum memo_kind kind, uint64_t key, void *value) {
    if (memo->count >= memo->capacity / 4 * 3)
        grow(memo);
    key = with_kind(key, kind);
    struct memo_slot *slot = find_slot(memo, key);
    memo->count += !slot->value;
    *slot = (struct memo_slot){key, value};
}

void *memo_alloc(struct memo *memo, size_t size) {
    size_t grain = _Alignof(max_align_t);
    memo->bytes += (size + grain - 1) / grain * grain;
    return arena_alloc(&memo->arena, size);
}

char *memo_strdup(struct memo *memo, const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(memo_alloc(memo, size), text, size);
}

void memo_release(struct memo *memo) {
    arena_release(&memo->arena);
    free(memo->slots);
    *memo = (struct memo){0};
}
