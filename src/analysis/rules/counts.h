/* What the counts of NCCL and PyTorch add to a verdict. */
#pragma once

#include "analysis/rules/rule.h"
#include "analysis/stand.h"

/* Whether other ranks wait in a collective that this one has not launched, though it waits in none
 * itself. If it waits for its device, that device is what holds up the job. */
bool counts_hold_up(const struct scene *scene, const struct chain *chain);
/* Adds who has launched what, and the trouble that RAS has seen, to a diagnosis of `stuck` or
 * `unknown`. */
void add_counts(const struct scene *scene, struct diagnosis *diagnosis);

/* Words for a mismatch, by the stand of a rank at fault. The summary is NULL if it adds nothing. */
const char *counts_summary(const struct scene *scene, const struct chain *chain,
                           const struct stand *stand, const int_list *ranks);
/* `rule` is the sentence that was broken, and `who` names the ranks at fault. */
const char *counts_fix(const struct scene *scene, const struct stand *stand, const char *rule,
                       const char *who);
/* stand_of, by what the thread's own host has been told. */
struct stand stand_at(const struct scene *scene, const struct node *node);
