/* Open descriptors. Nothing here asks a file system's server, which may be dead. */
#pragma once

#include "model/snapshot.h"

#include <sys/stat.h>

/* Like stat, from what the kernel has cached: only the type, inode, size and time are filled. */
int files_stat_cached(const char *path, struct statx *ret);
/* One descriptor of any process, with its path. */
int files_describe(struct arena *arena, int pid, int fd, struct descriptor *ret);
/* Fills `process->files`. Its threads' calls must be read first: what they wait on is always
 * included, while a process with very many descriptors loses the highest. Accelerators'
 * nodes, and libtpu's lock and log, keep their paths. */
void files_read(struct arena *arena, struct process *process);
/* Whether a path, which may be NULL, is that of libtpu's main log. */
bool files_is_tpu_log(const char *path);
/* Whether one of the process's descriptors is that socket. */
bool files_hold_socket(int pid, uint64_t inode);
