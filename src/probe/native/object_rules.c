/* Turns DWARF call frame information into rules that need no DWARF to follow. */
#include "probe/native/object.h"
#include "probe/native/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

enum { BASE_NONE = BASE_FRAME + 1, TERM_STACK = 8 };

/* A value in terms of what is unknown until there is a thread: base + offset, or if `loaded`, the
 * word at that address plus `addend`. */
struct term {
    unsigned base;
    bool loaded;
    uint64_t offset, addend;
};

static bool operand_term(const Dwarf_Op *op, uint64_t address, struct term *ret) {
    uint64_t number, offset = 0;
    if (op->atom == DW_OP_call_frame_cfa) {
        *ret = (struct term){.base = BASE_FRAME};
        return true;
    }
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        *ret = (struct term){.base = BASE_NONE, .offset = (uint64_t)(op->atom - DW_OP_lit0)};
        return true;
    }
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        number = (uint64_t)(op->atom - DW_OP_breg0);
        offset = op->number;
    } else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
        number = op->number;
        offset = op->atom == DW_OP_bregx ? op->number2 : 0;
    } else {
        return false;
    }
    /* The rule for x86's procedure linkage table tests the pc's low bits, which loading keeps. */
    bool is_pc = ARCH_MACHINE == EM_X86_64 && number == ARCH_RETURN;
    *ret = (struct term){.base = is_pc ? BASE_NONE : (unsigned)number,
                         .offset = offset + (is_pc ? address : 0)};
    return number < ARCH_REGISTERS;
}

static bool combine(uint8_t atom, struct term *left, uint64_t right) {
    if (atom == DW_OP_plus || atom == DW_OP_plus_uconst) {
        *(left->loaded ? &left->addend : &left->offset) += right;
        return true;
    }
    if (left->base != BASE_NONE || left->loaded)
        return false;
    if (atom == DW_OP_and)
        left->offset &= right;
    else if (atom == DW_OP_ge)
        left->offset = left->offset >= right;
    else if (atom == DW_OP_shl && right < 64)
        left->offset <<= right;
    else
        return false;
    return true;
}

/* Covers what compilers, linkers and signal trampolines emit. */
static bool evaluate(const Dwarf_Op *ops, size_t count, uint64_t address, struct term *ret) {
    struct term stack[TERM_STACK];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count && op->atom != DW_OP_stack_value; op++) {
        if (depth < TERM_STACK && operand_term(op, address, &stack[depth])) {
            depth++;
            continue;
        }
        if (depth == 0)
            return false;
        struct term *top = &stack[depth - 1];
        if (op->atom == DW_OP_deref && !top->loaded)
            top->loaded = true;
        else if (op->atom == DW_OP_plus_uconst)
            combine(op->atom, top, op->number);
        else if (depth > 1 && top->base == BASE_NONE && !top->loaded &&
                 combine(op->atom, top - 1, top->offset))
            depth--;
        else
            return false;
    }
    if (depth == 0 || stack[depth - 1].base == BASE_NONE)
        return false;
    *ret = stack[depth - 1];
    return (int64_t)ret->offset == (int32_t)ret->offset;
}

static struct recipe recipe_of(struct term term) {
    return (struct recipe){term.loaded ? RECIPE_LOAD : RECIPE_SUM, (uint8_t)term.base,
                           (int32_t)term.offset};
}

static void read_register(Dwarf_Frame *frame, int number, uint64_t address,
                          struct unwind_rule *rule) {
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return;
    if (count == 0) {
        /* libdw's defaults miss some callee-saved registers, so the ABI decides. */
        bool undefined = ops != NULL;
        if (number == ARCH_RETURN && undefined)
            rule->outermost = true;
        else if (number == ARCH_RETURN || (ARCH_CALLEE_SAVED & REGISTER_BIT(number)))
            rule->registers[number].kind = RECIPE_UNCHANGED;
        return;
    }
    struct term term;
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[0].atom == DW_OP_regx;
    if (!evaluate(ops, count, address, &term) || term.addend || (term.loaded && !is_value))
        return;
    term.loaded |= !is_value;
    rule->registers[number] = recipe_of(term);
}

static bool read_rule(Dwarf_CFI *cfi, uint64_t address, struct unwind_rule *rule) {
    SCOPED_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops;
    size_t count;
    struct term term;
    bool signal;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0 ||
        dwarf_frame_info(frame, NULL, NULL, &signal) != ARCH_RETURN ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || !evaluate(ops, count, address, &term))
        return false;
    rule->frame = recipe_of(term);
    rule->frame_addend = (int32_t)term.addend;
    rule->signal = signal;
    for (int number = 0; number < ARCH_REGISTERS; number++)
        read_register(frame, number, address, rule);
    return true;
}

/* The search table of .eh_frame_hdr, in the one encoding that linkers use. */
struct function_table {
    uint8_t version, frame_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, description; /* From the table's own address. */
    } entries[];
};

static const struct function_table *function_table(const struct object *object,
                                                   uint64_t *ret_address) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME)
            continue;
        const struct function_table *table =
            (const void *)object_bytes(object, segment.p_vaddr, segment.p_filesz);
        if (!table || (uintptr_t)table % 4 || segment.p_filesz < sizeof *table ||
            (table->frame_encoding & 7) != DW_EH_PE_udata4 ||
            table->count_encoding != DW_EH_PE_udata4 ||
            table->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || table->count == 0 ||
            table->count > (segment.p_filesz - sizeof *table) / sizeof table->entries[0])
            return NULL;
        *ret_address = segment.p_vaddr;
        return table;
    }
    return NULL;
}

/* libdw does not tell which function a rule belongs to, and a stripped file has no symbol for it.
 */
static bool find_function(const struct object *object, uint64_t address, uint64_t *ret_start,
                          uint32_t *ret_size) {
    uint64_t base;
    const struct function_table *table = function_table(object, &base);
    if (!table)
        return false;
    size_t low = 0, high = table->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(base + (uint64_t)table->entries[middle].start <= address ? &low : &high) = middle;
    }
    struct {
        uint32_t length, common;
        int32_t start; /* From this field. */
        uint32_t size;
    } description;
    uint64_t start = base + (uint64_t)table->entries[low].start;
    uint64_t place = base + (uint64_t)table->entries[low].description;
    const uint8_t *bytes = object_bytes(object, place, sizeof description);
    if (!bytes)
        return false;
    memcpy(&description, bytes, sizeof description);
    if (place + offsetof(__typeof__(description), start) + (uint64_t)description.start != start)
        return false;
    *ret_start = start;
    *ret_size = description.size;
    return true;
}

static uint32_t frame_size(const struct object *object, Dwarf_CFI *cfi, uint64_t address) {
    uint64_t start;
    uint32_t size;
    struct unwind_rule entry = {0};
    /* The cold part of a function is entered with the frame already made. */
    if (!find_function(object, address, &start, &size) || !read_rule(cfi, start, &entry) ||
        entry.frame.base != ARCH_SP || entry.frame.offset > (int32_t)sizeof address)
        return 0;
    const uint8_t *code = object_bytes(object, start, size);
    return code ? arch_frame_size(code, size, address - start) : 0;
}

static bool ends_a_call(const struct object *object, uint64_t address) {
    enum { ENOUGH = 8 };
    const uint8_t *code = object_bytes(object, address + 1 - ENOUGH, ENOUGH);
    return code && arch_ends_with_call(code, ENOUGH);
}

void object_rules(const struct object *object, struct addresses addresses, struct buf *answer) {
    Dwarf_CFI *cfi = object->elf ? dwarf_getcfi_elf(object->elf) : NULL;
    Dwarf *dwarf = NULL;
    for (size_t i = 0; i < addresses.len; i++) {
        uint64_t address = addresses.at[i];
        struct unwind_rule rule;
        memset(&rule, 0, sizeof rule);
        if (read_rule(cfi, address, &rule)) {
            if (rule.frame.kind == RECIPE_SUM && rule.frame.base == ARCH_FP)
                rule.frame_size = frame_size(object, cfi, address);
        } else if (object_section(object, ".debug_frame", NULL)) {
            dwarf = dwarf ? dwarf : dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
            read_rule(dwarf_getcfi(dwarf), address, &rule);
        }
        rule.ends_a_call = ends_a_call(object, address);
        buf_add(answer, &rule, sizeof rule);
    }
    dwarf_end(dwarf);
    dwarf_cfi_end(cfi);
}
