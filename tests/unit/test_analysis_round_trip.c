/* A property: whatever a record holds, it is the same once it has been written and read. */
#include "analysis/pod/round.h"
#include "base/text.h"
#include "chance.h"
#include "fields.h"
#include "model/timeline.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { CASES = 200, LARGEST_INT = (1 << 30) - 2 };

static const char *any_text(struct arena *arena) {
    static const char *const pieces[] = {"rank", " ",    "\"",   "\\",           "\\u0000",
                                         "/",    "{",    "é",    "訓",           "🙂",
                                         "\n",   "\t",   "\033", "\xff",         "\xc3",
                                         "%s",   "\x7f", "null", "\xed\xa0\x80", "\xef\xbf\xbf"};
    SCOPED_BUF struct buf raw = {0};
    for (int count = any_below(one_in(50) ? 600 : 6); count > 0; count--)
        buf_puts(&raw, ANY_OF(pieces));
    return one_in(5) ? NULL : text_clean_name(arena, buf_text(&raw));
}

static double any_double(void) {
    static const double edges[] = {0, 1, -1, 0.1, 1e16, 1e17, 0x1p63, DBL_MAX, -DBL_MAX, 5e-324};
    uint64_t bits = any_bits();
    double number;
    memcpy(&number, &bits, sizeof number);
    return one_in(2) || !isfinite(number) ? ANY_OF(edges) : number;
}

static void fill(struct arena *arena, const struct schema *schema, void *record);

static void fill_item(struct arena *arena, const struct field *field, void *item) {
    static const int ints[] = {0, 1, -1, 256, LARGEST_INT, -LARGEST_INT};
    static const int64_t longs[] = {0, -1, INT64_MAX, INT64_MIN, (INT64_C(1) << 53) + 1};
    size_t names = 0;
    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)item = one_in(2);
        break;
    case FIELD_INT:
        *(int *)item = one_in(2) ? ANY_OF(ints) : any_below(LARGEST_INT);
        break;
    case FIELD_INT64:
        *(int64_t *)item = one_in(2) ? ANY_OF(longs) : (int64_t)any_bits();
        break;
    case FIELD_DOUBLE:
        *(double *)item = any_double();
        break;
    case FIELD_STRING:
        *(const char **)item = any_text(arena);
        break;
    case FIELD_ENUM:
        while (field->names[names])
            names++;
        *(int *)item = names ? any_below(names) : 0;
        break;
    case FIELD_RECORD:
        fill(arena, field->record, item);
        break;
    }
}

static void fill(struct arena *arena, const struct schema *schema, void *record) {
    for (const struct field *field = schema->fields; field->name; field++) {
        if (one_in(8))
            continue;
        if (field->list) {
            size_t count = (size_t)any_below(3);
            item_list list = {arena_array(arena, count, item_size(field)), count, count};
            memcpy((char *)record + field->offset, &list, sizeof list);
        }
        item_list items = items_of(field, record);
        for (size_t i = 0; i < items.len; i++)
            fill_item(arena, field, items.at + i * item_size(field));
    }
}

/* A list has no form for NULL. */
static bool same_text(const struct field *field, const char *before, const char *after) {
    if (!before)
        return field->list ? after && !*after : !after;
    return after && strcmp(before, after) == 0;
}

/* The name of a field that differs, or NULL. */
static const char *difference(const struct schema *schema, void *before, void *after) {
    for (const struct field *field = schema->fields; field->name; field++) {
        item_list old = items_of(field, before), new = items_of(field, after);
        size_t size = item_size(field);
        const char *name = old.len != new.len ? field->name : NULL;
        for (size_t i = 0; !name && i < old.len; i++) {
            void *a = old.at + i * size, *b = new.at + i *size;
            if (field->type == FIELD_RECORD)
                name = difference(field->record, a, b);
            else if (field->type == FIELD_STRING ? !same_text(field, *(char **)a, *(char **)b)
                                                 : memcmp(a, b, size) != 0)
                name = field->name;
        }
        if (name)
            return name;
    }
    return NULL;
}

static void survives(const struct schema *schema) {
    for (int number = 0; number < CASES; number++) {
        SCOPED_ARENA struct arena arena = {0};
        SCOPED_BUF struct buf json = {0};
        void *before = arena_array(&arena, 1, schema->size),
             *after = arena_array(&arena, 1, schema->size);
        const char *problem = NULL;
        chance_case((uint64_t)number);
        fill(&arena, schema, before);
        schema_write(&json, schema, before);
        assert_null(memchr(json.data, '\n', json.len));
        if (schema_read(&arena, schema, json.data, json.len, after, &problem) < 0)
            fail_msg("case %d cannot be read: %s", number, problem);
        if ((problem = difference(schema, before, after)))
            fail_msg("case %d: \"%s\" has changed", number, problem);
    }
}

static void a_snapshot_survives_a_round_trip(void **state) {
    (void)state;
    survives(&snapshot_schema);
}

/* Between them, these hold every other record of a recording or a timeline. */
static void so_does_all_else_that_is_stored(void **state) {
    (void)state;
    survives(&round_schema);
    survives(&overview_schema);
    survives(&timeline_schema);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_survives_a_round_trip),
        cmocka_unit_test(so_does_all_else_that_is_stored),
    };
    chance_begin();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
