#include "model/lookup.h"

#include "base/text.h"
#include "model/catalog.h"

#include <string.h>

static const struct table_row *find_row(const char *table, size_t first_cell, const char *text) {
    FOR_EACH_ROW (row, table, first_cell + 1)
        for (size_t i = first_cell; i < row->cells.len; i++)
            if (text_glob(row->cells.at[i], text))
                return row;
    return NULL;
}

bool lookup_fits(const char *table, const char *text) {
    return find_row(table, 0, text) != NULL;
}

const char *lookup_label(const char *table, const char *text) {
    const struct table_row *row = find_row(table, 1, text);
    return row ? row->cells.at[0] : NULL;
}

/* This runs in every sample, so the function comes first: few get past their first letter. */
bool lookup_frames(const char *table, const frame_list *frames) {
    FOR_EACH_ROW (row, table, 2)
        for (size_t i = 1; i < row->cells.len; i++)
            FOR_EACH (frame, *frames)
                if (text_glob(row->cells.at[i], frame->function) &&
                    text_glob(row->cells.at[0], frame->file))
                    return true;
    return false;
}

const char *command_program(struct arena *arena, const char *command) {
    char *rest = arena_strdup(arena, command);
    const char *program = text_basename(rest ? strsep(&rest, " ") : "");
    if (text_starts(program, "python"))
        do
            program = text_basename(strsep(&rest, " "));
        while (rest && text_starts(program, "-"));
    return program;
}
