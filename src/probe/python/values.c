/* An object's kind, and the one number that describes it. */
#include "probe/python/reader.h"

#include <string.h>

enum { DIGIT_BITS = 30, MAX_DIGITS = 3 };

static bool read_long(struct py_reader *reader, uint64_t object, int64_t *ret) {
    uint64_t head = py_word(reader, object + reader->layout.object_header);
    bool tagged = reader->layout.minor >= 12;
    bool negative = tagged ? (head & 3) == 2 : (int64_t)head < 0;
    uint64_t count = tagged ? head >> 3 : negative ? -head : head;
    uint32_t digits[MAX_DIGITS] = {0};
    if (count > MAX_DIGITS || !remote_read(&reader->remote, object + reader->layout.int_digits,
                                           digits, count * sizeof *digits))
        return false;
    if (digits[0] >> DIGIT_BITS || digits[1] >> DIGIT_BITS || digits[2] >> (64 - 2 * DIGIT_BITS))
        return false;
    uint64_t magnitude =
        digits[0] | (uint64_t)digits[1] << DIGIT_BITS | (uint64_t)digits[2] << 2 * DIGIT_BITS;
    if (magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *ret = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

static bool read_scalar(struct py_reader *reader, uint64_t object, const struct py_type *type,
                        int64_t *ret) {
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * type->width - 1);
    if (!remote_read(&reader->remote, object + type->field, &bits, type->width))
        return false;
    *ret = (int64_t)(type->form == FORM_SIGNED ? (bits ^ sign) - sign : bits);
    return type->form == FORM_SIGNED || *ret >= 0;
}

static double read_real(struct py_reader *reader, uint64_t object, const struct py_type *type) {
    union {
        float narrow;
        double wide;
    } real = {.wide = 0};
    remote_read(&reader->remote, object + type->field, &real, type->width);
    return type->width == sizeof real.narrow ? real.narrow : real.wide;
}

/* The next value in units of the step. From 3.12 the iterator forgets where it began. */
static int64_t read_range_position(struct py_reader *reader, uint64_t fields) {
    uint64_t index = 0;
    if (reader->layout.minor <= 11) {
        index = py_word(reader, fields);
        fields += WORD;
    }
    int64_t start = (int64_t)py_word(reader, fields),
            step = (int64_t)py_word(reader, fields + WORD);
    if (!step || start == INT64_MIN)
        return 0;
    bool round_down = start % step && (start < 0) != (step < 0);
    return (int64_t)((uint64_t)(start / step - round_down) + index);
}

/* False if the object is not what its type promised. */
static bool read_contents(struct py_reader *reader, const struct py_type *type,
                          struct py_value *value) {
    uint64_t object = value->address;
    switch (type->kind) {
    case PY_BOOL:
    case PY_INT:
        return type->width ? read_scalar(reader, object, type, &value->integer)
                           : read_long(reader, object, &value->integer);
    case PY_FLOAT:
        value->real = read_real(reader, object, type);
        return true;
    case PY_STR:
    case PY_BYTES:
    case PY_SEQUENCE:
    case PY_DICT:
        value->integer = (int64_t)py_length(reader, object);
        return value->integer >= 0;
    case PY_ITERATOR:
    case PY_LOCK:
        if (type->form == FORM_RANGE)
            value->integer = read_range_position(reader, object + type->field);
        else if (type->field)
            value->integer = (int64_t)py_word(reader, object + type->field);
        return true;
    default:
        return true;
    }
}

int py_read_value(struct py_reader *reader, uint64_t object, struct py_value *ret) {
    uint64_t tags = reader->layout.reference_tags;
    if (tags && (object & tags) == tags) {
        *ret = (struct py_value){.kind = PY_INT, .type = "int", .integer = (int64_t)object >> 2};
        return 0;
    }
    const struct py_type *type = py_type_of(reader, object);
    if (!type)
        return -ENOENT;
    *ret = (struct py_value){.kind = type->kind, .address = object, .type = type->name};
    if (!read_contents(reader, type, ret))
        *ret = (struct py_value){.kind = PY_OTHER, .address = object, .type = type->name};
    return 0;
}

uint64_t py_sequence_item(struct py_reader *reader, const struct py_value *sequence,
                          uint64_t index) {
    const struct py_type *type = py_type_of(reader, sequence->address);
    if (!type || index >= (uint64_t)sequence->integer)
        return 0;
    if (type->form != FORM_LIST)
        return py_tuple_item(reader, sequence->address, index);
    uint64_t items = py_word(reader, sequence->address + reader->layout.list_items);
    return py_word(reader, items + index * WORD);
}
