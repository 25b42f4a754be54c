/* What became of the rank that failed first. Each gives the cause, the evidence and the fix. */
#pragma once

#include "analysis/rules/rule.h"

/* `rank-crashed`, or the cause that its error or the OOM killer's count shows. */
void explain_crash(const struct scene *scene, const struct failure *failure,
                   struct diagnosis *diagnosis);
/* `rank-exited` */
void explain_exit(const struct scene *scene, const struct failure *failure,
                  struct diagnosis *diagnosis);
