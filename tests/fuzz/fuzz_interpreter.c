/* What is read from a job's memory: CPython's structures, machine code and symbols. */
#include "fuzz.h"

#include "base/spawn.h"
#include "base/text.h"
#include "interpreter/image.h"
#include "probe/beliefs.h"
#include "probe/hardware/backend.h"
#include "probe/native/arch.h"
#include "probe/native/demangle.h"
#include "probe/native/x86_decode.h"
#include "probe/python/duration.h"
#include "probe/python/reader.h"
#include "probe/workload.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { MOST_FRAMES = 4, MOST_VARIABLES = 32 };

static void read_value(struct py_reader *reader, const struct py_value *value) {
    const char *text = py_text(reader, value);
    REQUIRE(value->kind <= PY_CODE && strlen(value->type) < MAX_NAME);
    REQUIRE(!text || strlen(text) <= MAX_TEXT);
    py_item_list items;
    if (py_items(reader, value, 4, &items) == 0)
        REQUIRE(items.len <= 4);
    struct py_array array;
    if (py_array(reader, value, &array) == 0)
        py_array_hash(reader, &array, &(uint64_t){0});
    py_seconds(reader, value);
}

static void read_frame(struct py_reader *reader, const struct py_frame *frame) {
    REQUIRE(strlen(frame->file) <= MAX_TEXT && strlen(frame->function) < MAX_NAME);
    REQUIRE(frame->line >= 0 && frame->instruction >= 0);
    py_variable_list variables = {0};
    if (text_starts(frame->function, "<"))
        return;
    py_variables(reader, frame, 2, MOST_VARIABLES, &variables);
    REQUIRE(variables.len <= MOST_VARIABLES);
    FOR_EACH (variable, variables) {
        read_value(reader, &variable->value);
        py_lookup(reader, frame, variable->name, &(struct py_value){0});
    }
}

static bool read_round(struct py_reader *reader) {
    SCOPED_ARENA struct arena arena = {0};
    struct py_state state;
    struct py_exception exception;
    size_t frames = 0;
    if (py_begin(reader, &state) < 0)
        return false;
    FOR_EACH (thread, state.threads) {
        REQUIRE(thread->frames.len <= PY_MAX_FRAMES && thread->tid >= 0);
        FOR_EACH (frame, thread->frames)
            if (frames++ < MOST_FRAMES)
                read_frame(reader, frame);
    }
    if (py_last_exception(reader, &exception) == 0)
        REQUIRE(exception.frames.len <= PY_MAX_FRAMES);
    py_environment(reader, &arena);
    return frames > 0;
}

/* As a sample does, into a snapshot. It goes by what the round before has remembered. */
static bool sample_round(struct py_reader *reader) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(sources_release) struct sources sources = {.closed = true};
    struct process process = {0};
    struct interpreter in = {&arena, reader, &sources, &process, "/", .thorough = true};
    struct py_state state;
    if (py_begin(reader, &state) < 0)
        return false;
    FOR_EACH (from, state.threads) {
        struct thread *thread = LIST_PUSH(&arena, process.threads);
        interpreter_read_thread(&in, from, thread);
        workload_read_compilation(&in, from, thread);
    }
    interpreter_read_process(&in);
    beliefs_read(&in, &state);
    backend_read(&in, &state);
    require_round_trip(&snapshot_schema, &(struct snapshot){.processes = {&process, 1, 1}});
    return true;
}

static bool read_process(const char *maps, struct remote_source source) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(py_close) struct py_reader *reader = NULL;
    mapping_list mappings = memory_parse_mappings(&arena, maps);
    return py_open_source(0, source, &mappings, &(struct py_identity){0}, &reader) == 0 &&
           read_round(reader) && sample_round(reader);
}

static bool run_image(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    struct image image = image_of(&arena, bytes, size);
    return read_process(image.maps, image_source(&image));
}

static bool seed_python(const char *python, const char *scene) {
    SCOPED_BUF struct buf image = {0};
    int ends[2];
    pid_t pid;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    SCOPED_FD int ours = ends[0];
    int error = spawn_apart(
        &(struct spawning){.words = (const char *[]){python, "-B", "-Xutf8",
                                                     "tests/fuzz/seeds/held.py", scene, NULL},
                           .environment = (char *[]){"RANK=3", "JAX_PLATFORMS=cpu", NULL},
                           .streams = {ends[1], ends[1], STDERR_FILENO}},
        &pid);
    close(ends[1]);
    REQUIRE(!error && read(ours, &(char){0}, 1) == 1);
    REQUIRE(kill(pid, SIGSTOP) == 0 && waitpid(pid, NULL, WUNTRACED) == pid);
    image_capture(pid, read_process, &image);
    REQUIRE(kill(pid, SIGKILL) == 0 && waitpid(pid, NULL, 0) == pid);
    return seed_buf(&image);
}

static bool seed_scenes(const char *python) {
    return seed_python(python, "instances") && seed_python(python, "generators") &&
           seed_python(python, "threads");
}

/* Each release has a layout of its own, so all that the tests have installed are taken. */
static void sow_image(void) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(globfree) glob_t found = {0};
    const char *folder = getenv("UNSTALL_TEST_ENVS");
    if (!seed_scenes("/usr/bin/python3") || !folder)
        return;
    glob(arena_printf(&arena, "%s/python3.*/bin/python", folder), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        seed_scenes(found.gl_pathv[i]);
    const char *python = arena_printf(&arena, "%s/frameworks/bin/python", folder);
    if (access(python, X_OK) == 0)
        seed_python(python, "arrays");
}

/* The same bytes as each release's line table, exception table and bytecode. */
static bool run_tables(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    const uint8_t *table = (const uint8_t *)bytes;
    int instruction = size ? table[size - 1] : 0, line = 0;
    struct py_layout layout;
    for (int minor = 8; py_layout_find(minor, false, &layout) == 0; minor++) {
        line = py_decode_line(minor, table, size, 1, instruction);
        REQUIRE(line >= 0);
        py_scan_bytecode(&arena, &layout, table, size, size % 7);
    }
    py_decode_handler_depth(table, size, instruction);
    return line > 1;
}

static void sow_tables(void) {
    SEED_LITERAL("\x80\x00\xd8\x04\x09\xe8\x02\xf0\x04\x00\x05\x06\x82\x04\x08\x02\x10");
}

static bool run_machine_code(const char *bytes, size_t size) {
    const uint8_t *code = (const uint8_t *)bytes;
    size_t at = 0;
    for (struct x86_instruction one; at < size && x86_decode(code + at, size - at, &one);
         at += one.length)
        REQUIRE(one.length > 0 && one.length <= size - at);
    arch_ends_with_call(code, size);
    if (size)
        arch_frame_size(code, size, MIN(at, size) * 3 / 4);
    return size && at == size;
}

static void sow_machine_code(void) {
    /* push rbp; mov rbp,rsp; push rbx; sub rsp,24; test; je; call; mov; leave; ret */
    SEED_LITERAL("\x55\x48\x89\xe5\x53\x48\x83\xec\x18\x85\xff\x74\x05\xe8\0\0\0\0"
                 "\x48\x8b\x5d\xf8\xc9\xc3");
    literals_of("tests/unit/test_native.c", seed);
}

/* libstdc++'s demangler is not ours, and runs under a deadline. So it is given no valid symbol. */
static bool run_symbol(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    demangle(&arena, text_starts(text, "_Z") ? arena_printf(&arena, "_ZZZ_%s", text + 2) : text);
    return strlen(demangle_shorten(&arena, text)) < size;
}

static void sow_symbol(void) {
    literals_of("tests/unit/test_native.c", seed);
}

const struct parser parsers[] = {
    {"an interpreter's memory", run_image, sow_image, .key = 'i', .mutate = image_mutate},
    {"a code object's tables", run_tables, sow_tables, .key = 't', .form = INPUT_BYTES},
    {"machine code", run_machine_code, sow_machine_code, .key = 'x', .form = INPUT_BYTES},
    {"a symbol", run_symbol, sow_symbol, .key = 's', .form = INPUT_TEXT},
    {0},
};
