#include "json_mutator.h"

#include "base/hash.h"
#include "base/list.h"
#include "base/text.h"

#include <jansson.h>
#include <limits.h>
#include <string.h>

/* An object or an array, somewhere in the line. */
struct holder {
    json_t *json;
    const struct schema *schema; /* Of the object, or of the array's objects; or NULL. */
    const struct field *field;   /* That holds it, or NULL. */
};

struct mutation {
    struct arena arena;
    uint64_t chance;
    byte_mutator *mutate_bytes;
    LIST(struct holder) holders;
    LIST(json_t *) leaves; /* Copied about, they make one pid or address meet another. */
    json_t *kept;          /* Keeps those alive when they are taken out of the tree. */
};

static size_t below(struct mutation *mutation, size_t count) {
    mutation->chance = hash_number(mutation->chance, count);
    return count ? (mutation->chance >> 8) % count : 0;
}

#define ONE_OF(mutation, array) ((array)[below(mutation, COUNT_OF(array))])

static const struct field *field_named(const struct schema *schema, const char *name) {
    for (const struct field *field = schema ? schema->fields : NULL; field && field->name; field++)
        if (text_equal(field->name, name))
            return field;
    return NULL;
}

static void survey(struct mutation *mutation, struct holder holder) {
    const char *name;
    json_t *value;
    size_t index;
    json_array_append(mutation->kept, holder.json);
    if (json_is_object(holder.json) || json_is_array(holder.json))
        *LIST_PUSH(&mutation->arena, mutation->holders) = holder;
    else
        *LIST_PUSH(&mutation->arena, mutation->leaves) = holder.json;
    json_object_foreach (holder.json, name, value) {
        const struct field *field = field_named(holder.schema, name);
        survey(mutation, (struct holder){value, field ? field->record : NULL, field});
    }
    json_array_foreach (holder.json, index, value) {
        survey(mutation, (struct holder){value, holder.schema, holder.field});
    }
}

static json_t *leaf_of_type(struct mutation *mutation, json_type type) {
    for (int tries = 0; tries < 16 && mutation->leaves.len; tries++) {
        json_t *leaf = mutation->leaves.at[below(mutation, mutation->leaves.len)];
        if (json_typeof(leaf) == type)
            return leaf;
    }
    return NULL;
}

static json_t *new_integer(struct mutation *mutation, const json_t *old, bool wide) {
    static const int64_t edges[] = {0, 1, 2, 3, 64, 1000, 65536, 1 << 20, INT_MAX / 2 - 1};
    static const int64_t wide_edges[] = {INT_MAX, 1LL << 32, 1LL << 53, 1LL << 62, INT64_MAX};
    int64_t sign = below(mutation, 3) ? 1 : -1;
    switch (below(mutation, 4)) {
    case 0:
        return json_integer(json_integer_value(old) % INT64_MAX + sign);
    case 1:
        return json_integer(json_integer_value(leaf_of_type(mutation, JSON_INTEGER)));
    case 2:
        if (wide)
            return json_integer(sign * ONE_OF(mutation, wide_edges) - (sign < 0));
        /* fall through */
    default:
        return json_integer(sign * ONE_OF(mutation, edges));
    }
}

static json_t *new_real(struct mutation *mutation, const json_t *old) {
    static const double edges[] = {0, 1e-320, 1e-9, 0.5, 1, 60, 3600, 1e10, 1e15, 1e19, 1.7e308};
    double edge = (below(mutation, 3) ? 1 : -1) * ONE_OF(mutation, edges);
    size_t way = below(mutation, 3);
    return json_real(way == 0   ? edge
                     : way == 1 ? json_number_value(old) + edge
                                : json_number_value(leaf_of_type(mutation, JSON_REAL)));
}

static json_t *new_string(struct mutation *mutation, const json_t *old) {
    char text[512];
    size_t way = below(mutation, 8);
    if (!json_is_string(old) || way < 3)
        old = leaf_of_type(mutation, JSON_STRING);
    size_t size = way ? MIN(json_string_length(old), sizeof text) : 0;
    if (size)
        memcpy(text, json_string_value(old), size);
    if (way > 2)
        size = mutation->mutate_bytes(text, size, sizeof text);
    return json_stringn(text, strnlen(text, size));
}

static json_t *new_item(struct mutation *mutation, const struct field *field, const json_t *old);

static json_t *new_value(struct mutation *mutation, const struct field *field, const json_t *old) {
    if (!field->list)
        return new_item(mutation, field, old);
    json_t *array = json_array();
    for (size_t count = below(mutation, 3); count > 0; count--)
        json_array_append_new(array, new_item(mutation, field, NULL));
    return array;
}

static json_t *new_record(struct mutation *mutation, const struct schema *schema) {
    const struct holder *other = &mutation->holders.at[below(mutation, mutation->holders.len)];
    if (other->schema == schema && json_is_object(other->json))
        return json_deep_copy(other->json);
    json_t *object = json_object();
    for (const struct field *field = schema->fields; field->name; field++)
        if (!below(mutation, field->record ? 8 : 2))
            json_object_set_new(object, field->name, new_value(mutation, field, NULL));
    return object;
}

/* NULL if it comes to nothing that JSON can hold. */
static json_t *new_item(struct mutation *mutation, const struct field *field, const json_t *old) {
    size_t names = 0;
    switch (field->type) {
    case FIELD_BOOL:
        return json_boolean(!json_is_true(old));
    case FIELD_INT:
    case FIELD_INT64:
        return new_integer(mutation, old, field->type == FIELD_INT64);
    case FIELD_DOUBLE:
        return new_real(mutation, old);
    case FIELD_STRING:
        return new_string(mutation, old);
    case FIELD_ENUM:
        while (field->names[names])
            names++;
        return json_string(field->names[below(mutation, names)]);
    default:
        return new_record(mutation, field->record);
    }
}

/* Without a schema, a value mostly keeps its type. */
static json_t *new_like(struct mutation *mutation, const json_t *old) {
    static const enum field_type types[] = {FIELD_BOOL, FIELD_INT64, FIELD_DOUBLE, FIELD_STRING};
    struct field field = {.type = ONE_OF(mutation, types)};
    if (below(mutation, 8))
        field.type = json_is_integer(old)  ? FIELD_INT64
                     : json_is_real(old)   ? FIELD_DOUBLE
                     : json_is_string(old) ? FIELD_STRING
                                           : field.type;
    return new_item(mutation, &field, old);
}

/* Ranks that are all odd in the same way get further than one that is. */
static void spread(const struct mutation *mutation, const struct holder *from, const char *name) {
    json_t *value = json_object_get(from->json, name);
    if (!from->schema || json_is_array(value) || json_is_object(value))
        return;
    FOR_EACH (holder, mutation->holders)
        if (holder->schema == from->schema && value)
            json_object_set(holder->json, name, value);
        else if (holder->schema == from->schema)
            json_object_del(holder->json, name);
}

static void change_object(struct mutation *mutation, const struct holder *holder) {
    void *member = json_object_iter(holder->json);
    for (size_t skip = below(mutation, json_object_size(holder->json)); skip > 0; skip--)
        member = json_object_iter_next(holder->json, member);
    const char *name = arena_strdup(&mutation->arena, json_object_iter_key(member));
    const struct field *field = field_named(holder->schema, name);
    size_t way = below(mutation, 4), fields = 0;
    if (holder->schema && way == 1) {
        while (holder->schema->fields[fields].name)
            fields++;
        field = &holder->schema->fields[below(mutation, fields)];
        name = field->name;
    }
    const json_t *old = name ? json_object_get(holder->json, name) : NULL;
    if (name && way == 0)
        json_object_del(holder->json, name);
    else if (name && !json_is_array(old) && !json_is_object(old))
        json_object_set_new(holder->json, name,
                            field ? new_value(mutation, field, old) : new_like(mutation, old));
    if (name && !below(mutation, 3))
        spread(mutation, holder, name);
}

static void change_array(struct mutation *mutation, const struct holder *holder) {
    size_t size = json_array_size(holder->json), index = below(mutation, size);
    json_t *old = json_array_get(holder->json, index);
    size_t way = below(mutation, 4);
    if (way == 0) {
        json_array_remove(holder->json, index);
    } else if (way == 1) {
        /* Now and then enough to fill a table of a fixed size. */
        for (size_t copies = below(mutation, 16) ? 1 : 70; copies > 0; copies--)
            json_array_insert_new(holder->json, below(mutation, size + 1), json_deep_copy(old));
    } else {
        json_t *item =
            holder->field ? new_item(mutation, holder->field, old) : new_like(mutation, old);
        (way == 2 ? json_array_set_new : json_array_insert_new)(holder->json, index, item);
    }
}

size_t json_mutate(char *lines, size_t size, size_t room, const struct schema *schema,
                   unsigned chance, byte_mutator *mutate_bytes) {
    json_auto_t *kept = json_array();
    struct mutation mutation = {.chance = chance, .mutate_bytes = mutate_bytes, .kept = kept};
    char *at = lines + below(&mutation, size);
    char *start = memrchr(lines, '\n', (size_t)(at - lines));
    char *end = memchr(at, '\n', (size_t)(lines + size - at)) ?: lines + size;
    start = start ? start + 1 : lines;
    json_auto_t *root = json_loadb(start, (size_t)(end - start), 0, NULL);
    if (!root)
        return 0;

    survey(&mutation, (struct holder){root, schema, NULL});
    /* A large input is slow to run, so it is given more changes at once. */
    for (size_t left = 1 + below(&mutation, 4 + mutation.holders.len / 16); left > 0; left--) {
        const struct holder *holder = &mutation.holders.at[below(&mutation, mutation.holders.len)];
        (json_is_object(holder->json) ? change_object : change_array)(&mutation, holder);
    }
    arena_release(&mutation.arena);

    SCOPED_FREE char *line = json_dumps(root, JSON_COMPACT);
    size_t length = line ? strlen(line) : 0, after = (size_t)(lines + size - end);
    size_t total = (size_t)(start - lines) + length + after;
    if (!line || total > room)
        return 0;
    memmove(start + length, end, after);
    memcpy(start, line, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return total;
}
