/* Applies the rules to a scene. */
#pragma once

#include "analysis/scene.h"

/* Gives the verdict, and keeps in the history what it must hold to next time. */
struct verdict judge(const struct scene *scene, struct history *history);
