#include "logs/inquiry/digest_words.h"

#include "base/chars.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/shape.h"
#include <stdlib.h>

enum { WORD_SLOTS = 1024, SHAPE_SLOTS = 1 << 14, LOOKED_AT = 240, STEM = 8 };

enum sense {
    STEP = 1 << 0,
    MEASURE = 1 << 1,
    SETTING = 1 << 2,
    IDLE = 1 << 3,
    SAMPLE = 1 << 4,
    TROUBLE = 1 << 5,
};

struct wording {
    uint64_t words[WORD_SLOTS];
    uint8_t senses[WORD_SLOTS];
    struct shape shapes[SHAPE_SLOTS];
};

/* Reads a run of letters, up to a camelCase hump. Gives its first few, in lower case. */
static uint64_t read_word(const char **at, const char *end) {
    uint64_t word = 0;
    const char *next = *at;
    for (int length = 0; next < end && is_letter(*next); next++, length++) {
        if (length && *next < 'a' && next[-1] >= 'a')
            break;
        word = length < STEM ? word << 8 | (uint8_t)(*next | 0x20) : word + 1;
    }
    *at = next;
    return word;
}

static size_t slot_of(const struct wording *wording, uint64_t word) {
    size_t slot = (word * UINT64_C(0x9e3779b97f4a7c15)) >> 54;
    while (wording->words[slot] && wording->words[slot] != word)
        slot = (slot + 1) % WORD_SLOTS;
    return slot;
}

static unsigned read_sense(const struct wording *wording, const char **at, const char *end) {
    return wording->senses[slot_of(wording, read_word(at, end))];
}

struct wording *wording_open(void) {
    static const char *const tables[] = {"step-word", "measure-word", "setting-word",
                                         "idle-word", "sample-word",  "trouble-word"};
    struct wording *wording = must_alloc(sizeof *wording);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        FOR_EACH_ROW (row, tables[i], 1) {
            FOR_EACH (cell, row->cells) {
                const char *text = *cell;
                uint64_t word = read_word(&text, text + strlen(text));
                if (!word || ++count > WORD_SLOTS / 2)
                    continue;
                size_t slot = slot_of(wording, word);
                wording->words[slot] = word;
                wording->senses[slot] |= 1U << i;
            }
        }
    }
    return wording;
}

void wording_close(struct wording *wording) {
    free(wording);
}

/* The number that a word names, as in `step 9`, `'loss': 0.9` or `Epoch: [9]`; or NULL. */
static const char *number_after(const char *at, const char *end) {
    for (int gap = 0; at < end && gap < 12; at++, gap++) {
        if (is_digit(*at))
            return at;
        if (!*at || !strchr(" :=\"'[(#-", *at))
            break;
    }
    return NULL;
}

/* tqdm's "| 9/50 [00:" and "9it [00:", or Keras's "9/50 [==" and "9/50 ━". `at` begins a number. */
static bool is_bar(const char *at, const char *end) {
    while (is_digit(*at))
        at++;
    if (at >= end || (*at != '/' && *at != 'i'))
        return false;
    if (*at == 'i')
        return text_starts(at, "it [");
    at += 1 + strspn(at + 1, "0123456789");
    return at + 3 < end && is_digit(at[-1]) &&
           (text_starts(at, " ━") ||
            (text_starts(at, " [") && (is_digit(at[2]) || strchr("=>.", at[2]))));
}

static struct shape find_shape(const struct wording *wording, struct span line) {
    const char *at = line.at, *end = at + line.len, *step = NULL, *measure = NULL, *bar = NULL;
    unsigned before = 0;
    bool idle = false;
    while (at < end) {
        if (is_digit(*at)) {
            bar = !bar && (at == line.at || at[-1] == ' ') && is_bar(at, end) ? at : bar;
            for (before = 0; at < end && is_digit(*at);)
                at++;
        } else if (is_letter(*at)) {
            bool in_path = at > line.at && at[-1] == '/';
            unsigned sense = read_sense(wording, &at, end);
            const char *number =
                sense & (STEP | MEASURE) && !(before & SETTING) ? number_after(at, end) : NULL;
            step = !step && sense & STEP && !in_path ? number : step;
            measure = !measure && sense & MEASURE ? number : measure;
            /* A step's own line may well tell how long it waited for its data. */
            idle |= sense & (IDLE | TROUBLE) && !measure;
            before = sense;
        } else {
            at++;
        }
    }
    if (idle)
        return (struct shape){0};
    const char *count = step ? step : bar;
    return (struct shape){.step = count ? (uint8_t)(count - line.at + 1) : 0,
                          .measure = measure ? (uint8_t)(measure - line.at + 1) : 0,
                          .bar = bar != NULL};
}

struct shape *wording_shape(struct wording *wording, struct span line) {
    uint64_t hash = shape_hash(line.at, line.len);
    struct shape *shape = &wording->shapes[hash % SHAPE_SLOTS];
    if (shape->hash == hash) {
        shape->repeated = true;
        return shape;
    }
    *shape = find_shape(wording, (struct span){line.at, MIN(line.len, (size_t)LOOKED_AT)});
    shape->hash = hash;
    return shape;
}

/* "12345", "12,345", or tqdm's "1.23e+4", which is rounded. Negative if it is too large. */
static int64_t read_step(const char *text) {
    const char *at = text;
    int64_t step = 0;
    for (;; at++) {
        for (; is_digit(*at); at++)
            if (__builtin_mul_overflow(step, 10, &step) ||
                __builtin_add_overflow(step, *at - '0', &step))
                return -1;
        if (*at != ',' || !is_digit(at[1]) || !is_digit(at[2]) || !is_digit(at[3]) ||
            is_digit(at[4]))
            break;
    }
    if (*at == '.')
        at += 1 + strspn(at + 1, "0123456789");
    if ((*at != 'e' && *at != 'E') || at[1] != '+' || !is_digit(at[2]))
        return step;
    double rounded = strtod(text, NULL);
    return rounded < 0x1p63 ? (int64_t)rounded : -1;
}

bool shape_shows_training(const struct shape *shape, struct span line, struct training *ret) {
    size_t first = shape->step ? shape->step : shape->measure;
    if (!first || MAX(shape->step, shape->measure) > line.len || !is_digit(line.at[first - 1]))
        return false;
    int64_t step = shape->step ? read_step(line.at + first - 1) : 0;
    uint64_t figures = 0;
    if (step < 0 || (shape->bar && !step))
        return false;
    if (shape->measure) {
        for (const char *at = line.at + shape->measure - 1; is_digit(*at) || *at == '.'; at++)
            figures = figures * 17 + (uint8_t)*at;
    }
    *ret = (struct training){shape->step != 0, step,
                             (uint32_t)((uint64_t)step * 2654435761U + figures + 1)};
    return true;
}

static bool is_code(struct span line, size_t offset) {
    static const char *const starts[] = {"raise ", "assert ", "except ", "throw ", "return ",
                                         "# ",     "// ",     "/* ",     ">>> "};
    static const char *const calls[] = {
        " raise ",        "print(",       "Error(\"",      "Error(f\"",       "LOG(",
        "CHECK(\"",       "TORCH_CHECK(", "logger.error(", "logger.warning(", "logger.info(",
        "warnings.warn(", "  # ",         "grep "};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts(line.at, starts[i]))
            return true;
    /* An error's own text may mention code, or show another error as Python does. */
    const char *colon = memmem(line.at, offset, ": ", 2);
    size_t length = colon ? (size_t)(colon - line.at) : offset;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const char *call = memmem(line.at, length, calls[i], strlen(calls[i]));
        if (call && (calls[i][0] != 'E' || memmem(line.at, (size_t)(call - line.at), " = ", 3)))
            return true;
    }
    return (text_starts(line.at, "if ") || text_starts(line.at, "elif ")) &&
           line.at[line.len - 1] == ':';
}

/* Where the value begins that a sample's key names, as in `prompt: `, `"text": "` or `Sample 3: `;
 * or NULL. */
static const char *sample_value(const struct wording *wording, const char **from, const char *end) {
    for (const char *at = *from; at < end;) {
        if (!is_letter(*at)) {
            at++;
            continue;
        }
        unsigned sense = read_sense(wording, &at, end);
        if (sense & TROUBLE)
            break;
        const char *sign = sense & SAMPLE ? at + strspn(at, "\"'[]#0123456789 ") : end;
        if (sign < end && (*sign == '=' || (*sign == ':' && sign[1] != ':' && !is_digit(sign[1]))))
            return *from = sign + 1;
    }
    return NULL;
}

bool wording_quotes(const struct wording *wording, struct span line, size_t offset) {
    const char *at = line.at, *end = line.at + offset;
    if (is_code(line, offset))
        return true;
    while (sample_value(wording, &at, end)) {
        at += strspn(at, " [");
        if (*at != '"' && *at != '\'')
            return at >= end || !is_digit(*at);
        /* A string that has ended holds nothing that follows it. */
        char quote = *at++;
        for (; at < end && (*at != quote || is_letter(at[1])); at++)
            at += *at == '\\';
        if (at >= end)
            return true;
    }
    return false;
}

bool wording_heads_sample(const struct wording *wording, struct span line) {
    const char *at = line.at, *end = line.at + line.len;
    return line.len < LOOKED_AT && sample_value(wording, &at, end) == end;
}
