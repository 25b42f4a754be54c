/* sys.modules, and what is reached through it: os.environ and the last exception. */
#include "probe/python/reader.h"

enum { MODULES_SEARCH_BYTES = 2048, MAX_ENVIRONMENT = 8192, MAX_TRACEBACK = 1 << 16 };

/* Where the interpreter's state does not publish the field, it is known by its contents: a
 * dictionary that holds a module "sys", whose "modules" is that same dictionary. */
static uint64_t find_modules(struct py_reader *reader) {
    uint32_t *known = &reader->layout.interpreter_modules;
    for (uint32_t offset = WORD; !*known && offset < MODULES_SEARCH_BYTES; offset += WORD) {
        uint64_t dict = py_word(reader, reader->interpreter + offset);
        if (dict && py_member(reader, py_dict_find(reader, dict, "sys"), "modules") == dict)
            *known = offset;
    }
    return *known ? py_word(reader, reader->interpreter + *known) : 0;
}

int py_module(struct py_reader *reader, const char *name, struct py_value *ret) {
    py_reach_pass(reader, PASS_VALUES);
    return py_read_value(reader, py_dict_find(reader, find_modules(reader), name), ret);
}

static bool find_environ(struct py_reader *reader, struct py_value *ret) {
    struct py_value os;
    return py_module(reader, "os", &os) == 0 && py_get(reader, &os, "environ._data", ret) == 0;
}

int py_environ(struct py_reader *reader, void (*visit)(void *, const char *name, const char *value),
               void *context) {
    struct py_value data;
    py_item_list items;
    if (!find_environ(reader, &data) || py_items(reader, &data, MAX_ENVIRONMENT, &items) < 0)
        return -ENOENT;
    FOR_EACH (item, items) {
        const char *name = py_text(reader, &item->key), *value = py_text(reader, &item->value);
        if (name && value)
            visit(context, name, value);
    }
    return 0;
}

static void add_traceback_frame(struct py_reader *reader, uint64_t entry, py_frame_list *frames) {
    const struct py_layout *layout = &reader->layout;
    uint64_t frame = py_word(reader, entry + layout->traceback_frame);
    if (layout->frame_object_frame)
        frame = py_word(reader, frame + layout->frame_object_frame);
    uint64_t reference = py_word(reader, frame + layout->frame_code);
    const struct py_code *code = py_code_at(reader, reference & ~(uint64_t)layout->reference_tags);
    int instruction = py_int32(reader, entry + layout->traceback_position);
    if (code)
        *LIST_PUSH(&reader->round, *frames) = py_code_frame(reader, code, MAX(instruction, 0));
}

static py_frame_list read_traceback(struct py_reader *reader, uint64_t entry) {
    struct py_ends ends;
    struct py_lap lap = {0};
    ends.count = 0;
    while (py_is(reader, entry, PY_OTHER) && ends.count < MAX_TRACEBACK &&
           !py_lapped(&lap, entry)) {
        py_ends_add(&ends, entry);
        entry = py_word(reader, entry + reader->layout.traceback_next);
    }
    py_frame_list frames = {0};
    for (size_t i = MIN(ends.count, PY_MAX_FRAMES); i > 0; i--)
        add_traceback_frame(reader, py_ends_at(&ends, i - 1), &frames);
    return frames;
}

int py_last_exception(struct py_reader *reader, struct py_exception *ret) {
    struct py_value sys, exception;
    if (py_module(reader, "sys", &sys) < 0 ||
        (py_get(reader, &sys, "last_exc", &exception) < 0 &&
         py_get(reader, &sys, "last_value", &exception) < 0) ||
        exception.kind == PY_NONE)
        return -ENOENT;
    uint64_t traceback = py_word(reader, exception.address + reader->layout.exception_traceback);
    *ret = (struct py_exception){exception.type, read_traceback(reader, traceback)};
    return 0;
}

struct environment {
    struct arena *arena;
    string_list entries;
};

static void keep_variable(void *context, const char *name, const char *value) {
    struct environment *environment = context;
    *LIST_PUSH(environment->arena, environment->entries) =
        arena_printf(environment->arena, "%s=%s", name, value);
}

string_list py_environment(struct py_reader *reader, struct arena *arena) {
    struct environment environment = {.arena = arena};
    return py_environ(reader, keep_variable, &environment) < 0 ? (string_list){0}
                                                               : environment.entries;
}

string_list py_environment_among(struct py_reader *reader, struct arena *arena,
                                 const string_list *names) {
    struct environment environment = {.arena = arena};
    struct py_value data, value;
    struct py_table table;
    if (!find_environ(reader, &data) || !py_table_of_dict(reader, data.address, &table))
        return environment.entries;
    FOR_EACH (name, *names) {
        int error = py_read_value(reader, py_table_find(reader, &table, *name), &value);
        const char *text = error ? NULL : py_text(reader, &value);
        if (text)
            keep_variable(&environment, *name, text);
    }
    return environment.entries;
}
