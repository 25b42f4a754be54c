/* Source lines and inlined calls. Only the compilation units that hold an address are parsed. */
#include "base/list.h"
#include "base/text.h"
#include "probe/native/demangle.h"
#include "probe/native/object.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

enum {
    /* libdw inflates every compressed section before it answers anything. This admits a program,
     * but not a distribution's debug file for its C library. */
    INFLATED_LIMIT = 8 << 20,
    SCOPE_DEPTH = 64,
    MOST_PLACES = 16,
};

struct place {
    const char *file, *function;
    int32_t line;
};

typedef LIST(struct place) place_list;
typedef LIST(Dwarf_Die) die_list;

static bool is_cheap_to_open(const struct object *object) {
    uint64_t inflated = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
        GElf_Chdr header;
        if (gelf_getchdr(section, &header))
            inflated += MIN(header.ch_size, (uint64_t)INFLATED_LIMIT);
    }
    return inflated < INFLATED_LIMIT;
}

/* Appends the inlined calls under `parent` that hold `address`, outermost first. */
static bool find_inlined(struct arena *arena, Dwarf_Die *parent, uint64_t address, int depth,
                         die_list *calls) {
    Dwarf_Die die;
    if (depth == SCOPE_DEPTH || dwarf_child(parent, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
                       tag == DW_TAG_lexical_block;
        if (is_code && dwarf_haspc(&die, address) > 0) {
            if (tag == DW_TAG_inlined_subroutine)
                *LIST_PUSH(arena, *calls) = die;
            find_inlined(arena, &die, address, depth + 1, calls);
            return true;
        }
        /* A lambda or an OpenMP region is described within a function that does not hold it. */
        bool is_local_type =
            depth > 0 && (tag == DW_TAG_structure_type || tag == DW_TAG_class_type);
        bool may_enclose = tag == DW_TAG_namespace || tag == DW_TAG_module ||
                           tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || is_local_type;
        if (may_enclose && find_inlined(arena, &die, address, depth + 1, calls))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static const char *function_name(struct arena *arena, Dwarf_Die *call) {
    const char *name = string_attribute(call, DW_AT_linkage_name);
    if (name)
        return demangle(arena, name);
    name = string_attribute(call, DW_AT_name);
    return name ? demangle_shorten(arena, name) : "";
}

static const char *full_path(struct arena *arena, Dwarf_Die *unit, const char *file) {
    const char *folder = string_attribute(unit, DW_AT_comp_dir);
    if (!file || file[0] == '/' || !text_starts(folder, "/"))
        return arena_strdup(arena, file ? file : "");
    return arena_printf(arena, "%s/%s", folder, file + (text_starts(file, "./") ? 2 : 0));
}

/* What is inlined from these is the language's own plumbing; its caller's line says more. */
static bool is_system_header(const char *file) {
    return text_has(file, "/usr/include/") || text_has(file, "/include/c++/") ||
           text_has(file, "/lib/gcc/") || text_has(file, "/lib/clang/");
}

static place_list find_places(struct arena *arena, Dwarf_Die *unit, uint64_t address) {
    place_list places = {0};
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    Dwarf_Files *files;
    struct place place = {.function = ""};
    if (!row || dwarf_lineno(row, &place.line) != 0 || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return places;
    place.file = full_path(arena, unit, dwarf_linesrc(row, NULL, NULL));

    die_list calls = {0};
    find_inlined(arena, unit, address, 0, &calls);
    while (calls.len > 0) {
        Dwarf_Die *call = &calls.at[--calls.len];
        if (!is_system_header(place.file) && places.len + 1 < MOST_PLACES)
            *LIST_PUSH(arena, places) =
                (struct place){place.file, function_name(arena, call), place.line};
        Dwarf_Word file = number_attribute(call, DW_AT_call_file);
        place.file = full_path(arena, unit, dwarf_filesrc(files, file, NULL, NULL));
        place.line = (int32_t)number_attribute(call, DW_AT_call_line);
    }
    *LIST_PUSH(arena, places) = place;
    return places;
}

/* Goes by each unit's own ranges, since Clang writes no .debug_aranges. */
static void search_units(struct arena *arena, Dwarf *dwarf, struct addresses addresses,
                         place_list *found) {
    Dwarf_Die unit;
    size_t left = addresses.len;
    for (Dwarf_CU *cursor = NULL;
         left > 0 && dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;) {
            if (start == 0) /* The linker discarded this code. */
                continue;
            for (size_t i = addresses_from(addresses, start);
                 i < addresses.len && addresses.at[i] < end; i++) {
                if (found[i].len > 0)
                    continue;
                found[i] = find_places(arena, &unit, addresses.at[i]);
                left -= found[i].len > 0;
            }
        }
    }
}

void object_lines(const struct object *object, struct addresses addresses, struct buf *answer) {
    SCOPED_ARENA struct arena arena = {0};
    place_list *found = ARENA_ARRAY(&arena, place_list, addresses.len);
    if (object_section(object, ".debug_info", NULL) && is_cheap_to_open(object)) {
        Dwarf *dwarf = dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
        if (dwarf)
            search_units(&arena, dwarf, addresses, found);
        dwarf_end(dwarf);
    }
    for (size_t i = 0; i < addresses.len; i++) {
        buf_putc(answer, (char)found[i].len);
        FOR_EACH (place, found[i]) {
            buf_add(answer, &place->line, sizeof place->line);
            buf_add(answer, place->file, strlen(place->file) + 1);
            buf_add(answer, place->function, strlen(place->function) + 1);
        }
    }
}
