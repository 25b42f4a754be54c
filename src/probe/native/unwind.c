#include "probe/native/unwind.h"

#include "base/hash.h"

static bool is_known(const struct registers *registers, unsigned number) {
    return number < ARCH_REGISTERS && (registers->known & REGISTER_BIT(number));
}

/* The copied bytes at `address`, or NULL unless all of them are there. */
static const char *stack_bytes(const struct thread_copy *copy, uint64_t address, uint64_t size) {
    uint64_t offset = address - copy->address;
    bool inside = offset < copy->stack.len && size <= copy->stack.len - offset;
    return inside ? copy->stack.data + offset : NULL;
}

/* `frame` is NULL while the frame address itself is being worked out. */
static bool follow(const struct thread_copy *copy, const struct registers *registers,
                   const uint64_t *frame, struct recipe recipe, uint64_t *ret) {
    uint64_t value = (uint64_t)(int64_t)recipe.offset;
    if (recipe.kind != RECIPE_SUM && recipe.kind != RECIPE_LOAD)
        return false;
    if (recipe.base == BASE_FRAME && frame)
        value += *frame;
    else if (is_known(registers, recipe.base))
        value += registers->value[recipe.base];
    else
        return false;
    if (recipe.kind == RECIPE_LOAD) {
        const char *slot = stack_bytes(copy, value, sizeof value);
        if (!slot)
            return false;
        memcpy(&value, slot, sizeof value);
    }
    *ret = value;
    return true;
}

/* During a call, a function's variables are in its frame or in the registers that it saved on
 * entry; the other callee-saved registers are still its callers'. Between calls they can be
 * anywhere. */
static uint64_t frame_state(const struct thread_copy *copy, const struct registers *registers,
                            bool in_call, const struct unwind_rule *rule, uint64_t frame) {
    uint64_t low = registers->value[ARCH_SP] - (in_call ? 0 : ARCH_RED_ZONE);
    const char *bytes = stack_bytes(copy, low, frame - low);
    if (!bytes || !is_known(registers, ARCH_SP))
        return 0;
    uint64_t hash = hash_bytes(0, bytes, frame - low);
    for (unsigned number = 0; number < ARCH_REGISTERS; number++) {
        bool owned = (ARCH_CALLEE_SAVED & REGISTER_BIT(number)) &&
                     rule->registers[number].kind != RECIPE_UNCHANGED;
        if (number == rule->frame.base || (in_call && !owned))
            continue;
        if (is_known(registers, number))
            hash = hash_number(hash, registers->value[number]);
        else if (owned)
            return 0;
    }
    return hash ? hash : 1;
}

bool unwind_step(const struct thread_copy *copy, const struct registers *registers, bool in_call,
                 const struct unwind_rule *rule, struct unwind_step *ret) {
    struct unwind_step step = {0};
    uint64_t sp = registers->value[ARCH_SP], frame;
    struct recipe saved_fp = rule->registers[ARCH_FP];
    if (follow(copy, registers, NULL, rule->frame, &frame)) {
        frame += (uint64_t)(int64_t)rule->frame_addend;
    } else if (rule->frame_size) {
        frame = sp + rule->frame_size;
        step.inferred = true;
    } else if (ARCH_FRAME_RECORDS && is_known(registers, ARCH_FP) && saved_fp.kind == RECIPE_LOAD &&
               saved_fp.base == BASE_FRAME) {
        frame = registers->value[ARCH_FP] - (uint64_t)(int64_t)saved_fp.offset;
        step.inferred = true;
    } else {
        return false;
    }
    if (!rule->signal && (frame < sp || (frame == sp && in_call)))
        return false;

    struct registers *caller = &step.caller;
    for (unsigned number = 0; number < ARCH_REGISTERS; number++) {
        struct recipe recipe = rule->registers[number];
        /* An epilogue has restored what it has popped, though the rule seldom says so. */
        bool popped = recipe.kind == RECIPE_LOAD && recipe.base == BASE_FRAME && !in_call &&
                      !rule->signal && frame + (uint64_t)(int64_t)recipe.offset < sp;
        if (recipe.kind == RECIPE_UNCHANGED || popped)
            recipe = (struct recipe){RECIPE_SUM, (uint8_t)number, 0};
        if (follow(copy, registers, &frame, recipe, &caller->value[number]))
            caller->known |= REGISTER_BIT(number);
    }
    if (!is_known(caller, ARCH_RETURN))
        return false;
    caller->pc = caller->value[ARCH_RETURN] & ARCH_CODE_BITS;
    caller->value[ARCH_SP] = frame;
    caller->known = (caller->known & ~REGISTER_BIT(ARCH_RETURN)) | REGISTER_BIT(ARCH_SP);
    step.state = rule->signal ? 0 : frame_state(copy, registers, in_call, rule, frame);
    *ret = step;
    return true;
}

bool unwind_skip(const struct thread_copy *copy, uint64_t *offset, struct unwind_step *ret) {
    /* What calls a system call's wrapper has a small frame. Further up, the records that earlier
     * calls have left behind could name any function. */
    enum { REACH = 256 };
    uint64_t record[2];
    while (ARCH_FRAME_RECORDS && *offset < REACH) {
        uint64_t place = copy->registers.value[ARCH_SP] + *offset;
        const char *bytes = stack_bytes(copy, place, sizeof record);
        if (!bytes)
            return false;
        *offset += sizeof *record;
        memcpy(record, bytes, sizeof record);
        if (record[0] < place + sizeof record || record[0] % sizeof *record ||
            !stack_bytes(copy, record[0], sizeof record))
            continue;
        *ret = (struct unwind_step){
            .caller = {.pc = record[1] & ARCH_CODE_BITS,
                       .known = REGISTER_BIT(ARCH_FP),
                       .value = {[ARCH_FP] = record[0], [ARCH_SP] = place + sizeof record}},
            .inferred = true};
        return true;
    }
    return false;
}
