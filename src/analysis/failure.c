#include "analysis/failure.h"

#include "analysis/site.h"
#include "base/text.h"

#include <signal.h>
#include <sys/wait.h>

/* A traceback belongs to an exit if it came this long before it, or, from a launcher, after. */
static const double BEFORE_EXIT = 60, AFTER_EXIT = 40;

int failure_signal(const struct process_track *process) {
    enum { SHELL_OFFSET = 128 };
    int status = process->status;
    if (!process->exited || status < 0)
        return 0;
    if (WIFSIGNALED(status))
        return WTERMSIG(status);
    int signal = WEXITSTATUS(status) - SHELL_OFFSET;
    return signal > 0 && signal <= SIGSYS ? signal : 0;
}

static bool is_near(const struct failure *failure, const struct incident *incident) {
    const struct process_track *process = failure->process;
    /* One that it went on stepping after was handled. */
    double earliest = MAX(failure->time - BEFORE_EXIT, process->last_step - 3);
    /* A job lives on after a warning that it has given up on its accelerator. */
    bool warning = incident->kind == INCIDENT_FALLBACK && !incident->frames.len;
    bool aftermath = incident->kind == INCIDENT_LAUNCHER || incident->kind == INCIDENT_AT_EXIT;
    return !aftermath && !incident->in_thread && !warning &&
           ((incident->time >= earliest && incident->time <= failure->time + AFTER_EXIT) ||
            (process->raised && !process->last_step));
}

/* The rank's own stream or prefix, where the output says whose a line is. */
static bool is_signed(const struct history *history, const struct incident *incident,
                      const struct process_track **ret_author) {
    const struct process_track *writer = history_process(history, incident->pid);
    *ret_author = NULL;
    FOR_EACH (track, history->processes)
        if (track->ranked && track->rank == incident->rank)
            *ret_author = track;
    if (!*ret_author && incident->rank < 0 && writer && writer->ranked)
        *ret_author = writer;
    return *ret_author != NULL;
}

static bool is_echo(const struct incident *incident) {
    return incident->kind == INCIDENT_ECHO || incident->kind == INCIDENT_TIMEOUT ||
           incident->kind == INCIDENT_INTERRUPT;
}

static bool is_taken(const failure_list *failures, const struct incident *incident) {
    FOR_EACH (failure, *failures)
        if (failure->incident == incident)
            return true;
    return false;
}

/* Of a rank's own the last, which ends a chain of exceptions. Unsigned ones go to the failures in
 * order, errors before echoes, since ranks that share a stream print in no certain order. */
static const struct incident *find_incident(const struct history *history,
                                            const failure_list *failures,
                                            const struct failure *failure) {
    const struct incident *own = NULL, *error = NULL, *echo = NULL;
    const struct exception *uncaught = &failure->process->uncaught;
    bool alone = true;
    FOR_EACH (other, *failures)
        alone &=
            other == failure || pid_slot(other->process->pid) != pid_slot(failure->process->pid);
    FOR_EACH (incident, history->incidents) {
        const struct process_track *author;
        if (incident->logged || !is_near(failure, incident) ||
            (uncaught->type && !text_has(incident->message, text_basename(uncaught->type))))
            continue;
        if (is_signed(history, incident, &author))
            own = author == failure->process &&
                          !(own && own->kind > INCIDENT_LAUNCHER && !incident->frames.len)
                      ? incident
                      : own;
        else if (is_echo(incident))
            echo = echo ? echo : incident;
        else if ((!error || alone) && !is_taken(failures, incident))
            error = incident;
    }
    return own ? own : error ? error : echo;
}

static bool is_told(const failure_list *failures, const struct incident *incident) {
    FOR_EACH (failure, *failures)
        if (failure->incident && text_equal(failure->incident->message, incident->message))
            return true;
    return false;
}

/* The last error in its log, for one that exited with a status of failure and printed nothing. */
static const struct incident *find_logged(const struct history *history,
                                          const failure_list *failures,
                                          const struct failure *failure) {
    const struct process_track *process = failure->process, *author;
    const char *type = process->uncaught.type;
    const struct incident *last = NULL;
    if (!process->exited || process->status <= 0 || failure_signal(process))
        return NULL;
    FOR_EACH (incident, history->incidents) {
        if (!incident->logged || !is_near(failure, incident) ||
            (type && !text_has(incident->message, text_basename(type))))
            continue;
        if (is_signed(history, incident, &author) ? author == process
            : incident->pid                       ? incident->pid == process->pid
                                                  : !is_told(failures, incident))
            last = incident;
    }
    return last;
}

/* A death by signal leaves no traceback, so one that is near is another's, unless the process was
 * on its way out already. An abort has a message, and faulthandler speaks for a segfault. */
static bool could_have_printed(const struct history *history, const struct failure *failure) {
    const struct process_track *process = failure->process, *author;
    int signal = failure_signal(process);
    bool own = is_signed(history, failure->incident, &author);
    if (process->raised || signal == SIGABRT || (own && process->leaving))
        return true;
    if (process->oom_nearby || signal == SIGKILL || signal == SIGTERM)
        return false;
    return !signal || own || !is_echo(failure->incident);
}

static enum ending judge_ending(const struct history *history, const struct failure *failure) {
    const struct process_track *process = failure->process;
    const struct incident *incident = failure->incident;
    int signal = failure_signal(process);
    bool asked = signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE ||
                 signal == SIGQUIT;
    if (history->interrupted && failure->time >= history->interrupted - 1)
        return ENDING_ECHO;
    if (incident && incident->kind == INCIDENT_TIMEOUT)
        return ENDING_TIMEOUT;
    if (incident && incident->kind == INCIDENT_ECHO)
        return ENDING_ECHO;
    /* One that raised, and was then ended by its launcher, has failed all the same. */
    bool raised = process->raised || (incident && incident->frames.len);
    bool by_user = text_equal(process->uncaught.type, "KeyboardInterrupt") ||
                   text_equal(process->uncaught.type, "BdbQuit") ||
                   (incident && incident->kind == INCIDENT_INTERRUPT);
    if (process->oom_nearby || (raised && !by_user))
        return ENDING_FAULT;
    return asked || by_user || process->status == 0 || (process->status < 0 && !incident)
               ? ENDING_QUIET
               : ENDING_FAULT;
}

static bool is_doubtful(const struct history *history, const struct failure *failure) {
    const struct process_track *process = failure->process;
    if (!failure->incident || !process->exited || process->status >= 0 || process->raised ||
        process->oom_nearby)
        return false;
    double left = process->leaving ? process->leaving : process->exited;
    FOR_EACH (same, history->incidents)
        if (text_equal(same->message, failure->incident->message) && same->time >= process->born &&
            same->time < left - OUTPUT_SECONDS)
            return true;
    return false;
}

static int by_time(const void *a, const void *b) {
    return ORDER(((const struct failure *)a)->time, ((const struct failure *)b)->time);
}

/* A launcher's end only reports that of its ranks. */
static bool has_started_ranks(const struct history *history, const struct process_track *process) {
    FOR_EACH (track, history->processes)
        if (track->ranked && !process->ranked && track->born >= process->born &&
            pid_slot(track->pid) == pid_slot(process->pid))
            return true;
    return false;
}

static bool may_have_failed(const struct history *history, const struct process_track *process) {
    if (process->ranked)
        return process->exited || process->raised || process->leaving;
    return process->principal && (process->exited || process->raised) &&
           !has_started_ranks(history, process);
}

static bool has_shown(const struct failure *failure) {
    return failure->process->exited || failure->process->raised ||
           (failure->incident && failure->incident->frames.len);
}

failure_list failures_find(struct arena *arena, const struct history *history) {
    failure_list failures = {0};
    FOR_EACH (track, history->processes)
        if (may_have_failed(history, track))
            *LIST_PUSH(arena, failures) =
                (struct failure){.process = track,
                                 .time = track->raised   ? track->raised
                                         : track->exited ? track->exited
                                                         : track->leaving};
    LIST_SORT(failures, by_time);
    FOR_EACH (failure, failures) {
        const struct process_track *process = failure->process;
        const struct site *site = site_of(history, process->pid);
        const struct history *there = site ? site_history(arena, site, history) : history;
        failure->incident = process->status == 0 && !process->raised
                                ? NULL
                                : find_incident(there, &failures, failure);
        if (failure->incident && !could_have_printed(there, failure))
            failure->incident = NULL;
        if (!failure->incident)
            failure->incident = find_logged(there, &failures, failure);
        failure->ending = judge_ending(there, failure);
        failure->doubtful = is_doubtful(there, failure);
    }
    /* Late in a shutdown the interpreter has dropped its exception, and only the output shows it.
     * It closes its connections then too, so its peers may fail well before it has exited. */
    double echoed = 0;
    FOR_EACH (failure, failures)
        if (!echoed && failure->ending == ENDING_ECHO && has_shown(failure))
            echoed = failure->time;
    LIST_FILTER(failure, failures,
                has_shown(failure) || (failure->ending == ENDING_QUIET && failure->time < echoed));
    return failures;
}
