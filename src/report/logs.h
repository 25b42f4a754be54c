/* The verdict on a job's logs, for people and for programs. */
#pragma once

#include "base/buf.h"
#include "logs/inquiry/inquiry.h"

/* Whole lines, within 80 columns wherever no single word of a sentence is longer. */
void report_logs_text(struct buf *out, const struct log_verdict *verdict, bool colour);
/* One line of JSON: a verdict with `quotes`, `candidates`, `ruled_out` and `next`. */
void report_logs_json(struct buf *out, const struct log_verdict *verdict);
/* The quote that a piece of evidence stands for, or NULL. */
const struct quote *report_find_quote(struct arena *arena, const struct log_verdict *verdict,
                                      const char *evidence);
/* "rank0.log:12" */
const char *report_quote_place(struct arena *arena, const struct quote *quote);
