#include "probe/native/x86_decode.h"

#include <string.h>

/* What follows each opcode, 16 to a row:
 *   .  nothing        b  1 byte          z  2 or 4 bytes       v  2, 4 or 8 bytes
 *   m  ModRM          B  ModRM, 1 byte   Z  ModRM, 2 or 4      a  an address
 *   w  2 bytes        e  3 bytes         d  4 bytes            r  nothing; it names a register
 *   p  a prefix       x  invalid */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp"
                                     "rrrrrrrrrrrrrrrr"
                                     "xxxmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "rrrrrrrr..x....."
                                     "aaaa....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZe.w..bx."
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "p.pp..mm......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmxxmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmxx...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, LONGEST = 15 };

struct cursor {
    const uint8_t *code;
    size_t at, size; /* Reading past `size` gives zeros, and is noticed at the end. */
    int rex;
    bool short_operand, short_address;
};

static int next_byte(struct cursor *cursor) {
    size_t at = cursor->at++;
    return at < cursor->size ? cursor->code[at] : 0;
}

static int64_t next_signed(struct cursor *cursor, int bytes) {
    if (bytes == 0)
        return 0;
    uint64_t value = 0, sign = UINT64_C(1) << (8 * bytes - 1);
    for (int i = 0; i < bytes; i++)
        value |= (uint64_t)next_byte(cursor) << (8 * i);
    return (int64_t)((value ^ sign) - sign);
}

static int extended(const struct cursor *cursor, int number, int rex_bit) {
    return (number & 7) | (cursor->rex & rex_bit ? 8 : 0);
}

/* Steps over the rest of a VEX or EVEX prefix and the opcode after it. */
static char read_vector_opcode(struct cursor *cursor, int prefix) {
    int first = next_byte(cursor);
    int map = prefix == 0xc5 ? 1 : first & 7;
    cursor->at += prefix == 0x62 ? 2 : prefix == 0xc4 ? 1 : 0;
    char form = two_byte_forms[next_byte(cursor)];
    if (map == 0 || map == 4 || map == 7)
        return 'x';
    if (map == 1 && (form == '.' || form == 'B'))
        return form;
    return map == 3 ? 'B' : 'm';
}

/* Reads prefixes and the opcode, and gives the form of what follows. */
static char read_opcode(struct cursor *cursor, int *ret_opcode) {
    int byte = next_byte(cursor);
    for (; one_byte_forms[byte] == 'p'; byte = next_byte(cursor)) {
        cursor->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        cursor->short_operand |= byte == 0x66;
        cursor->short_address |= byte == 0x67;
    }
    *ret_opcode = X86_OTHER;
    if (byte == 0x62 || byte == 0xc4 || byte == 0xc5)
        return read_vector_opcode(cursor, byte);
    if (byte != 0x0f) {
        *ret_opcode = byte;
        return one_byte_forms[byte];
    }
    byte = next_byte(cursor);
    if (byte == 0x38 || byte == 0x3a) {
        cursor->at++;
        return byte == 0x38 ? 'm' : 'B';
    }
    *ret_opcode = X86_0F + byte;
    return two_byte_forms[byte];
}

static void read_operands(struct cursor *cursor, struct x86_instruction *instruction) {
    int modrm = next_byte(cursor), mode = modrm >> 6, base = modrm & 7;
    instruction->reg = extended(cursor, modrm >> 3, REX_R);
    if (mode == 3) {
        instruction->rm = extended(cursor, base, REX_B);
        return;
    }
    bool indexed = false;
    if (base == X86_RSP) {
        int sib = next_byte(cursor);
        indexed = extended(cursor, sib >> 3, REX_X) != X86_RSP;
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == X86_RBP;
    instruction->displacement = next_signed(cursor, baseless || mode == 2 ? 4 : mode);
    if (!baseless && !indexed)
        instruction->base = extended(cursor, base, REX_B);
}

static int immediate_size(const struct cursor *cursor, char form) {
    bool wide = cursor->rex & REX_W;
    int word = cursor->short_operand && !wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return word;
    case 'v':
        return wide ? 8 : word;
    case 'a':
        return cursor->short_address ? 4 : 8;
    default:
        return 0;
    }
}

bool x86_decode(const uint8_t *code, size_t size, struct x86_instruction *ret) {
    struct cursor cursor = {.code = code, .size = size < LONGEST ? size : LONGEST};
    struct x86_instruction found = {.reg = X86_NONE, .rm = X86_NONE, .base = X86_NONE};
    char form = read_opcode(&cursor, &found.opcode);
    if (form == 'm' || form == 'B' || form == 'Z')
        read_operands(&cursor, &found);
    else if (form == 'r' || form == 'v')
        found.rm = extended(&cursor, found.opcode, REX_B);
    /* Of this group, only `test` has an immediate. */
    if ((found.opcode == 0xf6 || found.opcode == 0xf7) && (found.reg & 7) < 2)
        form = found.opcode == 0xf6 ? 'B' : 'Z';
    found.immediate = next_signed(&cursor, immediate_size(&cursor, form));
    found.length = cursor.at;
    if (form == 'x' || cursor.at > cursor.size)
        return false;
    *ret = found;
    return true;
}
