/* Looks up a loaded ELF object's dynamic symbols in the target's memory, as its loader would. No
 * file is opened, so stripping, deletion and mount namespaces make no difference. */
#pragma once

#include "probe/python/remote.h"

struct symbols {
    struct remote *remote;
    uint64_t bias, table, names, gnu_hash, sysv_hash;
    uint64_t loader; /* Where the path of a program's dynamic loader is, or 0. */
};

/* `base` is where the start of the file is mapped. False unless it is 64-bit, dynamic ELF. */
bool symbols_open(struct remote *remote, uint64_t base, struct symbols *ret);
/* The address of a symbol that the object defines, or 0. */
uint64_t symbols_find(const struct symbols *symbols, const char *name);
