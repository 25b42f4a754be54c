#include "model/mask.h"

#include "base/text.h"
#include "model/catalog.h"

#include <ctype.h>
#include <string.h>

static const char mark[] = "***";

static size_t name_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    return length;
}

/* Identifiers have long runs of one kind of character; keys keep switching. */
static bool looks_random(const char *text, size_t length) {
    static const char *const prefixes[] = {"hf_",         "sk-",    "ghp_",  "gho_",
                                           "github_pat_", "glpat-", "xoxb-", "xoxp-",
                                           "AKIA",        "ASIA",   "AIza",  "eyJ"};
    if (length < 20)
        return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts(text, prefixes[i]) && !memchr(text + strlen(prefixes[i]), '_', 10))
            return true;
    size_t switches = 0, digits = 0;
    for (size_t i = 1; i < length; i++) {
        unsigned char before = (unsigned char)text[i - 1], here = (unsigned char)text[i];
        digits += isdigit(here) != 0;
        if (isalnum(before) && isalnum(here))
            switches += !isdigit(before) != !isdigit(here) || (islower(before) && isupper(here));
    }
    return digits >= 2 && switches * 4 >= length;
}

/* Copies what leads from a secret's name to its value, and masks the value. Gives what follows. */
static const char *mask_value(struct buf *out, const char *text, bool flag) {
    size_t lead = strspn(text, "\"'] ");
    bool assigned = text[lead] == '=' || (text[lead] == ':' && text[lead + 1] != ':');
    if (!assigned && !(flag && *text == ' '))
        return text;
    lead = assigned ? lead + strspn(text + lead, "=: ") : strspn(text, " ");
    const char *value = text + lead;
    bool quoted = *value == '"' || *value == '\'';
    if (!quoted && (text_starts(value, "Bearer ") || text_starts(value, "Basic ")))
        value += strcspn(value, " ") + 1;
    size_t length = quoted ? (size_t)(strchrnul(value + 1, *value) - value - 1)
                           : strcspn(value, flag ? " " : " ,;&)\"'");
    if (!length)
        return text;
    buf_add(out, text, (size_t)(value - text) + quoted);
    buf_puts(out, mark);
    return value + quoted + length;
}

/* `text` follows "://". Copies the host and path. Gives what follows the URL. */
static const char *mask_url(struct buf *out, const char *text) {
    const char *end = text + strcspn(text, " \"'<>");
    const char *at = memrchr(text, '@', MIN(strcspn(text, "/"), (size_t)(end - text)));
    if (at) {
        buf_puts(out, mark);
        text = at;
    }
    const char *query = memchr(text, '?', (size_t)(end - text));
    while (text < (query ? query : end)) {
        size_t length = MAX(name_length(text), 1);
        if (looks_random(text, length))
            buf_puts(out, mark);
        else
            buf_add(out, text, length);
        text += length;
    }
    if (query)
        buf_printf(out, "?%s", mark);
    return end;
}

static char *mask(struct arena *arena, const char *text, bool random_too) {
    SCOPED_BUF struct buf out = {0};
    while (*text) {
        size_t length = name_length(text);
        if (text_starts(text, "://")) {
            buf_puts(&out, "://");
            text = mask_url(&out, text + 3);
        } else if (!length) {
            buf_putc(&out, *text++);
        } else if (random_too && looks_random(text, length)) {
            buf_puts(&out, mark);
            text += length;
        } else {
            bool secret =
                catalog_words(WORDS_SECRET, text, length) && !text_starts(text, "KeyError");
            bool flag = *text == '-' || text_starts(text, "Bearer ");
            buf_add(&out, text, length);
            text = secret ? mask_value(&out, text + length, flag) : text + length;
        }
    }
    return arena_strdup(arena, buf_text(&out));
}

char *mask_secrets(struct arena *arena, const char *bytes, size_t size, size_t limit) {
    /* Masking comes before the final cut, or half a key would no longer look like one. */
    SCOPED_ARENA struct arena scratch = {0};
    const char *masked = mask(&scratch, text_clean(&scratch, bytes, size, limit + 256), true);
    return text_clean(arena, masked, strlen(masked), limit);
}

char *mask_path(struct arena *arena, const char *path) {
    char *clean = text_clean_name(arena, path);
    return clean && strpbrk(clean, "=:") ? mask(arena, clean, false) : clean;
}
