#include "pod/mesh/door.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

#include <sys/resource.h>

enum {
    STRANGER_LIMIT = 1024,
    ACCEPTS_AT_ONCE = 32,
    DESCRIPTORS_WANTED = 16384,
    DESCRIPTORS_KEPT = 128,
    LAST_PORT = 65535
};

/* An address may fail 10 handshakes a second, after a first 100. */
static const double GUESS_COST = 0.1, GUESS_CREDIT = 10;

struct listening {
    uv_poll_t poll; /* First, so that it is freed as that. */
    struct door *door;
    int fd;
};

static size_t raise_descriptor_limit(rlim_t wanted) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {MIN(wanted, limit.rlim_max), limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        return raised.rlim_cur;
    return limit.rlim_cur;
}

void door_init(struct door *door, struct switchboard *board, const struct roster *roster) {
    size_t descriptors =
        raise_descriptor_limit(DESCRIPTORS_WANTED + (rlim_t)MAX(roster->agents, 0));
    *door = (struct door){.board = board,
                          .loopback = roster->complete && roster->hosts.len == 1 &&
                                      text_equal(roster->hosts.at[0], THIS_HOST_ONLY),
                          .fd_limit = descriptors - MIN(descriptors / 4, (size_t)DESCRIPTORS_KEPT),
                          .stranger_limit = MIN(descriptors / 4, (size_t)STRANGER_LIMIT)};
    TAILQ_INIT(&door->strangers);
}

static double *guesses_of(struct door *door, const struct ip *ip) {
    return &door->guessed[hash_bytes(0, &ip->bytes, sizeof ip->bytes) % DOOR_GUESS_SLOTS];
}

void door_release(struct channel *channel) {
    struct door *door = TAKE(channel->door);
    if (!door)
        return;
    TAILQ_REMOVE(&door->strangers, channel, among_strangers);
    door->stranger_count--;
    /* It has had an answer, and so the chance to test one guess at the secret. */
    if (channel->stage == STAGE_AWAITS_PROOF) {
        double *paid = guesses_of(door, &channel->remote), now = clock_steady();
        *paid = MIN(MAX(*paid, now) + GUESS_COST, now + 2 * GUESS_CREDIT);
    }
}

/* An agent says hello at once, so those who have longest said nothing go first. */
static void make_room(struct door *door) {
    struct channel *channel;
    TAILQ_FOREACH(channel, &door->strangers, among_strangers)
    if (channel->stage == STAGE_AWAITS_HELLO)
        break;
    channel = channel ? channel : TAILQ_FIRST(&door->strangers);
    door_release(channel);
    channel_close(channel);
}

static void on_caller(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct listening *listening = poll->data;
    struct door *door = listening->door;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct ip remote = {0};
        SCOPED_FD int fd = tcp_accept(listening->fd, &remote);
        if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM || fd == -ENOBUFS)
            uv_poll_stop(poll);
        if (fd < 0)
            return;
        door->full |= (size_t)fd >= door->fd_limit;
        if ((size_t)fd >= door->fd_limit ||
            *guesses_of(door, &remote) > clock_steady() + GUESS_CREDIT)
            continue;
        if (door->stranger_count && door->stranger_count >= door->stranger_limit)
            make_room(door);
        struct channel *channel = channel_accept(door->board, take_fd(&fd), &remote);
        channel->door = door;
        TAILQ_INSERT_TAIL(&door->strangers, channel, among_strangers);
        door->stranger_count++;
    }
}

void door_tend(struct door *door) {
    if (door->listening && !uv_is_active((uv_handle_t *)&door->listening->poll))
        uv_poll_start(&door->listening->poll, UV_READABLE, on_caller);
}

static int listen_on(struct door *door, int port) {
    SCOPED_FD int fd =
        port == door->board->job_port ? -EADDRINUSE : tcp_listen(port, door->loopback);
    SCOPED_FREE struct listening *listening = must_alloc(sizeof *listening);
    int error = fd < 0 ? fd : uv_poll_init(door->board->loop, &listening->poll, fd);
    if (error)
        return error;
    listening->poll.data = listening;
    listening->door = door;
    listening->fd = take_fd(&fd);
    door->listening = TAKE(listening);
    door->port = port;
    door_tend(door);
    return 0;
}

bool door_open(struct door *door, int port, int count) {
    for (int i = 0; !door->port && i < count && port + i <= LAST_PORT; i++)
        door->error = listen_on(door, port + i);
    return door->port != 0;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void door_shut(struct door *door) {
    struct listening *listening = TAKE(door->listening);
    door->port = 0;
    if (!listening)
        return;
    uv_close((uv_handle_t *)&listening->poll, free_handle);
    close_fd(&listening->fd);
}
