/* The items of a record's field, for tests that walk a schema's table. */
#pragma once

#include "base/list.h"
#include "model/schema.h"

#include <string.h>

/* Every LIST has this layout. */
typedef LIST(char) item_list;

static inline size_t item_size(const struct field *field) {
    switch (field->type) {
    case FIELD_BOOL:
        return sizeof(bool);
    case FIELD_INT:
    case FIELD_ENUM:
        return sizeof(int);
    case FIELD_RECORD:
        return field->record->size;
    default:
        return sizeof(int64_t);
    }
}

/* A field that is no list has one. */
static inline item_list items_of(const struct field *field, void *record) {
    item_list items = {(char *)record + field->offset, 1, 1};
    if (field->list)
        memcpy(&items, (char *)record + field->offset, sizeof items);
    return items;
}
