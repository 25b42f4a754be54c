/* An ELF file, and what the child can learn from it. Only the child may use this: on a damaged file
 * any of these functions may crash or never return. */
#pragma once

#include "base/buf.h"

#include <gelf.h>
#include <stdbool.h>

struct object {
    int fd;
    Elf *elf; /* NULL if there is no file. */
    const uint8_t *bytes;
    size_t size;
};

#define SCOPED_OBJECT SCOPED(object_close)

/* Takes the descriptor over, even on failure. -ENOEXEC unless it is ELF for this processor. */
int object_open(int fd, struct object *ret);
/* Accepts a zeroed object. */
void object_close(struct object *object);
/* Finds the separate debug file by build ID or debug link, under the directory `root` (which may be
 * negative) and then under our own root. `path` is the object's. */
int object_open_debug(const struct object *object, int root, const char *path, struct object *ret);

/* A section that has contents, or NULL. */
Elf_Scn *object_section(const struct object *object, const char *name, GElf_Shdr *ret_header);
/* The address that the file's own tables use for the code at `offset`; 0 if it is not code. */
uint64_t object_address(const struct object *object, uint64_t offset);
/* The `size` bytes that are loaded at `address`, or NULL. */
const uint8_t *object_bytes(const struct object *object, uint64_t address, uint64_t size);

struct addresses {
    const uint64_t *at; /* Ascending. */
    size_t len;
};

/* The index of the first address that is not below `start`. */
static inline size_t addresses_from(struct addresses addresses, uint64_t start) {
    size_t low = 0, high = addresses.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (addresses.at[middle] < start)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Each appends one entry for each address, as protocol.h describes. */
void object_rules(const struct object *object, struct addresses addresses, struct buf *answer);
void object_names(const struct object *object, struct addresses addresses, struct buf *answer);
void object_lines(const struct object *object, struct addresses addresses, struct buf *answer);
