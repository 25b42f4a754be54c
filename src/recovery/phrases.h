/* The pieces from which recovery's messages, summary and hooks are put together. Pure. */
#pragma once

#include "recovery/ledger.h"

/* "rank-stopped, rank 2 on host1, train.py:21", or as much of that as is known. */
const char *phrase_fault(struct arena *arena, const struct attempt *attempt);
/* "attempt 2 got stuck at step 80 (...)". */
const char *phrase_setback(struct arena *arena, const struct attempt *attempt);
/* Why no attempt follows the ledger's last, for a conclusion that gives up. */
const char *phrase_reason(struct arena *arena, const struct ledger *ledger,
                          enum conclusion conclusion);
/* "finished after 3 attempts, in 2 h 5 min". */
const char *phrase_outcome(struct arena *arena, const struct ledger *ledger);
/* An indented paragraph on each of the first few suspects. */
void put_suspects(struct arena *arena, struct buf *out, const struct ledger *ledger);
/* Fills text into lines that begin with "unstall: ", or are indented under one that does. */
void put_headline(struct buf *out, const char *format, ...) PRINTF_LIKE(2, 3);
void put_indented(struct buf *out, const char *format, ...) PRINTF_LIKE(2, 3);
