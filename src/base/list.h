/* Growing arrays that live in an arena. A zeroed list is empty. */
#pragma once

#include "base/arena.h"

#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t len, cap;                                                                           \
    }

/* Appends a zeroed item and gives its address. Earlier items may move. */
#define LIST_PUSH(arena, list)                                                                     \
    ((list).at = list_reserve(arena, (list).at, (list).len, &(list).cap, sizeof *(list).at),       \
     &(list).at[(list).len++])

/* Declares `item` as a pointer to each item in turn. */
#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list).at) *item = (list).at; item && item < (list).at + (list).len; item++)

#define LIST_SORT(list, compare)                                                                   \
    ((list).len > 1 ? qsort((list).at, (list).len, sizeof *(list).at, compare) : (void)0)

/* Negative, zero or positive, for comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef LIST(int) int_list;
typedef LIST(const char *) string_list;

/* Makes room for one more item, and zeroes it. For LIST_PUSH. */
void *list_reserve(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size)
    __attribute__((returns_nonnull));

_Bool int_list_has(const int_list *list, int value);
/* Inserts into an ascending list, unless the value is there already. */
void int_list_add(struct arena *arena, int_list *list, int value);
