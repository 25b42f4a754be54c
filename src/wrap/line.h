/* Whether output has left the cursor at the start of an empty line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { LINE_TAIL = 256 }; /* As many of the last bytes as are worth looking at. */

/* `tail` is the end of the output. `whole` says that it begins at the start of a line. On a
 * terminal, colour changes leave a line empty, and a progress bar may have been wiped. */
bool line_is_fresh(const char *tail, size_t size, bool whole, bool terminal);
/* For a regular file that `fd` writes to: 1, 0, or a negative errno if there is no telling. */
int line_is_fresh_in_file(int fd);
