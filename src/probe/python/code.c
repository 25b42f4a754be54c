/* Code objects. They never change, so what is read of one is kept under its fingerprint. */
#include "probe/python/reader.h"

#include "base/hash.h"
#include "base/text.h"

enum {
    MAX_BYTECODE = 4 << 20,
    MAX_TABLE = 4 << 20,
    MAX_SLOTS = 4096,
    MAX_STACK = 256,
    MAX_NAMES = 4096,
    MAX_GLOBALS = 512,
    MAX_LOOPS = 1024,
    MEMO_CEILING = 32 << 20, /* Only garbage fills this much within a round. */
    SLOT_IS_CELL = 0x40 | 0x80,
};

static uint64_t bytecode_size(struct py_reader *reader, uint64_t code) {
    if (reader->layout.minor >= 11)
        return 2 * py_length(reader, code);
    return py_length(reader, py_word(reader, code + reader->layout.code_bytecode));
}

static uint64_t hash_str(struct py_reader *reader, uint64_t hash, uint64_t object, char *text) {
    return py_read_str(reader, object, text, MAX_TEXT + 1) ? hash_text(hash, text) : hash;
}

/* Code that is compiled, run and freed over and over lands on the same addresses each time. From
 * 3.12 a serial number tells its lives apart; before that its contents have to. */
static uint64_t hash_contents(struct py_reader *reader, uint64_t hash, uint64_t code) {
    const struct py_layout *layout = &reader->layout;
    char text[MAX_TEXT + 1];
    text[0] = '\0';
    hash = hash_str(reader, hash, py_word(reader, code + layout->code_file), text);
    if (text[0] != '<' || text_starts(text, "<frozen "))
        return hash;
    hash = hash_str(reader, hash, py_word(reader, code + layout->code_name), text);
    size_t size = 0;
    SCOPED_FREE uint8_t *lines =
        py_copy_bytes(reader, py_word(reader, code + layout->code_lines), MAX_TEXT, &size);
    return hash_bytes(hash, lines, size);
}

static uint64_t fingerprint(struct py_reader *reader, uint64_t code) {
    const struct py_layout *layout = &reader->layout;
    const uint32_t pointers[] = {layout->code_file, layout->code_name, layout->code_lines,
                                 layout->code_names, layout->code_slot_names};
    uint64_t hash = hash_number(0, code);
    for (size_t i = 0; i < COUNT_OF(pointers); i++)
        hash = hash_number(hash, py_word(reader, code + pointers[i]));
    hash = hash_number(hash, (uint32_t)py_int32(reader, code + layout->code_first_line));
    if (layout->code_version)
        return hash_number(hash, (uint32_t)py_int32(reader, code + layout->code_version));
    return hash_contents(reader, hash, code);
}

/* One copy serves all the code of a file. */
static const char *keep_file_name(struct py_reader *reader, uint64_t object) {
    char text[MAX_TEXT + 1];
    if (!py_read_str(reader, object, text, sizeof text))
        return NULL;
    uint64_t key = hash_text(0, text);
    char *kept = memo_get(&reader->memo, MEMO_FILE, key);
    if (!kept)
        memo_put(&reader->memo, MEMO_FILE, key, kept = memo_strdup(&reader->memo, text));
    return kept;
}

struct py_code *py_code_at(struct py_reader *reader, uint64_t address) {
    const struct py_layout *layout = &reader->layout;
    const struct py_type *type = py_type_of(reader, address);
    if (!type || type->form != FORM_CODE)
        return NULL;
    uint64_t key = fingerprint(reader, address);
    struct py_code *code = memo_get(&reader->memo, MEMO_CODE, key);
    if (code || reader->memo.bytes > MEMO_CEILING)
        return code;

    uint64_t size = bytecode_size(reader, address);
    const char *file = keep_file_name(reader, py_word(reader, address + layout->code_file));
    const char *name = py_keep_name(reader, py_word(reader, address + layout->code_name));
    if (!file || !name || !size || size > INT32_MAX)
        return NULL;
    code = memo_alloc(&reader->memo, sizeof *code);
    *code = (struct py_code){.address = address,
                             .fingerprint = key,
                             .file = file,
                             .name = name,
                             .flags = (uint32_t)py_int32(reader, address + layout->code_flags),
                             .size = (uint32_t)size};
    memo_put(&reader->memo, MEMO_CODE, key, code);
    return code;
}

/* Tables can be large and a frame stands at few places, so the answers are kept instead. */
static int ask_table(struct py_reader *reader, const struct py_code *code, enum memo_kind question,
                     int instruction) {
    const struct py_layout *layout = &reader->layout;
    uint64_t key = hash_number(code->fingerprint, (uint64_t)instruction);
    int *answer = memo_get(&reader->memo, question, key);
    if (answer)
        return *answer;

    uint32_t field = question == MEMO_LINE ? layout->code_lines : layout->code_handlers;
    size_t size;
    SCOPED_FREE uint8_t *table =
        py_copy_bytes(reader, py_word(reader, code->address + field), MAX_TABLE, &size);
    if (!table)
        return 0;
    int first_line = py_int32(reader, code->address + layout->code_first_line);
    answer = memo_alloc(&reader->memo, sizeof *answer);
    *answer = question == MEMO_LINE
                  ? py_decode_line(layout->minor, table, size, first_line, instruction)
                  : (int)py_decode_handler_depth(table, size, instruction);
    memo_put(&reader->memo, question, key, answer);
    return *answer;
}

struct py_frame py_code_frame(struct py_reader *reader, const struct py_code *code,
                              int instruction) {
    return (struct py_frame){.file = code->file,
                             .function = code->name,
                             .line = ask_table(reader, code, MEMO_LINE, instruction),
                             .instruction = instruction,
                             .generator = code->flags & CODE_IS_RESUMABLE,
                             .code = code->address};
}

size_t py_code_held_slots(struct py_reader *reader, const struct py_code *code, int instruction) {
    if (!reader->layout.code_handlers)
        return 0;
    return (size_t)ask_table(reader, code, MEMO_HELD_SLOTS, instruction);
}

/* Until 3.10 the slots are named by three tuples, of which the last two are cells. */
static bool read_slots(struct py_reader *reader, uint64_t code, struct py_scope *scope) {
    const struct py_layout *layout = &reader->layout;
    const uint32_t fields[] = {layout->code_slot_names, layout->code_cell_names,
                               layout->code_free_names};
    uint64_t tuples[COUNT_OF(fields)], counts[COUNT_OF(fields)] = {0};
    for (size_t i = 0; i < COUNT_OF(fields) && fields[i]; i++) {
        tuples[i] = py_word(reader, code + fields[i]);
        counts[i] = py_length(reader, tuples[i]);
        if (!py_is(reader, tuples[i], PY_SEQUENCE) || counts[i] > MAX_SLOTS)
            return false;
        scope->slot_count += counts[i];
    }
    scope->slots = memo_alloc(&reader->memo, scope->slot_count * sizeof *scope->slots);
    scope->is_cell = memo_alloc(&reader->memo, scope->slot_count * sizeof *scope->is_cell);

    uint64_t kinds = layout->code_slot_kinds ? py_word(reader, code + layout->code_slot_kinds) : 0;
    for (size_t i = 0, slot = 0; i < COUNT_OF(fields); i++) {
        for (uint64_t item = 0; item < counts[i]; item++, slot++) {
            scope->slots[slot] = py_keep_name(reader, py_tuple_item(reader, tuples[i], item));
            if (!scope->slots[slot])
                return false;
            scope->is_cell[slot] =
                kinds ? remote_u8(&reader->remote, kinds + layout->bytes_data + slot) & SLOT_IS_CELL
                      : i > 0;
        }
    }
    return true;
}

static bool read_bytecode(struct py_reader *reader, const struct py_code *code,
                          struct py_scope *scope) {
    const struct py_layout *layout = &reader->layout;
    uint64_t start = code->address + layout->code_bytecode;
    if (layout->minor <= 10)
        start = py_word(reader, start) + layout->bytes_data;
    size_t size = MIN(code->size, MAX_BYTECODE);
    SCOPED_FREE uint8_t *bytecode = must_alloc(size);
    if (!remote_read(&reader->remote, start, bytecode, size))
        return false;

    uint64_t names = py_word(reader, code->address + layout->code_names);
    uint64_t name_count = py_length(reader, names);
    name_count = MIN(name_count, MAX_NAMES);
    struct py_scan scan = py_scan_bytecode(&reader->round, layout, bytecode, size, name_count);

    scope->loop_count = MIN(scan.loops.len, MAX_LOOPS);
    scope->loops = memo_alloc(&reader->memo, scope->loop_count * sizeof *scope->loops);
    for (size_t i = 0; i < scope->loop_count; i++)
        scope->loops[i] = scan.loops.at[i];

    size_t wanted = 0;
    for (size_t i = 0; i < name_count; i++)
        wanted += scan.is_global[i] && wanted < MAX_GLOBALS;
    scope->globals = memo_alloc(&reader->memo, wanted * sizeof *scope->globals);
    for (size_t i = 0; scope->global_count < wanted; i++) {
        if (!scan.is_global[i])
            continue;
        const char *name = py_keep_name(reader, py_tuple_item(reader, names, i));
        if (!name)
            return false;
        scope->globals[scope->global_count++] = name;
    }
    return true;
}

const struct py_scope *py_code_scope(struct py_reader *reader, struct py_code *code) {
    if (code->scope || reader->memo.bytes > MEMO_CEILING)
        return code->scope;
    uint32_t stack = remote_u32(&reader->remote, code->address + reader->layout.code_stack_size);
    struct py_scope scope = {.stack_size = MIN(stack, MAX_STACK)};
    if (read_slots(reader, code->address, &scope) && read_bytecode(reader, code, &scope))
        code->scope = memcpy(memo_alloc(&reader->memo, sizeof scope), &scope, sizeof scope);
    return code->scope;
}
