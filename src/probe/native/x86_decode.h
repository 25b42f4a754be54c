/* Splits x86-64 machine code into instructions, without knowing what most of them do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { X86_RSP = 4, X86_RBP = 5, X86_R11 = 11, X86_NONE = -1 };
/* Added to the last byte of the opcode. X86_OTHER stands for all three-byte and vector maps. */
enum { X86_0F = 0x100, X86_OTHER = 0x200 };

struct x86_instruction {
    size_t length;
    int opcode;
    int reg;  /* The register in ModRM.reg, whose low 3 bits extend some opcodes; or X86_NONE. */
    int rm;   /* The register in ModRM.rm or in the opcode itself; X86_NONE for memory. */
    int base; /* For a memory operand that is just base + displacement; else X86_NONE. */
    int64_t displacement, immediate;
};

/* Decodes the instruction at `code`; false if it is invalid or longer than `size`. */
bool x86_decode(const uint8_t *code, size_t size, struct x86_instruction *ret);
