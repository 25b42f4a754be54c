/* The catalog's tables. They are most of its text, and a command asks for few of them, so each is
 * parsed when it is first asked for. */
#include "model/catalog.h"

#include "base/hash.h"
#include "base/text.h"

#include <stdatomic.h>
#include <string.h>

struct table {
    const struct table *next;
    struct arena arena;
    const char *name;
    const struct table_row *rows; /* The last has no `table`. */
};

/* Tables are only ever added, at the front. Two threads may each add the same one. */
static _Atomic(const struct table *) buckets[128];

static void fill(struct table *table, const char *name) {
    const struct catalog *whole = catalog_get();
    struct arena *arena = &table->arena;
    struct catalog part = {0};
    FOR_EACH (row, whole->tables)
        if (text_equal(row->table, name))
            *LIST_PUSH(arena, part.tables) = *row;

    SCOPED_BUF struct buf text = {0};
    size_t length = strlen(name);
    FOR_EACH (line, whole->unparsed) {
        const char *rest = *line + strlen(CATALOG_TABLE_WORD);
        if (*rest == *name && strncmp(rest, name, length) == 0 && rest[length] == ' ') {
            buf_add(&text, *line, (size_t)(strchrnul(rest, '\n') - *line));
            buf_putc(&text, '\n');
        }
    }
    /* A test has seen that the built-in rows have no mistakes. */
    catalog_parse(arena, (struct catalog_file){"data/catalog/*", buf_text(&text)}, &part,
                  &(string_list){0});
    (void)LIST_PUSH(arena, part.tables);
    table->name = arena_strdup(arena, name);
    table->rows = part.tables.at;
}

static const struct table *find(const char *name) {
    _Atomic(const struct table *) *bucket = &buckets[hash_text(0, name) % COUNT_OF(buckets)];
    for (const struct table *known = *bucket; known; known = known->next)
        if (strcmp(known->name, name) == 0)
            return known;
    struct table *table = must_alloc(sizeof *table);
    fill(table, name);
    while (!atomic_compare_exchange_weak(bucket, &table->next, table))
        continue;
    return table;
}

const struct table_row *catalog_table(const char *table, size_t width,
                                      const struct table_row *after) {
    const struct table_row *row = after ? after + 1 : find(table)->rows;
    while (row->table && row->cells.len < width)
        row++;
    return row->table ? row : NULL;
}
