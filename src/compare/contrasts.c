#include "compare/comparison.h"

#include <string.h>

/* Whether a host is known to lack what its make-up does not have. An older release read no
 * settings, and a job that hung early had not imported all that it would have. */
static bool is_complete(const struct entrant *run, const struct makeup *makeup,
                        enum trait_kind kind) {
    if (kind == TRAIT_BATCH || !makeup_value(makeup, TRAIT_MACHINE, "processors"))
        return false;
    return kind == TRAIT_SETTING || run->gait.step_time > 0;
}

static int by_commonness(const void *left, const void *right) {
    const struct variant *a = left, *b = right;
    if (a->hosts.len != b->hosts.len)
        return ORDER(b->hosts.len, a->hosts.len);
    return a->hosts.len ? strverscmp(a->hosts.at[0], b->hosts.at[0]) : 0;
}

static variant_list variants_of(struct arena *arena, const struct entrant *run,
                                const struct trait *trait) {
    variant_list variants = {0};
    FOR_EACH (makeup, run->file->timeline.makeups) {
        const char *value = makeup_value(makeup, trait->kind, trait->name);
        if (value || is_complete(run, makeup, trait->kind))
            variants_add(arena, &variants, value, &makeup->hosts, "");
    }
    variants_finish(&variants);
    LIST_SORT(variants, by_commonness);
    return variants;
}

contrast_list contrasts_of(struct arena *arena, const struct entrant runs[RUNS]) {
    trait_list traits = {0};
    for (int i = 0; i < RUNS; i++)
        FOR_EACH (makeup, runs[i].file->timeline.makeups)
            FOR_EACH (trait, makeup->traits)
                traits_add(arena, &traits, *trait);
    contrast_list contrasts = {0};
    FOR_EACH (trait, traits) {
        variant_list a = variants_of(arena, &runs[RUN_A], trait),
                     b = variants_of(arena, &runs[RUN_B], trait);
        *LIST_PUSH(arena, contrasts) = (struct contrast){
            .kind = trait->kind,
            .name = trait->name,
            .runs = {a, b},
            .differs =
                a.len > 1 || b.len > 1 || (a.len && b.len && !variant_is(a.at, b.at[0].value)),
        };
    }
    return contrasts;
}
