#include "model/catalog.h"

#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

extern const char data_catalog[];

/* As are built in, or a few more. Growing the list that far would touch thrice the memory. */
enum { ABOUT_AS_MANY_ROWS = 400 };

static struct {
    struct arena arena;
    catalog_file_list own;
    struct catalog catalog;
    string_list problems;
} loaded;

static void add_built_in(struct catalog *catalog) {
    string_list problems = {0};
    catalog_parse(&loaded.arena, (struct catalog_file){"data/catalog/*", data_catalog}, catalog,
                  &problems);
    if (problems.len) {
        fprintf(stderr, "unstall: %s\n", problems.at[0]);
        abort();
    }
}

static void load(void) {
    struct catalog *catalog = &loaded.catalog;
    catalog->rows.cap = ABOUT_AS_MANY_ROWS;
    catalog->rows.at = ARENA_ARRAY(&loaded.arena, struct catalog_row, catalog->rows.cap);
    FOR_EACH (file, loaded.own)
        catalog_parse(&loaded.arena, *file, catalog, &loaded.problems);
    /* Only the built-in headings say which tables the code reads. */
    if (catalog->tables.len) {
        struct catalog built_in = {0};
        add_built_in(&built_in);
        catalog->columns = built_in.columns;
        catalog_check_tables(&loaded.arena, catalog, &loaded.problems);
    }
    catalog->puts_off_tables = true;
    add_built_in(catalog);
}

const struct catalog *catalog_get(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &loaded.catalog;
}

string_list catalog_begin(const catalog_file_list *own) {
    loaded.own = *own;
    (void)catalog_get();
    return loaded.problems;
}

static bool any_glob(const string_list *patterns, const char *text) {
    FOR_EACH (pattern, *patterns)
        if (text_glob(*pattern, text))
            return true;
    return false;
}

/* What the catalog says about a function in a file or module. */
struct match {
    const struct catalog_row *row;
    bool library;
};

static const struct catalog_row *find_row(enum row_kind kind, const char *place,
                                          const char *function) {
    FOR_EACH (row, catalog_get()->rows)
        if (row->kind == kind && text_glob(row->function, function) && text_glob(row->place, place))
            return row;
    return NULL;
}

static bool is_library_source(const char *file) {
    if (any_glob(&catalog_get()->sources, file))
        return true;
    const char *packages = strstr(file, "-packages/");
    if (!packages)
        return text_glob("*/lib*/python3*/*", file) || text_glob("*/lib/pypy3*/*", file);
    char package[64];
    packages += strlen("-packages/");
    snprintf(package, sizeof package, "%.*s", (int)strcspn(packages, "/."), packages);
    return any_glob(&catalog_get()->packages, package);
}

static struct match search(enum row_kind kind, const char *place, const char *function) {
    return (struct match){
        .row = find_row(kind, place, function),
        .library = kind == ROW_PYTHON   ? is_library_source(place)
                   : kind == ROW_NATIVE ? any_glob(&catalog_get()->libraries, place)
                                        : false,
    };
}

/* This runs for every frame of every sample, and a job shows the same few hundred again and again.
 * So answers are remembered, and the catalog's size does not matter. Each is one word, which needs
 * no lock: the top of the question's hash, then the row's number plus one, then `library`. */
static struct match match(enum row_kind kind, const char *place, const char *function) {
    enum { SLOTS = 1 << 13, ANSWER_BITS = 22 };
    static _Atomic uint64_t remembered[SLOTS];
    const uint64_t answer_mask = (UINT64_C(1) << ANSWER_BITS) - 1;
    const struct catalog_row *rows = catalog_get()->rows.at;
    uint64_t hash = hash_text(hash_text(kind, place), function);
    uint64_t tag = (hash | UINT64_C(1) << 63) & ~answer_mask;
    uint64_t word = atomic_load_explicit(&remembered[hash % SLOTS], memory_order_relaxed);
    if ((word & ~answer_mask) == tag) {
        uint64_t number = (word & answer_mask) >> 1;
        return (struct match){number ? &rows[number - 1] : NULL, word & 1};
    }
    struct match found = search(kind, place, function);
    uint64_t answer = (found.row ? (uint64_t)(found.row - rows + 1) << 1 : 0) | found.library;
    if (answer <= answer_mask)
        atomic_store_explicit(&remembered[hash % SLOTS], tag | answer, memory_order_relaxed);
    return found;
}

static void label_python(struct frame *frame, bool innermost) {
    const char *file = frame->file ? frame->file : "";
    struct match found = match(ROW_PYTHON, file, frame->function);
    frame->row = found.row;
    frame->user = *file && !found.row && !found.library;
    if (frame->user && innermost && frame->text)
        frame->row = match(ROW_LINE, "", frame->text).row;
}

static void label_native(struct frame *frame) {
    const char *module = text_basename(frame->module);
    struct match found = match(ROW_NATIVE, module, frame->function);
    frame->row = found.row;
    if (found.row || found.library)
        return;
    bool system = text_starts(frame->module, "/usr/lib") || text_starts(frame->module, "/lib") ||
                  text_starts(frame->module, "/usr/bin/") || text_starts(frame->module, "/bin/") ||
                  text_has(frame->module, "-packages/") || text_has(frame->module, "lib-dynload");
    bool shared = text_has(module, ".so");
    frame->user = frame->module[0] == '/' && !system && frame->function &&
                  (frame->line || !shared) && !text_equal(frame->function, "_start");
}

void catalog_label(frame_list *frames) {
    bool inherited = false;
    FOR_EACH (frame, *frames) {
        frame->user = false;
        frame->row = NULL;
        if (frame->module)
            label_native(frame);
        else if (!inherited)
            label_python(frame, frame == frames->at);
        inherited |= frame->row && frame->row->activity == ACT_FORKED;
    }
}

static int word_position(const string_list *list, const char *word) {
    FOR_EACH (pattern, *list)
        if ((*pattern)[0] == word[0] && text_glob(*pattern, word))
            return (int)(pattern - list->at) + 1;
    return 0;
}

int catalog_words(enum word_list list, const char *text, size_t size) {
    const unsigned char *letters = (const unsigned char *)text;
    int best = 0;
    for (size_t at = 0; at < size;) {
        char word[32];
        size_t length = 0;
        for (; at < size && isalpha(letters[at]); at++) {
            if (length && isupper(letters[at]) && islower(letters[at - 1]))
                break;
            if (length < sizeof word - 1)
                word[length++] = (char)tolower(letters[at]);
        }
        word[length] = '\0';
        at += length == 0;
        int position = length ? word_position(&catalog_get()->words[list], word) : 0;
        if (position && (!best || position < best))
            best = position;
    }
    return best;
}

int catalog_mentions(enum word_list list, const char *text) {
    return text ? catalog_words(list, text, strlen(text)) : 0;
}

bool catalog_is_runtime(const char *path) {
    return any_glob(&catalog_get()->runtimes, text_basename(path));
}
