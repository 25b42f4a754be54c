/* What the unwinder must know about the processor. Registers go by their DWARF numbers. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

#if defined(__x86_64__)
enum { ARCH_MACHINE = EM_X86_64, ARCH_REGISTERS = 17, ARCH_RED_ZONE = 128 };
enum { ARCH_FP = 6, ARCH_SP = 7, ARCH_RETURN = 16, ARCH_FRAME_RECORDS = false };
#define ARCH_CALLEE_SAVED UINT64_C(0xf048) /* rbx, rbp, r12 to r15 */
#define ARCH_CODE_BITS UINT64_MAX
#define ARCH_SAMPLED UINT64_C(0xff01ff) /* In perf's numbers: rax to rip, and r8 to r15. */
#elif defined(__aarch64__)
enum { ARCH_MACHINE = EM_AARCH64, ARCH_REGISTERS = 32, ARCH_RED_ZONE = 0 };
enum { ARCH_FP = 29, ARCH_RETURN = 30, ARCH_SP = 31 };
/* The ABI has the frame pointer point at its own saved value, with the return address next. */
enum { ARCH_FRAME_RECORDS = true };
#define ARCH_CALLEE_SAVED UINT64_C(0x3ff80000)  /* x19 to x29 */
#define ARCH_CODE_BITS UINT64_C(0xffffffffffff) /* The rest may hold a pointer's signature. */
#define ARCH_SAMPLED UINT64_C(0x1ffffffff)      /* In perf's numbers: x0 to x30, sp and pc. */
#else
#error "Native stacks are not ported to this processor."
#endif

struct registers {
    uint64_t pc;
    uint64_t known; /* One bit for each value. */
    uint64_t value[ARCH_REGISTERS];
};

/* Reads the registers of a thread in a ptrace stop. If the stop made a system call fail with EINTR,
 * it also arranges for the kernel to repeat that call. */
int arch_take_registers(pid_t tid, struct registers *ret);
/* From a perf sample, which has a value for each bit of ARCH_SAMPLED. */
struct registers arch_sampled_registers(const uint64_t *values);

/* Whether the last of `size` bytes of code can be the end of a call instruction. */
bool arch_ends_with_call(const uint8_t *code, size_t size);

/* How far a function's frame address lies above the stack pointer, at the instruction that covers
 * code[offset]. `code` is the whole function. Gives 0 unless it sets up a frame pointer
 * and all paths to that place agree. */
uint32_t arch_frame_size(const uint8_t *code, size_t size, size_t offset);
