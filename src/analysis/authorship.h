/* Whose each error in the output is. `history` is that of the failure's host.
 *
 * An error is signed by its rank's prefix, or by a file that no other rank writes to. An unsigned
 * one goes to the first to fail, unless something rules that out. */
#pragma once

#include "analysis/failure.h"

/* What it printed or logged as it failed, or NULL. Ask for each of `failures` in order, and store
 * the answer in it. */
const struct incident *authorship_find(const struct history *history, const failure_list *failures,
                                       const struct failure *failure);
bool authorship_is_signed(const struct history *history, const struct incident *incident);
/* The ranks whose error it may have been instead: a rank closes its connections before it exits,
 * and a peer that fails on them may overtake it. */
int_list authorship_rivals(struct arena *arena, const struct history *history,
                           const failure_list *failures, const struct failure *failure);
