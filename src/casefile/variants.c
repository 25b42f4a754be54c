#include "casefile/variants.h"

#include "base/text.h"

bool variant_is(const struct variant *variant, const char *value) {
    return !variant->value == !value && text_equal(variant->value, value);
}

void variants_add(struct arena *arena, variant_list *variants, const char *value,
                  const string_list *hosts, const char *nameless) {
    struct variant *same = NULL;
    FOR_EACH (variant, *variants)
        same = variant_is(variant, value) ? variant : same;
    same = same ? same : LIST_PUSH(arena, *variants);
    same->value = value;
    FOR_EACH (host, *hosts)
        *LIST_PUSH(arena, same->hosts) = *host ? *host : nameless;
}

void variants_finish(variant_list *variants) {
    FOR_EACH (variant, *variants)
        LIST_SORT(variant->hosts, text_order);
}
