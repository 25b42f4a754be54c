#include "page/traits.h"

#include <string.h>

static int by_name(const void *a, const void *b) {
    const struct trait_row *first = a, *second = b;
    return first->kind != second->kind ? ORDER(first->kind, second->kind)
                                       : strcasecmp(first->name, second->name)
                                             ?: strcmp(first->name, second->name);
}

static int differences_first(const void *a, const void *b) {
    const struct trait_row *first = a, *second = b;
    return ORDER(second->variants.len > 1, first->variants.len > 1) ?: by_name(a, b);
}

static int rarest_first(const void *a, const void *b) {
    const struct variant *first = a, *second = b;
    return ORDER(first->hosts.len, second->hosts.len)
               ?: strverscmp(first->value ? first->value : "", second->value ? second->value : "");
}

static void add_variants(struct arena *arena, struct trait_row *row, const makeup_list *makeups) {
    FOR_EACH (makeup, *makeups)
        variants_add(arena, &row->variants, makeup_value(makeup, row->kind, row->name),
                     &makeup->hosts, "?");
    variants_finish(&row->variants);
    LIST_SORT(row->variants, rarest_first);
}

trait_table trait_table_of(struct arena *arena, const makeup_list *makeups) {
    trait_table table = {0};
    FOR_EACH (makeup, *makeups)
        FOR_EACH (trait, makeup->traits)
            if (trait->name)
                *LIST_PUSH(arena, table) = (struct trait_row){trait->kind, trait->name, {0}};
    LIST_SORT(table, by_name);
    LIST_FILTER(row, table, row == table.at || by_name(row, row - 1));
    FOR_EACH (row, table)
        add_variants(arena, row, makeups);
    LIST_SORT(table, differences_first);
    return table;
}

const char *trait_row_group(const struct trait_row *row) {
    static const char *const groups[] = {[TRAIT_VERSION] = "Versions",
                                         [TRAIT_SETTING] = "Settings",
                                         [TRAIT_MACHINE] = "Machine",
                                         [TRAIT_BATCH] = "Batch shapes"};
    return row->variants.len > 1 ? "Differs between hosts" : groups[row->kind];
}
