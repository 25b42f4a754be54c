/* File locks: those that the job wants, and who holds them. */
#pragma once

#include "model/snapshot.h"

typedef LIST(uint64_t) inode_list;
typedef LIST(struct file_lock) file_lock_list;

/* The files whose locks the job's threads wait on or poll for. */
inode_list locks_wanted(struct arena *arena, const struct snapshot *snapshot);
/* All that /proc/locks shows as held. */
file_lock_list locks_held(struct arena *arena);
/* Fills `snapshot->locks` with those of their locks that /proc/locks shows. */
void locks_read(struct arena *arena, struct snapshot *snapshot);
/* Whether a lock is held through this descriptor, whoever took it. */
bool locks_held_through(int pid, int fd);
