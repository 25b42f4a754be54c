/* What the fuzz targets share. A target, fuzz_NAME.c, is a table of parsers. The first byte of an
 * input chooses one, and the rest is given to it. docs/fuzzing.md has the method. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

#include <stdbool.h>
#include <stdint.h>

struct schema;

/* Changes bytes in place, and gives their new size. */
typedef size_t byte_mutator(char *bytes, size_t size, size_t room);

enum input_form {
    INPUT_BYTES,
    INPUT_TEXT, /* It is terminated, and ends at its first NUL. */
    INPUT_JSON, /* Lines of such text, which are mutated as trees. */
};

struct parser {
    const char *name;
    /* Says whether the bytes were understood, and not refused. They are freed after the call. */
    bool (*run)(const char *bytes, size_t size);
    /* Gives good inputs to `seed`. It runs in the repository's root. */
    void (*sow)(void);
    char key; /* The byte that chooses it. Inputs are stored with it, so it never changes. */
    enum input_form form;
    const struct schema *schema; /* Of a line of INPUT_JSON, or NULL. */
    /* For one whose input has another shape to keep. It gives the new size, or 0 if it cannot. */
    size_t (*mutate)(char *bytes, size_t size, size_t room, uint64_t chance, byte_mutator *plainly);
};

/* Declares both functions of one that is in another file. */
#define PARSER(name)                                                                               \
    bool run_##name(const char *bytes, size_t size);                                               \
    void sow_##name(void)

/* Each target defines it. The last has no name. */
extern const struct parser parsers[];

const struct parser *parser_for(char key);
bool fuzz_run(const char *input, size_t size);

/* Each main defines it. False says that this parser needs no more seeds. */
bool seed(const void *bytes, size_t size);
bool seed_text(const char *text);
bool seed_buf(const struct buf *bytes);
/* One seed from each file that fits the pattern. */
void seed_files(const char *pattern);

/* A string literal, which may hold NULs. */
#define SEED_LITERAL(text) seed(text, sizeof(text) - 1)

typedef bool literal_user(const void *bytes, size_t size);

/* Gives `use` each string in those C files, until it says false. Unit tests make good seeds. */
void literals_of(const char *pattern, literal_user *use);

#define SEED_TEXTS(...)                                                                            \
    for (const char *const *text_ = (const char *const[]){__VA_ARGS__, NULL}; *text_; text_++)     \
    seed_text(*text_)

/* What must hold whatever the input is. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* For a function that the linker is told to wrap. */
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name

/* There must be at least one. */
string_list files_like(struct arena *arena, const char *pattern);
void must_read(const char *path, struct buf *out);

/* An input that stands for several things has them one after another, with this between. */
#define SLICE_BREAK "\f\f"

struct slice {
    const char *bytes;
    size_t size;
};

typedef LIST(struct slice) slice_list;

/* Terminated copies, so that an overrun is seen. Those after the first `most` are dropped. */
slice_list slices_of(struct arena *arena, const char *bytes, size_t size, size_t most);

/* A file in memory that holds the bytes. */
int file_holding(const void *bytes, size_t size);
/* A non-blocking socket whose peer has sent the bytes, and will send no more. */
int socket_holding(const void *bytes, size_t size, int *ret_peer);

/* It must be fit for a terminal: valid UTF-8 with no control character. NULL is. */
void require_clean(const char *text);
/* What is written must be readable again. */
void require_round_trip(const struct schema *schema, const void *record);
/* Appends the record as a line of JSON. */
void put_line(struct buf *out, const struct schema *schema, const void *record);
/* Fills a zeroed record from the next line that fits the schema, and moves past that line. */
bool take_line(struct arena *arena, struct slice *lines, const struct schema *schema, void *ret);
