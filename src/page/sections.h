/* The parts of the HTML page. Each writes what stands under its heading, or nothing at all if the
 * casefile has nothing for it. */
#pragma once

#include "page/gist.h"
#include "page/markup.h"

typedef void section_writer(struct arena *arena, struct buf *out, const struct gist *gist);

section_writer html_headline, html_verdict, html_waits, html_timeline, html_steps, html_stacks;

/* Says that `total - shown` more `things` were left out, if any were. */
void html_rest(struct buf *out, size_t shown, size_t total, const char *things);
