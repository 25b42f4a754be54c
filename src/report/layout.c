/* Fitting any text to a terminal. */
#include "report/report.h"

#include "base/text.h"

#include <string.h>

bool report_colour_wanted(bool terminal) {
    const char *no_colour = getenv("NO_COLOR");
    return terminal && !(no_colour && *no_colour);
}

void report_paragraph(struct buf *out, const char *first, const char *rest, const char *text) {
    size_t column = text_columns(first);
    bool fresh = true;
    buf_puts(out, first);
    for (text = text ? text : ""; *(text += strspn(text, " "));) {
        size_t size = strcspn(text, " ");
        /* A command in backquotes stays on one line, to be copied. */
        const char *opening = text + (*text == '(');
        const char *closing = *opening == '`' ? strchr(opening + 1, '`') : NULL;
        if (closing && closing - text < REPORT_COLUMNS / 2)
            size = (size_t)(closing - text) + strcspn(closing, " ");
        size_t wide = text_width(text, size);
        if (!fresh && column + 1 + wide > REPORT_COLUMNS) {
            buf_printf(out, "\n%s", rest);
            column = text_columns(rest);
        } else if (!fresh) {
            buf_putc(out, ' ');
            column++;
        }
        buf_add(out, text, size);
        column += wide;
        text += size;
        fresh = false;
    }
    buf_putc(out, '\n');
}

const char *report_shorten(struct arena *arena, const char *text, size_t columns) {
    if (text_columns(text) <= columns)
        return text;
    size_t size = 0;
    while (text_width(text, size + 1) + strlen("...") <= columns)
        size++;
    return arena_printf(arena, "%.*s...", (int)size, text);
}
