/* Releases that do not go together are no alarm by themselves: they explain one. */
#pragma once

#include "analysis/rules/rule.h"

/* For the likeliest diagnosis, ripe or not. If the job hangs before its first step, it adds what
 * does not fit as evidence, and names it as the cause where no better one is known. */
void versions_explain(const struct scene *scene, struct diagnosis *diagnosis);
/* Where a process's releases say why its framework cannot use an accelerator of that kind (a
 * plug-in that is missing or does not fit, a CPU build, a driver that is too old), adds that as
 * evidence, sets the fix, and gives true. */
bool versions_explain_fallback(const struct scene *scene, int pid, enum accelerator_kind kind,
                               struct diagnosis *diagnosis);
