/* Dictionaries: a hash table of indexes into an array of entries, which is in insertion order. The
 * instances of a class share those two, and each has only an array of values. */
#include "probe/python/reader.h"

#include <string.h>

enum {
    MAX_LOG_SIZE = 31,
    MAX_PROBES = 64,
    MAX_SCANNED = 1 << 14,
    MAX_HOLES = 1 << 16,
    KEYS_OF_ANY_TYPE = 0,
    INDEX_EMPTY = -1,
};

bool py_table_open(struct py_reader *reader, uint64_t keys, uint64_t values, struct py_table *ret) {
    const struct py_layout *layout = &reader->layout;
    uint64_t size;
    bool has_hashes = true;
    if (layout->keys_kind) {
        uint8_t log_size = remote_u8(&reader->remote, keys + layout->keys_size);
        size = log_size <= MAX_LOG_SIZE ? UINT64_C(1) << log_size : 0;
        has_hashes = remote_u8(&reader->remote, keys + layout->keys_kind) == KEYS_OF_ANY_TYPE;
    } else {
        size = py_word(reader, keys + layout->keys_size);
    }
    uint64_t count = py_word(reader, keys + layout->keys_count);
    if (!keys || !size || size & (size - 1) || size > UINT64_C(1) << MAX_LOG_SIZE || count > size)
        return false;
    uint64_t index_size = size <= 0xff ? 1 : size <= 0xffff ? 2 : 4;
    *ret = (struct py_table){.keys = keys,
                             .entries = keys + layout->keys_indexes + size * index_size,
                             .count = count,
                             .entry_size = (has_hashes ? 3 : 2) * WORD,
                             .values = values ? values + layout->values_items : 0,
                             .size = size,
                             .index_size = index_size};
    return true;
}

bool py_table_of_dict(struct py_reader *reader, uint64_t dict, struct py_table *ret) {
    if (!py_is(reader, dict, PY_DICT))
        return false;
    if (!py_length(reader, dict)) { /* Very common, and its keys need not be fetched. */
        *ret = (struct py_table){0};
        return true;
    }
    return py_table_open(reader, py_word(reader, dict + reader->layout.dict_keys),
                         py_word(reader, dict + reader->layout.dict_values), ret);
}

uint64_t py_table_entry(struct py_reader *reader, const struct py_table *table, uint64_t index,
                        uint64_t *ret_key) {
    uint64_t pair[2]; /* Every kind of entry ends with the key and the value. */
    uint64_t end = table->entries + (index + 1) * table->entry_size;
    if (!remote_read(&reader->remote, end - sizeof pair, pair, sizeof pair))
        pair[0] = pair[1] = 0;
    *ret_key = pair[0];
    return table->values ? py_word(reader, table->values + index * WORD) : pair[1];
}

static uint64_t value_if_named(struct py_reader *reader, const struct py_table *table,
                               uint64_t index, const char *name) {
    uint64_t key, value = py_table_entry(reader, table, index, &key);
    const char *found = value ? py_key_name(reader, table->keys, key) : NULL;
    struct py_value bytes; /* As in os.environ. They hash as ASCII text does. */
    if (value && !found && py_read_value(reader, key, &bytes) == 0 && bytes.kind == PY_BYTES)
        found = py_text(reader, &bytes);
    return found && strcmp(found, name) == 0 ? value : 0;
}

/* Where the entry has its key's hash, that saves fetching the key. */
static bool may_have_hash(struct py_reader *reader, const struct py_table *table, uint64_t index,
                          uint64_t hash) {
    return table->entry_size < 3 * WORD ||
           py_word(reader, table->entries + index * table->entry_size) == hash;
}

static int64_t read_index(struct py_reader *reader, const struct py_table *table, uint64_t slot) {
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * table->index_size - 1);
    uint64_t address = table->keys + reader->layout.keys_indexes + slot * table->index_size;
    if (!remote_read(&reader->remote, address, &bits, table->index_size))
        return INDEX_EMPTY;
    return (int64_t)((bits ^ sign) - sign);
}

/* Follows the same sequence of slots as the interpreter does. */
static uint64_t probe(struct py_reader *reader, const struct py_table *table, const char *name,
                      uint64_t hash) {
    uint64_t slot = hash, perturbation = hash;
    for (int probes = 0; probes < MAX_PROBES; probes++) {
        int64_t index = read_index(reader, table, slot & (table->size - 1));
        if (index == INDEX_EMPTY)
            break;
        uint64_t value =
            (uint64_t)index < table->count && may_have_hash(reader, table, (uint64_t)index, hash)
                ? value_if_named(reader, table, (uint64_t)index, name)
                : 0;
        if (value)
            return value;
        perturbation >>= 5;
        slot = slot * 5 + perturbation + 1;
    }
    return 0;
}

uint64_t py_table_find(struct py_reader *reader, const struct py_table *table, const char *name) {
    if (!table->count)
        return 0;
    uint64_t sample = 0, hash, value = 0;
    if (!reader->hashing_proven)
        py_table_entry(reader, table, 0, &sample);
    if (py_hash_text(reader, name, sample, &hash))
        return probe(reader, table, name, hash);
    for (uint64_t i = 0; i < table->count && i < MAX_SCANNED && !value; i++)
        value = value_if_named(reader, table, i, name);
    return value;
}

uint64_t py_dict_find(struct py_reader *reader, uint64_t dict, const char *name) {
    struct py_table table;
    return py_table_of_dict(reader, dict, &table) ? py_table_find(reader, &table, name) : 0;
}

static void add_item(struct py_reader *reader, py_item_list *items, const struct py_value *key,
                     uint64_t object) {
    struct py_value value;
    if (py_read_value(reader, object, &value) == 0)
        *LIST_PUSH(&reader->round, *items) = (struct py_item){*key, value};
}

int py_items(struct py_reader *reader, const struct py_value *from, size_t limit,
             py_item_list *ret) {
    py_reach_pass(reader, PASS_VALUES);
    py_item_list items = {0};
    struct py_table table;
    uint64_t dict = strcmp(from->type, "mappingproxy") == 0
                        ? py_word(reader, from->address + reader->layout.object_header)
                        : from->address;
    if (from->kind == PY_SEQUENCE)
        table.count = (uint64_t)from->integer;
    else if (!py_table_of_dict(reader, dict, &table))
        return -EINVAL;

    for (uint64_t i = 0; i < table.count && items.len < limit && i - items.len < MAX_HOLES; i++) {
        struct py_value key = {.kind = PY_INT, .type = "int", .integer = (int64_t)i};
        uint64_t key_object;
        if (from->kind == PY_SEQUENCE) {
            add_item(reader, &items, &key, py_sequence_item(reader, from, i));
            continue;
        }
        uint64_t object = py_table_entry(reader, &table, i, &key_object);
        if (object && py_read_value(reader, key_object, &key) == 0)
            add_item(reader, &items, &key, object);
    }
    *ret = items;
    return 0;
}
