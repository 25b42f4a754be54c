#include "launch/find.h"

#include "base/clock.h"
#include "base/text.h"
#include "launch/doorbell.h"
#include "pod/mistakes/quote.h"

#include <poll.h>
#include <string.h>

static const double LIST_PATIENCE = 120;
enum { ROUND_CHECK_MS = 250 };

#define PROBLEM(...) (*LIST_PUSH(arena, *ret_problems) = arena_printf(arena, __VA_ARGS__), -ENOENT)

struct sighting {
    const char *job, *command;
    double age;
    bool running;
};

typedef LIST(struct sighting) sighting_list;

static void add_sightings(struct arena *arena, const struct message *message, sighting_list *all) {
    FOR_EACH (state, message->jobs) {
        if (state->phase == PHASE_MISSING || !job_name_valid(state->job))
            continue;
        struct sighting *known = NULL;
        FOR_EACH (seen, *all)
            if (text_equal(seen->job, state->job))
                known = seen;
        if (!known)
            *(known = LIST_PUSH(arena, *all)) =
                (struct sighting){state->job, state->command, message->now - state->started, false};
        known->running |= state->phase != PHASE_OVER;
    }
}

/* The jobs that the hosts know of. Gives why a host did not answer, or NULL if all did. */
static const char *ask_hosts(struct arena *arena, struct session *session, sighting_list *ret) {
    for (size_t host = 0; host < session->names.len; host++) {
        fleet_start(session->fleet, host, LAUNCH_ERRAND_ARGUMENT);
        session_send(session, host, &(struct message){.topic = TOPIC_LIST});
    }
    const char *silence = NULL;
    double deadline = clock_steady() + LIST_PATIENCE;
    struct fleet_event event;
    int error;
    while ((error = fleet_next(session->fleet, deadline, -1, &event)) == 0) {
        struct message message;
        if (event.news == FLEET_GONE)
            silence = arena_printf(arena, "%s: %s", session->names.at[event.host],
                                   event.bytes ?: "the connection has ended");
        if (event.news != FLEET_MESSAGE)
            continue;
        if (message_read(arena, event.bytes, event.size, &message) == 0)
            add_sightings(arena, &message, ret);
        fleet_drop(session->fleet, event.host);
    }
    for (size_t host = 0; host < session->names.len; host++)
        fleet_drop(session->fleet, host);
    return error == -ETIMEDOUT ? "a host does not answer" : silence;
}

static int ask_which(struct arena *arena, const sighting_list *running, string_list *ret_problems) {
    (void)PROBLEM("%zu jobs may be meant; name one:", running->len);
    FOR_EACH (seen, *running)
        (void)PROBLEM("  %s  started %s ago  %s", seen->job,
                      text_duration(arena, MAX(seen->age, 0)), seen->command ?: "");
    return -ENOTUNIQ;
}

static int youngest_first(const void *a, const void *b) {
    return ORDER(((const struct sighting *)a)->age, ((const struct sighting *)b)->age);
}

static int find_on_hosts(struct arena *arena, struct session *session, string_list *ret_problems) {
    sighting_list all = {0};
    const char *silence = ask_hosts(arena, session, &all);
    if (!all.len)
        return silence ? PROBLEM("%s", silence) : PROBLEM("no job was launched on these hosts");
    LIST_SORT(all, youngest_first);
    session->job = all.at[0].job;
    LIST_FILTER(seen, all, seen->running);
    if (all.len == 1)
        session->job = all.at[0].job;
    return all.len > 1 ? ask_which(arena, &all, ret_problems) : 0;
}

/* A job that ended with nobody following it still has an open record, so its hosts are asked. If
 * they cannot be reached, the record stays open. */
static bool is_running(struct arena *arena, struct launch_record *record, struct sighting *ret) {
    if (doorbell_is_answered(record->job)) { /* Its launcher may be between two rounds. */
        ret->command = record->command;
        return true;
    }
    SCOPED_SESSION struct session session = {0};
    struct fleet_options pod = launch_record_pod(arena, record);
    sighting_list all = {0};
    const char *silence = session_open(&session, &pod) ?: ask_hosts(arena, &session, &all);
    FOR_EACH (seen, all)
        if (seen->running && text_equal(seen->job, record->job)) {
            *ret = *seen;
            return true;
        }
    record->over = !silence;
    if (record->over)
        (void)launch_record_save(record);
    return false;
}

static int choose_record(struct arena *arena, launch_record_list records, struct launch_record *ret,
                         string_list *ret_problems) {
    *ret = records.at[0];
    const char *latest = ret->job;
    bool only = records.len == 1;
    LIST_FILTER(record, records, !record->over);
    if (only || (records.len == 1 && records.at[0].job == latest))
        return 0;
    sighting_list running = {0};
    FOR_EACH (record, records) {
        struct sighting seen = {record->job,
                                arena_printf(arena, "%s (out of touch)", record->command ?: ""),
                                clock_wall() - record->started, false};
        /* The latest job is the likeliest to be meant, so an older one must not be ended for it.
         * Older ones that are out of touch are mostly on machines that are no more. */
        if (!is_running(arena, record, &seen) && (record->over || record->job != latest))
            continue;
        *LIST_PUSH(arena, running) = seen;
        *ret = *record;
    }
    return running.len > 1 ? ask_which(arena, &running, ret_problems) : 0;
}

static int find_record(struct arena *arena, const char *job, struct launch_record *ret,
                       string_list *ret_problems) {
    launch_record_list records = launch_record_list_all(arena);
    LIST_FILTER(record, records, !job || text_equal(record->job, job));
    if (records.len)
        return choose_record(arena, records, ret, ret_problems);
    return PROBLEM(
        "no job%s%s was launched from this machine; say where it runs with --hosts or --tpu",
        job ? " " : "", job ?: "");
}

static void add_to_hint(struct arena *arena, struct buf *hint, const char *option,
                        const char *value) {
    if (value)
        buf_printf(hint, " --%s %s", option, quote_line(arena, &(string_list){&value, 1, 1}));
}

/* The options that led to these hosts, so that a command which we suggest finds the same. */
static const char *hint_for(struct arena *arena, const struct fleet_options *pod) {
    SCOPED_BUF struct buf hint = {0};
    add_to_hint(arena, &hint, "hosts", pod->hosts);
    add_to_hint(arena, &hint, "tpu", pod->tpu);
    add_to_hint(arena, &hint, "zone", pod->zone);
    add_to_hint(arena, &hint, "project", pod->project);
    buf_puts(&hint, pod->internal_ip ? " --internal-ip" : "");
    add_to_hint(arena, &hint, "ssh-config", pod->ssh_config);
    add_to_hint(arena, &hint, "ssh-key", pod->ssh_key);
    FOR_EACH (option, pod->ssh_options)
        add_to_hint(arena, &hint, "ssh-option", *option);
    return arena_strdup(arena, buf_text(&hint));
}

int find_job(struct arena *arena, struct session *session, const char *job,
             const struct fleet_options *pod, struct launch_record *ret_record,
             string_list *ret_problems) {
    if (job && !job_name_valid(job))
        return PROBLEM("\"%s\" is not a job's name, which is such as 5f3a09c2", job);
    struct fleet_options *recorded = ARENA_NEW(arena, struct fleet_options);
    if (!pod) {
        int error = find_record(arena, job, ret_record, ret_problems);
        if (error)
            return error;
        *recorded = launch_record_pod(arena, ret_record);
        job = ret_record->job;
    }
    const char *problem = session_open(session, pod ?: recorded);
    if (problem)
        return PROBLEM("%s", problem);
    session->job = job;
    if (pod)
        session->hosts_hint = hint_for(arena, pod);
    return job ? 0 : find_on_hosts(arena, session, ret_problems);
}

/* False while the record has no later round. */
static bool reach_round_after(struct session *session, int round) {
    SCOPED_ARENA struct arena arena = {0};
    launch_record_list records = launch_record_list_all(&arena);
    LIST_FILTER(record, records, text_equal(record->job, session->job) && record->round > round);
    if (!records.len)
        return false;
    schema_own(&session->arena, &launch_record_schema, records.at);
    struct fleet_options pod = launch_record_pod(&session->arena, records.at);
    return !session_connect(session, &pod);
}

bool find_next_round(struct session *session, int round, int *ret_signal) {
    for (bool first = true, answered = true; answered; first = false) {
        answered = doorbell_is_answered(session->job);
        if (reach_round_after(session, round)) {
            console_begin_anew(session->console);
            return true;
        }
        if (first && answered)
            console_say(session->console, "waiting for the launcher of job %s to start it again",
                        session->job);
        poll(&(struct pollfd){session->signals, POLLIN, 0}, 1, answered ? ROUND_CHECK_MS : 0);
        if ((*ret_signal = session_take_signal(session)))
            return false;
    }
    console_say(
        session->console,
        "job %s has been left to its launcher, which has given up or is not on this machine",
        session->job);
    return false;
}
