/* Finds the `for` loops in bytecode, and the names that it uses as globals. */
#include "probe/python/reader.h"

#include <string.h>

static size_t cache_units(const struct py_layout *layout, char opcode) {
    if (opcode == OPCODE_FOR_ITER)
        return layout->for_iter_caches;
    if (opcode == OPCODE_LOAD_GLOBAL)
        return layout->load_global_caches;
    if (opcode >= '1' && opcode <= '9')
        return (size_t)(opcode - '0');
    return opcode >= 'a' && opcode <= 'f' ? (size_t)(opcode - 'a') + 10 : 0;
}

struct py_scan py_scan_bytecode(struct arena *arena, const struct py_layout *layout,
                                const uint8_t *bytecode, size_t size, size_t name_count) {
    struct py_scan scan = {.is_global = ARENA_ARRAY(arena, bool, name_count)};
    uint32_t jump_unit = layout->minor >= 10 ? 2 : 1;
    uint32_t argument = 0;
    for (size_t at = 0, next; at + 1 < size; at = next) {
        char opcode = layout->opcodes[bytecode[at]];
        next = at + 2 + 2 * cache_units(layout, opcode);
        argument = argument << 8 | bytecode[at + 1];
        if (opcode == OPCODE_EXTENDED_ARG)
            continue;
        if (opcode == OPCODE_HIDDEN) {
            /* Caches can no longer be told from instructions: any name may be a global. */
            memset(scan.is_global, true, name_count);
            break;
        }
        if (opcode == OPCODE_FOR_ITER)
            *LIST_PUSH(arena, scan.loops) =
                (struct py_loop){(uint32_t)at, (uint32_t)next + argument * jump_unit};
        if (opcode == OPCODE_LOAD_GLOBAL && layout->minor >= 11)
            argument >>= 1;
        if ((opcode == OPCODE_LOAD_GLOBAL || opcode == OPCODE_NAME) && argument < name_count)
            scan.is_global[argument] = true;
        argument = 0;
    }
    return scan;
}
