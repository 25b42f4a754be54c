/* Describes plain records as tables, so that one piece of code writes, reads and copies them all.
 *
 * The serial form is JSON. Zero, false, NULL and empty fields are left out, and unknown keys are
 * ignored, so adding a field breaks neither old files nor old readers. A NULL in a list becomes "".
 */
#pragma once

#include "base/buf.h"

#include <stdbool.h>
#include <stdint.h>

enum field_type {
    FIELD_BOOL,
    FIELD_INT,
    FIELD_INT64, /* Unsigned ones too, by their bits. */
    FIELD_DOUBLE,
    FIELD_STRING,
    FIELD_ENUM,
    FIELD_RECORD,
};

/* A number that means something only on one host, and must change to stand beside another's. Zero
 * is always "none". */
enum field_unit {
    UNIT_NONE,
    UNIT_PID,    /* An int: a process or a thread. */
    UNIT_INODE,  /* A uint64_t. */
    UNIT_MOMENT, /* A double, on the history's clock: since when, or when last, something was so. */
    UNIT_EVENT,  /* The same for what happened once, and has its place in an order. */
};

struct field {
    const char *name;
    size_t offset;
    enum field_type type;
    enum field_unit unit;
    bool list;
    const struct schema *record;
    const char *const *names; /* Of an enum's values, ending in NULL. */
};

struct schema {
    size_t size;
    const struct field *fields; /* Ending in one without a name. */
};

// clang-format off
#define FIELD_TYPE_OF(value) _Generic((value),                                                     \
    bool: FIELD_BOOL, int: FIELD_INT, int64_t: FIELD_INT64, uint64_t: FIELD_INT64,                 \
    double: FIELD_DOUBLE, const char *: FIELD_STRING)
#define FIELD_AT(owner, member) .name = #member, .offset = offsetof(struct owner, member)

#define SCALAR(owner, member) \
    {FIELD_AT(owner, member), .type = FIELD_TYPE_OF(((struct owner *)0)->member)}
/* A member of a part, stored as if it were the owner's own. */
#define SCALAR_IN(owner, part, member) \
    {.name = #member, .offset = offsetof(struct owner, part.member), \
     .type = FIELD_TYPE_OF(((struct owner *)0)->part.member)}
#define SCALARS(owner, member) \
    {FIELD_AT(owner, member), .type = FIELD_TYPE_OF(*((struct owner *)0)->member.at), .list = true}
#define MEASURE(owner, member, kind) \
    {FIELD_AT(owner, member), .type = FIELD_TYPE_OF(((struct owner *)0)->member), .unit = (kind)}
#define PID(owner, member) MEASURE(owner, member, UNIT_PID)
#define PIDS(owner, member) {FIELD_AT(owner, member), .type = FIELD_INT, .unit = UNIT_PID, .list = true}
#define INODE(owner, member) MEASURE(owner, member, UNIT_INODE)
#define MOMENT(owner, member) MEASURE(owner, member, UNIT_MOMENT)
#define EVENT(owner, member) MEASURE(owner, member, UNIT_EVENT)
#define ENUM(owner, member, values) {FIELD_AT(owner, member), .type = FIELD_ENUM, .names = (values)}
#define RECORD(owner, member, of) \
    {FIELD_AT(owner, member), .type = FIELD_RECORD, .record = &of##_schema}
#define RECORDS(owner, member, of) \
    {FIELD_AT(owner, member), .type = FIELD_RECORD, .record = &of##_schema, .list = true}

/* Defines owner_schema. */
#define SCHEMA(owner, ...) \
    const struct schema owner##_schema = {sizeof(struct owner), (const struct field[]){__VA_ARGS__, {0}}}
// clang-format on

/* Appends the record as one JSON object, with no newline. */
void schema_write(struct buf *out, const struct schema *schema, const void *record);
/* Fills a zeroed record from JSON text; strings are cleaned. Text that does not fit the schema
 * gives -EBADMSG, and `ret_problem` says why. */
int schema_read(struct arena *arena, const struct schema *schema, const char *json, size_t size,
                void *ret_record, const char **ret_problem);
/* Makes `record` independent: moves a copy of all that it points to into `arena`. */
void schema_own(struct arena *arena, const struct schema *schema, void *record);
/* Calls `convert` with the place of each number in the record that has a unit. */
void schema_convert(const struct schema *schema, void *record,
                    void (*convert)(void *context, enum field_unit unit, void *number),
                    void *context);
/* The value with that name, or -ENOENT. */
int enum_parse(const char *const *names, const char *name);

/* Appends clean text as a JSON string, or null. */
void json_put_string(struct buf *out, const char *text);
