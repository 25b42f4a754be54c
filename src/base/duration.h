/* Lengths of time, as people write them. */
#pragma once

/* 31 years, which is as good as for ever, and fits an int. A longer one is taken for this. */
enum { DURATION_LIMIT = 1000000000 };

/* "90", "90s", "5m" or "1h30m" in seconds; -EINVAL for anything else. */
int duration_parse(const char *text, double *ret);
