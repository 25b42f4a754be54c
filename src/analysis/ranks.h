/* Which processes are the ranks, and their numbers. */
#pragma once

#include "analysis/history.h"

/* Sets `ranked` and `rank` on the live processes, and `history->world`. Each source of claims is
 * tried, and the one that tells the most processes apart is believed. */
void ranks_assign(struct history *history);
