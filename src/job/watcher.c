#include "job/watcher.h"

#include "job/control.h"
#include "job/post.h"
#include "probe/proc.h"
#include "wrap/ring.h"

#include <string.h>

enum { MAX_HELPERS = 16 };

struct watcher {
    struct arena memory;
    struct wrap_link *link;
    struct post post;
};

const char *watcher_note(struct arena *arena, const struct watcher_settings *settings) {
    return arena_printf(arena, "%.17g %.17g %.17g %d %d %s %s", settings->limits.stall_timeout,
                        settings->limits.max_step_time, settings->limits.max_startup, settings->pod,
                        settings->port, settings->hosts ? settings->hosts : "",
                        settings->directory ? settings->directory : "");
}

/* The directory points into the note, and the hosts into `arena`. */
static struct watcher_settings read_note(struct arena *arena, const char *note) {
    char *at;
    struct watcher_settings settings = {.limits.stall_timeout = strtod(note, &at)};
    settings.limits.max_step_time = strtod(at, &at);
    settings.limits.max_startup = strtod(at, &at);
    settings.pod = strtol(at, &at, 10);
    settings.port = (int)strtol(at, &at, 10);
    size_t length = strcspn(++at, " ");
    settings.hosts = length ? arena_strndup(arena, at, length) : NULL;
    settings.directory = at[length + 1] ? at + length + 1 : NULL;
    return settings;
}

static void on_reaped(void *sampler, pid_t pid, int status) {
    sampler_reaped(sampler, pid, status);
}

static void reap(struct watcher *watcher) {
    struct circumstances *now = &watcher->post.circumstances;
    if (now->ended)
        return;
    now->ended = wrap_reap(watcher->link, on_reaped, watcher->post.observer.sampler, &now->status);
    if (now->ended && now->status >= 0)
        sampler_reaped(watcher->post.observer.sampler, wrap_job(watcher->link), now->status);
}

static void name_own_processes(struct watcher *watcher) {
    SCOPED_ARENA struct arena arena = {0};
    pid_t pids[MAX_HELPERS];
    int_list own = {0}, relays = {0};
    for (size_t i = wrap_helpers(watcher->link, pids, MAX_HELPERS); i-- > 0;)
        int_list_add(&arena, &own, pids[i]);
    for (size_t stream = 0; stream < wrap_streams(watcher->link); stream++)
        int_list_add(&arena, &relays, wrap_relay(watcher->link, stream));
    sampler_set_own(watcher->post.observer.sampler, &own, &relays);
}

static void take_output(struct watcher *watcher) {
    for (size_t stream = 0; stream < wrap_streams(watcher->link); stream++) {
        char bytes[32 * 1024];
        for (size_t taken = 0; taken < RING_SIZE; taken += sizeof bytes) {
            bool gap = false;
            size_t got = wrap_read(watcher->link, stream, bytes, sizeof bytes, &gap);
            if (!got)
                break;
            sampler_feed(watcher->post.observer.sampler, stream, bytes, got, gap);
        }
    }
}

/* The keeper stops whenever the job's first process does, so that a shell sees it. That is the
 * user's doing only on a terminal, or if the signal has reached the rest of the process group. */
static bool is_suspended(const struct wrap_link *link) {
    struct proc_stat stat;
    if (proc_stat(wrap_keeper(link), &stat) < 0 || stat.state != 'T')
        return false;
    bool suspended = stat.terminal != 0;
    pid_t pids[MAX_HELPERS];
    for (size_t i = wrap_helpers(link, pids, MAX_HELPERS); i-- > 0;)
        suspended |=
            pids[i] != wrap_keeper(link) && proc_stat(pids[i], &stat) == 0 && stat.state == 'T';
    return suspended;
}

static void before_look(void *context) {
    struct watcher *watcher = context;
    watcher->post.circumstances.suspended = is_suspended(watcher->link);
    watcher->post.circumstances.interrupted = wrap_interrupted(watcher->link);
    name_own_processes(watcher);
    take_output(watcher);
}

/* The agent's thread calls it too. */
static void say_to_user(void *context, const char *text) {
    const struct watcher *watcher = context;
    if (!informant_is_frozen(watcher->post.journal.informant))
        wrap_say(watcher->link, text);
}

static int64_t count_steward_connects(void *link) {
    return wrap_steward_connects(link);
}

static void start_observer(struct watcher *watcher, struct time_limits limits) {
    SCOPED_ARENA struct arena arena = {0};
    struct attempt_facts attempt = wrap_attempt(watcher->link);
    struct origin origin = {.starter = wrap_keeper(watcher->link),
                            .output_sizes = {attempt.output_sizes[0], attempt.output_sizes[1]}};
    int_list_add(&arena, &origin.roots, wrap_job(watcher->link));
    int_list_add(&arena, &origin.reapers, getpid());
    int_list_add(&arena, &origin.reapers, origin.starter);
    observer_init(&watcher->post.observer, &origin, limits);
    if (attempt.number)
        watcher->post.observer.steward_connects =
            (struct connect_count){count_steward_connects, watcher->link};
}

static void start(struct watcher *watcher, char *const *command,
                  const struct metrics_options *metrics) {
    SCOPED_ARENA struct arena arena = {0};
    struct watcher_settings settings = read_note(&arena, wrap_note(watcher->link));
    start_observer(watcher, settings.limits);
    string_list words = {0};
    for (char *const *word = command; *word; word++)
        *LIST_PUSH(&arena, words) = *word;
    watcher->post.command = proc_command(&watcher->memory, &words);
    struct voice voice = {
        .say = say_to_user, .context = watcher, .terminal = wrap_on_terminal(watcher->link)};
    watcher->post.exporter =
        (struct exporter){.options = *metrics, .voice = voice, .command = watcher->post.command};
    struct informant *informant = informant_open(watcher->link, settings.directory);
    journal_init(&watcher->post.journal, voice, settings.directory, informant,
                 wrap_predecessors(watcher->link) ? "watcher-restarted" : "start",
                 wrap_job(watcher->link));
    annalist_open(&watcher->post.annalist, settings.directory,
                  wrap_predecessors(watcher->link) || wrap_attempt(watcher->link).number > 1);
    watcher->post.listener = control_listen(0);
    struct agent_options agent = {
        .request = {.hosts = settings.hosts, .port = settings.port, .command = command},
        .limits = settings.limits,
        .voice = voice};
    if (informant)
        agent.request.circle = arena_printf(&arena, "attempt %d", informant_attempt(informant));
    if (settings.pod && !informant_condemned(informant))
        membership_start(&watcher->post.pod, &agent);
}

/* Nothing that the job does from now on says why it is ended. `why` can look for itself. */
static void stand_by(struct watcher *watcher) {
    struct post *post = &watcher->post;
    membership_attend(&post->pod, &post->journal, &post->observer);
    informant_save(post->journal.informant, &post->observer);
    close_fd(&post->listener);
    gallery_release(&post->gallery);
    for (reap(watcher); !post->circumstances.ended; reap(watcher))
        poll(&(struct pollfd){wrap_wake_fd(watcher->link), POLLIN, 0}, 1, -1);
}

void watcher_watch(struct wrap_link *link, char *const *command,
                   const struct metrics_options *metrics) {
    /* The agent's thread may still speak while the process is on its way out. */
    static struct watcher watcher;
    watcher =
        (struct watcher){.link = link, .post = {.before_look = before_look, .context = &watcher}};
    struct post *post = &watcher.post;
    start(&watcher, command, metrics);
    struct informant *informant = post->journal.informant;
    for (reap(&watcher); !post->circumstances.ended && !informant_condemned(informant);
         reap(&watcher))
        post_attend(post, &(struct pollfd){wrap_wake_fd(link), POLLIN, 0}, 1);
    if (post->circumstances.ended)
        informant_note_ending(informant);
    if (informant_is_frozen(informant))
        stand_by(&watcher);
    post_finish(post);
    post_release(post);
}
