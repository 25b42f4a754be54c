#include "probe/native/demangle.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

static const char anonymous[] = "(anonymous namespace)";

static bool is_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Where the compiler's or the linker's additions to a symbol begin. */
static size_t plain_length(const char *symbol) {
    static const char *const suffixes[] = {".isra",     ".cold",        ".part",  ".constprop",
                                           ".lto_priv", ".localalias",  ".llvm.", "._omp_fn",
                                           ".__uniq",   ".omp_outlined"};
    const char *at = symbol;
    for (; *at && *at != '@'; at++) {
        if (*at != '.' || at == symbol)
            continue;
        if (isdigit((unsigned char)at[1]))
            break;
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            if (text_starts(at, suffixes[i]))
                return (size_t)(at - symbol);
    }
    return (size_t)(at - symbol);
}

/* The length of `operator<<`, `operator()`, `operator new[]` or the like at `at`; else 0. */
static size_t operator_length(const char *name, const char *at) {
    size_t length = strlen("operator");
    if (!text_starts(at, "operator") || (at > name && is_word(at[-1])) || is_word(at[length]))
        return 0;
    if (text_starts(at + length, "()") || text_starts(at + length, "[]"))
        return length + 2;
    if (at[length] == ' ')
        return length + strcspn(at + length, "(<");
    /* A space keeps template arguments apart from a sign that ends in `<`. */
    if (at[length] == '<')
        return length + strspn(at + length, "<=>");
    return length + strspn(at + length, "+-*/%^&|~!=>,");
}

/* Steps over the bracket at `at` and what it encloses. */
static const char *after_brackets(const char *name, const char *at) {
    int round = 0, angle = 0;
    do {
        size_t sign = operator_length(name, at);
        if (sign) {
            at += sign;
            continue;
        }
        round += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (round == 0) /* Within parentheses these may be comparisons. */
            angle += (*at == '<') - (*at == '>');
        at++;
    } while (*at && (round > 0 || angle > 0));
    return at;
}

static const char *after_qualifiers(const char *at) {
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (text_starts(at, qualifiers[i]) && !is_word(at[strlen(qualifiers[i])]))
            at += strlen(qualifiers[i]);
    return at;
}

const char *demangle_shorten(struct arena *arena, const char *name) {
    SCOPED_BUF struct buf kept = {0};
    bool in_braces = false; /* {lambda(int)#1}, {unnamed type#1} */
    for (const char *at = name; *at;) {
        size_t whole = text_starts(at, anonymous) ? strlen(anonymous) : operator_length(name, at);
        if (whole) {
            buf_add(&kept, at, whole);
            at += whole;
        } else if (strchr("(<[", *at)) {
            at = after_qualifiers(after_brackets(name, at));
        } else if (*at == ' ' && !in_braces) {
            if (at[1] != '<' && at[1] != '[') /* What came before was the return type. */
                buf_truncate(&kept, 0);
            at++;
        } else {
            in_braces = *at == '{' || (in_braces && *at != '}');
            buf_putc(&kept, *at++);
        }
    }
    return arena_strdup(arena, kept.len ? buf_text(&kept) : name);
}

/* The demangler refuses symbols of more than about 1,000 bytes, which templates easily reach. Their
 * leading scopes still say whose code it is. */
static const char *leading_scopes(struct arena *arena, const char *symbol) {
    SCOPED_BUF struct buf scopes = {0};
    const char *at = symbol + strspn(symbol, "_ZNKL");
    if (text_starts(at, "St")) {
        buf_puts(&scopes, "std");
        at += 2;
    }
    while (isdigit((unsigned char)*at)) {
        char *word;
        unsigned long length = strtoul(at, &word, 10);
        if (length > strlen(word))
            break;
        buf_puts(&scopes, scopes.len ? "::" : "");
        if (text_starts(word, "_GLOBAL__N"))
            buf_puts(&scopes, anonymous);
        else
            buf_add(&scopes, word, length);
        at = word + length + (word[length] == 'L');
    }
    return scopes.len ? arena_strdup(arena, buf_text(&scopes)) : symbol;
}

const char *demangle(struct arena *arena, const char *symbol) {
    const char *plain = arena_strndup(arena, symbol, plain_length(symbol));
    if (!text_starts(plain, "_Z"))
        return plain;
    int status;
    SCOPED_FREE char *name = __cxa_demangle(plain, NULL, NULL, &status);
    return name ? demangle_shorten(arena, name) : leading_scopes(arena, plain);
}
