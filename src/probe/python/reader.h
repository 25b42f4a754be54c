/* What the parts of the CPython reader share. Nothing outside this folder and its tests needs it.
 *
 *   open.c       finds and identifies the interpreter       threads.c     rounds and stacks
 *   code.c       code objects; lines.c and bytecode.c       frames.c      a frame's variables
 *   types.c      what kind of thing an object is            values.c      numbers and lengths
 *   strings.c    text                                       dicts.c       dictionaries
 *   members.c    what an object holds                       variables.c   choosing what to show
 *   modules.c    sys.modules and what hangs from it
 *   arrays.c     NumPy's, PyTorch's and JAX's arrays        duration.c    time-outs
 *
 * Objects are passed as their addresses in the target. Any of them may be 0 or garbage. */
#pragma once

#include "probe/python/layout.h"
#include "probe/python/memo.h"
#include "probe/python/python.h"
#include "probe/python/remote.h"

enum { WORD = 8, MAX_TEXT = 4096, MAX_NAME = 256 };

/* A round goes through these in order, skipping what it does not need. Each has a plan of its own,
 * so a round that only looks up a counter does not pay for the last one's py_variables. */
enum py_pass { PASS_STACKS, PASS_VALUES, PASS_VARIABLES, PASS_COUNT };

struct py_reader {
    struct py_layout layout;
    struct remote remote;
    struct remote_plan plans[PASS_COUNT];
    struct arena round;
    uint64_t round_number, memo_round;
    struct memo memo;

    uint64_t runtime, interpreter; /* _PyRuntime, and the main interpreter as of this round. */
    uint64_t roots[4];    /* Hashes of outermost frames that two walks in a row have ended at. */
    uint64_t hash_secret; /* The address of the key with which strings are hashed. */
    bool hashing_proven;
    uint64_t exec_mark_address, exec_mark; /* Random bytes that the kernel renews at each exec. */
    bool naming_fields; /* Reading a type reads others; this keeps garbage from nesting that. */
    uint32_t
        descriptor_tid; /* Where the C library's thread descriptor has the tid; 0 if unknown. */
};

/* py_open, with the memory coming from `source`. */
int py_open_source(pid_t pid, struct remote_source source, const mapping_list *mappings,
                   struct py_identity *ret_identity, struct py_reader **ret);

/* Moves on to a pass, unless the round is there or beyond. */
void py_reach_pass(struct py_reader *reader, enum py_pass pass);

static inline uint64_t py_word(struct py_reader *reader, uint64_t address) {
    return remote_u64(&reader->remote, address);
}

static inline int32_t py_int32(struct py_reader *reader, uint64_t address) {
    return (int32_t)remote_u32(&reader->remote, address);
}

/* Of a tuple, list, bytes or str. */
static inline uint64_t py_length(struct py_reader *reader, uint64_t object) {
    return py_word(reader, object + reader->layout.object_length);
}

static inline uint64_t py_tuple_item(struct py_reader *reader, uint64_t tuple, uint64_t index) {
    return py_word(reader, tuple + reader->layout.tuple_items + index * WORD);
}

/* A name and the object that it stands for, not yet looked at. */
struct py_member {
    const char *name;
    uint64_t object;
    bool shared;
};

typedef LIST(struct py_member) py_member_list;

static inline void py_add_member(struct py_reader *reader, py_member_list *list, const char *name,
                                 uint64_t object, bool shared) {
    if (name && object)
        *LIST_PUSH(&reader->round, *list) = (struct py_member){name, object, shared};
}

/* types.c */

/* How an object is stored, where its kind does not tell. */
enum py_form {
    FORM_PLAIN,
    FORM_LIST,
    FORM_SIGNED,   /* A NumPy scalar, `width` bytes wide. */
    FORM_UNSIGNED, /* Likewise. */
    FORM_RANGE,    /* A range iterator. */
    FORM_WRAPPER,  /* An iterator that counts nothing, and draws from the one at `field`. */
    FORM_CELL,
    FORM_CODE,
    FORM_FUNCTION, /* Not bound to an instance. */
    FORM_PATH,
};

struct py_slot {
    const char *name;
    uint32_t offset;
};

struct py_type {
    uint64_t address;
    const char *name;
    enum py_kind kind;
    enum py_form form;
    uint8_t width;
    uint8_t field; /* The offset of its number, counter or owner; 0 if none. */
    bool managed_dict, inline_values;
    bool iterator_known, iterator; /* For py_is_iterator. */
    uint32_t size, item_size;
    int32_t dict_offset;
    uint64_t shared_keys;
    size_t slot_count;
    struct py_slot *slots; /* __slots__, and the fields of a named tuple. */

    uint64_t fingerprint, checked_round; /* No fingerprint: a static type, which is never freed. */
};

/* NULL if there is no live object there. */
const struct py_type *py_type_of(struct py_reader *reader, uint64_t object);
bool py_is_iterator(struct py_reader *reader, uint64_t object);

static inline bool py_is(struct py_reader *reader, uint64_t object, enum py_kind kind) {
    const struct py_type *type = py_type_of(reader, object);
    return type && type->kind == kind;
}

/* values.c */

/* `object` may also be a tagged integer from a frame. -ENOENT if it is nothing. */
int py_read_value(struct py_reader *reader, uint64_t object, struct py_value *ret);
/* 0 past the end. */
uint64_t py_sequence_item(struct py_reader *reader, const struct py_value *sequence,
                          uint64_t index);

/* strings.c */

/* A str as UTF-8, cut to fit. `size` is at most MAX_TEXT + 1. */
bool py_read_str(struct py_reader *reader, uint64_t object, char *ret_text, size_t size);
/* A str as a name that lasts as long as the memo; NULL if it is no str. */
const char *py_keep_name(struct py_reader *reader, uint64_t object);
/* The text of a dictionary's key, remembered for as long as `holder` has it; NULL if no str. */
const char *py_key_name(struct py_reader *reader, uint64_t holder, uint64_t key);
/* The hash that the target gives to a string. False if that cannot be told. `sample` is any of its
 * dictionaries' keys, on which the method is tested once. */
bool py_hash_text(struct py_reader *reader, const char *text, uint64_t sample, uint64_t *ret);
/* A copy of a bytes object of at most `limit` bytes, to be freed; or NULL. */
uint8_t *py_copy_bytes(struct py_reader *reader, uint64_t object, size_t limit, size_t *ret_size);

/* dicts.c */

/* A dictionary's storage, or the like that an instance has in place of one. */
struct py_table {
    uint64_t keys, entries, count, entry_size;
    uint64_t values; /* 0 where the entries hold the values. */
    uint64_t size, index_size;
};

bool py_table_open(struct py_reader *reader, uint64_t keys, uint64_t values, struct py_table *ret);
bool py_table_of_dict(struct py_reader *reader, uint64_t dict, struct py_table *ret);
/* The value at an index below `count`, with its key; 0 for a hole. */
uint64_t py_table_entry(struct py_reader *reader, const struct py_table *table, uint64_t index,
                        uint64_t *ret_key);
/* The value under a string key, or 0. */
uint64_t py_table_find(struct py_reader *reader, const struct py_table *table, const char *name);
uint64_t py_dict_find(struct py_reader *reader, uint64_t dict, const char *name);

/* members.c */

/* What an object holds under one name, as py_get sees it; or 0. */
uint64_t py_member(struct py_reader *reader, uint64_t object, const char *name);
/* Follows a dotted path, which may be empty. */
int py_follow(struct py_reader *reader, uint64_t object, const char *path, struct py_value *ret);
/* What py_variables shows of an object. */
py_member_list py_members(struct py_reader *reader, const struct py_value *value);

/* code.c, lines.c and bytecode.c */

enum { CODE_IS_FUNCTION = 0x1, CODE_IS_RESUMABLE = 0x20 | 0x80 | 0x200 };

struct py_code {
    uint64_t address, fingerprint;
    const char *file, *name;
    uint32_t flags, size; /* The size of the bytecode. */
    struct py_scope *scope;
};

struct py_loop {
    uint32_t start, end;
};

/* What it takes to read the variables of a code object's frames. */
struct py_scope {
    size_t slot_count, stack_size, global_count, loop_count;
    const char **slots, **globals;
    bool *is_cell;
    struct py_loop *loops;
};

/* What a pass over the bytecode finds. */
struct py_scan {
    LIST(struct py_loop) loops;
    bool *is_global; /* For each of co_names. */
};

/* NULL if there is no code object there. */
struct py_code *py_code_at(struct py_reader *reader, uint64_t address);
const struct py_scope *py_code_scope(struct py_reader *reader, struct py_code *code);
/* A frame with no address, standing at a byte offset in the code. */
struct py_frame py_code_frame(struct py_reader *reader, const struct py_code *code,
                              int instruction);
/* How many slots of the value stack an enclosing `try` or `with` proves to be in use. */
size_t py_code_held_slots(struct py_reader *reader, const struct py_code *code, int instruction);

/* The line of an instruction by the table of CPython 3.`minor`, or 0. */
int py_decode_line(int minor, const uint8_t *table, size_t size, int first_line, int instruction);
/* The stack depth of an instruction's handler by an exception table, or 0. */
size_t py_decode_handler_depth(const uint8_t *table, size_t size, int instruction);
struct py_scan py_scan_bytecode(struct arena *arena, const struct py_layout *layout,
                                const uint8_t *bytecode, size_t size, size_t name_count);

/* frames.c */

/* A frame as it is now. */
struct py_activation {
    uint64_t address;
    struct py_code *code;
    int instruction;
};

bool py_activation_at(struct py_reader *reader, uint64_t address, struct py_activation *ret);
/* -ENOENT if the frame has returned since py_begin. */
int py_activation_of(struct py_reader *reader, const struct py_frame *frame,
                     struct py_activation *ret);
/* False once the generator has finished. */
bool py_activation_in(struct py_reader *reader, uint64_t generator, struct py_activation *ret);
void py_add_locals(struct py_reader *reader, const struct py_activation *frame,
                   py_member_list *out);
void py_add_loops(struct py_reader *reader, const struct py_activation *frame, py_member_list *out);
void py_add_globals(struct py_reader *reader, const struct py_activation *frame,
                    py_member_list *out);

/* Keeps both ends of a sequence of addresses that may be very long. Zero `count` to start. */
struct py_ends {
    size_t count;
    uint64_t kept[PY_MAX_FRAMES];
};

static inline size_t py_ends_place(size_t index) {
    size_t half = PY_MAX_FRAMES / 2;
    return index < half ? index : half + index % half;
}

static inline void py_ends_add(struct py_ends *ends, uint64_t address) {
    ends->kept[py_ends_place(ends->count++)] = address;
}

/* The `index`th of those kept, of which there are at most PY_MAX_FRAMES. */
static inline uint64_t py_ends_at(const struct py_ends *ends, size_t index) {
    if (ends->count > PY_MAX_FRAMES && index >= PY_MAX_FRAMES / 2)
        index += ends->count - PY_MAX_FRAMES;
    return ends->kept[py_ends_place(index)];
}

/* Notices a linked list that runs in a circle (Brent's method). Zero it to start. */
struct py_lap {
    uint64_t mark, steps;
};

static inline bool py_lapped(struct py_lap *lap, uint64_t address) {
    if (address == lap->mark)
        return true;
    lap->steps++;
    if (!(lap->steps & (lap->steps - 1)))
        lap->mark = address;
    return false;
}
