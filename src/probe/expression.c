#include "probe/expression.h"

#include <ctype.h>
#include <string.h>

bool expression_in_name(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '.';
}

/* What follows one character, or one whole string. */
static const char *step(const char *at) {
    if (*at != '"' && *at != '\'')
        return at + 1;
    const char *end = at + 1;
    while (*end && *end != *at)
        end += 1 + (*end == '\\' && end[1]);
    return end + (*end != '\0');
}

static int nesting(char c) {
    return (strchr("([{", c) != NULL) - (strchr(")]}", c) != NULL);
}

bool expression_next(struct arena *arena, const char *text, struct mention *ret) {
    while (*text) {
        const char *start = text;
        while (expression_in_name(*text))
            text++;
        if (text == start) {
            text = step(text);
            continue;
        }
        char first = start[*start == '.'];
        bool keyword = text[0] == '=' && text[1] != '=';
        if ((isalpha((unsigned char)first) || first == '_') && !keyword) {
            *ret = (struct mention){arena_strndup(arena, start, (size_t)(text - start)), text};
            return true;
        }
    }
    return false;
}

string_list expression_items(struct arena *arena, const char *bracket, const char **ret_rest) {
    string_list items = {0};
    const char *start = bracket + 1, *at = start;
    for (int depth = 1; *at && depth; at = step(at)) {
        depth += nesting(*at);
        if (depth && (depth > 1 || *at != ','))
            continue;
        start += strspn(start, " ");
        if (start < at)
            *LIST_PUSH(arena, items) = arena_strndup(arena, start, (size_t)(at - start));
        start = at + 1;
    }
    if (ret_rest)
        *ret_rest = at;
    return items;
}

/* Whether the `=` at that place ends `!=`, `<=` or `>=`, and not `<<=` or `>>=`. */
static bool compares(const char *statement, size_t place) {
    return place && strchr("!<>", statement[place - 1]) &&
           (place < 2 || statement[place - 2] != statement[place - 1]);
}

const char *expression_assigned(const char *statement, const char *name) {
    size_t targets = strcspn(statement, "=[\"'"), length = strlen(name);
    if (statement[targets] != '=' || statement[targets + 1] == '=' || compares(statement, targets))
        return NULL;
    int depth = 0;
    bool found = false;
    for (const char *at = statement; at < statement + targets; at++) {
        depth += nesting(*at);
        found |= strncmp(at, name, length) == 0 && !expression_in_name(at[length]) &&
                 (at == statement || !expression_in_name(at[-1]));
    }
    return found && !depth ? statement + targets + 1 : NULL;
}
