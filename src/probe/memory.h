/* Another process's address space: its mappings and its bytes. Reading stops nothing, but like
 * every read of a process it can block for as long as the kernel holds that process's mmap lock. */
#pragma once

#include "base/list.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
    uint64_t start, end, offset, inode;
    dev_t device;
    bool writable, executable;
    bool deleted;     /* The file is gone; `path` is its old name. */
    const char *path; /* As the process sees it, raw; "[stack]" and the like; "" if anonymous. */
};

typedef LIST(struct mapping) mapping_list;

/* The mappings of `pid` in address order. */
int memory_mappings(struct arena *arena, pid_t pid, mapping_list *ret);
/* Only the lowest dozen or so, which are usually the program's own; none on failure. A process with
 * PyTorch has a thousand, and the kernel takes over a millisecond to list them. */
mapping_list memory_first_mappings(struct arena *arena, pid_t pid);
/* Parses the text of /proc/PID/maps, skipping lines that make no sense. */
mapping_list memory_parse_mappings(struct arena *arena, const char *text);
/* Opens the file behind a mapping, in the process's own mount namespace. Gives a descriptor. */
int memory_open_mapped(pid_t pid, const struct mapping *mapping);
/* Copies up to `size` bytes, stopping at the first unmapped page. Gives the count, never 0:
 * -EFAULT for a bad address, -EPERM without permission, -ESRCH once the process is gone. */
ssize_t memory_read(pid_t pid, uint64_t address, void *ret_bytes, size_t size);
