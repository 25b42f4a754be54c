/* An input as all that is outside the process. While a world is open, the calls that
 * cmake/fuzz.cmake lists reach it and nothing real: no file, process, tool or socket.
 *
 * Each slice is an entry, whose first line is its name and the rest its content:
 *
 *   a pattern   each path that fits it: a file, a link, or a folder with a name on each line
 *   $NAME       a variable
 *   memory      what is at any address of any process
 *   stream      what the next socket will be sent
 *   packet      one of those that a netlink socket, or a job's own port, will send
 *   output      what the next tool will print */
#pragma once

#include "fuzz.h"

#define ENTRY(name, content) SLICE_BREAK name "\n" content

struct world;

#define SCOPED_WORLD SCOPED(world_close)

/* One at a time. */
struct world *world_open(const char *bytes, size_t size);
/* The content must outlast the world, and be followed by a terminator. */
void world_add(struct world *world, const char *name, struct slice content);
void world_close(struct world **pointer);
