/* Verdicts and stacks, for people and for programs. */
#pragma once

#include "analysis/history.h"

enum { REPORT_SCHEMA = 1, REPORT_COLUMNS = 80 };

/* One line of JSON. `extra` is NULL, or further members such as `"a":1`. */
void report_json(struct buf *out, const struct verdict *verdict, const char *extra);
/* Whole lines, within 80 columns wherever no single word is longer. */
void report_text(struct buf *out, const struct verdict *verdict, bool colour);
/* Whether to colour text that goes to such a destination; NO_COLOR forbids it. */
bool report_colour_wanted(bool terminal);
/* Fills `text` into lines that begin with `first` and then `rest`. */
void report_paragraph(struct buf *out, const char *first, const char *rest, const char *text);
/* A verdict's first line. `word` is NULL, or stands for the state's own. */
void report_heading(struct arena *arena, struct buf *out, const struct verdict *verdict,
                    const char *word, bool colour);
/* Its parts: "STUCK", and " for 11 s at step 80", which may be empty. */
const char *report_state_word(const struct verdict *verdict);
const char *report_when(struct arena *arena, const struct verdict *verdict);
/* "Fix", or "Next" where the cause is not known. */
const char *report_advice_word(const struct finding *finding);
/* "rank 2", or "pid 77" without ranks. */
const char *report_who(struct arena *arena, const int_list *ranks, int pid);
/* "train.py:9 in main", or NULL for no place. */
const char *report_site(struct arena *arena, const struct place *place);
/* "each waits in barrier", or NULL. */
const char *report_doing(struct arena *arena, const struct rank_row *row);
/* At most `columns` of clean text, cut between characters. */
const char *report_shorten(struct arena *arena, const char *text, size_t columns);
/* Appends `"name":[1,2]`. */
void report_json_numbers(struct buf *out, const char *name, const int_list *numbers);
/* Appends `,"name":"text"`, or null for NULL. */
void report_json_string(struct buf *out, const char *name, const char *text);
/* Appends `,"name":["a","b"]`. */
void report_json_strings(struct buf *out, const char *name, const string_list *strings);
/* Appends `,"where":{...}`, or null for no place. */
void report_json_place(struct buf *out, const struct place *place);

struct stacks_style {
    bool native; /* Native frames of Python threads too. */
    bool all;    /* Fold nothing. */
    bool json;
};

/* Threads with equal stacks are merged: the ranks' main threads first, and the rarest of those. */
void report_stacks(struct buf *out, const struct history *history, const struct snapshot *snapshot,
                   const string_list *notes, struct stacks_style style);
