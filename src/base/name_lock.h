/* A lock that needs no file system, and goes with its process: an abstract Unix socket's name. */
#pragma once

/* Gives a descriptor that holds the name in this network namespace, or -EADDRINUSE. It never
 * listens. Each type of socket has names of its own. */
int name_lock(int type, const char *name);
