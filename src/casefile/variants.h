/* The values that one trait has among a run's hosts. */
#pragma once

#include "model/makeup.h"

struct variant {
    const char *value; /* NULL where the trait is missing, which is not the same as empty. */
    string_list hosts;
};

typedef LIST(struct variant) variant_list;

bool variant_is(const struct variant *variant, const char *value);
/* Files the hosts under the value. A host without a name is called `nameless`. */
void variants_add(struct arena *arena, variant_list *variants, const char *value,
                  const string_list *hosts, const char *nameless);
/* Puts each one's hosts in order. */
void variants_finish(variant_list *variants);
