/* Prints what the CPython reader sees in a process.
 *
 *   python_dump PID
 *
 * Opens it and prints a line of JSON, then answers each line of input with another:
 *
 *   begin                    start a round; the threads
 *   frame FUNCTION           choose the innermost frame of that name
 *   variables DEPTH LIMIT    of that frame
 *   lookup NAME              in that frame
 *   module NAME [PATH]
 *   items LIMIT              of the value last shown
 *   environ | exception | layout
 *   cost ROUNDS FILE         time whole rounds, with the variables of FILE's frames */
#include "base/clock.h"
#include "base/text.h"
#include "probe/python/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct session {
    struct py_reader *reader;
    struct py_state state;
    struct py_frame frame;
    struct py_value value;
    struct remote_source process;
    size_t calls, ranges;
};

static void print_text(const char *text) {
    if (!text) {
        printf("null");
        return;
    }
    putchar('"');
    for (; *text; text++) {
        if ((uint8_t)*text < ' ' || *text == '"' || *text == '\\')
            printf("\\u%04x", *text);
        else
            putchar(*text);
    }
    putchar('"');
}

static void print_value(struct py_reader *reader, const struct py_value *value) {
    static const char *const kinds[] = {"other",  "none",      "bool",     "int",  "float",
                                        "str",    "bytes",     "sequence", "dict", "instance",
                                        "module", "generator", "iterator", "lock", "code"};
    printf("{\"kind\":\"%s\",\"address\":%" PRIu64 ",\"integer\":%" PRId64 ",\"real\":\"%.17g\"",
           kinds[value->kind], value->address, value->integer, value->real);
    printf(",\"type\":");
    print_text(value->type);
    printf(",\"text\":");
    print_text(py_text(reader, value));
    putchar('}');
}

static void print_frames(const py_frame_list *frames) {
    putchar('[');
    FOR_EACH (frame, *frames) {
        printf("%s{\"line\":%d,\"instruction\":%d,\"generator\":%d,\"file\":",
               frame == frames->at ? "" : ",", frame->line, frame->instruction, frame->generator);
        print_text(frame->file);
        printf(",\"function\":");
        print_text(frame->function);
        putchar('}');
    }
    putchar(']');
}

static int begin(struct session *session) {
    struct py_state *state = &session->state;
    *state = (struct py_state){0};
    int error = py_begin(session->reader, state);
    if (error)
        return error;
    printf("{\"finalizing\":%d,\"threads\":[", state->finalizing);
    FOR_EACH (thread, state->threads) {
        printf("%s{\"tid\":%d,\"ident\":%" PRIu64 ",\"gil\":%d,\"cut\":%d,\"frames\":",
               thread == state->threads.at ? "" : ",", thread->tid, thread->ident,
               thread->holds_gil, thread->cut);
        print_frames(&thread->frames);
        putchar('}');
    }
    printf("]}");
    return 0;
}

static int choose_frame(struct session *session, const char *function) {
    FOR_EACH (thread, session->state.threads) {
        FOR_EACH (frame, thread->frames) {
            if (text_equal(frame->function, function)) {
                session->frame = *frame;
                printf("{}");
                return 0;
            }
        }
    }
    return -ENOENT;
}

static int variables(struct session *session, int depth, size_t limit) {
    py_variable_list list;
    int error = py_variables(session->reader, &session->frame, depth, limit, &list);
    if (error)
        return error;
    putchar('[');
    FOR_EACH (variable, list) {
        printf("%s{\"shared\":%d,\"name\":", variable == list.at ? "" : ",", variable->shared);
        print_text(variable->name);
        printf(",\"value\":");
        print_value(session->reader, &variable->value);
        putchar('}');
    }
    putchar(']');
    return 0;
}

static int lookup(struct session *session, const char *name) {
    int error = py_lookup(session->reader, &session->frame, name, &session->value);
    if (!error)
        print_value(session->reader, &session->value);
    return error;
}

static int module(struct session *session, const char *name, const char *path) {
    int error = py_module(session->reader, name, &session->value);
    if (!error)
        error = py_get(session->reader, &session->value, path, &session->value);
    if (!error)
        print_value(session->reader, &session->value);
    return error;
}

static int items(struct session *session, size_t limit) {
    py_item_list list;
    int error = py_items(session->reader, &session->value, limit, &list);
    if (error)
        return error;
    putchar('[');
    FOR_EACH (item, list) {
        printf("%s[", item == list.at ? "" : ",");
        print_value(session->reader, &item->key);
        putchar(',');
        print_value(session->reader, &item->value);
        putchar(']');
    }
    putchar(']');
    return 0;
}

static int environment(struct session *session) {
    SCOPED_ARENA struct arena arena = {0};
    string_list settings = py_environment(session->reader, &arena);
    putchar('{');
    FOR_EACH (setting, settings) {
        size_t length = strcspn(*setting, "=");
        printf("%s", setting == settings.at ? "" : ",");
        print_text(arena_strndup(&arena, *setting, length));
        putchar(':');
        print_text(*setting + length + 1);
    }
    putchar('}');
    return 0;
}

static int exception(struct session *session) {
    struct py_exception last;
    int error = py_last_exception(session->reader, &last);
    if (error)
        return error;
    printf("{\"type\":");
    print_text(last.type);
    printf(",\"frames\":");
    print_frames(&last.frames);
    putchar('}');
    return 0;
}

static int layout(const struct session *session) {
    printf("{\"opcodes\":\"%s\"", session->reader->layout.opcodes);
#define ROW(name, ...) printf(",\"%s\":%u", #name, session->reader->layout.name);
#include "probe/python/layout.def"
#undef ROW
    putchar('}');
    return 0;
}

static ssize_t count_read(void *context, const struct iovec *ranges, size_t count, void *ret_bytes,
                          size_t size) {
    struct session *session = context;
    session->calls++;
    session->ranges += count;
    return session->process.read(session->process.context, ranges, count, ret_bytes, size);
}

static size_t read_variables_of(struct session *session, const char *file) {
    size_t count = 0;
    FOR_EACH (thread, session->state.threads) {
        FOR_EACH (frame, thread->frames) {
            py_variable_list list;
            if (text_ends(frame->file, file) &&
                py_variables(session->reader, frame, 2, 200, &list) == 0)
                count += list.len;
        }
    }
    return count;
}

static int cost(struct session *session, int rounds, const char *file) {
    size_t count = 0, kept = 0;
    double spent = 0;
    session->calls = session->ranges = 0;
    for (int round = 0; round < rounds; round++) {
        usleep(10000); /* The target moves on, and the processor's caches cool. */
        double start = clock_read(CLOCK_THREAD_CPUTIME_ID);
        int error = py_begin(session->reader, &session->state);
        if (error)
            return error;
        count += read_variables_of(session, file);
        py_end(session->reader);
        spent += clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
        kept = MAX(kept, session->reader->memo.bytes);
    }
    session->state = (struct py_state){0};
    printf("{\"microseconds\":%.1f,\"calls\":%.1f,\"ranges\":%.1f,\"variables\":%.1f,\"kept\":%zu}",
           spent * 1e6 / rounds, (double)session->calls / rounds, (double)session->ranges / rounds,
           (double)count / rounds, kept);
    return 0;
}

static int number(const char *text) {
    return (int)strtol(text, NULL, 10);
}

static int answer(struct session *session, const char *line) {
    char verb[16] = "", first[256] = "", second[256] = "";
    sscanf(line, "%15s %255s %255s", verb, first, second);
    if (text_equal(verb, "begin"))
        return begin(session);
    if (text_equal(verb, "frame"))
        return choose_frame(session, first);
    if (text_equal(verb, "variables"))
        return variables(session, number(first), (size_t)number(second));
    if (text_equal(verb, "lookup"))
        return lookup(session, first);
    if (text_equal(verb, "module"))
        return module(session, first, second);
    if (text_equal(verb, "items"))
        return items(session, (size_t)number(first));
    if (text_equal(verb, "environ"))
        return environment(session);
    if (text_equal(verb, "exception"))
        return exception(session);
    if (text_equal(verb, "layout"))
        return layout(session);
    if (text_equal(verb, "cost"))
        return cost(session, number(first), second);
    return -EINVAL;
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    pid_t pid = number(argv[1]);
    SCOPED_ARENA struct arena arena = {0};
    struct session session = {.process = remote_process(pid)};
    struct py_identity identity = {0};
    mapping_list mappings;
    int error = memory_mappings(&arena, pid, &mappings);
    if (!error)
        error = py_open_source(pid, (struct remote_source){count_read, &session}, &mappings,
                               &identity, &session.reader);
    printf("{\"errno\":%d,\"present\":%d,\"supported\":%d,\"name\":\"%s\"}\n", -error,
           identity.present, identity.supported, identity.name);
    if (error)
        return 0;

    for (char line[1024]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); putchar('\n')) {
        error = answer(&session, line);
        if (error)
            printf("{\"errno\":%d}", -error);
    }
    py_close(&session.reader);
    return 0;
}
