/* Bytes are read straight into the ring and written from there, so the watcher's copy is free.
 *
 * Only a flood is spliced, since splice and tee spend one of a pipe's 16 slots on each small write.
 * A caller that reads only after the job has ended would then wait for ever on 17 short lines. */
#include "wrap/relay.h"

#include "base/clock.h"
#include "base/scope.h"
#include "wrap/flood.h"
#include "wrap/line.h"
#include "wrap/setup.h"
#include "wrap/terminal.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

static const double LINE_PATIENCE = 0.3; /* How long words wait for the job to end its line. */
static const double DRIZZLE_GAP = 50e-6;
enum {
    DRIZZLE_BYTES = 1024,
    PTY_CAPACITY = 128 * 1024, /* More than the kernel buffers in one. */
    FILE_RECHECK_MS = 20,
};

struct relay {
    struct shared *shared;
    struct shared_relay *state;
    struct ring *ring;
    int source, words;
    bool carries_output, terminal;
    bool can_write_nowait;
    struct flood flood;
    struct winsize size;
    double dripped_at; /* When the last small read was. */
    size_t collected;  /* Bytes read since the job ended. */

    bool words_waiting;
    uint64_t words_after;  /* What the job wrote before them goes first. */
    double words_deadline; /* 0 until that is out. */
    uint64_t spoke_at;     /* The position of the last words, after which a new line began. */
};

static size_t backlog(const struct relay *relay) {
    return relay->ring->head - relay->state->sent;
}

static size_t room(const struct relay *relay) {
    return MIN(RING_CHUNK, RING_SIZE - backlog(relay));
}

/* One read from the job, for which there must be room. Gives the number of bytes. */
static size_t take(struct relay *relay) {
    if (relay->source < 0)
        return 0;
    struct iovec parts[2];
    int count = ring_span(relay->ring, relay->ring->head, room(relay), parts);
    ssize_t got = readv(relay->source, parts, count);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN) /* A pty ends with EIO. */
            close_fd(&relay->source);
        return 0;
    }
    ring_commit(relay->ring, (size_t)got);
    /* The keeper sees to this too, but a job in the background gets no SIGWINCH. */
    if (relay->terminal)
        terminal_follow_size(STDOUT_FILENO, relay->source, &relay->size);
    return (size_t)got;
}

static bool is_collecting(const struct relay *relay) {
    return relay->shared->job_ended && relay->state->collected < relay->shared->round;
}

static void finish_collecting(struct relay *relay, int round) {
    relay->collected = 0;
    relay->state->end = relay->ring->head;
    shared_publish(&relay->state->collected, round);
}

/* Reads what the job left behind. A daemon may keep the source from ever running dry, but what
 * comes after one whole buffer of it is not the job's. */
static void collect(struct relay *relay, int round) {
    int pipe_size = fcntl(relay->source, F_GETPIPE_SZ);
    size_t capacity = pipe_size > 0 ? (size_t)pipe_size : PTY_CAPACITY;
    while (relay->collected <= capacity) {
        if (room(relay) == 0)
            return;
        size_t got = take(relay);
        if (got == 0)
            break;
        relay->collected += got;
    }
    finish_collecting(relay, round);
}

/* One write of the ring, up to position `limit`. O_NONBLOCK is not ours to set, but RWF_NOWAIT,
 * where it works, keeps `sent` exact and the bell heard while the reader dawdles. */
static int deliver(struct relay *relay, uint64_t limit) {
    uint64_t sent = relay->state->sent;
    if (limit <= sent)
        return 0;
    struct iovec parts[2];
    int count = ring_span(relay->ring, sent, MIN(limit - sent, RING_CHUNK), parts);
    ssize_t wrote = -1;
    if (relay->can_write_nowait) {
        wrote = pwritev2(STDOUT_FILENO, parts, count, -1, RWF_NOWAIT);
        relay->can_write_nowait = wrote >= 0 || errno == EAGAIN;
    }
    if (!relay->can_write_nowait)
        wrote = writev(STDOUT_FILENO, parts, count);
    if (wrote < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : last_error();
    relay->state->sent = sent + (uint64_t)wrote;
    return 0;
}

static void write_words(const char *text, size_t size) {
    while (size > 0) {
        ssize_t wrote = write(STDOUT_FILENO, text, size);
        if (wrote >= 0) {
            text += wrote;
            size -= (size_t)wrote;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            return;
        }
    }
}

/* Positive if the destination is at the start of a line, 0 if not, negative if nobody knows. */
static int on_fresh_line(const struct relay *relay) {
    if (!relay->carries_output)
        return line_is_fresh_in_file(STDOUT_FILENO);
    char tail[LINE_TAIL];
    uint64_t sent = relay->state->sent, since_words = sent - relay->spoke_at;
    size_t size = MIN(MIN(since_words, sizeof tail), RING_SIZE - backlog(relay));
    ring_copy(relay->ring, sent - size, tail, size);
    return line_is_fresh(tail, size, size == since_words, relay->terminal);
}

/* The position after the first newline that is still to be delivered, or 0. */
static uint64_t next_line(const struct relay *relay) {
    for (uint64_t at = relay->state->sent, head = relay->ring->head; at < head; at++)
        if (relay->ring->bytes[at % RING_SIZE] == '\n')
            return at + 1;
    return 0;
}

/* Starts a new line on a terminal whose cursor could be anywhere: a row of spaces wraps unless it
 * began at the margin. Says whether that was possible. */
static bool wrap_to_margin(const struct relay *relay) {
    struct winsize size;
    char row[1024];
    if (!relay->terminal || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col == 0)
        return false;
    int length = snprintf(row, sizeof row, "%*s\r", size.ws_col, "");
    if (length >= (int)sizeof row)
        return false;
    write_words(row, (size_t)length);
    return true;
}

/* Writes all the messages that wait. */
static void speak(struct relay *relay, int fresh) {
    char text[1 + WORDS_MAX];
    text[0] = '\n';
    ssize_t got;
    while ((got = recv(relay->words, text + 1, WORDS_MAX, MSG_DONTWAIT)) > 0) {
        size_t skip = fresh > 0 || (fresh < 0 && wrap_to_margin(relay));
        write_words(text + skip, 1 + (size_t)got - skip);
        relay->spoke_at = relay->state->sent;
        fresh = 1;
    }
    relay->words_waiting = false;
}

static void notice_words(struct relay *relay) {
    if (relay->words < 0 || relay->words_waiting)
        return;
    char first;
    ssize_t got = recv(relay->words, &first, 1, MSG_DONTWAIT | MSG_PEEK);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            close_fd(&relay->words);
        return;
    }
    if (backlog(relay) <= RING_CHUNK)
        take(relay);
    relay->words_waiting = true;
    relay->words_after = relay->ring->head;
    relay->words_deadline = 0;
}

/* Speaks if the moment has come. Gives the position up to which output may be delivered. */
static uint64_t place_words(struct relay *relay) {
    uint64_t head = relay->ring->head;
    if (!relay->words_waiting || is_collecting(relay))
        return head;
    uint64_t after = MAX(relay->words_after, relay->state->end);
    if (relay->state->sent < after)
        return after;

    if (relay->words_deadline == 0)
        relay->words_deadline = clock_steady() + LINE_PATIENCE;
    int fresh = on_fresh_line(relay);
    if (fresh == 0) {
        uint64_t line = next_line(relay);
        if (line > 0)
            return line;
        if (!relay->shared->job_ended && clock_steady() < relay->words_deadline)
            return head;
    }
    speak(relay, fresh);
    return head;
}

static int poll_timeout(const struct relay *relay) {
    if (backlog(relay) > 0)
        return -1;
    if (is_collecting(relay))
        return 0;
    if (!relay->words_waiting)
        return -1;
    int left = clock_ms_until(relay->words_deadline);
    return relay->carries_output ? left : MIN(left, FILE_RECHECK_MS);
}

/* A job that makes tiny writes in a tight loop would pay for waking us on each. Pausing for as
 * short a time as the kernel allows (its timer slack, 50 us) lets them gather. */
static void pause_in_drizzle(struct relay *relay, size_t got) {
    if (got == 0 || got > DRIZZLE_BYTES)
        return;
    double now = clock_steady();
    if (now - relay->dripped_at < DRIZZLE_GAP)
        nanosleep(&(struct timespec){.tv_nsec = 1}, NULL);
    relay->dripped_at = now;
}

/* Words, and the ends of an attempt's output, are placed by counting the bytes in the ring. */
static bool pass_flood(struct relay *relay) {
    return !relay->words_waiting && !relay->shared->job_ended &&
           relay->ring->head >= relay->state->start && flood_pass(&relay->flood, relay->ring);
}

/* Waits for something to do, and does it. Fails when the destination is gone. */
static int step(struct relay *relay) {
    enum { DESTINATION, SOURCE, WORDS, BELL };
    bool behind = backlog(relay) > 0;
    struct pollfd fds[] = {
        [DESTINATION] = {STDOUT_FILENO, behind ? POLLOUT : 0, 0},
        [SOURCE] = {behind ? -1 : relay->source, POLLIN, 0},
        [WORDS] = {relay->words_waiting ? -1 : relay->words, POLLIN, 0},
        [BELL] = {relay->state->bell, POLLIN, 0},
    };
    poll(fds, COUNT_OF(fds), poll_timeout(relay));
    if (fds[DESTINATION].revents & (POLLERR | POLLHUP | POLLNVAL))
        return -EPIPE;

    if (fds[BELL].revents)
        bell_clear(relay->state->bell);
    size_t got = fds[SOURCE].revents && !pass_flood(relay) ? take(relay) : 0;
    if (fds[WORDS].revents)
        notice_words(relay);
    int round = relay->shared->round; /* First, since the next attempt may be beginning. */
    if (is_collecting(relay))
        collect(relay, round);
    int error = deliver(relay, place_words(relay));
    pause_in_drizzle(relay, got);
    return error;
}

static bool has_work(struct relay *relay) {
    struct shared_relay *state = relay->state;
    bool closing = relay->shared->closing && !state->lingering;
    if (closing) {
        notice_words(relay);
        if (!relay->words_waiting)
            close_fd(&relay->words);
    }
    if (relay->source < 0 && relay->words < 0 && backlog(relay) == 0)
        return false;
    if (closing && relay->words < 0 && !is_collecting(relay) && state->sent >= state->end) {
        state->lingering = true;
        bell_ring(relay->shared->keeper_bell);
    }
    return true;
}

void relay_run(struct shared *shared, size_t index, const struct relay_ends *ends) {
    struct shared_relay *state = &shared->relays[index];
    /* Output flows while the job's group is stopped, and after it is killed. In a session of its
     * own the relay would be scheduled as a rival of the job, and be up to a third slower. */
    setpgid(0, 0);
    setup_ignore_signals();
    dup2(ends->destination, STDOUT_FILENO);
    int keep[] = {STDOUT_FILENO, ends->source, ends->words, state->bell, shared->keeper_bell};
    setup_keep_only(keep, COUNT_OF(keep));
    setup_retitle("unstall-relay", NULL);

    struct relay relay = {
        .shared = shared,
        .state = state,
        .ring = &state->ring,
        .source = ends->source,
        .words = ends->words,
        .carries_output = ends->source >= 0,
        .terminal = isatty(STDOUT_FILENO),
        .can_write_nowait = true,
        .flood = flood_between(ends->source, STDOUT_FILENO),
    };
    while (has_work(&relay) && step(&relay) == 0)
        continue;
    if (state->collected < shared->round)
        collect(&relay, shared->round);
    finish_collecting(&relay, INT_MAX);
    _exit(0);
}
