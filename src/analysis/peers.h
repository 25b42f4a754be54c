/* Waits for other ranks that do not look like one from the waiting thread alone. */
#pragma once

#include "analysis/graph.h"

/* Turns the node's wait into WAIT_PEERS where the rest of the graph shows that it is one. Every
 * node must have been classified. */
void peers_recognise(struct arena *arena, const struct graph *graph, struct node *node);
