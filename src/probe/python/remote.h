/* The target's memory, seen through a cache that lasts for one pass over it.
 *
 * A system call costs about three times as much as one more page in a vectored read, and each pass
 * touches nearly what the one before it did. So a pass records the parts of pages that it used, and
 * the next one starts by fetching them all at once. That also brings its reads close in time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Copies the ranges one after another into `ret_bytes`, stopping at the first that is unmapped.
 * Gives the count of bytes, or a negative errno. */
struct remote_source {
    ssize_t (*read)(void *context, const struct iovec *ranges, size_t count, void *ret_bytes,
                    size_t size);
    void *context;
};

struct remote_source remote_process(pid_t pid);

/* What one kind of pass used the last time. Zeroed, it is empty. */
struct remote_plan {
    struct remote_span *spans;
    size_t count;
};

void remote_plan_release(struct remote_plan *plan);

struct remote {
    struct remote_source source;
    struct remote_plan *plan;
    struct remote_cache *cache;
    bool steady; /* The next pass must not see a page at two moments, unless it is huge. */
    int error;   /* Why nothing more can be read in this pass: the process is gone, or forbidden. */
};

/* Ends any pass and starts another, which fetches `plan` and later rewrites it. It may be NULL. */
void remote_start(struct remote *remote, struct remote_plan *plan);
/* Ends any pass and frees the cache. */
void remote_stop(struct remote *remote);
/* Makes the reads that follow see fresh memory. */
void remote_refresh(struct remote *remote);

/* All of the bytes or false. Only within a pass. */
bool remote_read(struct remote *remote, uint64_t address, void *ret_bytes, size_t size);
/* A C string, cut to fit. */
bool remote_string(struct remote *remote, uint64_t address, char *ret_text, size_t size);

/* These give 0 for what cannot be read, so that a chain of bad pointers ends as a null one does. */

uint64_t remote_u64(struct remote *remote, uint64_t address);

static inline uint32_t remote_u32(struct remote *remote, uint64_t address) {
    uint32_t value;
    return remote_read(remote, address, &value, sizeof value) ? value : 0;
}

static inline uint8_t remote_u8(struct remote *remote, uint64_t address) {
    uint8_t value;
    return remote_read(remote, address, &value, sizeof value) ? value : 0;
}
