/* The hosts' versions and settings as one table. */
#pragma once

#include "casefile/variants.h"

struct trait_row {
    enum trait_kind kind;
    const char *name;
    variant_list variants; /* The rarest first. Hosts differ if there are several. */
};

typedef LIST(struct trait_row) trait_table;

/* Rows in which hosts differ come first; then by kind and name. */
trait_table trait_table_of(struct arena *arena, const makeup_list *makeups);
/* The heading that a row stands under. */
const char *trait_row_group(const struct trait_row *row);
