/* Takes snapshots of one job, and always comes back.
 *
 * Reads are made by a thread of our own, since only an ancestor of the job may make them under
 * Yama. A thread whose read does not return is abandoned with all that it owns, and another goes on
 * without touching that process's memory until the read is over. */
#pragma once

#include "probe/survey.h"

struct sampler;

struct sampler *sampler_open(const struct origin *origin);
/* Accepts a pointer to NULL. */
void sampler_close(struct sampler **pointer);

/* Names the wrapper's processes, which are no part of the job, and the relays among them. */
void sampler_set_own(struct sampler *sampler, const int_list *own, const int_list *relays);
/* Takes output that was relayed on stream 0 or 1. `gap` says that some was lost before it. */
void sampler_feed(struct sampler *sampler, size_t stream, const char *bytes, size_t size, bool gap);
/* For a process that we reaped ourselves. */
void sampler_reaped(struct sampler *sampler, int pid, int status);
/* The end of the job's output so far, raw. */
const struct buf *sampler_output(const struct sampler *sampler);

/* Moves a snapshot into `ret_arena`, which must be empty. -ETIMEDOUT if reads keep blocking. */
int sampler_take(struct sampler *sampler, const struct plan *plan, struct arena *ret_arena,
                 struct snapshot *ret);
