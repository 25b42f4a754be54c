#include "probe/python/symbols.h"

#include <elf.h>
#include <string.h>

enum { MAX_SEGMENTS = 64, MAX_TAGS = 512, MAX_CHAIN = 1024 };

static void read_tags(struct symbols *symbols, uint64_t dynamic) {
    Elf64_Dyn tag;
    for (size_t i = 0; i < MAX_TAGS; i++) {
        if (!remote_read(symbols->remote, dynamic + i * sizeof tag, &tag, sizeof tag) ||
            tag.d_tag == DT_NULL)
            return;
        /* glibc relocates these in place, once it gets to them; musl never does. */
        uint64_t address = tag.d_un.d_ptr + (tag.d_un.d_ptr < symbols->bias ? symbols->bias : 0);
        if (tag.d_tag == DT_SYMTAB)
            symbols->table = address;
        else if (tag.d_tag == DT_STRTAB)
            symbols->names = address;
        else if (tag.d_tag == DT_GNU_HASH)
            symbols->gnu_hash = address;
        else if (tag.d_tag == DT_HASH)
            symbols->sysv_hash = address;
    }
}

bool symbols_open(struct remote *remote, uint64_t base, struct symbols *ret) {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!remote_read(remote, base, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MAX_SEGMENTS ||
        !remote_read(remote, base + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;

    struct symbols symbols = {.remote = remote};
    uint64_t dynamic = 0, loader = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            symbols.bias = base - segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            dynamic = segment->p_vaddr;
        if (segment->p_type == PT_INTERP)
            loader = segment->p_vaddr;
    }
    if (!dynamic)
        return false;
    symbols.loader = loader ? symbols.bias + loader : 0;
    read_tags(&symbols, symbols.bias + dynamic);
    *ret = symbols;
    return true;
}

static uint64_t address_if_named(const struct symbols *symbols, uint64_t index, const char *name) {
    Elf64_Sym symbol;
    char found[64];
    if (!remote_read(symbols->remote, symbols->table + index * sizeof symbol, &symbol,
                     sizeof symbol) ||
        symbol.st_shndx == SHN_UNDEF ||
        !remote_string(symbols->remote, symbols->names + symbol.st_name, found, sizeof found))
        return 0;
    return strcmp(found, name) == 0 ? symbols->bias + symbol.st_value : 0;
}

static uint64_t find_gnu(const struct symbols *symbols, const char *name) {
    struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } header;
    if (!remote_read(symbols->remote, symbols->gnu_hash, &header, sizeof header) || !header.buckets)
        return 0;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;

    uint64_t buckets = symbols->gnu_hash + sizeof header + UINT64_C(8) * header.filter_words;
    uint64_t chains = buckets + UINT64_C(4) * header.buckets;
    uint64_t index = remote_u32(symbols->remote, buckets + UINT64_C(4) * (hash % header.buckets));
    for (int step = 0; index && step < MAX_CHAIN; step++, index++) {
        uint32_t link = remote_u32(symbols->remote, chains + 4 * (index - header.first_symbol));
        uint64_t address = (link | 1) == (hash | 1) ? address_if_named(symbols, index, name) : 0;
        if (address || link & 1)
            return address;
    }
    return 0;
}

static uint64_t find_sysv(const struct symbols *symbols, const char *name) {
    uint64_t count = remote_u32(symbols->remote, symbols->sysv_hash);
    if (!count)
        return 0;
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (uint8_t)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }

    uint64_t buckets = symbols->sysv_hash + 8, chains = buckets + 4 * count;
    uint64_t index = remote_u32(symbols->remote, buckets + 4 * (hash % count));
    for (int step = 0; index && step < MAX_CHAIN; step++) {
        uint64_t address = address_if_named(symbols, index, name);
        if (address)
            return address;
        index = remote_u32(symbols->remote, chains + 4 * index);
    }
    return 0;
}

uint64_t symbols_find(const struct symbols *symbols, const char *name) {
    return symbols->gnu_hash ? find_gnu(symbols, name) : find_sysv(symbols, name);
}
