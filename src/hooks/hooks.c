/* Each call is made by a *courier*: a fork of this process that keeps the time limit itself, and so
 * needs nobody to outlive it. It has a pipe, on which it says what went wrong, and whose end tells
 * the next courier to the same hook that its turn has come. */
#include "hooks/hooks.h"

#include "base/clock.h"
#include "base/file.h"
#include "hooks/delivery.h"
#include "wrap/setup.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

static const double ATTEND_SECONDS = 0.1;

enum {
    COURIER_LIMIT = 8,     /* For each hook. The last is kept for a job's last event. */
    TURN_WAIT_MS = 60000,  /* After this long, news matters more than its order. */
    COURIER_SECONDS = 420, /* Only a dead file system keeps one for so long. */
    CLOSE_LOOK_MS = 5,
};

const char *const hook_event_names[] = {[HOOK_STUCK] = "stuck",
                                        [HOOK_RESTARTED] = "restarted",
                                        [HOOK_GAVE_UP] = "gave-up",
                                        [HOOK_FINISHED] = "finished"};

struct courier {
    pid_t pid;
    int report;
    enum hook_event event;
};

struct route {
    const char *option; /* NULL if it was not given. */
    const char *(*deliver)(struct arena *arena, const struct hook_settings *settings,
                           const struct hook_news *news);
    struct courier at[COURIER_LIMIT]; /* Oldest first. */
    size_t len;
};

struct hooks {
    struct hook_settings settings;
    struct route routes[2];
};

struct hooks *hooks_open(const struct hook_settings *settings) {
    struct hooks *hooks = must_alloc(sizeof *hooks);
    *hooks = (struct hooks){
        *settings,
        {{.option = settings->command ? "--exec" : NULL, .deliver = deliver_to_command},
         {.option = settings->url ? "--notify" : NULL, .deliver = deliver_to_webhook}}};
    return hooks;
}

static void complain(const struct hooks *hooks, const struct route *route, enum hook_event event,
                     const char *problem) {
    SCOPED_BUF struct buf line = {0};
    buf_printf(&line, "unstall: %s failed for the event \"%s\": %s\n", route->option,
               hook_event_names[event], problem);
    if (hooks->settings.say)
        hooks->settings.say(hooks->settings.context, buf_text(&line));
}

/* Leaves the terminal, the descriptors and the command line of the process that it was. */
static void set_out(struct arena *arena, struct hook_settings *settings, int report, int turn) {
    setsid();
    setup_ignore_signals();
    setup_keep_only((int[]){report, turn}, 2);
    const char **texts[] = {&settings->command, &settings->url, &settings->job,
                            &settings->directory};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);
    setup_retitle("unstall-hook", NULL);

    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);
    alarm(COURIER_SECONDS + (unsigned)settings->limit);
}

static _Noreturn void carry(struct hook_settings settings, const struct route *route,
                            const struct hook_news *news, int report) {
    struct arena arena = {0};
    int turn = route->len ? route->at[route->len - 1].report : -1;
    set_out(&arena, &settings, report, turn);
    if (turn >= 0)
        poll(&(struct pollfd){.fd = turn}, 1, TURN_WAIT_MS);
    const char *problem = route->deliver(&arena, &settings, news);
    if (problem)
        (void)fd_write_all(report, problem, strlen(problem));
    _exit(0);
}

static int send_courier(const struct hooks *hooks, struct route *route,
                        const struct hook_news *news) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return last_error();
    SCOPED_FD int ours = ends[0];
    SCOPED_FD int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return last_error();
    if (!pid)
        carry(hooks->settings, route, news, theirs);
    route->at[route->len++] = (struct courier){pid, take_fd(&ours), news->event};
    return 0;
}

void hooks_fire(struct hooks *hooks, const struct hook_news *news) {
    (void)hooks_attend(hooks);
    bool last = news->event == HOOK_GAVE_UP || news->event == HOOK_FINISHED;
    for (struct route *route = hooks->routes; route < hooks->routes + COUNT_OF(hooks->routes);
         route++) {
        if (!route->option)
            continue;
        int error = route->len + !last < COURIER_LIMIT ? send_courier(hooks, route, news) : -EBUSY;
        if (error)
            complain(hooks, route, news->event,
                     error == -EBUSY ? "too many earlier calls are still under way"
                                     : strerror(-error));
    }
}

/* False while it is still out. */
static bool take_report(const struct hooks *hooks, const struct route *route,
                        struct courier *courier) {
    int status = 0;
    struct pollfd end = {.fd = courier->report};
    if (poll(&end, 1, 0) <= 0 || !waitpid(courier->pid, &status, WNOHANG))
        return false;
    char problem[2048] = "";
    if (read(courier->report, problem, sizeof problem - 1) > 0)
        complain(hooks, route, courier->event, problem);
    else if (status)
        complain(hooks, route, courier->event, "it was cut short");
    close_fd(&courier->report);
    return true;
}

double hooks_attend(struct hooks *hooks) {
    size_t left = 0;
    for (size_t i = 0; i < COUNT_OF(hooks->routes); i++) {
        struct route *route = &hooks->routes[i];
        LIST_FILTER(courier, *route, !take_report(hooks, route, courier));
        left += route->len;
    }
    return left ? clock_steady() + ATTEND_SECONDS : INFINITY;
}

void hooks_close(struct hooks **pointer, double seconds) {
    SCOPED_FREE struct hooks *hooks = TAKE(*pointer);
    if (!hooks)
        return;
    for (double end = clock_steady() + seconds;
         isfinite(hooks_attend(hooks)) && clock_steady() < end;)
        poll(NULL, 0, CLOSE_LOOK_MS);
    for (size_t i = 0; i < COUNT_OF(hooks->routes); i++)
        FOR_EACH (courier, hooks->routes[i])
            close_fd(&courier->report);
}
