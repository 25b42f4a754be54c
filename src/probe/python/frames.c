/* One frame: where it stands, its variables, and the iterators on its value stack. */
#include "probe/python/reader.h"

#include <string.h>

enum { MAX_WRAPPERS = 4 };

static uint64_t bytecode_start(struct py_reader *reader, uint64_t frame, uint64_t code) {
    const struct py_layout *layout = &reader->layout;
    uint64_t copy =
        layout->code_copies ? remote_u32(&reader->remote, frame + layout->frame_copy_index) : 0;
    if (!copy)
        return code + layout->code_bytecode;
    return py_word(reader, py_word(reader, code + layout->code_copies) + WORD + copy * WORD);
}

bool py_activation_at(struct py_reader *reader, uint64_t address, struct py_activation *ret) {
    const struct py_layout *layout = &reader->layout;
    uint64_t reference = py_word(reader, address + layout->frame_code);
    struct py_code *code = py_code_at(reader, reference & ~(uint64_t)layout->reference_tags);
    if (!code)
        return false;
    uint64_t field = address + layout->frame_position;
    int64_t position =
        layout->minor >= 11
            ? (int64_t)(py_word(reader, field) - bytecode_start(reader, address, code->address))
            : (int64_t)py_int32(reader, field) * (layout->minor == 10 ? 2 : 1);
    /* A frame that has not started stands just before its first instruction. */
    if (position < -2 || position >= code->size)
        return false;
    *ret = (struct py_activation){address, code, (int)MAX(position, 0)};
    return true;
}

int py_activation_of(struct py_reader *reader, const struct py_frame *frame,
                     struct py_activation *ret) {
    bool same = py_activation_at(reader, frame->address, ret) && ret->code->address == frame->code;
    return same ? 0 : -ENOENT;
}

bool py_activation_in(struct py_reader *reader, uint64_t generator, struct py_activation *ret) {
    const struct py_layout *layout = &reader->layout;
    uint64_t frame = generator + layout->generator_frame;
    if (!layout->generator_state)
        return py_activation_at(reader, py_word(reader, frame), ret);
    int8_t state = (int8_t)remote_u8(&reader->remote, generator + layout->generator_state);
    return state < (int)layout->generator_finished && py_activation_at(reader, frame, ret);
}

/* The object in a slot, or a tagged integer as it is. The value stack follows the variables. */
static uint64_t read_slot(struct py_reader *reader, uint64_t frame, size_t slot) {
    uint64_t tags = reader->layout.reference_tags;
    uint64_t reference = py_word(reader, frame + reader->layout.frame_slots + slot * WORD);
    return (reference & tags) == tags ? reference : reference & ~tags;
}

/* A cell's slot holds a plain value before the function's prologue has run, and while an inlined
 * comprehension borrows it. */
static struct py_member read_local(struct py_reader *reader, uint64_t frame,
                                   const struct py_scope *scope, size_t slot) {
    uint64_t object = read_slot(reader, frame, slot);
    const struct py_type *type = scope->is_cell[slot] ? py_type_of(reader, object) : NULL;
    if (type && type->form == FORM_CELL)
        return (struct py_member){scope->slots[slot], py_word(reader, object + type->field), true};
    return (struct py_member){scope->slots[slot], object, false};
}

void py_add_locals(struct py_reader *reader, const struct py_activation *frame,
                   py_member_list *out) {
    const struct py_scope *scope = py_code_scope(reader, frame->code);
    for (size_t slot = 0; scope && slot < scope->slot_count; slot++) {
        struct py_member local = read_local(reader, frame->address, scope, slot);
        if (local.name[0] != '.') /* A comprehension's argument, which is also its iterator. */
            py_add_member(reader, out, local.name, local.object, local.shared);
    }
}

/* The dictionaries in which a frame finds what is not in its slots, in order. */
struct namespaces {
    struct py_table tables[2];
    size_t count;
};

static struct namespaces open_namespaces(struct py_reader *reader,
                                         const struct py_activation *frame) {
    struct namespaces spaces = {0};
    uint64_t globals = py_word(reader, frame->address + reader->layout.frame_globals);
    uint64_t own = py_word(reader, frame->address + reader->layout.frame_names);
    if (!(frame->code->flags & CODE_IS_FUNCTION) && own != globals)
        spaces.count += py_table_of_dict(reader, own, &spaces.tables[spaces.count]);
    spaces.count += py_table_of_dict(reader, globals, &spaces.tables[spaces.count]);
    return spaces;
}

static uint64_t find_global(struct py_reader *reader, const struct namespaces *spaces,
                            const char *name) {
    uint64_t object = 0;
    for (size_t i = 0; i < spaces->count && !object; i++)
        object = py_table_find(reader, &spaces->tables[i], name);
    return object;
}

/* Whether a slot hides the global of that name. Outside a function the slots belong to inlined
 * comprehensions, and count only while they are filled. */
static bool find_local(struct py_reader *reader, const struct py_activation *frame,
                       const struct py_scope *scope, const char *name, uint64_t *ret) {
    bool declared = false;
    *ret = 0;
    for (size_t slot = 0; slot < scope->slot_count && !*ret; slot++) {
        if (strcmp(scope->slots[slot], name) == 0) {
            declared = true;
            *ret = read_local(reader, frame->address, scope, slot).object;
        }
    }
    return *ret || (declared && frame->code->flags & CODE_IS_FUNCTION);
}

void py_add_globals(struct py_reader *reader, const struct py_activation *frame,
                    py_member_list *out) {
    const struct py_scope *scope = py_code_scope(reader, frame->code);
    if (!scope || !scope->global_count)
        return;
    struct namespaces spaces = open_namespaces(reader, frame);
    for (size_t i = 0; i < scope->global_count; i++) {
        const char *name = scope->globals[i];
        uint64_t local;
        if (!find_local(reader, frame, scope, name, &local))
            py_add_member(reader, out, name, find_global(reader, &spaces, name), true);
    }
}

/* The first source of a zip, map or the like, which shows how far the loop has come. */
static uint64_t unwrap(struct py_reader *reader, uint64_t iterator) {
    for (int depth = 0; depth < MAX_WRAPPERS; depth++) {
        const struct py_type *type = py_type_of(reader, iterator);
        if (!type || type->form != FORM_WRAPPER)
            break;
        uint64_t source = py_word(reader, iterator + type->field);
        if (py_is(reader, source, PY_SEQUENCE))
            source = py_length(reader, source) ? py_tuple_item(reader, source, 0) : 0;
        if (!source)
            break;
        iterator = source;
    }
    return iterator;
}

static const char *loop_name(struct py_reader *reader, size_t number) {
    return number == 1 ? "<for>" : arena_printf(&reader->round, "<for%zu>", number);
}

/* A running frame does not say how much of its value stack is in use, and above that lie dead
 * references. But each loop around the instruction keeps one iterator there, so all up to the last
 * of those is live. A handler is compiled outside its loop; there the exception table vouches. */
void py_add_loops(struct py_reader *reader, const struct py_activation *frame,
                  py_member_list *out) {
    const struct py_scope *scope = py_code_scope(reader, frame->code);
    if (!scope || !scope->loop_count)
        return;
    size_t loops = 0, found = 0;
    uint32_t at = (uint32_t)frame->instruction;
    for (size_t i = 0; i < scope->loop_count; i++)
        loops += scope->loops[i].start <= at && at < scope->loops[i].end;
    size_t held = py_code_held_slots(reader, frame->code, frame->instruction);

    bool after_method = false; /* Then comes its `self`, such as the file of a `with`. */
    for (size_t slot = 0; slot < scope->stack_size && (found < loops || slot < held); slot++) {
        uint64_t object = read_slot(reader, frame->address, scope->slot_count + slot);
        const struct py_type *type = py_type_of(reader, object);
        if (!after_method && py_is_iterator(reader, object))
            py_add_member(reader, out, loop_name(reader, ++found), unwrap(reader, object), false);
        after_method = type && type->form == FORM_FUNCTION;
    }
}

int py_lookup(struct py_reader *reader, const struct py_frame *frame, const char *name,
              struct py_value *ret) {
    py_reach_pass(reader, PASS_VALUES);
    struct py_activation now;
    if (py_activation_of(reader, frame, &now) < 0)
        return -ENOENT;
    const struct py_scope *scope = py_code_scope(reader, now.code);
    if (!scope)
        return -ENOENT;

    size_t length = strcspn(name, ".");
    const char *first = arena_strndup(&reader->round, name, length);
    uint64_t object = 0;
    if (first[0] == '<') {
        py_member_list loops = {0};
        py_add_loops(reader, &now, &loops);
        FOR_EACH (loop, loops)
            if (strcmp(loop->name, first) == 0)
                object = loop->object;
    } else if (!find_local(reader, &now, scope, first, &object)) {
        struct namespaces spaces = open_namespaces(reader, &now);
        object = find_global(reader, &spaces, first);
    }
    return py_follow(reader, object, name + length + (name[length] == '.'), ret);
}
