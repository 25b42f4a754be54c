#include "analysis/failure.h"

#include "analysis/authorship.h"
#include "analysis/site.h"
#include "base/text.h"

#include <signal.h>
#include <sys/wait.h>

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
        failure->incident = authorship_find(there, &failures, failure);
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
