#include "base/list.h"
#include "base/text.h"

#include <string.h>

void *list_reserve(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size) {
    if (len < *cap) {
        memset((char *)items + len * item_size, 0, item_size);
        return items;
    }
    *cap = MAX(2 * len, 2);
    void *larger = arena_array(arena, *cap, item_size);
    return len ? memcpy(larger, items, len * item_size) : larger;
}

static int by_value(const void *a, const void *b) {
    return ORDER(*(const int *)a, *(const int *)b);
}

bool int_list_has(const int_list *list, int value) {
    return LIST_SEARCH(*list, &value, by_value) != NULL;
}

void int_list_add(struct arena *arena, int_list *list, int value) {
    size_t place = list->len;
    while (place > 0 && list->at[place - 1] > value)
        place--;
    if (place > 0 && list->at[place - 1] == value)
        return;
    (void)LIST_PUSH(arena, *list);
    memmove(list->at + place + 1, list->at + place, (list->len - 1 - place) * sizeof value);
    list->at[place] = value;
}

int_list int_list_copy(struct arena *arena, const int_list *list) {
    int_list copy = {0};
    FOR_EACH (value, *list)
        int_list_add(arena, &copy, *value);
    return copy;
}

void int_list_merge(struct arena *arena, int_list *list, const int_list *more) {
    if (!more->len)
        return;
    int_list both = {ARENA_ARRAY(arena, int, list->len + more->len), 0, list->len + more->len};
    for (size_t i = 0, j = 0; i < list->len || j < more->len;) {
        bool own = j == more->len || (i < list->len && list->at[i] <= more->at[j]);
        int value = own ? list->at[i++] : more->at[j++];
        if (!both.len || both.at[both.len - 1] != value)
            both.at[both.len++] = value;
    }
    *list = both;
}

bool int_lists_meet(const int_list *a, const int_list *b) {
    FOR_EACH (value, *(a->len < b->len ? a : b))
        if (int_list_has(a->len < b->len ? b : a, *value))
            return true;
    return false;
}

void int_list_settle(int_list *list) {
    LIST_SORT(*list, by_value);
    LIST_FILTER(value, *list, value == list->at || *value != value[-1]);
}

bool string_list_has(const string_list *list, const char *text) {
    FOR_EACH (item, *list)
        if (text_equal(*item, text))
            return true;
    return false;
}
