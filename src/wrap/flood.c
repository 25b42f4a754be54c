#include "wrap/flood.h"

#include "base/clock.h"
#include "base/file.h"

#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

static const double PERIOD = 0.1;
enum {
    FLOOD_BYTES = 512 * 1024, /* Within a period. */
    WIDE_PIPE = 512 * 1024,
    LEAST_RISE = 4096, /* During the shortest sleep, for another to be worth it. */
    ROOM_PATIENCE_MS = 1,
};

_Static_assert(WIDE_PIPE + 2 * RING_CHUNK <= RING_SIZE,
               "a job's last words must reach the ring although the reader has stalled");

static bool is_pipe(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

struct flood flood_between(int source, int destination) {
    return (struct flood){source, destination, .possible = is_pipe(source) && is_pipe(destination),
                          .outlet = -1};
}

/* Only now, since a user's pipes have a budget. A splice ends RWF_NOWAIT for good for all who share
 * the description that it writes to, so it gets one of its own. */
static bool prepare(struct flood *flood) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", flood->destination);
    flood->outlet = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return flood->outlet >= 0 && (fcntl(flood->source, F_GETPIPE_SZ) >= WIDE_PIPE ||
                                  fcntl(flood->source, F_SETPIPE_SZ, WIDE_PIPE) >= 0);
}

static bool is_on(struct flood *flood, const struct ring *ring) {
    double now = clock_steady();
    if (now > flood->began + PERIOD) {
        flood->began = now;
        flood->from = ring->head;
    }
    if (ring->head - flood->from < FLOOD_BYTES || !ring_may_skip(ring))
        return false;
    if (flood->outlet < 0)
        flood->possible = prepare(flood);
    return flood->possible;
}

/* Lets the source fill for as long as it does so quickly. */
static size_t gather(int source) {
    size_t level = fd_unread(source);
    while (level < FLOOD_END + RING_CHUNK) {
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
    if (level <= FLOOD_END ||
        poll(&(struct pollfd){flood->outlet, POLLOUT, 0}, 1, ROOM_PATIENCE_MS) <= 0)
        return false;
    ring_skip(ring);
    return splice(flood->source, NULL, flood->outlet, NULL, level - FLOOD_END, SPLICE_F_NONBLOCK) >
           0;
}
