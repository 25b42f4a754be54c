#include "fuzz.h"

#include "base/chars.h"
#include "base/file.h"
#include "base/text.h"
#include "model/schema.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

const struct parser *parser_for(char key) {
    size_t count = 0;
    do
        if (parsers[count].key == key)
            return &parsers[count];
    while (parsers[++count].name);
    return &parsers[(uint8_t)key % count];
}

bool fuzz_run(const char *input, size_t size) {
    if (!size--)
        return false;
    const struct parser *parser = parser_for(*input++);
    bool text = parser->form != INPUT_BYTES;
    size = text ? strnlen(input, size) : size;
    SCOPED_FREE char *exact = memcpy(must_alloc(size + text), input, size);
    return parser->run(exact, size);
}

bool seed_text(const char *text) {
    return seed(text, strlen(text));
}

bool seed_buf(const struct buf *bytes) {
    return seed(buf_text(bytes), bytes->len);
}

void seed_files(const char *pattern) {
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = files_like(&arena, pattern);
    FOR_EACH (path, paths) {
        SCOPED_BUF struct buf bytes = {0};
        must_read(*path, &bytes);
        if (!seed_buf(&bytes))
            return;
    }
}

/* Appends what the escape at `at` stands for, and gives its end. */
static const char *take_escape(const char *at, struct buf *out) {
    static const char letters[] = "abtnvfr";
    const char *letter = strchr(letters, *at);
    char digits[4] = "", *end;
    bool hex = *at == 'x';
    memcpy(digits, at + hex, strnlen(at + hex, hex ? 2 : 3));
    long code = strtol(digits, &end, hex ? 16 : 8);
    if (is_digit(*at) || hex) {
        buf_putc(out, (char)code);
        return at + hex + (end - digits);
    }
    buf_putc(out, (char)(letter ? '\a' + (letter - letters) : *at));
    return at + 1;
}

/* Appends the literal at `at` and those that continue it, and gives their end. */
static const char *take_literal(const char *at, struct buf *out) {
    while (*at == '"') {
        for (at++; *at && *at != '"' && *at != '\n';)
            if (*at == '\\' && at[1])
                at = take_escape(at + 1, out);
            else
                buf_putc(out, *at++);
        at += *at == '"';
        at += strspn(at, " \n");
    }
    return at;
}

void literals_of(const char *pattern, literal_user *use) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf source = {0};
    string_list paths = files_like(&arena, pattern);
    FOR_EACH (path, paths)
        must_read(*path, &source);
    for (const char *at = buf_text(&source); (at = strchr(at, '"'));) {
        SCOPED_BUF struct buf literal = {0};
        at = take_literal(at, &literal);
        if (literal.len && !use(literal.data, literal.len))
            return;
    }
}

_Noreturn void fuzz_fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

string_list files_like(struct arena *arena, const char *pattern) {
    SCOPED(globfree) glob_t found = {0};
    string_list paths = {0};
    REQUIRE(glob(pattern, GLOB_BRACE, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        *LIST_PUSH(arena, paths) = arena_strdup(arena, found.gl_pathv[i]);
    return paths;
}

void must_read(const char *path, struct buf *out) {
    SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(fd >= 0 && fd_read_all(fd, 64 << 20, out) >= 0);
}

slice_list slices_of(struct arena *arena, const char *bytes, size_t size, size_t most) {
    slice_list slices = {0};
    for (const char *end = bytes + size, *stop; slices.len < most;
         bytes = stop + strlen(SLICE_BREAK)) {
        stop = memmem(bytes, (size_t)(end - bytes), SLICE_BREAK, strlen(SLICE_BREAK));
        size = (size_t)((stop ? stop : end) - bytes);
        *LIST_PUSH(arena, slices) = (struct slice){arena_strndup(arena, bytes, size), size};
        if (!stop)
            break;
    }
    return slices;
}

int file_holding(const void *bytes, size_t size) {
    int fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && pwrite(fd, bytes, size, 0) == (ssize_t)size);
    return fd;
}

int socket_holding(const void *bytes, size_t size, int *ret_peer) {
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
    REQUIRE(send(ends[1], bytes, size, 0) >= 0 && shutdown(ends[1], SHUT_WR) == 0);
    *ret_peer = ends[1];
    return ends[0];
}

void require_clean(const char *text) {
    SCOPED_ARENA struct arena arena = {0};
    size_t size = text ? strlen(text) : 0;
    REQUIRE(!text || text_equal(text, text_clean(&arena, text, size, 4 * size + 16)));
}

void require_round_trip(const struct schema *schema, const void *record) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf json = {0};
    const char *problem;
    schema_write(&json, schema, record);
    REQUIRE(schema_read(&arena, schema, json.data, json.len, arena_alloc(&arena, schema->size),
                        &problem) == 0);
}

void put_line(struct buf *out, const struct schema *schema, const void *record) {
    schema_write(out, schema, record);
    buf_putc(out, '\n');
}

bool take_line(struct arena *arena, struct slice *lines, const struct schema *schema, void *ret) {
    while (lines->size) {
        const char *line = lines->bytes, *end = memchr(line, '\n', lines->size), *problem;
        size_t length = end ? (size_t)(end + 1 - line) : lines->size;
        *lines = (struct slice){line + length, lines->size - length};
        if (schema_read(arena, schema, line, length, memset(ret, 0, schema->size), &problem) == 0)
            return true;
    }
    return false;
}
