/* Names many addresses in one pass over a symbol table. The table is read in pieces, and only the
 * names that are wanted: for PyTorch those two sections take 10 and 70 MB. */
#include "probe/native/demangle.h"
#include "probe/native/object.h"
#include "probe/native/protocol.h"

#include <string.h>

enum { SYMBOLS_AT_ONCE = 2048, LONGEST_SYMBOL = 4096 };

struct naming {
    const struct object *object;
    GElf_Shdr strings;
    struct addresses addresses;
    struct arena *arena;
    struct choice {
        Elf64_Sym symbol;
        const char *name;
    } * best; /* For each address. */
};

static const char *read_name(const struct naming *naming, const Elf64_Sym *symbol) {
    char name[LONGEST_SYMBOL];
    if (symbol->st_name >= naming->strings.sh_size)
        return NULL;
    ssize_t got = pread(naming->object->fd, name, sizeof name,
                        (off_t)(naming->strings.sh_offset + symbol->st_name));
    if (got <= 0 || !name[0])
        return NULL;
    return arena_strndup(naming->arena, name, strnlen(name, (size_t)got));
}

/* Among aliases, lower is better: `read` before `__read`, and `PMPI_Recv` before weak `MPI_Recv`.
 */
static size_t obscurity(const struct choice *choice) {
    unsigned binding = ELF64_ST_BIND(choice->symbol.st_info);
    size_t underscores = MIN(strspn(choice->name, "_"), 3);
    size_t kind = (binding == STB_LOCAL ? 8 : 0) + 2 * underscores + (binding == STB_WEAK);
    return kind * LONGEST_SYMBOL + strcspn(choice->name, "@");
}

static bool is_better(const struct choice *choice, const struct choice *best) {
    if (!best->name)
        return true;
    if (choice->symbol.st_size != best->symbol.st_size)
        return choice->symbol.st_size < best->symbol.st_size;
    return obscurity(choice) < obscurity(best);
}

static void consider(struct naming *naming, const Elf64_Sym *symbol) {
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF)
        return;
    struct choice choice = {*symbol, NULL};
    struct addresses addresses = naming->addresses;
    for (size_t i = addresses_from(addresses, symbol->st_value);
         i < addresses.len && addresses.at[i] - symbol->st_value < symbol->st_size; i++) {
        choice.name = choice.name ? choice.name : read_name(naming, symbol);
        if (choice.name && is_better(&choice, &naming->best[i]))
            naming->best[i] = choice;
    }
}

static void scan(struct naming *naming, const GElf_Shdr *table) {
    Elf64_Sym *symbols = ARENA_ARRAY(naming->arena, Elf64_Sym, SYMBOLS_AT_ONCE);
    for (uint64_t done = 0; done < table->sh_size;) {
        size_t size = MIN(table->sh_size - done, SYMBOLS_AT_ONCE * sizeof *symbols);
        ssize_t got = pread(naming->object->fd, symbols, size, (off_t)(table->sh_offset + done));
        if (got < (ssize_t)sizeof *symbols)
            return;
        size_t count = (size_t)got / sizeof *symbols;
        for (size_t i = 0; i < count; i++)
            consider(naming, &symbols[i]);
        done += count * sizeof *symbols;
    }
}

void object_names(const struct object *object, struct addresses addresses, struct buf *answer) {
    SCOPED_ARENA struct arena arena = {0};
    struct naming naming = {.object = object, .addresses = addresses, .arena = &arena};
    naming.best = ARENA_ARRAY(&arena, struct choice, addresses.len);
    GElf_Shdr table;
    if ((object_section(object, ".symtab", &table) || object_section(object, ".dynsym", &table)) &&
        gelf_getshdr(elf_getscn(object->elf, table.sh_link), &naming.strings))
        scan(&naming, &table);
    for (size_t i = 0; i < addresses.len; i++) {
        const struct choice *best = &naming.best[i];
        uint64_t before = addresses.at[i] - best->symbol.st_value;
        struct reach reach = {0};
        if (best->name)
            reach = (struct reach){before, best->symbol.st_size - before};
        const char *name = best->name ? demangle(&arena, best->name) : "";
        buf_add(answer, &reach, sizeof reach);
        buf_add(answer, name, strlen(name) + 1);
    }
}
