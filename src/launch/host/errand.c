#include "launch/host/errand.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "handover/handover.h"
#include "launch/host/container.h"
#include "launch/host/ending.h"
#include "launch/host/preparation.h"
#include "launch/host/remains.h"
#include "launch/host/salvage.h"
#include "remote/fleet.h"
#include "wrap/wrap.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/inotify.h>

enum { LOOK_MS = 100, UNSUPERVISED_LOOK_MS = 2000 };

struct follower {
    struct arena *arena;
    struct job_dir dir;
    struct job_state state;
    struct buf told;   /* The state that was last sent. */
    struct buf ledger; /* Likewise. */
    int64_t offset;
    bool muted;
    bool unsupervised;    /* The state is ours to keep from now on... */
    struct ending ending; /* ...and the job ours to end. */
};

static int hear(struct arena *arena, struct message *ret) {
    SCOPED_BUF struct buf bytes = {0};
    int error = errand_receive(&bytes);
    return error
               ?: message_read(arena, arena_strndup(arena, buf_text(&bytes), bytes.len), bytes.len,
                               ret);
}

static bool request_waits(void) {
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

static void skip_to_tail(struct follower *self, int64_t tail) {
    int64_t start = spool_written(self->dir.output) - tail;
    self->muted |= tail < 0;
    if (tail > 0 && start > self->offset)
        self->offset = spool_next_mark(self->dir.output, start);
}

/* Gives -EAGAIN if a request has come before all was sent. */
static int send_output(struct follower *self) {
    SCOPED_BUF struct buf piece = {0};
    for (int64_t end = spool_written(self->dir.output); !self->muted && self->offset < end;) {
        if (request_waits())
            return -EAGAIN;
        spool_read(self->dir.output, &self->offset, &piece);
        int error = message_tell(&(struct message){TOPIC_OUTPUT, .offset = self->offset,
                                                   .payload = piece.data, .size = piece.len});
        if (error || !piece.len)
            return error;
        self->offset += (int64_t)piece.len;
    }
    return 0;
}

/* One that is half written is passed over, since the rest of the write wakes us again. */
static int send_ledger(struct follower *self) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf text = {0};
    struct handover handover;
    if (file_read(self->dir.lock, JOB_DIR_LEDGER, HANDOVER_LIMIT, &text) < 0 ||
        text_equal(text.data, self->ledger.data) ||
        handover_read(&arena, buf_text(&text), text.len, &handover) < 0)
        return 0;
    buf_truncate(&self->ledger, 0);
    buf_puts(&self->ledger, text.data);
    return message_tell(&(struct message){TOPIC_LEDGER, .payload = text.data, .size = text.len});
}

/* The ledger goes first, since it says what the state means. */
static int send_state(struct follower *self) {
    SCOPED_BUF struct buf text = {0};
    if (self->state.phase == PHASE_MISSING && !self->unsupervised)
        return 0; /* The host is getting ready, and will either start it or give it up. */
    int error = send_ledger(self);
    if (error)
        return error;
    self->state.called_off = job_dir_called_off(&self->dir);
    schema_write(&text, &job_state_schema, &self->state);
    if (text_equal(text.data, self->told.data))
        return 0;
    buf_truncate(&self->told, 0);
    buf_puts(&self->told, text.data);
    return message_tell(&(struct message){TOPIC_STATE, .state = self->state});
}

/* What is left of a job that has no supervisor, and whether its command is among that. */
static void look_at_remains(struct follower *self) {
    SCOPED_ARENA struct arena scratch = {0};
    struct job_state *state = &self->state;
    relative_list remains = remains_find(&scratch, self->ending.mark);
    bool led = !state->leader;
    FOR_EACH (remnant, remains)
        led |= remnant->pid == state->leader && remnant->stat.started == state->leader_started;
    if (remains.len && (led || state->phase != PHASE_RUNNING))
        return;
    state->phase = remains.len ? PHASE_LINGERING : PHASE_OVER;
    remains_describe(self->arena, &remains, state);
}

/* For a job whose supervisor was killed, or whose host has started again. */
static void look_unsupervised(struct follower *self) {
    struct job_state *state = &self->state;
    if (!job_has_processes(state))
        return;
    if (self->ending.begun)
        ending_step(self->arena, &self->ending, 0, state);
    else
        look_at_remains(self);
    if (state->ended)
        return;
    if (state->phase == PHASE_RUNNING) {
        state->problem = "the job's supervisor is gone, so its output and status are lost";
        return;
    }
    state->problem = "the job is gone without a status: the host has started again, or the job's "
                     "supervisor was killed";
    state->status = WRAP_EXIT_FAILED;
    state->lost = true;
    state->ended = clock_wall();
}

static void look(struct follower *self, struct arena *scratch) {
    if (self->unsupervised) {
        look_unsupervised(self);
        return;
    }
    /* In this order, so that a supervisor's last words are never missed. */
    bool supervised = job_dir_supervised(&self->dir);
    int error = job_dir_read_state(scratch, &self->dir, &self->state);
    if (error)
        self->state = (struct job_state){.phase = PHASE_MISSING};
    if (supervised)
        return;
    schema_own(self->arena, &job_state_schema, &self->state);
    self->unsupervised = true;
    self->ending = (struct ending){&self->dir, .mark = remains_mark(self->arena, &self->state)};
    look_unsupervised(self);
}

/* A round that has begun since we looked is asked to stop too. Any later one finds the mark. */
static void call_off(const struct follower *self, struct stop_request asked) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(job_dir_close) struct job_dir latest = JOB_DIR_CLOSED;
    if (!self->state.job)
        return;
    job_dir_call_off(self->state.job);
    if (job_dir_find(&arena, self->state.job, self->state.rank, &latest) == 0 &&
        !text_equal(latest.path, self->dir.path))
        (void)job_dir_ask_stop(&latest, asked);
}

static void relieve_steward(const struct follower *self, const struct message *request) {
    SCOPED_ARENA struct arena arena = {0};
    struct handover handover;
    if (handover_read(&arena, request->payload, request->size, &handover) == 0)
        (void)handover_save(arena_printf(&arena, "%s/" JOB_DIR_LEDGER, self->dir.path), &handover);
}

static void stop(struct follower *self, const struct message *request) {
    double grace = request->grace < 0 ? self->state.kill_after : request->grace;
    struct stop_request asked = stop_request_make(request->signal, grace);
    skip_to_tail(self, request->tail);
    relieve_steward(self, request);
    if (request->call_off)
        call_off(self, asked);
    if (!self->unsupervised) {
        (void)job_dir_ask_stop(&self->dir, asked);
        return;
    }
    if (!job_has_processes(&self->state))
        return;
    self->state.stopped = true;
    ending_begin(&self->ending, asked, 0);
}

static int wait_ms(const struct follower *self, bool notified) {
    if (!self->unsupervised)
        return notified ? -1 : LOOK_MS;
    if (!job_has_processes(&self->state))
        return -1;
    return self->ending.begun ? ENDING_STEP_MS : UNSUPERVISED_LOOK_MS;
}

static void follow(struct follower *self) {
    SCOPED_FD int changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    bool notified = inotify_add_watch(changes, self->dir.path, IN_MODIFY | IN_CREATE) >= 0;
    for (;;) {
        SCOPED_ARENA struct arena scratch = {0};
        look(self, &scratch);
        /* News of the end must follow all of the output, and other news need not wait for it. */
        int error = self->state.phase == PHASE_RUNNING ? send_state(self) : 0;
        error = error ?: send_output(self) ?: send_state(self);
        if (error && error != -EAGAIN)
            return;

        struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0},
                                   {changes, POLLIN, 0},
                                   {self->unsupervised ? -1 : self->dir.control, 0, 0}};
        poll(sources, COUNT_OF(sources), wait_ms(self, notified));
        for (char events[4096]; sources[1].revents && read(changes, events, sizeof events) > 0;)
            continue;
        struct message request = {0};
        if (sources[0].revents && hear(&scratch, &request) < 0)
            return;
        if (request.topic == TOPIC_STOP)
            stop(self, &request);
        if (request.topic == TOPIC_RESCUE)
            salvage_send(&request.state);
    }
}

static void report_missing(struct arena *arena, int error) {
    struct job_state state = {.phase = PHASE_MISSING, .called_off = error == -ESHUTDOWN};
    if (error != -ENOENT)
        state.problem = state.called_off ? "it has been stopped" : strerror(-error);
    (void)message_tell(&(struct message){TOPIC_STATE, .state = state});
    for (struct message request; hear(arena, &request) == 0;)
        if (request.topic == TOPIC_RESCUE)
            salvage_send(&request.state);
}

/* Opens the directory of the job that it has started, or gives -ECANCELED. */
static int launch(struct arena *arena, const struct message *request, struct job_dir *ret) {
    struct preparation preparation;
    struct message reply = {.topic = TOPIC_READINESS}, start = {0};
    struct job_dir *dir = &preparation.charge.dir;
    preparation_make(arena, request, &preparation, &reply.readiness);
    bool wanted = message_tell(&reply) == 0 && !reply.readiness.problem &&
                  hear(arena, &start) == 0 && start.topic == TOPIC_START;
    int error = wanted ? 0 : -ECANCELED;
    if (wanted && request->state.round && job_dir_any_called_off(request->state.job))
        error = -ESHUTDOWN;
    error = error ?: preparation_start(arena, &start, &preparation);
    if (error && dir->lock >= 0)
        job_dir_remove(dir->path);
    job_dir_close(dir);
    error = error ?: job_dir_open(dir->path, ret);
    /* docker finds a bad flag, a missing device or an unfit image only after it has started. */
    if (!error && start.tail < 0 && preparation.charge.container)
        container_await(ret,
                        preparation.order.docker_container ?: preparation.charge.state.container,
                        STDIN_FILENO);
    return error;
}

int launch_errand_main(void) {
    SCOPED_ARENA struct arena arena = {0};
    struct follower follower = {.arena = &arena};
    struct message request = {0};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    do
        if (hear(&arena, &request) < 0)
            return 0;
    while (request.topic == TOPIC_LIST &&
           message_tell(&(struct message){TOPIC_JOBS, .jobs = job_dir_list(&arena)}) == 0);

    if (request.topic == TOPIC_RESCUE) {
        salvage_send(&request.state);
        return 0;
    }
    int error = -EINVAL;
    if (request.topic == TOPIC_PREPARE)
        error = launch(&arena, &request, &follower.dir);
    else if (request.topic == TOPIC_FOLLOW && job_name_valid(request.state.job))
        error = job_dir_find(&arena, request.state.job, request.state.rank, &follower.dir);
    if (error && error != -ECANCELED)
        report_missing(&arena, error);
    if (error)
        return 0;

    follower.offset = MAX(request.offset, 0);
    skip_to_tail(&follower, request.tail);
    follow(&follower);
    job_dir_close(&follower.dir);
    buf_release(&follower.told);
    buf_release(&follower.ledger);
    return 0;
}
