/* sys.modules, and what is reached through it: os.environ and the last exception. */
#include "probe/python/reader.h"

enum { MAX_ENVIRONMENT = 8192, MAX_TRACEBACK = 1 << 16 };
enum { MODULES_SEARCH_BYTES = 2048, MODULES_USUALLY_FROM = 856 /* Since 3.9. */ };

/* Where the interpreter's state does not publish the field, it is known by its contents: a
 * dictionary that holds a module "sys", whose "modules" is that same dictionary. */
static uint64_t find_modules(struct py_reader *reader) {
    uint32_t *known = &reader->layout.interpreter_modules;
    uint32_t first = reader->layout.minor >= 9 ? MODULES_USUALLY_FROM : 0;
    for (uint32_t tried = 0; !*known && tried < MODULES_SEARCH_BYTES; tried += WORD) {
        uint32_t offset = (first + tried) % MODULES_SEARCH_BYTES;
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

int py_global(struct py_reader *reader, const char *module, const char *path,
              struct py_value *ret) {
    struct py_value from;
    int error = py_module(reader, module, &from);
    return error < 0 ? error : py_get(reader, &from, path, ret);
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
    struct py_value exception;
    if ((py_global(reader, "sys", "last_exc", &exception) < 0 &&
         py_global(reader, "sys", "last_value", &exception) < 0) ||
        exception.kind == PY_NONE)
        return -ENOENT;
    uint64_t traceback = py_word(reader, exception.address + reader->layout.exception_traceback);
    *ret = (struct py_exception){exception.type, read_traceback(reader, traceback)};
    return 0;
}

static bool find_environ(struct py_reader *reader, struct py_value *ret) {
    return py_global(reader, "os", "environ._data", ret) == 0;
}

static void add_setting(struct arena *arena, string_list *entries, const char *name,
                        const char *value) {
    if (name && value)
        *LIST_PUSH(arena, *entries) = arena_printf(arena, "%s=%s", name, value);
}

string_list py_environment(struct py_reader *reader, struct arena *arena) {
    string_list entries = {0};
    struct py_value data;
    py_item_list items = {0};
    if (find_environ(reader, &data))
        (void)py_items(reader, &data, MAX_ENVIRONMENT, &items);
    FOR_EACH (item, items)
        add_setting(arena, &entries, py_text(reader, &item->key), py_text(reader, &item->value));
    return entries;
}

string_list py_environment_among(struct py_reader *reader, struct arena *arena,
                                 const string_list *names) {
    string_list entries = {0};
    struct py_value data, value;
    struct py_table table;
    if (!find_environ(reader, &data) || !py_table_of_dict(reader, data.address, &table))
        return entries;
    FOR_EACH (name, *names)
        if (py_read_value(reader, py_table_find(reader, &table, *name), &value) == 0)
            add_setting(arena, &entries, *name, py_text(reader, &value));
    return entries;
}
