#include "compare/table.h"

#include "base/text.h"
#include "report/report.h"

#include <string.h>

enum { INDENT = 2, LABEL = 24, CELL = 27, GAP = 2, LINE = 72, MOST_LINES = 3 };

static void put_padded(struct buf *out, const char *text, size_t columns) {
    buf_printf(out, "%s%*s", text, (int)(columns - MIN(text_columns(text), columns)), "");
}

static void put_line(const struct table *table, const char *label, const char *a, const char *b) {
    put_padded(table->out, "", INDENT);
    put_padded(table->out, label, LABEL);
    put_padded(table->out, a, *b ? CELL : 0);
    buf_printf(table->out, "%s\n", b);
}

void table_paragraph(const struct table *table, const char *first, const char *rest,
                     const char *text) {
    SCOPED_BUF struct buf broken = {0};
    size_t run = 0, room = REPORT_COLUMNS - MAX(text_columns(first), text_columns(rest));
    for (; *text; text++) {
        bool begins_character = (*text & 0xc0) != 0x80;
        run = *text == ' ' ? 0 : run + begins_character;
        if (run > room) {
            buf_putc(&broken, ' ');
            run = 1;
        }
        buf_putc(&broken, *text);
    }
    report_paragraph(table->out, first, rest, buf_text(&broken));
}

static void put_below(const struct table *table, const char *first, const char *text) {
    if (!table->whole)
        text = report_shorten(table->arena, text, (size_t)MOST_LINES * LINE);
    table_paragraph(table, first, arena_printf(table->arena, "%*s", (int)text_columns(first), ""),
                    text);
}

static void put_label(const struct table *table, const char *label) {
    buf_printf(table->out, "  %s\n", report_shorten(table->arena, label, LINE));
}

void table_row(const struct table *table, const char *label, const char *a, const char *b) {
    size_t room = REPORT_COLUMNS - INDENT - LABEL - CELL;
    if (text_columns(a) + GAP <= CELL && text_columns(b) <= room) {
        if (text_columns(label) + GAP > LABEL)
            put_label(table, label);
        put_line(table, text_columns(label) + GAP > LABEL ? "" : label, a, b);
        return;
    }
    put_label(table, label);
    put_below(table, "    A: ", a);
    put_below(table, "    B: ", b);
}

void table_heading(const struct table *table, const char *a, const char *b) {
    put_line(table, "", report_shorten(table->arena, a, CELL - GAP),
             report_shorten(table->arena, b, CELL - GAP));
}

void table_span(const struct table *table, const char *label, const char *text) {
    size_t room = REPORT_COLUMNS - INDENT - LABEL;
    if (table->whole && text_columns(text) > room) {
        put_label(table, label);
        put_below(table, "    ", text);
    } else {
        put_line(table, label, report_shorten(table->arena, text, room), "");
    }
}

static string_list words_of(struct arena *arena, const char *text) {
    string_list words = {0};
    for (; *(text += strspn(text, " ")); text += strcspn(text, " "))
        *LIST_PUSH(arena, words) = arena_strndup(arena, text, strcspn(text, " "));
    return words;
}

/* The flag whose value the word is, or NULL. */
static const char *flag_of(const string_list *words, const char *const *word) {
    return word > words->at && **word != '-' && *word[-1] == '-' && !strchr(word[-1], '=')
               ? word[-1]
               : NULL;
}

static bool is_shared(const string_list *words, const char *const *word,
                      const string_list *others) {
    FOR_EACH (other, *others)
        if (text_equal(*word, *other) && text_equal(flag_of(words, word), flag_of(others, other)))
            return true;
    return false;
}

const char *table_own_words(const struct table *table, const char *text, const char *other) {
    if (table->whole || !other || MAX(text_columns(text), text_columns(other)) <= LINE)
        return text;
    string_list words = words_of(table->arena, text), others = words_of(table->arena, other);
    SCOPED_BUF struct buf own = {0};
    size_t kept = 0;
    bool gap = false;
    FOR_EACH (word, words) {
        bool last = word + 1 == words.at + words.len;
        bool keep = !is_shared(&words, word, &others) ||
                    (!last && flag_of(&words, word + 1) && !is_shared(&words, word + 1, &others));
        if (keep || !gap)
            buf_printf(&own, "%s%s", own.len ? " " : "", keep ? *word : "...");
        gap = !keep;
        kept += keep;
    }
    return kept ? arena_strdup(table->arena, buf_text(&own)) : text;
}
