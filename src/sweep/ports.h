/* Whether a job could listen again where it did. */
#pragma once

#include "base/list.h"

/* As for the frameworks, which set SO_REUSEADDR, connections in TIME_WAIT take none. Nothing
 * listens for this, so no caller is misled. */
bool port_is_taken(int port);
/* The first that is, or 0. */
int ports_first_taken(const int_list *ports);
/* Clean words on who has it. This looks at every descriptor on the host. */
const char *port_obstacle(struct arena *arena, int port);
