/* Schedules the connections, and turns what happens on them into events. A host goes through
 *
 *     IDLE -> WAITING -> CONNECTING -> RUNNING -> ENDING -> IDLE
 *
 * and from ENDING back to WAITING if its failure may pass. Streams are read only while no event is
 * waiting to be taken, which bounds the memory. */
#include "remote/fleet.h"

#include "base/clock.h"
#include "base/text.h"
#include "pod/self.h"
#include "remote/connection.h"

#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum { FAN_OUT = 64, MAX_ATTEMPTS = 4, BATCH = 128, REAP_MS = 5 };
static const double PATIENCE = 60, EXIT_SECONDS = 2;

enum phase { IDLE, WAITING, CONNECTING, RUNNING, ENDING };

struct member {
    enum phase phase;
    const char *errand;
    int attempts;
    double due;   /* WAITING: not before. ENDING: its tool's last moment. */
    bool writing; /* Its stream is watched for room. */
    struct connection connection;
};

struct fleet {
    struct routes routes;
    struct member *members;
    struct image image;
    int epoll;
    bool overdue; /* The streams have had their last look before this deadline. */
    double deadline;
    struct arena scratch; /* The events'. */
    LIST(struct fleet_event) events;
    size_t taken;
};

#define FOR_EACH_MEMBER(member, fleet)                                                             \
    for (struct member *member = (fleet)->members; member < (fleet)->members + fleet_size(fleet);  \
         member++)

static int find_routes(struct arena *arena, const struct fleet_options *options,
                       struct routes *routes, const char **ret_problem) {
    *routes = (struct routes){.environment = tool_environment(arena, NULL),
                              .wake_fd = options->wake_fd ? *options->wake_fd : -1,
                              .fan_out = FAN_OUT,
                              .patience = PATIENCE};
    routes_finder *find = options->hosts   ? routes_by_ssh
                          : options->tpu   ? routes_by_gcloud
                          : options->slurm ? routes_by_srun
                                           : routes_by_kubectl;
    int error = find(arena, options, routes, ret_problem);
    if (error)
        return error;
    size_t count = routes->list.len;
    routes->fan_out = options->fan_out ? options->fan_out : routes->fan_out;
    error = count ? tool_allow_descriptors(2 * count) : -ENOENT;
    if (error)
        *ret_problem = !count ? "that names no host"
                              : arena_printf(arena,
                                             "%zu hosts take over %zu open files, which is more "
                                             "than `ulimit -Hn` allows",
                                             count, 2 * count);
    return error;
}

int fleet_open(struct arena *arena, const struct fleet_options *options, struct fleet **ret,
               const char **ret_problem) {
    struct fleet *fleet = ARENA_NEW(arena, struct fleet);
    int error = find_routes(arena, options, &fleet->routes, ret_problem);
    if (error)
        return error;
    error = image_load(&fleet->image);
    if (!error && (fleet->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0)
        error = last_error();
    if (error) {
        image_release(&fleet->image);
        *ret_problem = arena_printf(arena, "cannot prepare to send unstall: %s", strerror(-error));
        return error;
    }
    fleet->members = ARENA_ARRAY(arena, struct member, fleet_size(fleet));
    *ret = fleet;
    return 0;
}

size_t fleet_size(const struct fleet *fleet) {
    return fleet->routes.list.len;
}

const struct fleet_host *fleet_host(const struct fleet *fleet, size_t host) {
    return &fleet->routes.list.at[host].host;
}

bool fleet_may_be_slow(const struct fleet *fleet) {
    FOR_EACH_MEMBER (member, fleet)
        if (member->phase == CONNECTING && member->connection.copies)
            return true;
    return !fleet->routes.prompt;
}

const char *fleet_slurm_job(const struct fleet *fleet) {
    return fleet->routes.slurm_job;
}

static struct route *route_of(const struct fleet *fleet, const struct member *member) {
    return &fleet->routes.list.at[member - fleet->members];
}

static void announce(struct fleet *fleet, const struct member *member, struct fleet_event event) {
    event.host = (size_t)(member - fleet->members);
    *LIST_PUSH(&fleet->scratch, fleet->events) = event;
}

static void watch(struct fleet *fleet, struct member *member, int operation, int fd, bool writing) {
    epoll_ctl(fleet->epoll, operation, fd,
              &(struct epoll_event){EPOLLIN | (writing ? EPOLLOUT : 0), {.ptr = member}});
}

static void flush(struct fleet *fleet, struct member *member) {
    bool writing = connection_write(&member->connection);
    if (writing != member->writing)
        watch(fleet, member, EPOLL_CTL_MOD, member->connection.tool.stream, writing);
    member->writing = writing;
}

static void forget(struct member *member) {
    connection_release(&member->connection);
    *member = (struct member){0};
}

/* A name for this machine shows only when it is looked up, which is too slow to do for all. */
static bool turns_out_local(struct route *route, struct reason reason) {
    if (!route->may_be_local || route->host.local || (reason.traits & REASON_NAMELESS))
        return false;
    route->host.local = self_has_address(route->host.address, true);
    return route->host.local;
}

static void finish(struct fleet *fleet, struct member *member, struct reason reason) {
    bool passing = (reason.traits & REASON_PASSING) && member->attempts < MAX_ATTEMPTS;
    if (!member->connection.ready &&
        (passing || turns_out_local(route_of(fleet, member), reason))) {
        connection_close(&member->connection);
        member->phase = WAITING;
        member->due = clock_steady() + randombytes_uniform(1000) / 1e3 * member->attempts * passing;
        return;
    }
    announce(fleet, member,
             (struct fleet_event){.news = FLEET_GONE,
                                  .bytes = reason.text,
                                  .size = reason.text ? strlen(reason.text) : 0,
                                  .silent = reason.traits & REASON_SILENT});
    forget(member);
}

static void connect_to(struct fleet *fleet, struct member *member) {
    const struct route *route = route_of(fleet, member);
    struct connection *connection = &member->connection;
    if (route->problem) {
        finish(fleet, member, (struct reason){route->problem, REASON_SILENT});
        return;
    }
    int error = connection_open(connection, &fleet->routes, route, member->attempts++ > 0,
                                &fleet->image, member->errand);
    if (error) {
        finish(fleet, member,
               (struct reason){reason_not_started(&fleet->scratch, connection->name, error), 0});
        return;
    }
    member->phase = CONNECTING;
    member->writing = false;
    watch(fleet, member, EPOLL_CTL_ADD, connection->tool.stream, false);
    watch(fleet, member, EPOLL_CTL_ADD, connection->tool.errors, false);
    flush(fleet, member);
}

static void wind_up(struct fleet *fleet, struct member *member, double now) {
    struct connection *connection = &member->connection;
    int status = 1;
    if (!tool_exited(&connection->tool, &status) && now < member->due)
        return;
    tool_read_errors(&connection->tool, &connection->said);
    struct reason reason = {0};
    if (connection->damaged)
        reason.text = "its answer was garbled; does a login script there go on writing?";
    else if (status || !connection->ready)
        reason = reason_of(&fleet->scratch, connection->name, status, buf_text(&connection->said));
    finish(fleet, member, reason);
}

static void serve(struct fleet *fleet, struct member *member) {
    struct connection *connection = &member->connection;
    connection_read(connection);
    for (struct frame frame; connection_take(connection, &fleet->image, &frame);) {
        member->phase = RUNNING;
        announce(
            fleet, member,
            (struct fleet_event){
                .news = frame.kind == FRAME_READY ? FLEET_READY : FLEET_MESSAGE,
                .bytes = arena_strndup(&fleet->scratch, frame.size ? frame.bytes : "", frame.size),
                .size = frame.size});
    }
    if (member->phase == ENDING)
        return;
    bool hopeless = connection->damaged || reason_is_final(buf_text(&connection->said));
    if (!hopeless && connection->tool.stream >= 0) {
        flush(fleet, member);
        return;
    }
    if (hopeless)
        tool_terminate(&connection->tool);
    close_fd(&connection->tool.stream);
    member->phase = ENDING;
    member->due = clock_steady() + EXIT_SECONDS;
}

/* Does what time has brought. Gives when to come back, or 0 if no errand is left. */
static double tend(struct fleet *fleet) {
    double now = clock_steady(), patience = fleet->routes.patience, next = now + patience;
    int connecting = 0;
    FOR_EACH_MEMBER (member, fleet) {
        if (member->phase == ENDING)
            wind_up(fleet, member, now);
        if (member->phase == CONNECTING && now >= member->connection.moved + patience)
            finish(fleet, member,
                   (struct reason){arena_printf(&fleet->scratch, "%s got no answer in %.0f s",
                                                member->connection.name, patience),
                                   0});
        connecting += member->phase == CONNECTING;
    }
    bool left = false;
    FOR_EACH_MEMBER (member, fleet) {
        if (member->phase == WAITING && connecting < fleet->routes.fan_out && now >= member->due) {
            connect_to(fleet, member);
            connecting += member->phase == CONNECTING;
        }
        if (member->phase == WAITING && connecting < fleet->routes.fan_out)
            next = MIN(next, member->due);
        if (member->phase == CONNECTING)
            next = MIN(next, member->connection.moved + patience);
        if (member->phase == ENDING)
            next = MIN(next, now + REAP_MS / 1e3);
        left |= member->phase != IDLE;
    }
    return left ? next : 0;
}

static int pump(struct fleet *fleet, double until, int wake_fd) {
    struct pollfd both[] = {{wake_fd, POLLIN, 0}, {fleet->epoll, POLLIN, 0}};
    struct epoll_event ready[BATCH];
    poll(both, COUNT_OF(both), clock_ms_until(until));
    if (both[0].revents)
        return -EINTR;
    int count = epoll_wait(fleet->epoll, ready, BATCH, 0);
    for (int i = 0; i < count; i++)
        serve(fleet, ready[i].data.ptr);
    return 0;
}

int fleet_next(struct fleet *fleet, double deadline, int wake_fd, struct fleet_event *ret) {
    while (fleet->taken == fleet->events.len) {
        arena_release(&fleet->scratch);
        memset(&fleet->events, 0, sizeof fleet->events);
        fleet->taken = 0;
        double next = tend(fleet);
        if (fleet->events.len)
            break;
        if (!next)
            return -ENOENT;
        if (fleet->overdue && fleet->deadline == deadline) {
            fleet->overdue = false;
            return -ETIMEDOUT;
        }
        if (pump(fleet, MIN(next, deadline), wake_fd) < 0)
            return -EINTR;
        fleet->overdue = clock_steady() >= deadline;
        fleet->deadline = deadline;
    }
    *ret = fleet->events.at[fleet->taken++];
    return 0;
}

void fleet_start(struct fleet *fleet, size_t host, const char *errand) {
    struct member *member = &fleet->members[host];
    if (member->phase == IDLE)
        *member = (struct member){.phase = WAITING, .errand = errand};
}

void fleet_drop(struct fleet *fleet, size_t host) {
    forget(&fleet->members[host]);
    const struct fleet_event *first = fleet->events.at + fleet->taken;
    LIST_FILTER(event, fleet->events, event < first || event->host != host);
}

void fleet_send(struct fleet *fleet, size_t host, const struct buf *message) {
    struct member *member = &fleet->members[host];
    if (member->phase != IDLE)
        connection_queue(&member->connection, message);
    if (member->phase == RUNNING)
        flush(fleet, member);
}

/* Output is read and dropped meanwhile, so that no errand is held up by it. */
static void await_exits(struct fleet *fleet) {
    for (double deadline = clock_steady() + EXIT_SECONDS; clock_steady() < deadline;) {
        bool left = false;
        FOR_EACH_MEMBER (member, fleet) {
            struct connection *connection = &member->connection;
            int status;
            if (!connection->tool.pid || tool_exited(&connection->tool, &status)) {
                forget(member);
                continue;
            }
            left = true;
            if (!connection_write(connection))
                shutdown(connection->tool.stream, SHUT_WR);
            connection->taken = connection->input.len;
            connection_read(connection);
        }
        if (!left)
            return;
        poll(NULL, 0, REAP_MS);
    }
}

void fleet_close(struct fleet **pointer) {
    struct fleet *fleet = TAKE(*pointer);
    if (!fleet)
        return;
    FOR_EACH_MEMBER (member, fleet)
        if (!member->connection.ready)
            forget(member);
    await_exits(fleet);
    FOR_EACH_MEMBER (member, fleet)
        forget(member);
    tools_reap(EXIT_SECONDS);
    image_release(&fleet->image);
    arena_release(&fleet->scratch);
    close_fd(&fleet->epoll);
}
