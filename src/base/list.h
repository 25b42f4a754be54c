/* Growing arrays that live in an arena. A zeroed list is empty. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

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

/* Keeps, in order, the items for which `condition` holds with `item` pointing at them. */
#define LIST_FILTER(item, list, condition)                                                         \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        FOR_EACH (item, list)                                                                      \
            if (condition)                                                                         \
                (list).at[kept_++] = *item;                                                        \
        (list).len = kept_;                                                                        \
    } while (0)

#define LIST_SORT(list, compare)                                                                   \
    ((list).len > 1 ? qsort((list).at, (list).len, sizeof *(list).at, compare) : (void)0)

/* The item of a sorted list that compares equal to `key`, or NULL. */
#define LIST_SEARCH(list, key, compare)                                                            \
    ((list).len ? bsearch(key, (list).at, (list).len, sizeof *(list).at, compare) : NULL)

/* Negative, zero or positive, for comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef LIST(int) int_list;
typedef LIST(const char *) string_list;

/* Makes room for one more item, and zeroes it. For LIST_PUSH. */
void *list_reserve(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size)
    __attribute__((returns_nonnull));

/* These keep an int_list as a set, in ascending order. */
bool int_list_has(const int_list *list, int value);
void int_list_add(struct arena *arena, int_list *list, int value);
void int_list_merge(struct arena *arena, int_list *list, const int_list *more);
bool int_lists_meet(const int_list *a, const int_list *b);
/* Makes a set of numbers that were pushed in any order. */
void int_list_settle(int_list *list);
int_list int_list_copy(struct arena *arena, const int_list *list);

/* In a list of any order. NULL is the empty string, as for text_equal. */
bool string_list_has(const string_list *list, const char *text);
