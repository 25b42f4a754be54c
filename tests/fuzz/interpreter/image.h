/* A process's memory as an input: the text of its maps, a NUL, and then runs of words.
 *
 * A page is mapped if any run touches it, and is zero elsewhere. A later run is written over an
 * earlier one, perhaps only after some reads, as by a program that goes on running. */
#pragma once

#include "fuzz.h"
#include "probe/python/remote.h"

struct run_header {
    uint64_t address;
    uint32_t words;
    uint32_t delay; /* In reads. */
};

struct image {
    const char *maps;
    LIST(struct run) runs;
    uint32_t reads;
};

/* It points into the bytes. */
struct image image_of(struct arena *arena, const char *bytes, size_t size);
struct remote_source image_source(struct image *image);
/* A parser's `mutate`. */
size_t image_mutate(char *bytes, size_t size, size_t room, uint64_t chance, byte_mutator *plainly);

/* Appends an image of just the words that `read` looks at in a live process. */
void image_capture(pid_t pid, bool (*read)(const char *maps, struct remote_source source),
                   struct buf *out);
