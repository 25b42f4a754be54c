/* Rows with a label and a cell for each of two runs, within 80 columns. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>

struct table {
    struct arena *arena;
    struct buf *out;
    bool whole; /* Cut nothing short. */
};

/* Cells that are too wide to stand side by side go below the label, each after its run's letter. */
void table_row(const struct table *table, const char *label, const char *a, const char *b);
/* As much as fits, always side by side. */
void table_heading(const struct table *table, const char *a, const char *b);
/* One text that is true of both runs. */
void table_span(const struct table *table, const char *label, const char *text);
/* As report_paragraph, but it breaks words that are longer than a line. */
void table_paragraph(const struct table *table, const char *first, const char *rest,
                     const char *text);
/* A text that is too long for a line, without the words that it shares with `other`. */
const char *table_own_words(const struct table *table, const char *text, const char *other);
