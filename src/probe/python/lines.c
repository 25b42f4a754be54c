/* Decodes a code object's line table and exception table. */
#include "probe/python/reader.h"

#include <limits.h>

struct cursor {
    const uint8_t *at, *end;
};

enum { VARINT_MORE = 0x40, VARINT_BITS = 0x3f, VARINT_BYTES = 5 };

/* Gives zeros past the end. */
static uint8_t take_byte(struct cursor *cursor) {
    return cursor->at < cursor->end ? *cursor->at++ : 0;
}

static int64_t take_signed_low_first(struct cursor *cursor) {
    int64_t value = 0;
    for (int i = 0; i < VARINT_BYTES; i++) {
        uint8_t byte = take_byte(cursor);
        value |= (int64_t)(byte & VARINT_BITS) << 6 * i;
        if (!(byte & VARINT_MORE))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

static int64_t take_high_first(struct cursor *cursor) {
    int64_t value = 0;
    for (int i = 0; i < VARINT_BYTES; i++) {
        uint8_t byte = take_byte(cursor);
        value = value << 6 | (byte & VARINT_BITS);
        if (!(byte & VARINT_MORE))
            break;
    }
    return value;
}

/* 3.8 and 3.9: steps from the start of one line to the start of the next. */
static int64_t decode_steps(struct cursor table, int64_t line, int instruction) {
    for (int64_t address = 0; table.at < table.end;) {
        address += take_byte(&table);
        if (address > instruction)
            break;
        line += (int8_t)take_byte(&table);
    }
    return line;
}

/* 3.10: ranges. Here and below, an instruction of no line counts to the line before it. */
static int64_t decode_ranges(struct cursor table, int64_t line, int instruction) {
    for (int64_t address = 0; table.at < table.end && address <= instruction;) {
        address += take_byte(&table);
        int8_t step = (int8_t)take_byte(&table);
        line += step == INT8_MIN ? 0 : step;
    }
    return line;
}

/* From 3.11: entries with columns too. Only an entry's first byte has its top bit set. */
static int64_t decode_locations(struct cursor table, int64_t line, int instruction) {
    enum { ENTRY = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    for (int64_t address = 0; table.at < table.end && address <= instruction;) {
        uint8_t head = take_byte(&table);
        if (!(head & ENTRY))
            continue;
        int kind = head >> 3 & 0xf;
        address += 2 * ((head & 7) + 1);
        if (kind == NO_COLUMNS || kind == LONG_FORM)
            line += take_signed_low_first(&table);
        else if (kind >= ONE_LINE && kind < NO_COLUMNS)
            line += kind - ONE_LINE;
    }
    return line;
}

int py_decode_line(int minor, const uint8_t *table, size_t size, int first_line, int instruction) {
    struct cursor cursor = {table, table + size};
    int64_t line = minor <= 9    ? decode_steps(cursor, first_line, instruction)
                   : minor == 10 ? decode_ranges(cursor, first_line, instruction)
                                 : decode_locations(cursor, first_line, instruction);
    return line > 0 && line <= INT_MAX ? (int)line : 0;
}

size_t py_decode_handler_depth(const uint8_t *table, size_t size, int instruction) {
    for (struct cursor cursor = {table, table + size}; cursor.at < cursor.end;) {
        int64_t start = 2 * take_high_first(&cursor);
        int64_t end = start + 2 * take_high_first(&cursor);
        take_high_first(&cursor); /* The handler's address. */
        int64_t depth = take_high_first(&cursor) >> 1;
        if (start <= instruction && instruction < end)
            return (size_t)depth;
    }
    return 0;
}
