#include "probe/cells.h"

#include "base/text.h"
#include "model/catalog.h"

#include <stdio.h>
#include <string.h>

enum { MAX_ITEMS = 16384, CELL_LIMIT = 1 << 20, COMPARED_BYTES = 4000 };

/* What `%%time` compiles its cell under, and how the history has such a cell. */
static const char timed_path[] = "<timed exec>",
                  timed_call[] = "get_ipython().run_cell_magic('time',";

static bool names_cell(const char *path) {
    FOR_EACH_ROW (row, "cell-file", 1)
        if (text_glob(row->cells.at[0], path))
            return true;
    return false;
}

/* IPython leaves each cell's lines in linecache, for tracebacks. */
static int read_text(struct py_reader *reader, const char *path, struct buf *out) {
    struct py_value cache, list;
    py_item_list files = {0}, lines = {0};
    if (py_global(reader, "linecache", "cache", &cache) == 0)
        (void)py_items(reader, &cache, MAX_ITEMS, &files);
    FOR_EACH (file, files)
        if (text_equal(py_text(reader, &file->key), path) &&
            py_get(reader, &file->value, "2", &list) == 0)
            (void)py_items(reader, &list, MAX_ITEMS, &lines);
    FOR_EACH (line, lines) {
        const char *text = out->len < CELL_LIMIT ? py_text(reader, &line->value) : NULL;
        buf_printf(out, "%s%s", text ? text : "", text_ends(text, "\n") ? "" : "\n");
    }
    return lines.len ? 0 : -ENOENT;
}

/* The history has the cells without their last newlines, and py_text cuts the long ones. */
static bool is_same_text(const char *input, const char *text) {
    size_t length = input ? strnlen(input, COMPARED_BYTES) : 0;
    return length && strncmp(input, text, length) == 0 &&
           (length == COMPARED_BYTES || !text[length + strspn(text + length, " \t\n")]);
}

/* The latest run of a cell, or 0. */
static int find_number(struct py_reader *reader, const struct py_value *history, const char *text) {
    py_item_list inputs = {0};
    (void)py_items(reader, history, MAX_ITEMS, &inputs);
    for (size_t i = inputs.len; i-- > 0;)
        if (is_same_text(py_text(reader, &inputs.at[i].value), text))
            return (int)i;
    return 0;
}

/* All timed cells share one name and leave no lines. So a frame is known to be the running cell's
 * only if no other has defined a function. */
static int read_timed_text(struct py_reader *reader, const struct py_value *history,
                           struct buf *out) {
    py_item_list inputs = {0};
    (void)py_items(reader, history, MAX_ITEMS, &inputs);
    const char *running = inputs.len ? py_text(reader, &inputs.at[inputs.len - 1].value) : NULL;
    FOR_EACH (item, inputs) {
        const char *input = py_text(reader, &item->value);
        if (text_starts(input, timed_call) && !text_equal(input, running) &&
            (text_has(input, "def ") || text_has(input, "lambda")))
            return -ENOENT;
    }
    char name[32];
    struct py_value raw = {0};
    snprintf(name, sizeof name, "_i%lld", (long long)history->integer - 1);
    if (!text_starts(running, timed_call) || py_global(reader, "__main__", name, &raw) < 0)
        return -ENOENT;
    const char *text = py_text(reader, &raw);
    if (!text || (int64_t)text_width(text, strlen(text)) != raw.integer)
        return -ENOENT;
    /* Lines count from the first after the magic's that is not empty. */
    text = strchrnul(text + strspn(text, " \t\n"), '\n');
    while (text[strspn(text, " \t")] == '\n')
        text += strspn(text, " \t") + 1;
    buf_puts(out, text);
    return 0;
}

int cells_get(struct sources *sources, struct py_reader *reader, const char *path,
              struct cell *ret) {
    bool timed = text_equal(path, timed_path);
    if (!timed && !names_cell(path))
        return -ENOENT;
    SCOPED_ARENA struct arena scratch = {0};
    struct py_value history = {.type = ""};
    (void)py_global(reader, "__main__", "_ih", &history);
    /* A cell that is run again keeps its path, and gets a new number. */
    const char *key = arena_printf(&scratch, "%s %lld", path, (long long)history.integer);
    struct cached_source *cached = sources_find(sources, key);
    if (!cached) {
        SCOPED_BUF struct buf text = {0};
        cached = sources_add(sources, key);
        cached->error =
            timed ? read_timed_text(reader, &history, &text) : read_text(reader, path, &text);
        int number = cached->error || timed ? 0 : find_number(reader, &history, buf_text(&text));
        cached->source = sources_parse(sources, &text);
        cached->name = number ? arena_printf(&sources->arena, "In[%d]", number) : NULL;
    }
    if (!cached->error)
        *ret = (struct cell){cached->name, cached->source};
    return cached->error;
}
