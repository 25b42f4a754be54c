#include "probe/native/arch.h"

#include "base/scope.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#if defined(__x86_64__)

/* The kernel's own code for "repeat the call, unless a signal handler runs first". */
enum { ERESTARTNOHAND = 514 };

int arch_take_registers(pid_t tid, struct registers *ret) {
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) < 0)
        return last_error();
    /* A close that failed has released its descriptor, which may be another file's by now. */
    if ((int64_t)r.orig_rax >= 0 && r.orig_rax != SYS_close && (int64_t)r.rax == -EINTR)
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
    *ret = (struct registers){
        .pc = r.rip,
        .known = REGISTER_BIT(ARCH_RETURN) - 1,
        .value = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
                  r.r12, r.r13, r.r14, r.r15},
    };
    return 0;
}

struct registers arch_sampled_registers(const uint64_t *values) {
    enum { AX, BX, CX, DX, SI, DI, BP, SP, IP, R8 };
    struct registers registers = {
        .pc = values[IP],
        .known = REGISTER_BIT(ARCH_RETURN) - 1,
        .value = {values[AX], values[DX], values[CX], values[BX], values[SI], values[DI],
                  values[BP], values[SP]},
    };
    memcpy(registers.value + ARCH_SP + 1, values + R8, 8 * sizeof *values);
    return registers;
}

#elif defined(__aarch64__)

/* By the time of the stop this kernel has forgotten the call and overwritten its first argument, so
 * an EINTR cannot be undone here. */
int arch_take_registers(pid_t tid, struct registers *ret) {
    struct user_regs_struct r;
    struct iovec vector = {&r, sizeof r};
    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &vector) < 0)
        return last_error();
    if (vector.iov_len != sizeof r)
        return -ENOEXEC;
    *ret = (struct registers){.pc = r.pc, .known = REGISTER_BIT(ARCH_REGISTERS) - 1};
    memcpy(ret->value, r.regs, sizeof r.regs);
    ret->value[ARCH_SP] = r.sp;
    return 0;
}

struct registers arch_sampled_registers(const uint64_t *values) {
    struct registers registers = {.pc = values[ARCH_REGISTERS],
                                  .known = REGISTER_BIT(ARCH_REGISTERS) - 1};
    memcpy(registers.value, values, sizeof registers.value);
    return registers;
}

bool arch_ends_with_call(const uint8_t *code, size_t size) {
    uint32_t word;
    if (size < sizeof word)
        return false;
    memcpy(&word, code + size - sizeof word, sizeof word);
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000; /* bl, blr */
}

/* GCC describes fixed frames from the stack pointer here, so there is seldom anything to find. */
uint32_t arch_frame_size(const uint8_t *code, size_t size, size_t offset) {
    (void)code, (void)size, (void)offset;
    return 0;
}

#endif
