#include "base/text.h"
#include "base/chars.h"

#include <ctype.h>
#include <string.h>

static const char *or_empty(const char *text) {
    return text ? text : "";
}

bool text_equal(const char *a, const char *b) {
    return strcmp(or_empty(a), or_empty(b)) == 0;
}

bool text_starts(const char *text, const char *prefix) {
    prefix = or_empty(prefix);
    return strncmp(or_empty(text), prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix) {
    size_t length = strlen(or_empty(text)), tail = strlen(or_empty(suffix));
    return length >= tail && text_equal(or_empty(text) + length - tail, suffix);
}

bool text_has(const char *text, const char *part) {
    return strstr(or_empty(text), or_empty(part)) != NULL;
}

bool text_glob(const char *pattern, const char *text) {
    const char *after_star = NULL, *retry = NULL;
    pattern = or_empty(pattern);
    for (text = or_empty(text); *text;) {
        if (*pattern == '*') {
            after_star = ++pattern;
            if (!*pattern)
                return true;
            retry = text;
        } else if (*pattern == *text) {
            pattern++;
            text++;
        } else if (after_star && (retry = strchr(retry + 1, *after_star))) {
            pattern = after_star;
            text = retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

int text_order(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

char *text_lower(struct arena *arena, const char *text) {
    char *lower = arena_strdup(arena, text);
    for (char *at = lower; at && *at; at++)
        *at = (char)(is_upper(*at) ? *at - 'A' + 'a' : *at);
    return lower;
}

const char *text_basename(const char *path) {
    const char *slash = strrchr(or_empty(path), '/');
    return slash ? slash + 1 : or_empty(path);
}

const char *text_last_name(const char *dotted) {
    const char *dot = strrchr(or_empty(dotted), '.');
    return dot ? dot + 1 : or_empty(dotted);
}

static bool is_word_part(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

bool text_has_word(const char *text, size_t size, const char *word) {
    size_t length = strlen(or_empty(word));
    if (!text || !length)
        return false;
    for (const char *at = text; (at = strstr(at, word)) && (size_t)(at - text) + length <= size;
         at++)
        if ((at == text || !is_word_part(at[-1])) && !is_word_part(at[length]))
            return true;
    return false;
}

int text_to_int(const char *text, int64_t *ret) {
    text = or_empty(text);
    if (!isdigit((unsigned char)text[*text == '-']))
        return -EINVAL;
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno || *end)
        return -EINVAL;
    *ret = value;
    return 0;
}

int64_t text_field(const char *text, const char *key, int64_t fallback) {
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (text_starts(line, key))
            return strtoll(line + strlen(key), NULL, 10);
    }
    return fallback;
}

/* The length of the character at `bytes` if it is well formed and harmless, else 0. */
static size_t harmless_length(const unsigned char *bytes, size_t size) {
    static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return bytes[0] >= 0x20 && bytes[0] != 0x7f;
    size_t length = bytes[0] >= 0xf8 ? 0 : (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > size)
        return 0;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return point < smallest[length] || point > 0x10ffff || surrogate || reorders ? 0 : length;
}

char *text_clean(struct arena *arena, const char *bytes, size_t size, size_t limit) {
    size_t at = 0;
    while (at < size && bytes[at] >= 0x20 && bytes[at] < 0x7f)
        at++;
    if (at == size && size <= limit)
        return arena_strndup(arena, or_empty(bytes), size);

    SCOPED_BUF struct buf out = {0};
    for (at = 0; at < size && out.len < limit;) {
        size_t length = harmless_length((const unsigned char *)bytes + at, size - at);
        if (length)
            buf_add(&out, bytes + at, length);
        else if (bytes[at] == '\t')
            buf_putc(&out, ' ');
        else
            buf_printf(&out, "\\x%02x", (unsigned char)bytes[at]);
        at += MAX(length, 1);
    }
    if (at < size)
        buf_puts(&out, "...");
    return arena_strdup(arena, buf_text(&out));
}

char *text_clean_name(struct arena *arena, const char *text) {
    return text ? text_clean(arena, text, strlen(text), 1024) : NULL;
}

size_t text_width(const char *text, size_t size) {
    const uint64_t ones = UINT64_MAX / 255;
    size_t width = 0, i = 0;
    for (uint64_t word; i + sizeof word <= size; i += sizeof word) {
        memcpy(&word, text + i, sizeof word);
        width += ((~word >> 7 | word >> 6) & ones) * ones >> 56;
    }
    for (; i < size; i++)
        width += (text[i] & 0xc0) != 0x80;
    return width;
}

size_t text_columns(const char *text) {
    return text ? text_width(text, strlen(text)) : 0;
}

char *text_duration(struct arena *arena, double seconds) {
    long whole = seconds > 0 && seconds < 1e15 ? (long)(seconds + 0.5) : 0;
    if (whole < 120)
        return arena_printf(arena, "%ld s", whole);
    if (whole < 3600)
        return arena_printf(arena, whole % 60 ? "%ld min %ld s" : "%ld min", whole / 60,
                            whole % 60);
    return arena_printf(arena, "%ld h %ld min", whole / 3600, whole / 60 % 60);
}

char *text_size(struct arena *arena, double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return arena_printf(arena, "%.*f %s", unit > 0 && bytes < 10, bytes, units[unit]);
}
