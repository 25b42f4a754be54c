/* Works out from a type object what its instances are, and where they keep their attributes. */
#include "probe/python/reader.h"

#include "base/hash.h"

enum { MAX_BASES = 32, MAX_TYPE_SLOTS = 128, MAX_OBJECT_SIZE = 1 << 20, MAX_TYPE_NAME = 128 };

/* tp_flags. The first two mean this from 3.13 and 3.11, and are clear before. */
enum {
    FLAG_INLINE_VALUES = 1 << 2,
    FLAG_MANAGED_DICT = 1 << 4,
    FLAG_HEAP = 1 << 9,
    FLAG_READY = 1 << 12,
};

/* Types written in C are known by name, which holds for extension modules too and needs no symbol.
 * `word` counts the pointer-sized fields after the object's header, from 1. */
static const struct known_type {
    const char *name;
    enum py_kind kind;
    enum py_form form;
    uint8_t word, width;
} known_types[] = {
    {"NoneType", PY_NONE, FORM_PLAIN, 0, 0},
    {"bool", PY_BOOL, FORM_PLAIN, 0, 0},
    {"int", PY_INT, FORM_PLAIN, 0, 0},
    {"float", PY_FLOAT, FORM_PLAIN, 1, 8},
    {"str", PY_STR, FORM_PLAIN, 0, 0},
    {"bytes", PY_BYTES, FORM_PLAIN, 0, 0},
    {"tuple", PY_SEQUENCE, FORM_PLAIN, 0, 0},
    {"list", PY_SEQUENCE, FORM_LIST, 0, 0},
    {"dict", PY_DICT, FORM_PLAIN, 0, 0},
    {"types.SimpleNamespace", PY_INSTANCE, FORM_PLAIN, 0, 0},
    {"module", PY_MODULE, FORM_PLAIN, 0, 0},
    {"cell", PY_OTHER, FORM_CELL, 1, 0},
    {"generator", PY_GENERATOR, FORM_PLAIN, 0, 0},
    {"coroutine", PY_GENERATOR, FORM_PLAIN, 0, 0},
    {"async_generator", PY_GENERATOR, FORM_PLAIN, 0, 0},

    {"code", PY_CODE, FORM_CODE, 0, 0},
    {"function", PY_CODE, FORM_FUNCTION, 0, 0},
    {"method_descriptor", PY_CODE, FORM_FUNCTION, 0, 0},
    {"method", PY_CODE, FORM_PLAIN, 0, 0},
    {"builtin_function_or_method", PY_CODE, FORM_PLAIN, 0, 0},
    {"type", PY_CODE, FORM_PLAIN, 0, 0},

    {"range_iterator", PY_ITERATOR, FORM_RANGE, 1, 0},
    {"list_iterator", PY_ITERATOR, FORM_PLAIN, 1, 0},
    {"tuple_iterator", PY_ITERATOR, FORM_PLAIN, 1, 0},
    {"iterator", PY_ITERATOR, FORM_PLAIN, 1, 0},
    {"enumerate", PY_ITERATOR, FORM_PLAIN, 1, 0},
    {"dict_keyiterator", PY_ITERATOR, FORM_PLAIN, 3, 0},
    {"dict_valueiterator", PY_ITERATOR, FORM_PLAIN, 3, 0},
    {"dict_itemiterator", PY_ITERATOR, FORM_PLAIN, 3, 0},
    {"itertools.count", PY_ITERATOR, FORM_PLAIN, 1, 0},
    {"itertools.islice", PY_ITERATOR, FORM_PLAIN, 5, 0},
    {"zip", PY_OTHER, FORM_WRAPPER, 2, 0},
    {"map", PY_OTHER, FORM_WRAPPER, 1, 0},
    {"filter", PY_OTHER, FORM_WRAPPER, 2, 0},
    {"itertools.chain", PY_OTHER, FORM_WRAPPER, 2, 0},

    {"_thread.lock", PY_LOCK, FORM_PLAIN, 0, 0},
    {"_thread.RLock", PY_LOCK, FORM_PLAIN, 2, 0},

    {"numpy.int8", PY_INT, FORM_SIGNED, 1, 1},
    {"numpy.int16", PY_INT, FORM_SIGNED, 1, 2},
    {"numpy.int32", PY_INT, FORM_SIGNED, 1, 4},
    {"numpy.int64", PY_INT, FORM_SIGNED, 1, 8},
    {"numpy.longlong", PY_INT, FORM_SIGNED, 1, 8},
    {"numpy.uint8", PY_INT, FORM_UNSIGNED, 1, 1},
    {"numpy.uint16", PY_INT, FORM_UNSIGNED, 1, 2},
    {"numpy.uint32", PY_INT, FORM_UNSIGNED, 1, 4},
    {"numpy.uint64", PY_INT, FORM_UNSIGNED, 1, 8},
    {"numpy.ulonglong", PY_INT, FORM_UNSIGNED, 1, 8},
    {"numpy.float32", PY_FLOAT, FORM_PLAIN, 1, 4},
    {"numpy.float64", PY_FLOAT, FORM_PLAIN, 1, 8},
};

typedef LIST(struct py_slot) slot_list;

static bool read_name(struct py_reader *reader, uint64_t type, char ret[static MAX_TYPE_NAME]) {
    uint64_t name = py_word(reader, type + reader->layout.type_name);
    return remote_string(&reader->remote, name, ret, MAX_TYPE_NAME);
}

static bool recognise(const struct py_layout *layout, const char *name, bool heap,
                      struct py_type *type) {
    /* A class written in Python may be called anything, but has no module in this name. */
    if (heap && !strchr(name, '.')) {
        if (strcmp(name, "PurePath") == 0)
            type->form = FORM_PATH;
        return false;
    }
    for (const struct known_type *known = known_types; known < known_types + COUNT_OF(known_types);
         known++) {
        if (strcmp(known->name, name) != 0)
            continue;
        type->kind = known->kind;
        type->form = known->form;
        type->width = known->width;
        type->field = known->word ? (uint8_t)(layout->object_header + (known->word - 1) * WORD) : 0;
        return true;
    }
    return false;
}

static void add_slot(struct py_reader *reader, slot_list *slots, const char *name,
                     uint64_t offset) {
    if (slots->len < MAX_TYPE_SLOTS && offset < MAX_OBJECT_SIZE)
        *LIST_PUSH(&reader->round, *slots) =
            (struct py_slot){memo_strdup(&reader->memo, name), (uint32_t)offset};
}

static void add_declared_slots(struct py_reader *reader, uint64_t type, slot_list *slots) {
    enum { OBJECT_MEMBER = 16 };
    struct {
        uint64_t name;
        int32_t type;
        uint64_t offset;
        int32_t flags;
        uint64_t doc;
    } member; /* PyMemberDef, which is part of the stable ABI. */
    char name[MAX_NAME];
    uint64_t members = py_word(reader, type + reader->layout.type_members);
    for (size_t i = 0; i < MAX_TYPE_SLOTS; i++) {
        if (!remote_read(&reader->remote, members + i * sizeof member, &member, sizeof member) ||
            !remote_string(&reader->remote, member.name, name, sizeof name))
            return;
        if (member.type == OBJECT_MEMBER)
            add_slot(reader, slots, name, member.offset);
    }
}

static void add_tuple_fields(struct py_reader *reader, uint64_t type, slot_list *slots) {
    const struct py_layout *layout = &reader->layout;
    uint64_t fields = py_dict_find(reader, py_word(reader, type + layout->type_dict), "_fields");
    if (!py_is(reader, fields, PY_SEQUENCE))
        return;
    uint64_t count = py_length(reader, fields);
    char name[MAX_NAME];
    for (uint64_t i = 0; i < count && i < MAX_TYPE_SLOTS; i++)
        if (py_read_str(reader, py_tuple_item(reader, fields, i), name, sizeof name))
            add_slot(reader, slots, name, layout->tuple_items + i * WORD);
}

/* Goes up the bases as far as a known type, collecting slots. */
static void read_ancestry(struct py_reader *reader, uint64_t address, struct py_type *type) {
    const struct py_layout *layout = &reader->layout;
    slot_list slots = {0};
    uint64_t last_class = 0;
    bool known = false;
    char name[MAX_TYPE_NAME];
    for (int depth = 0; depth < MAX_BASES && !known; depth++) {
        if (!read_name(reader, address, name))
            break;
        bool heap = py_word(reader, address + layout->type_flags) & FLAG_HEAP;
        known = recognise(layout, name, heap, type);
        if (heap && !known) {
            add_declared_slots(reader, address, &slots);
            last_class = address;
        }
        address = py_word(reader, address + layout->type_base);
    }
    if (last_class && type->kind == PY_SEQUENCE && type->form != FORM_LIST &&
        !reader->naming_fields) {
        reader->naming_fields = true;
        add_tuple_fields(reader, last_class, &slots);
        reader->naming_fields = false;
    }
    if (last_class && !known && (type->dict_offset || type->managed_dict || slots.len))
        type->kind = PY_INSTANCE;

    type->slot_count = slots.len;
    type->slots = memo_alloc(&reader->memo, slots.len * sizeof *slots.at);
    for (size_t i = 0; i < slots.len; i++)
        type->slots[i] = slots.at[i];
}

/* A class can be freed and another take its place. The version tag is unique to a class, although
 * it also changes whenever the class is modified; one that has none yet is told by its name. */
static uint64_t fingerprint(struct py_reader *reader, uint64_t address) {
    const struct py_layout *layout = &reader->layout;
    const uint32_t fields[] = {layout->type_name, layout->type_size, layout->type_base,
                               layout->type_dict, layout->type_dict_offset};
    uint64_t hash = remote_u32(&reader->remote, address + layout->type_version);
    char name[MAX_TYPE_NAME];
    if (!hash && read_name(reader, address, name))
        hash = hash_text(0, name);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        hash = hash_number(hash, py_word(reader, address + fields[i]));
    return hash | 1;
}

static bool looks_like_type(struct py_reader *reader, uint64_t address) {
    enum { FLAG_METATYPE_BIT = 31 };
    const struct py_layout *layout = &reader->layout;
    uint64_t metatype = py_word(reader, address + layout->object_type);
    return py_word(reader, metatype + layout->type_flags) >> FLAG_METATYPE_BIT & 1 &&
           py_word(reader, address + layout->type_flags) & FLAG_READY &&
           py_word(reader, address + layout->type_size) < MAX_OBJECT_SIZE;
}

static struct py_type *read_type(struct py_reader *reader, uint64_t address) {
    const struct py_layout *layout = &reader->layout;
    char name[MAX_TYPE_NAME];
    if (!looks_like_type(reader, address) || !read_name(reader, address, name))
        return NULL;
    uint64_t flags = py_word(reader, address + layout->type_flags);
    struct py_type *type = memo_alloc(&reader->memo, sizeof *type);
    *type = (struct py_type){
        .name = memo_strdup(&reader->memo, name),
        .address = address,
        .managed_dict = layout->managed_dict_before && flags & FLAG_MANAGED_DICT,
        .inline_values = layout->values_valid && flags & FLAG_INLINE_VALUES,
        .size = (uint32_t)py_word(reader, address + layout->type_size),
        .item_size = (uint32_t)py_word(reader, address + layout->type_item_size),
        .dict_offset = py_int32(reader, address + layout->type_dict_offset),
        .fingerprint = flags & FLAG_HEAP ? fingerprint(reader, address) : 0,
    };
    if (type->managed_dict && flags & FLAG_HEAP)
        type->shared_keys = py_word(reader, address + layout->type_shared_keys);
    read_ancestry(reader, address, type);
    memo_put(&reader->memo, MEMO_TYPE, address, type);
    return type;
}

static struct py_type *find_type(struct py_reader *reader, uint64_t object) {
    const struct py_layout *layout = &reader->layout;
    /* A freed object has no references, until its memory is used again. */
    if (object % WORD || (!layout->free_threaded && !py_word(reader, object)))
        return NULL;
    uint64_t address = py_word(reader, object + layout->object_type);
    if (!address || address % WORD || address >> 56)
        return NULL;
    struct py_type *type = memo_get(&reader->memo, MEMO_TYPE, address);
    bool current = type && (!type->fingerprint || type->checked_round == reader->round_number ||
                            type->fingerprint == fingerprint(reader, address));
    if (!current)
        type = read_type(reader, address);
    if (type)
        type->checked_round = reader->round_number;
    return type;
}

const struct py_type *py_type_of(struct py_reader *reader, uint64_t object) {
    return find_type(reader, object);
}

/* A class has a tp_iternext even if it only raises, so its dictionary has to be asked. */
static bool defines_next(struct py_reader *reader, uint64_t type) {
    const struct py_layout *layout = &reader->layout;
    if (!(py_word(reader, type + layout->type_flags) & FLAG_HEAP))
        return py_word(reader, type + layout->type_next);
    return py_dict_find(reader, py_word(reader, type + layout->type_dict), "__next__");
}

bool py_is_iterator(struct py_reader *reader, uint64_t object) {
    struct py_type *type = find_type(reader, object);
    if (type && !type->iterator_known) {
        uint64_t order = py_word(reader, type->address + reader->layout.type_mro);
        uint64_t count = py_length(reader, order);
        for (uint64_t i = 0; i < count && i < MAX_BASES && !type->iterator; i++)
            type->iterator = defines_next(reader, py_tuple_item(reader, order, i));
        type->iterator_known = count > 0;
    }
    return type && type->iterator;
}
