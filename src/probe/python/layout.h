/* What differs between CPython versions, as data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The characters of py_layout.opcodes. Any other is an instruction of no interest: a hexadecimal
 * digit counts the cache units that follow it, and a dot means none. */
enum py_opcode {
    OPCODE_FOR_ITER = 'F',
    OPCODE_LOAD_GLOBAL = 'G',
    OPCODE_NAME = 'N', /* Another use of a global or module-level name. */
    OPCODE_EXTENDED_ARG = 'X',
    OPCODE_HIDDEN = '?', /* A tracer or the JIT has replaced it, so its length is unknown. */
};

struct py_layout {
    int minor;
    bool free_threaded;
    const char *opcodes;
#define ROW(name, ...) uint32_t name;
#include "probe/python/layout.def"
#undef ROW
};

/* The layout of CPython 3.`minor`, or -ENOTSUP. */
int py_layout_find(int minor, bool free_threaded, struct py_layout *ret);

enum { PY_PUBLISHED_WORDS = 96 };

/* Takes over the offsets in a copy of _Py_DebugOffsets, which exists from 3.13. */
int py_layout_adopt(struct py_layout *layout, const uint64_t published[PY_PUBLISHED_WORDS]);
