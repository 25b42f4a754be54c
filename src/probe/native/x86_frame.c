/* The size of a frame, from the function's code.
 *
 * A function with a frame pointer describes its frame by rbp alone, and /proc gives only rsp. But
 * the distance between them is usually fixed. This file follows every path from the function's
 * entry and notes how deep the stack is at each instruction. Where paths disagree, or after alloca
 * or a realignment, the depth is unknown, and no answer is given. */
#include "probe/native/arch.h"

#if defined(__x86_64__)

#include "base/list.h"
#include "probe/native/x86_decode.h"

#include <string.h>

/* A depth counts the return address, so a real one is at least WORD. */
enum { UNSEEN = 0, VARIES = -1, WORD = 8, DEEPEST = 1 << 30, LARGEST_FUNCTION = 1 << 20 };

struct flow {
    struct arena arena;
    const uint8_t *code;
    size_t size;
    int *depth; /* Before the instruction at each offset. */
    int_list to_visit;
    int rbp_depth;   /* Where the frame pointer points. */
    int probe_depth; /* Where a stack-probing loop ends. */
    int table_depth; /* At jumps through a table. */
};

static int merged(int old, int depth) {
    return old == UNSEEN || old == depth ? depth : VARIES;
}

static int deeper(int depth, int64_t bytes) {
    return depth >= WORD && depth + bytes >= WORD && depth + bytes < DEEPEST ? (int)(depth + bytes)
                                                                             : VARIES;
}

static void reach(struct flow *flow, int64_t offset, int depth) {
    if (offset < 0 || (size_t)offset >= flow->size)
        return;
    depth = merged(flow->depth[offset], depth);
    if (depth != flow->depth[offset]) {
        flow->depth[offset] = depth;
        *LIST_PUSH(&flow->arena, flow->to_visit) = (int)offset;
    }
}

static bool in_group(const struct x86_instruction *in, int opcode, int member) {
    return in->opcode == opcode && (in->reg & 7) == member;
}

static bool moves(const struct x86_instruction *in, int from, int to) {
    return (in->opcode == 0x89 && in->reg == from && in->rm == to) ||
           (in->opcode == 0x8b && in->rm == from && in->reg == to);
}

/* The register that an integer instruction of full width writes, or X86_NONE. */
static int destination(const struct x86_instruction *in) {
    int op = in->opcode;
    if (op < 0x38) /* Arithmetic, in both directions. */
        return (op & 7) == 1 ? in->rm : (op & 7) == 3 ? in->reg : X86_NONE;
    if (op == 0x63 || op == 0x69 || op == 0x6b || op == 0x8b || op == 0x8d ||
        (op & ~15) == X86_0F + 0x40 || (op == 0x87 && in->reg == X86_RSP))
        return in->reg;
    if (op == 0x81 || op == 0x83)
        return (in->reg & 7) == 7 ? X86_NONE : in->rm;
    if (op == 0x87 || op == 0x89 || op == 0x94 || op == 0x5c || op == 0xbc || op == 0xc1 ||
        op == 0xc7 || op == 0xd1 || op == 0xd3 || op == 0xf7 || op == 0xff)
        return in->rm;
    return X86_NONE;
}

static int depth_after_writing_rsp(const struct flow *flow, const struct x86_instruction *in,
                                   int depth) {
    if (in_group(in, 0x81, 5) || in_group(in, 0x83, 5))
        return deeper(depth, in->immediate);
    if (in_group(in, 0x81, 0) || in_group(in, 0x83, 0))
        return deeper(depth, -in->immediate);
    if (in->opcode == 0x8d && in->base == X86_RSP)
        return deeper(depth, -in->displacement);
    if ((in->opcode == 0x8d && in->base == X86_RBP) || moves(in, X86_RBP, X86_RSP))
        return deeper(flow->rbp_depth, -in->displacement);
    return VARIES;
}

static int depth_after(const struct flow *flow, const struct x86_instruction *in, int depth) {
    int op = in->opcode;
    if (destination(in) == X86_RSP)
        return depth_after_writing_rsp(flow, in, depth);
    if ((op & ~7) == 0x50 || op == 0x68 || op == 0x6a || op == 0x9c || in_group(in, 0xff, 6))
        return deeper(depth, WORD);
    if ((op & ~7) == 0x58 || op == 0x8f || op == 0x9d)
        return deeper(depth, -WORD);
    if (op == 0xc9) /* leave */
        return deeper(flow->rbp_depth, -WORD);
    return op == 0xc8 ? VARIES : depth;
}

static bool branches(int op) {
    return (op & ~15) == 0x70 || (op & ~15) == X86_0F + 0x80 || (op & ~3) == 0xe0;
}

static bool ends_path(int op) {
    return op == 0xc2 || op == 0xc3 || op == 0xcc || op == 0xf4 || op == X86_0F + 0x0b ||
           op == X86_0F + 0xb9;
}

/* Under -fstack-clash-protection GCC takes a large frame page by page, until rsp equals r11. */
static bool leaves_probe_loop(struct flow *flow, size_t at) {
    static const uint8_t compare_and_repeat[] = {0x4c, 0x39, 0xdc, 0x75};
    size_t length = sizeof compare_and_repeat;
    if (flow->probe_depth == UNSEEN || flow->size - at < length ||
        memcmp(flow->code + at, compare_and_repeat, length) != 0)
        return false;
    reach(flow, (int64_t)(at + length + 1), flow->probe_depth);
    return true;
}

static bool visit(struct flow *flow, size_t at) {
    struct x86_instruction in;
    if (!x86_decode(flow->code + at, flow->size - at, &in))
        return false;
    if (leaves_probe_loop(flow, at))
        return true;
    int depth = depth_after(flow, &in, flow->depth[at]);
    int64_t next = (int64_t)(at + in.length);
    if (moves(&in, X86_RSP, X86_RBP))
        flow->rbp_depth = merged(flow->rbp_depth, depth);
    if (in.opcode == 0x8d && in.reg == X86_R11 && in.base == X86_RSP)
        flow->probe_depth = deeper(depth, -in.displacement);

    bool jumps = in.opcode == 0xe9 || in.opcode == 0xeb, computed = in_group(&in, 0xff, 4);
    if (computed && depth != WORD) /* With no frame left, it is a tail call. */
        flow->table_depth = merged(flow->table_depth, depth);
    if (jumps || branches(in.opcode))
        reach(flow, next + in.immediate, depth);
    if (!jumps && !computed && !ends_path(in.opcode))
        reach(flow, next, depth);
    return true;
}

static bool follow(struct flow *flow, size_t start, int depth) {
    reach(flow, (int64_t)start, depth);
    while (flow->to_visit.len > 0)
        if (!visit(flow, (size_t)flow->to_visit.at[--flow->to_visit.len]))
            return false;
    return true;
}

static int depth_at(struct flow *flow, size_t offset) {
    if (!follow(flow, 0, WORD))
        return VARIES;
    size_t covering = 0;
    struct x86_instruction in;
    for (size_t at = 0; at < flow->size; at += in.length) {
        if (!x86_decode(flow->code + at, flow->size - at, &in))
            return VARIES;
        if (at <= offset)
            covering = at;
        /* Code that no plain jump reaches, other than padding, is a case of a switch. */
        bool padding = in.opcode == 0x90 || in.opcode == 0xcc || in.opcode == X86_0F + 0x1f;
        if (flow->depth[at] == UNSEEN && flow->table_depth != UNSEEN && !padding &&
            !follow(flow, at, flow->table_depth))
            return VARIES;
    }
    return flow->table_depth == VARIES ? VARIES : flow->depth[covering];
}

uint32_t arch_frame_size(const uint8_t *code, size_t size, size_t offset) {
    if (offset >= size || size > LARGEST_FUNCTION)
        return 0;
    struct flow flow = {.code = code, .size = size};
    flow.depth = ARENA_ARRAY(&flow.arena, int, size);
    int depth = depth_at(&flow, offset);
    arena_release(&flow.arena);
    return depth >= WORD && flow.rbp_depth >= WORD ? (uint32_t)depth : 0;
}

bool arch_ends_with_call(const uint8_t *code, size_t size) {
    enum { LONGEST_CALL = 7 }; /* Without prefixes, which do not change where it ends. */
    for (size_t length = 2; length <= MIN(size, (size_t)LONGEST_CALL); length++) {
        struct x86_instruction in;
        if (x86_decode(code + size - length, length, &in) && in.length == length &&
            (in.opcode == 0xe8 || in_group(&in, 0xff, 2)))
            return true;
    }
    return false;
}

#endif
