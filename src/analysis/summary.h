/* The parts of a verdict that no rule decides: the step, what each rank is doing, and what could
 * not be seen. */
#pragma once

#include "analysis/scene.h"

void summary_fill(const struct scene *scene, struct verdict *verdict);
