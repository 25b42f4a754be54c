#include "launch/session.h"

#include "base/signals.h"
#include "base/text.h"
#include "launch/console/label.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

enum { MOST_LINES = 20, HANGUP_MS = 100 };

static void renew_console(struct session *session) {
    console_close(&session->console);
    session->console = console_open(&session->names, session->fold, session->signals);
}

void session_begin(struct session *session) {
    session->signals = -1;
    session->hosts_hint = "";
    renew_console(session);
}

/* A host's name depends only on its place, so the console keeps its unfinished lines if it can. */
static void name_hosts(struct session *session) {
    size_t count = fleet_size(session->fleet);
    if (count == session->names.len)
        return;
    console_close(&session->console);
    session->names = (string_list){0};
    for (size_t host = 0; host < count; host++)
        *LIST_PUSH(&session->arena, session->names) =
            arena_strdup(&session->arena, fleet_host(session->fleet, host)->name);
    renew_console(session);
}

const char *session_connect(struct session *session, const struct fleet_options *options) {
    struct fleet_options wakeful = *options;
    struct arena arena = {0};
    struct fleet *fleet;
    const char *problem = NULL;
    wakeful.wake_fd = &session->signals;
    if (fleet_open(&arena, &wakeful, &fleet, &problem) < 0) {
        problem = arena_strdup(&session->arena, problem ?: "cannot find the hosts");
        arena_release(&arena);
        return problem;
    }
    fleet_close(&session->fleet);
    arena_release(&session->fleet_arena);
    session->fleet = fleet;
    session->fleet_arena = arena;
    name_hosts(session);
    return NULL;
}

const char *session_open(struct session *session, const struct fleet_options *options) {
    session_begin(session);
    return session_connect(session, options);
}

void session_close(struct session *session) {
    bool begun = session->console != NULL;
    console_close(&session->console);
    if (begun)
        close_fd(&session->signals);
    fleet_close(&session->fleet);
    arena_release(&session->fleet_arena);
    arena_release(&session->arena);
}

static sigset_t wanted_signals(void) {
    sigset_t heard = signals_heeded((int[]){SIGINT, SIGTERM, SIGHUP, 0});
    sigaddset(&heard, SIGIO);
    return heard;
}

void session_hear_signals(struct session *session, bool fold) {
    if (session->signals >= 0)
        return;
    sigset_t heard = wanted_signals();
    session->signals = signalfd(-1, &heard, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&heard, SIGPIPE);
    if (session->signals >= 0)
        sigprocmask(SIG_BLOCK, &heard, NULL);
    session->fold = fold;
    renew_console(session);
}

void session_hold_fast(struct session *session, bool steadfast) {
    if (session->steadfast == steadfast || session->signals < 0)
        return;
    sigset_t heard = wanted_signals();
    if (steadfast)
        sigdelset(&heard, SIGHUP);
    signalfd(session->signals, &heard, 0);
    session->steadfast = steadfast;
}

static int next_signal(int signals, int wait_ms) {
    struct signalfd_siginfo info;
    bool got = poll(&(struct pollfd){signals, POLLIN, 0}, 1, wait_ms) > 0 &&
               read(signals, &info, sizeof info) == sizeof info;
    return got ? (int)info.ssi_signo : 0;
}

int session_take_signal(struct session *session) {
    int signo = next_signal(session->signals, 0);
    /* systemd ends a login session with both, when the laptop is shut down. */
    if (signo == SIGTERM && next_signal(session->signals, HANGUP_MS) == SIGHUP)
        return SIGHUP;
    session->called_off |= signo == SIGIO;
    return signo == SIGIO ? 0 : signo;
}

const char *session_label(struct arena *arena, const struct session *session) {
    int_list all = {0};
    for (size_t host = 0; host < session->names.len; host++)
        *LIST_PUSH(arena, all) = (int)host;
    return label_text(arena, &session->names, &all);
}

void session_send(const struct session *session, size_t host, const struct message *message) {
    SCOPED_BUF struct buf bytes = {0};
    message_write(&bytes, message);
    fleet_send(session->fleet, host, &bytes);
}

size_t session_say_each(struct session *session, const char *const *texts) {
    SCOPED_ARENA struct arena arena = {0};
    size_t count = session->names.len, total = 0, lines = 0;
    bool *said = ARENA_ARRAY(&arena, bool, count);
    int_list rest = {0};
    for (size_t first = 0; first < count; first++) {
        if (!texts[first] || said[first])
            continue;
        total++;
        if (lines++ >= MOST_LINES) {
            *LIST_PUSH(&arena, rest) = (int)first;
            continue;
        }
        int_list hosts = {0};
        for (size_t host = first; host < count; host++)
            if (texts[host] && text_equal(texts[host], texts[first])) {
                said[host] = true;
                *LIST_PUSH(&arena, hosts) = (int)host;
            }
        total += hosts.len - 1;
        console_say(session->console, "%s: %s", label_text(&arena, &session->names, &hosts),
                    texts[first]);
    }
    if (rest.len)
        console_say(session->console, "and likewise %s",
                    label_text(&arena, &session->names, &rest));
    return total;
}
