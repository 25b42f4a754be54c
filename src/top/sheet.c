#include "top/sheet.h"

#include "base/text.h"
#include "report/report.h"

#include <string.h>

void sheet_line(struct sheet *sheet) {
    LIST_PUSH(sheet->arena, sheet->lines);
}

size_t sheet_room(const struct sheet *sheet) {
    return sheet->columns - (sheet->lines.len ? sheet->lines.at[sheet->lines.len - 1].width : 0);
}

void sheet_stroke(struct sheet *sheet, struct stroke stroke) {
    if (!sheet->lines.len)
        sheet_line(sheet);
    size_t room = sheet_room(sheet), width = text_columns(stroke.text);
    if (width > room) {
        stroke.text = room < strlen("...") ? &"..."[strlen("...") - room]
                                           : report_shorten(sheet->arena, stroke.text, room);
        width = room;
    }
    struct sheet_line *line = &sheet->lines.at[sheet->lines.len - 1];
    *LIST_PUSH(sheet->arena, line->strokes) = stroke;
    line->width += width;
}

void sheet_put(struct sheet *sheet, enum ink ink, const char *format, ...) {
    va_list args;
    va_start(args, format);
    sheet_stroke(sheet, (struct stroke){arena_vprintf(sheet->arena, format, args), ink, false});
    va_end(args);
}

/* The bytes of as many whole words as fit; of a word that no line holds, as many characters. */
static size_t fitting(const char *text, size_t room, bool fresh) {
    size_t size = 0, words = 0;
    for (size_t width = 0; text[size]; size++) {
        words = text[size] == ' ' ? size : words;
        if ((width += text_width(text + size, 1)) > room)
            return words || !fresh ? words : size;
    }
    return size;
}

void sheet_fill(struct sheet *sheet, size_t indent, size_t most, const char *text) {
    indent = MIN(indent, sheet->columns / 2);
    for (size_t used = 1; text && *text; used++) {
        size_t room = sheet_room(sheet);
        size_t size =
            used == most ? strlen(text) : fitting(text, room, room + indent >= sheet->columns);
        sheet_put(sheet, INK_PLAIN, "%.*s", (int)size, text);
        text += size + strspn(text + size, " ");
        if (*text) {
            sheet_line(sheet);
            sheet_put(sheet, INK_PLAIN, "%*s", (int)indent, "");
        }
    }
}

void sheet_append(struct sheet *sheet, const struct sheet *more, size_t first, size_t count) {
    for (size_t i = first; i < more->lines.len && i - first < count; i++)
        *LIST_PUSH(sheet->arena, sheet->lines) = more->lines.at[i];
}

void sheet_text(struct buf *out, const struct sheet *sheet) {
    FOR_EACH (line, sheet->lines) {
        FOR_EACH (stroke, line->strokes)
            buf_puts(out, stroke->text);
        while (out->len && out->data[out->len - 1] == ' ')
            buf_truncate(out, out->len - 1);
        buf_putc(out, '\n');
    }
}
