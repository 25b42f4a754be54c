/* The control socket, from both ends, and the server of metrics. Each is this process's own. */
#include "analysis/view/view.h"
#include "job/control.h"
#include "job/metrics/server.h"
#include "moments.h"
#include "record/packing.h"
#include "wire/parsers.h"
#include "world.h"

#include "base/file.h"
#include "base/text.h"

#include <poll.h>
#include <stdio.h>
#include <sys/un.h>

/* An abstract Unix address that is as long as one of IPv4, so that no port is opened. */
static union berth berth_named(char letter) {
    union berth berth = {.any.sa_family = AF_UNIX};
    snprintf(berth.any.sa_data + 1, sizeof berth.any.sa_data - 1, "fuzz%c%x", letter,
             (unsigned)getpid() & 0xffffff);
    return berth;
}

static int call_with(union berth berth, const char *bytes, size_t size) {
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(fd >= 0 && connect(fd, &berth.any, sizeof berth.v4) == 0);
    (void)send(fd, bytes, size, MSG_NOSIGNAL);
    shutdown(fd, SHUT_WR);
    return fd;
}

bool run_request(const char *bytes, size_t size) {
    union berth berth = berth_named('c');
    SCOPED_FD int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(bind(listener, &berth.any, sizeof berth.v4) == 0 && listen(listener, 1) == 0);
    SCOPED_FD int caller = call_with(berth, bytes, size);
    SCOPED_FD int client = control_accept(listener, &(struct petition){0});
    return client >= 0;
}

void sow_request(void) {
    SEED_LITERAL("c\1\0\0\0");
    seed_text("N");
}

bool run_showing(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf packed = {0};
    SCOPED_WORLD struct world *world = world_open("", 0);
    struct showing showing;
    pack(&(struct buf){(char *)bytes, size, size}, &packed);
    world_add(world, "stream", (struct slice){packed.data, packed.len});
    if (control_view(&arena, (struct watcher_address){.pid = getpid()},
                     (struct petition){.request = REQUEST_OVERVIEW}, &showing) < 0)
        return false;
    show_views(&showing.overview, &showing.closeup);
    return true;
}

static bool seed_showing(const struct moment *moment) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf line = {0};
    const struct analysis *analysis = &moment->replay->analysis;
    const struct snapshot *snapshot = &moment->replay->snapshot;
    put_line(&line, &showing_schema,
             &(struct showing){.version = 1,
                               .overview = view_latest(&arena, analysis, snapshot),
                               .closeup = view_rank(&arena, &analysis->history, snapshot,
                                                    &analysis->verdict, 0)});
    return seed_buf(&line);
}

void sow_showing(void) {
    moments_of("{stopped_by,device_gpu,hosts_one_is,input_bound}_*", seed_showing);
}

/* The server rests after each turn, which would leave a fuzzer idle. */
WRAPPED(poll);
int __wrap_poll(struct pollfd *fds, nfds_t count, int ms) {
    return count ? __real_poll(fds, count, ms) : 0;
}

bool run_http(const char *bytes, size_t size) {
    SCOPED_BUF struct buf reply = {0};
    SCOPED(server_close) struct server *server = NULL;
    union berth berth = berth_named('m');
    REQUIRE(server_open(&berth, "1", &(struct figures){0}, &server) == 0);
    SCOPED_FD int caller = call_with(berth, bytes, size);
    (void)fd_read_all(caller, 1 << 20, &reply);
    REQUIRE(!reply.len || text_starts(reply.data, "HTTP/1.1 "));
    return text_starts(reply.data, "HTTP/1.1 200");
}

void sow_http(void) {
    SEED_TEXTS("GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n", "HEAD /metrics?a HTTP/1.0\n\n");
}
