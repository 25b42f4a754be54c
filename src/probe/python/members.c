/* What an object holds: attributes in all their forms, entries, items and a generator's locals. */
#include "probe/python/reader.h"

#include "base/text.h"

#include <string.h>

enum { MAX_ATTRIBUTES = 256, SMALL_DICT = 32, SHORT_SEQUENCE = 4 };

/* The interpreter places a managed dictionary before the object, and makes it only on demand. */
static bool open_managed(struct py_reader *reader, uint64_t object, const struct py_type *type,
                         struct py_table *ret) {
    const struct py_layout *layout = &reader->layout;
    uint64_t place = object - layout->managed_dict_before;
    uint64_t dict = py_word(reader, place), values = 0;
    if (layout->minor == 11 && !dict)
        values = py_word(reader, place - WORD);
    else if (layout->minor == 12 && dict & 1)
        values = dict + 1;
    else if (type->inline_values && !dict &&
             remote_u8(&reader->remote, object + type->size + layout->values_valid))
        values = object + type->size;
    return values ? py_table_open(reader, type->shared_keys, values, ret)
                  : py_table_of_dict(reader, dict, ret);
}

static bool open_attributes(struct py_reader *reader, uint64_t object, const struct py_type *type,
                            struct py_table *ret) {
    if (type->managed_dict)
        return open_managed(reader, object, type, ret);
    if (!type->dict_offset)
        return false;
    uint64_t place = object + (uint64_t)(int64_t)type->dict_offset;
    if (type->dict_offset < 0) { /* From the end of an object whose size varies. */
        uint64_t count = py_length(reader, object);
        count = (int64_t)count < 0 ? -count : count;
        place += (type->size + count * type->item_size + WORD - 1) / WORD * WORD;
    }
    return py_table_of_dict(reader, py_word(reader, place), ret);
}

static py_member_list generator_members(struct py_reader *reader, uint64_t generator) {
    py_member_list members = {0};
    struct py_activation frame;
    if (py_activation_in(reader, generator, &frame)) {
        py_add_locals(reader, &frame, &members);
        py_add_loops(reader, &frame, &members);
    }
    return members;
}

static uint64_t find_content(struct py_reader *reader, const struct py_value *value,
                             const char *name) {
    int64_t index;
    if (value->kind == PY_DICT)
        return py_dict_find(reader, value->address, name);
    if (value->kind == PY_SEQUENCE && text_to_int(name, &index) == 0)
        return py_sequence_item(reader, value,
                                (uint64_t)(index < 0 ? index + value->integer : index));
    if (value->kind == PY_GENERATOR) {
        py_member_list members = generator_members(reader, value->address);
        FOR_EACH (member, members)
            if (strcmp(member->name, name) == 0)
                return member->object;
    }
    return 0;
}

/* A function's closure follows its keyword defaults, in every release. */
static uint64_t find_enclosed(struct py_reader *reader, uint64_t object, const struct py_type *type,
                              const char *name) {
    uint64_t closure = reader->layout.object_header + (reader->layout.minor >= 10 ? 7 : 4) * WORD;
    if (strcmp(name, "__closure__") == 0 && strcmp(type->name, "function") == 0)
        return py_word(reader, object + closure);
    bool contents = type->form == FORM_CELL && strcmp(name, "cell_contents") == 0;
    return contents ? py_word(reader, object + type->field) : 0;
}

uint64_t py_member(struct py_reader *reader, uint64_t object, const char *name) {
    const struct py_type *type = py_type_of(reader, object);
    struct py_value value;
    if (!type || py_read_value(reader, object, &value) < 0)
        return 0;
    uint64_t found =
        find_content(reader, &value, name) ?: find_enclosed(reader, object, type, name);
    for (size_t i = 0; i < type->slot_count && !found; i++)
        if (strcmp(type->slots[i].name, name) == 0)
            found = py_word(reader, object + type->slots[i].offset);
    struct py_table table;
    if (!found && open_attributes(reader, object, type, &table))
        found = py_table_find(reader, &table, name);
    return found;
}

int py_follow(struct py_reader *reader, uint64_t object, const char *path, struct py_value *ret) {
    while (*path && object) {
        size_t length = strcspn(path, ".");
        object = py_member(reader, object, arena_strndup(&reader->round, path, length));
        path += length + (path[length] == '.');
    }
    return py_read_value(reader, object, ret);
}

int py_get(struct py_reader *reader, const struct py_value *from, const char *path,
           struct py_value *ret) {
    py_reach_pass(reader, PASS_VALUES);
    return py_follow(reader, from->address, path, ret);
}

static void add_entries(struct py_reader *reader, const struct py_table *table,
                        py_member_list *out) {
    if (!out->cap && table->count) {
        out->cap = MIN(table->count, MAX_ATTRIBUTES);
        out->at = ARENA_ARRAY(&reader->round, struct py_member, out->cap);
    }
    for (uint64_t i = 0; i < table->count && i < MAX_ATTRIBUTES; i++) {
        uint64_t key, object = py_table_entry(reader, table, i, &key);
        if (object)
            py_add_member(reader, out, py_key_name(reader, table->keys, key), object, true);
    }
}

py_member_list py_members(struct py_reader *reader, const struct py_value *value) {
    static const char *const indexes[SHORT_SEQUENCE] = {"0", "1", "2", "3"};
    uint64_t object = value->address;
    if (value->kind == PY_GENERATOR)
        return generator_members(reader, object);
    py_member_list members = {0};
    const struct py_type *type = py_type_of(reader, object);
    if (!type)
        return members;

    struct py_table table;
    if (value->kind == PY_DICT && value->integer <= SMALL_DICT &&
        py_table_of_dict(reader, object, &table))
        add_entries(reader, &table, &members);
    if (value->kind == PY_SEQUENCE && value->integer <= SHORT_SEQUENCE && !type->slot_count)
        for (int64_t i = 0; i < value->integer; i++)
            py_add_member(reader, &members, indexes[i],
                          py_sequence_item(reader, value, (uint64_t)i), true);
    for (const struct py_slot *slot = type->slots; slot < type->slots + type->slot_count; slot++)
        py_add_member(reader, &members, slot->name, py_word(reader, object + slot->offset), true);
    if (open_attributes(reader, object, type, &table))
        add_entries(reader, &table, &members);
    return members;
}
