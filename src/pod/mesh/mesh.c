/* The mesh's thread, and the two queues between it and its user. */
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/signals.h"
#include "base/stat_line.h"
#include "base/text.h"
#include "pod/mesh/star.h"
#include "pod/self.h"
#include "pod/strain.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { STACK_SIZE = 512 << 10, ADDRESS_LIMIT = 32, PARTING_TURN_MS = 5 };

/* For the thread to wind up, after the time for sending. A name server can hold it for longer. */
static const double WINDING_UP = 0.1;

struct mesh {
    _Atomic int users; /* The two threads: whichever is done last frees it. */
    struct arena arena;
    struct roster roster;
    struct mesh_peer self;
    int strain_fd;
    struct mailbox news, orders;
    _Atomic double deadline; /* Set when it is to close. */

    pthread_t thread;
    struct letter *current;
    unsigned reign;

    uv_loop_t loop;
    uv_poll_t orders_poll;
    uv_timer_t parting;
    struct star star;
};

static void release(struct mesh **pointer) {
    struct mesh *mesh = TAKE(*pointer);
    if (!mesh || --mesh->users > 0)
        return;
    letter_free(&mesh->current);
    mailbox_close(&mesh->news);
    mailbox_close(&mesh->orders);
    close_fd(&mesh->strain_fd);
    arena_release(&mesh->arena);
    sodium_memzero(&mesh->star.board.credentials, sizeof mesh->star.board.credentials);
    free(mesh);
}

static void on_parting(uv_timer_t *timer) {
    struct mesh *mesh = timer->data;
    while (clock_steady() >= mesh->deadline && !TAILQ_EMPTY(&mesh->star.board.channels))
        channel_close(TAILQ_FIRST(&mesh->star.board.channels));
    if (TAILQ_EMPTY(&mesh->star.board.channels))
        uv_close((uv_handle_t *)timer, NULL);
}

static void on_orders(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct mesh *mesh = poll->data;
    /* Only so many at a time, or a busy user would keep the heartbeats waiting. */
    for (int i = 0; i < 64; i++) {
        SCOPED(letter_free) struct letter *letter = mailbox_take(&mesh->orders);
        if (!letter)
            return;
        if (letter->event.news == MESH_MESSAGE) {
            star_send(&mesh->star, letter);
        } else if (letter->event.news == MESH_TROUBLE) {
            star_complain(&mesh->star, TROUBLE_SIZE,
                          "a message of %zu MiB is too large for the other agents, and was dropped",
                          letter->event.size >> 20);
        } else {
            star_stop(&mesh->star);
            uv_close((uv_handle_t *)poll, NULL);
            uv_timer_init(&mesh->loop, &mesh->parting);
            mesh->parting.data = mesh;
            uv_timer_start(&mesh->parting, on_parting, 0, PARTING_TURN_MS);
            return;
        }
    }
}

static void *run(void *context) {
    SCOPED(release) struct mesh *mesh = context;
    const struct mesh_peer *self = &mesh->self;
    pthread_setname_np(pthread_self(), "unstall-mesh");
    uv_poll_start(&mesh->orders_poll, UV_READABLE, on_orders);
    star_start(&mesh->star, &mesh->loop, &mesh->roster,
               &(struct contact){.id = self->id,
                                 .host = self->host,
                                 .task = self->task,
                                 .place = self->place,
                                 .addresses = self->addresses},
               &mesh->news);
    uv_run(&mesh->loop, UV_RUN_DEFAULT);
    uv_loop_close(&mesh->loop);
    return NULL;
}

/* A watcher may execute itself again or be replaced, but its keeper stays, and has no other. */
static uint64_t make_id(const struct roster *roster) {
    pid_t keeper = getppid() ? getppid() : getpid();
    uint64_t id = hash_number(hash_number(hash_text(0, roster->host), roster->task), keeper);
    char text[1024];
    if (file_read_small(AT_FDCWD, "/proc/sys/kernel/random/boot_id", text, sizeof text) > 0)
        id = hash_text(id, text);
    if (file_read_link(AT_FDCWD, "/proc/self/ns/pid", text, sizeof text) > 0)
        id = hash_text(id, text);
    struct stat_line line = stat_line_of(keeper);
    if (stat_line_state(&line))
        id = hash_number(id, stat_line_number(&line, STAT_LINE_STARTED));
    return id ? id : 1;
}

static void copy_roster(struct mesh *mesh, const struct roster *roster) {
    struct arena *arena = &mesh->arena;
    mesh->roster = (struct roster){.job = arena_strdup(arena, roster->job ? roster->job : ""),
                                   .strain = roster->strain,
                                   .complete = roster->complete,
                                   .own = roster->own,
                                   .task = roster->task,
                                   .agents = roster->agents,
                                   .since = roster->since,
                                   .exclusive = roster->exclusive,
                                   .port = roster->port ? roster->port : POD_PORT};
    FOR_EACH (host, roster->hosts)
        *LIST_PUSH(arena, mesh->roster.hosts) = text_clean_name(arena, *host);
    mesh->self = (struct mesh_peer){.id = make_id(roster),
                                    .host = text_clean_name(arena, roster->host),
                                    .task = roster->task,
                                    .place = roster->own,
                                    .addresses = self_addresses(arena)};
    mesh->self.addresses.len = MIN(mesh->self.addresses.len, (size_t)ADDRESS_LIMIT);
}

/* Signals are for the process's own threads, but for those that a crash raises. */
static int start_thread(struct mesh *mesh) {
    sigset_t blocked = signals_but_crashes();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setsigmask_np(&attributes, &blocked);
    mesh->users++;
    int error = pthread_create(&mesh->thread, &attributes, run, mesh);
    mesh->users -= error != 0;
    pthread_attr_destroy(&attributes);
    return -error;
}

static int start(struct mesh *mesh) {
    int error = uv_loop_init(&mesh->loop);
    if (error)
        return error;
    error = uv_poll_init(&mesh->loop, &mesh->orders_poll, mesh->orders.fd);
    mesh->orders_poll.data = mesh;
    if (!error && (error = start_thread(mesh))) {
        uv_close((uv_handle_t *)&mesh->orders_poll, NULL);
        uv_run(&mesh->loop, UV_RUN_DEFAULT);
    }
    if (error)
        uv_loop_close(&mesh->loop);
    return error;
}

int mesh_open(const struct roster *roster, struct mesh **ret) {
    if (!roster->secret || !*roster->secret || roster->port < 0 || roster->port > UINT16_MAX)
        return -EINVAL;
    SCOPED(release) struct mesh *mesh = must_alloc(sizeof *mesh);
    mesh->users = 1;
    copy_roster(mesh, roster);
    mesh->strain_fd = roster->strain ? strain_announce(&mesh->roster) : -1;
    int64_t job_port;
    if (text_to_int(getenv("MASTER_PORT"), &job_port) == 0)
        mesh->star.board.job_port = (int)job_port;
    int error = mailbox_open(&mesh->news), other = mailbox_open(&mesh->orders);
    if (error || other)
        return error ? error : other;
    error = credentials_make(mesh->roster.job, roster->secret, &mesh->star.board.credentials);
    if (error || (error = start(mesh)))
        return error;
    *ret = TAKE(mesh);
    return 0;
}

void mesh_close(struct mesh **pointer, double seconds) {
    SCOPED(release) struct mesh *mesh = TAKE(*pointer);
    if (!mesh)
        return;
    mesh->deadline = clock_steady() + seconds;
    mailbox_put(&mesh->orders, (struct letter){.event.news = MESH_LEFT});
    double end = clock_wall() + seconds + WINDING_UP;
    struct timespec limit = clock_timespec(end);
    if (pthread_timedjoin_np(mesh->thread, NULL, &limit) != 0)
        pthread_detach(mesh->thread);
}

const struct mesh_peer *mesh_self(const struct mesh *mesh) {
    return &mesh->self;
}

int64_t mesh_failed_connects(const struct mesh *mesh) {
    return mesh->star.board.failed_connects;
}

void mesh_note_over(struct mesh *mesh, double time) {
    mesh->star.over = time;
}

int mesh_fd(const struct mesh *mesh) {
    return mesh->news.fd;
}

bool mesh_next(struct mesh *mesh, struct mesh_event *ret) {
    letter_free(&mesh->current);
    const struct letter *letter = mesh->current = mailbox_take(&mesh->news);
    if (!letter)
        return false;
    *ret = letter->event;
    ret->bytes = buf_text(&letter->text);
    ret->size = letter->text.len;
    if (letter->peer) {
        const struct contact *contact = &letter->peer->card.self;
        ret->peer = (struct mesh_peer){contact->id, contact->host, contact->task,
                                       contact->addresses, letter->event.peer.place};
    } else {
        ret->peer = mesh->self;
    }
    if (ret->news == MESH_LEADS || ret->news == MESH_FOLLOWS)
        mesh->reign = letter->reign;
    return true;
}

void mesh_send(struct mesh *mesh, uint64_t to, const struct buf *message) {
    struct letter letter = {.event.news = MESH_MESSAGE, .to = to, .reign = mesh->reign};
    if (message->len > MESH_MESSAGE_LIMIT)
        letter.event = (struct mesh_event){.news = MESH_TROUBLE, .size = message->len};
    else
        buf_add(&letter.text, message->data, message->len);
    mailbox_put(&mesh->orders, letter);
}
