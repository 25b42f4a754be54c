#include "wrap/flood.h"

#include "base/clock.h"
#include "base/file.h"

#include <poll.h>
#include <sys/stat.h>

static const double PERIOD = 0.1;
enum {
    FLOOD_BYTES = 512 * 1024, /* Within a period. */
    WIDE_PIPE = 512 * 1024,
    LEAST_RISE = 4096, /* During the shortest sleep, for another to be worth it. */
    ROOM_PATIENCE_MS = 1,
};

static bool is_pipe(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

struct flood flood_between(int source, int destination) {
    return (struct flood){source, destination, .possible = is_pipe(source) && is_pipe(destination)};
}

static bool is_on(struct flood *flood, const struct ring *ring) {
    double now = clock_steady();
    if (now > flood->began + PERIOD) {
        flood->began = now;
        flood->from = ring->head;
    }
    if (ring->head - flood->from < FLOOD_BYTES || !ring_may_skip(ring))
        return false;
    /* Not before, since a user's pipes have a budget. */
    if (!flood->widened)
        flood->possible = fcntl(flood->source, F_GETPIPE_SZ) >= WIDE_PIPE ||
                          fcntl(flood->source, F_SETPIPE_SZ, WIDE_PIPE) >= 0;
    flood->widened = true;
    return flood->possible;
}

/* Lets the source fill for as long as it does so quickly. */
static size_t gather(int source) {
    size_t level = fd_unread(source);
    while (level < RING_HISTORY + RING_CHUNK) {
        size_t before = level;
        nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
        if ((level = fd_unread(source)) < before + LEAST_RISE)
            break;
    }
    return level;
}

bool flood_pass(struct flood *flood, struct ring *ring) {
    if (!flood->possible || !is_on(flood, ring))
        return false;
    size_t level = gather(flood->source);
    if (level <= RING_HISTORY ||
        poll(&(struct pollfd){flood->destination, POLLOUT, 0}, 1, ROOM_PATIENCE_MS) <= 0)
        return false;
    ring_skip(ring);
    return splice(flood->source, NULL, flood->destination, NULL, level - RING_HISTORY,
                  SPLICE_F_NONBLOCK) > 0;
}
