/* Random numbers for tests of properties. UNSTALL_TEST_SEED=N tries other cases than the usual. */
#pragma once

#include "base/hash.h"
#include "base/list.h"

#include <stdio.h>
#include <stdlib.h>

static uint64_t chance_seed = 1, chance_state;

/* Call it first. */
static inline void chance_begin(void) {
    const char *given = getenv("UNSTALL_TEST_SEED");
    chance_seed = given ? strtoull(given, NULL, 10) : chance_seed;
    printf("UNSTALL_TEST_SEED=%llu\n", (unsigned long long)chance_seed);
}

/* What follows depends only on the seed and on this number, and not on earlier cases. */
static inline void chance_case(uint64_t number) {
    chance_state = hash_number(hash_number(0, chance_seed), number);
}

static inline uint64_t any_bits(void) {
    return hash_number(hash_number(hash_number(0, ++chance_state), 0), 0);
}

static inline int any_below(size_t limit) {
    return (int)(any_bits() % limit);
}

static inline double any_between(double least, double most) {
    return least + (most - least) * any_below(1 << 30) / (1 << 30);
}

static inline bool one_in(size_t count) {
    return any_below(count) == 0;
}

#define ANY_OF(array) (array)[any_below(COUNT_OF(array))]
