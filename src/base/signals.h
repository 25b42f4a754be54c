/* The signal masks and the ending that several parts of the program need. */
#pragma once

#include <signal.h>

/* Those of a list, which ends in 0, that are not ignored. One that is, as under nohup, would be
 * queued if it were blocked. */
sigset_t signals_heeded(const int *numbers);
/* For a helper thread to block: all but those of a crash, whose handler must run. */
sigset_t signals_but_crashes(void);
/* Dies of a signal that may be blocked or handled, so that a shell sees it and ends its script.
 * Returns only in the first process of a container, which cannot signal itself. */
void signals_die_of(int number);
