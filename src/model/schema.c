/* Jansson parses. Writing is done here, because the watcher writes a snapshot every second and
 * building a tree for it would cost more than taking it. */
#include "model/schema.h"

#include "base/list.h"
#include "base/text.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <string.h>

/* An int stays within INT_LIMIT of zero, so that the sum of two cannot overflow. */
enum { STRING_LIMIT = 8192, INT_LIMIT = INT_MAX / 2 - 1 };

/* Every LIST has this layout. It is moved with memcpy, which may alias them all. */
typedef LIST(char) any_list;

static any_list list_at(const void *place) {
    any_list list;
    memcpy(&list, place, sizeof list);
    return list;
}

static size_t item_size(const struct field *field) {
    static const size_t sizes[] = {
        [FIELD_BOOL] = sizeof(bool),     [FIELD_INT] = sizeof(int),
        [FIELD_INT64] = sizeof(int64_t), [FIELD_DOUBLE] = sizeof(double),
        [FIELD_STRING] = sizeof(char *), [FIELD_ENUM] = sizeof(int),
    };
    return field->type == FIELD_RECORD ? field->record->size : sizes[field->type];
}

int enum_parse(const char *const *names, const char *name) {
    for (int value = 0; names[value]; value++)
        if (names[value][0] == (name ? name[0] : 0) && text_equal(names[value], name))
            return value;
    return -ENOENT;
}

void json_put_string(struct buf *out, const char *text) {
    if (!text) {
        buf_puts(out, "null");
        return;
    }
    buf_putc(out, '"');
    while (*text) {
        size_t plain = strcspn(text, "\"\\\n");
        buf_add(out, text, plain);
        text += plain;
        if (*text) {
            buf_add(out, (char[]){'\\', *text == '\n' ? 'n' : *text}, 2);
            text++;
        }
    }
    buf_putc(out, '"');
}

static void put_integer(struct buf *out, int64_t value) {
    char digits[24], *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    buf_add(out, first, (size_t)(digits + sizeof digits - first));
}

static void write_item(struct buf *out, const struct field *field, const void *item) {
    switch (field->type) {
    case FIELD_BOOL:
        buf_puts(out, *(const bool *)item ? "true" : "false");
        break;
    case FIELD_INT:
        /* One wild number from a job's memory must not make a whole recording unreadable. */
        put_integer(out, MIN(MAX(*(const int *)item, -INT_LIMIT), INT_LIMIT));
        break;
    case FIELD_INT64:
        put_integer(out, *(const int64_t *)item);
        break;
    case FIELD_DOUBLE:
        buf_printf(out, "%.17g", isfinite(*(const double *)item) ? *(const double *)item : 0);
        break;
    case FIELD_STRING:
        /* Only in a list is NULL met, and no reader would take a null there. */
        json_put_string(out, *(const char *const *)item ?: "");
        break;
    case FIELD_ENUM:
        json_put_string(out, field->names[*(const int *)item]);
        break;
    case FIELD_RECORD:
        schema_write(out, field->record, item);
        break;
    }
}

static bool is_empty(const struct field *field, const char *place) {
    if (field->list)
        return list_at(place).len == 0;
    size_t size = item_size(field);
    return place[0] == 0 && memcmp(place, place + 1, size - 1) == 0;
}

static void write_list(struct buf *out, const struct field *field, any_list list) {
    buf_putc(out, '[');
    for (size_t i = 0; i < list.len; i++) {
        if (i)
            buf_putc(out, ',');
        write_item(out, field, list.at + i * item_size(field));
    }
    buf_putc(out, ']');
}

void schema_write(struct buf *out, const struct schema *schema, const void *record) {
    const char *opening = "\"";
    buf_putc(out, '{');
    for (const struct field *field = schema->fields; field->name; field++) {
        const char *place = (const char *)record + field->offset;
        if (is_empty(field, place))
            continue;
        buf_puts(out, opening);
        buf_puts(out, field->name);
        buf_puts(out, "\":");
        opening = ",\"";
        if (field->list)
            write_list(out, field, list_at(place));
        else
            write_item(out, field, place);
    }
    buf_putc(out, '}');
}

/* The readers give the field at fault, or NULL. */
static const struct field *read_record(struct arena *arena, const struct schema *schema,
                                       const json_t *json, char *record);

static const struct field *read_item(struct arena *arena, const struct field *field,
                                     const json_t *json, void *item) {
    bool fits = false;
    switch (field->type) {
    case FIELD_BOOL:
        fits = json_is_boolean(json);
        *(bool *)item = json_is_true(json);
        break;
    case FIELD_INT:
        fits = json_is_integer(json) && json_integer_value(json) >= -INT_LIMIT &&
               json_integer_value(json) <= INT_LIMIT;
        *(int *)item = (int)json_integer_value(json);
        break;
    case FIELD_INT64:
        fits = json_is_integer(json);
        *(int64_t *)item = json_integer_value(json);
        break;
    case FIELD_DOUBLE:
        fits = json_is_number(json);
        *(double *)item = json_number_value(json);
        break;
    case FIELD_STRING:
        fits = json_is_string(json);
        *(char **)item =
            text_clean(arena, json_string_value(json), json_string_length(json), STRING_LIMIT);
        break;
    case FIELD_ENUM: /* A value from a later release reads as the first one. */
        fits = json_is_string(json);
        *(int *)item = MAX(enum_parse(field->names, json_string_value(json)), 0);
        break;
    case FIELD_RECORD:
        return json_is_object(json) ? read_record(arena, field->record, json, item) : field;
    }
    return fits ? NULL : field;
}

static const struct field *read_list(struct arena *arena, const struct field *field,
                                     const json_t *json, void *place) {
    if (!json_is_array(json))
        return field;
    size_t count = json_array_size(json);
    any_list list = {arena_array(arena, count, item_size(field)), count, count};
    memcpy(place, &list, sizeof list);
    const struct field *bad = NULL;
    for (size_t i = 0; i < count && !bad; i++)
        bad = read_item(arena, field, json_array_get(json, i), list.at + i * item_size(field));
    return bad;
}

static const struct field *read_record(struct arena *arena, const struct schema *schema,
                                       const json_t *json, char *record) {
    const struct field *bad = NULL;
    for (const struct field *field = schema->fields; field->name && !bad; field++) {
        const json_t *value = json_object_get(json, field->name);
        if (value)
            bad =
                (field->list ? read_list : read_item)(arena, field, value, record + field->offset);
    }
    return bad;
}

int schema_read(struct arena *arena, const struct schema *schema, const char *json, size_t size,
                void *ret_record, const char **ret_problem) {
    json_error_t error;
    json_auto_t *root = json_loadb(json, size, 0, &error);
    if (!json_is_object(root)) {
        *ret_problem = root ? "not a JSON object" : text_clean_name(arena, error.text);
        return -EBADMSG;
    }
    const struct field *bad = read_record(arena, schema, root, ret_record);
    if (bad)
        *ret_problem = arena_printf(arena, "\"%s\" has a value of the wrong kind", bad->name);
    return bad ? -EBADMSG : 0;
}

static void own_item(struct arena *arena, const struct field *field, void *item) {
    if (field->type == FIELD_STRING)
        *(const char **)item = arena_strdup(arena, *(const char **)item);
    else if (field->type == FIELD_RECORD)
        schema_own(arena, field->record, item);
}

void schema_own(struct arena *arena, const struct schema *schema, void *record) {
    for (const struct field *field = schema->fields; field->name; field++) {
        char *place = (char *)record + field->offset;
        if (!field->list) {
            own_item(arena, field, place);
            continue;
        }
        any_list old = list_at(place), list = {0};
        size_t size = item_size(field);
        if (old.len)
            list = (any_list){memcpy(arena_array(arena, old.len, size), old.at, old.len * size),
                              old.len, old.len};
        for (size_t i = 0; i < list.len; i++)
            own_item(arena, field, list.at + i * size);
        memcpy(place, &list, sizeof list);
    }
}

void schema_convert(const struct schema *schema, void *record,
                    void (*convert)(void *context, enum field_unit unit, void *number),
                    void *context) {
    for (const struct field *field = schema->fields; field->name; field++) {
        if (!field->unit && field->type != FIELD_RECORD)
            continue;
        char *place = (char *)record + field->offset;
        any_list list = field->list ? list_at(place) : (any_list){place, 1, 1};
        for (size_t i = 0; i < list.len; i++) {
            char *item = list.at + i * item_size(field);
            if (field->unit)
                convert(context, field->unit, item);
            else
                schema_convert(field->record, item, convert, context);
        }
    }
}
