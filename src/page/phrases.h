/* How a report words times, shares and names. */
#pragma once

#include "model/timeline.h"

/* The last `count` lines of text. */
const char *last_lines(const char *text, size_t count);
/* With a capital, unless it begins with a name. */
const char *as_sentence(struct arena *arena, const char *text);
/* "2026-03-01 14:05:09" in UTC. */
const char *moment_text(struct arena *arena, double time);
/* "85 ms", "1.25 s", "4 min 10 s", "6 d 23 h" */
const char *seconds_text(struct arena *arena, double seconds);
/* "62%", "0.4%" */
const char *share_text(struct arena *arena, double share);
/* "rank 2" for its main thread; else "rank 2, loader worker". */
const char *holdup_text(struct arena *arena, const struct holdup *holdup);
/* "A step usually takes 1.2 s, give or take 3%, over 800 steps.", or NULL. */
const char *gait_text(struct arena *arena, const struct gait *gait);
