/* Walks one copied stack outwards, pausing wherever the child must first be asked for a rule. */
#pragma once

#include "probe/native/catalog.h"
#include "probe/native/native.h"
#include "probe/native/space.h"

/* What the walks of one call of native_capture share. */
struct walk_context {
    struct code_catalog *catalog;
    struct arena *scratch;
    uint64_t capture; /* Its serial number, from 1. */
    double started;
};

struct walked_frame {
    uint64_t pc, state;
    struct code_site *site; /* NULL if its file cannot be read. */
    const char *path;       /* Only then, if it has a file. */
};

/* Starts zeroed, but for `stack`. */
struct walk {
    struct native_stack *stack;
    struct thread_copy copy;
    struct unwind_step next; /* The frame that comes next, once there is a first. */
    bool in_call, done, whole;
    LIST(struct walked_frame) frames;
};

/* Goes on until the walk is done, or it has told the catalog what it wants. Reads the process. */
void walk_advance(const struct walk_context *context, struct address_space *space,
                  struct walk *walk);
/* Gives the frames to the walk's stack, with copies in `arena` of all that is known about them. */
void walk_publish(const struct walk_context *context, const struct walk *walk, struct arena *arena);
