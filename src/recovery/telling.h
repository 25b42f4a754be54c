/* Recovery in words: for the user, for events.jsonl, and for hooks. Pure.
 *
 * Text for the user is whole lines within 80 columns. An event is one line of JSON. */
#pragma once

#include "recovery/ledger.h"

/* The job will be restarted, ended or requeued in so many seconds, unless it moves; if it has
 * `failed`, it may also end sooner by itself. `judgement` is that of a copy of the ledger with the
 * running attempt added. */
void tell_prospect(struct buf *out, const struct terms *terms, const struct judgement *judgement,
                   double seconds, bool failed);
/* Why the ledger's last attempt is over, and what follows; with any host that keeps failing. */
void tell_judgement(struct buf *out, const struct ledger *ledger, const struct terms *terms,
                    const struct judgement *judgement);
/* See ledger_starts_over. */
void tell_start_over(struct buf *out, const struct ledger *ledger, const struct tally *running);
/* For a ledger that has a conclusion: the attempts, their causes, and where the time went. */
void tell_summary(struct buf *out, const struct ledger *ledger);

/* The same judgement as an "attempt-ended" event, and the same summary as a "summary" event. */
void tell_judgement_event(struct buf *out, double time, const struct ledger *ledger,
                          const struct judgement *judgement);
void tell_summary_event(struct buf *out, double time, const struct ledger *ledger);

/* One sentence each, for a hook: the attempt after the ledger's last has begun; it is all over. */
const char *tell_restarted(struct arena *arena, const struct ledger *ledger);
const char *tell_concluded(struct arena *arena, const struct ledger *ledger);
