#include "probe/python/layout.h"

#include "base/scope.h"

#include <stddef.h>
#include <string.h>

/* One character for each opcode; see enum py_opcode. */
static const char opcodes_3_8[] =
    "................................................................"
    "..........................N..F...N...N..............G..........."
    "................X..............................................."
    "................................................................";
static const char opcodes_3_11[] =
    "...111111....11.14444444442222....X....44444...GG......Gaaaa1.aa"
    "1111....11..111111........N.1F.4.N...N....42.....1..G....11....1"
    ".............1.1X........44...44a.....1.1114.....1111..........."
    "................................................................";
static const char opcodes_3_12[] =
    "......111.1..11.1.11111331..33....3...33333333333.......31111.FF"
    "FF11..9.99..9999999.......N.1F.4.N...N....91...GG4..G.....11...."
    ".............1..X...4....4.....111....111..3...................."
    ".............................................1...3......F....??.";
static const char opcodes_3_13[] =
    "...1.1.................................13....1.......3....11...."
    "......?XF....1....9........GN1...1111...1...4....NN..1.........."
    "......................1111111111113333333333333333333311111FFFF9"
    "99999999999GG11.144411333333111...................1F3..?.11111?.";
static const char opcodes_3_14[] =
    "...5..................................13....5.......3..311......"
    ".....XF....1....9...........GN..1...1111..1...4....NN..1........"
    ".555555555555553333333333333333333333311111FFFF119999999999999.."
    "GG11.144411333333111.........................F?..1111....133.1??";

/* In the order of layout.def's columns. */
static const struct version {
    int minor;
    bool free_threaded;
    const char *opcodes;
} versions[] = {
    {8, false, opcodes_3_8},   {9, false, opcodes_3_8},   {10, false, opcodes_3_8},
    {11, false, opcodes_3_11}, {12, false, opcodes_3_12}, {13, false, opcodes_3_13},
    {13, true, opcodes_3_13},  {14, false, opcodes_3_14}, {14, true, opcodes_3_14},
};

enum { FIRST_PUBLISHER = 13, PUBLISHERS = 2, LARGEST_OFFSET = 1 << 20 };

static const struct row {
    uint16_t member;
    uint16_t columns[COUNT_OF(versions) + PUBLISHERS];
} rows[] = {
#define ROW(name, ...) {offsetof(struct py_layout, name), {__VA_ARGS__}},
#include "probe/python/layout.def"
#undef ROW
};

static void set_row(struct py_layout *layout, const struct row *row, uint32_t value) {
    memcpy((char *)layout + row->member, &value, sizeof value);
}

int py_layout_find(int minor, bool free_threaded, struct py_layout *ret) {
    for (size_t column = 0; column < COUNT_OF(versions); column++) {
        const struct version *version = &versions[column];
        if (version->minor != minor || version->free_threaded != free_threaded)
            continue;
        *ret = (struct py_layout){
            .minor = minor, .free_threaded = free_threaded, .opcodes = version->opcodes};
        for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++)
            set_row(ret, row, row->columns[column]);
        return 0;
    }
    return -ENOTSUP;
}

int py_layout_adopt(struct py_layout *layout, const uint64_t published[PY_PUBLISHED_WORDS]) {
    size_t column = COUNT_OF(versions) + (size_t)(layout->minor - FIRST_PUBLISHER);
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!row->columns[column])
            continue;
        uint64_t value = published[row->columns[column] / sizeof *published];
        if (value > LARGEST_OFFSET)
            return -ENOTSUP;
        set_row(layout, row, (uint32_t)value);
    }
    return 0;
}
