#include "analysis/authorship.h"

#include "analysis/site.h"
#include "base/text.h"

#include <signal.h>

/* A traceback belongs to an exit if it came this long before it, or, from a launcher, after. */
static const double BEFORE_EXIT = 60, AFTER_EXIT = 40;
/* Output is dated when it is read, so what one sample has read lies within this. */
static const double SAME_SAMPLE = 0.1;
/* Longer than a shutdown, and than the usual time between samples. */
static const double LONG_GONE = 2;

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

static bool are_neighbours(const struct process_track *a, const struct process_track *b) {
    return a != b && pid_slot(a->pid) == pid_slot(b->pid);
}

static bool shares_file(const struct history *history, const struct process_track *writer) {
    FOR_EACH (other, history->processes)
        if (writer->error_file && other->error_file == writer->error_file && other->ranked &&
            other->rank != writer->rank && are_neighbours(other, writer))
            return true;
    return false;
}

static bool is_signed(const struct history *history, const struct incident *incident,
                      const struct process_track **ret_author) {
    const struct process_track *writer = history_process(history, incident->pid);
    *ret_author = NULL;
    FOR_EACH (track, history->processes)
        if (track->ranked && track->rank == incident->rank)
            *ret_author = track;
    if (!*ret_author && incident->rank < 0 && writer && writer->ranked &&
        !shares_file(history, writer))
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

/* Whether the exception that its interpreter held came from the place that the traceback shows. */
static bool has_raised(const struct process_track *process, const struct incident *incident) {
    const struct frame *held = frames_innermost_user(&process->uncaught.frames),
                       *shown = frames_innermost_user(&incident->frames);
    return held && shown && held->line == shown->line &&
           text_equal(held->function, shown->function);
}

static bool has_faulted(const struct process_track *process) {
    int signal = failure_signal(process);
    return signal && signal != SIGTERM && signal != SIGKILL;
}

/* It lived to exit, so the last words of one that a signal ended are another's, or its worker's. */
static bool has_outlived(const struct history *history, const struct process_track *process,
                         const struct incident *incident) {
    if (!incident->fatal || !process->exited || process->status < 0 || failure_signal(process))
        return false;
    FOR_EACH (child, history->processes)
        if (child->parent == process->pid && !child->ranked && child->exited &&
            (child->status < 0 || has_faulted(child)))
            return false;
    return true;
}

/* Whether a process that could take either printed the echo, and another the error. */
static bool is_anothers(const failure_list *failures, const struct process_track *process,
                        const struct incident *error, const struct incident *echo) {
    if (has_raised(process, error) || has_raised(process, echo))
        return !has_raised(process, error);
    /* One that closes its connections in a `finally` prints only when its victims are long gone. */
    double after = process->exited + LONG_GONE;
    bool late = process->exited && error->time > after && echo->frames.len &&
                error->time > echo->time + SAME_SAMPLE;
    FOR_EACH (failure, *failures) {
        const struct process_track *other = failure->process;
        bool outlasted = other->status != 0 && !failure_signal(other) &&
                         (!other->exited || other->exited > after);
        if (are_neighbours(other, process) && (has_raised(other, error) || (late && outlasted)))
            return true;
    }
    return false;
}

/* Of a rank's own the last, which ends a chain of exceptions. Unsigned ones go to the failures in
 * order, errors before echoes, since ranks that share a stream print in no certain order. */
static const struct incident *find_printed(const struct history *history,
                                           const failure_list *failures,
                                           const struct failure *failure) {
    const struct incident *own = NULL, *error = NULL, *echo = NULL;
    const struct process_track *process = failure->process;
    const char *type = process->uncaught.type;
    bool alone = true;
    FOR_EACH (other, *failures)
        alone &= !are_neighbours(other->process, process);
    FOR_EACH (incident, history->incidents) {
        const struct process_track *author;
        if (incident->logged || !is_near(failure, incident) ||
            (type && !text_has(incident->message, text_basename(type))))
            continue;
        if (is_signed(history, incident, &author)) {
            if (author == process &&
                !(own && own->kind > INCIDENT_LAUNCHER && !incident->frames.len))
                own = incident;
        } else if (is_echo(incident)) {
            if (!echo || (!has_raised(process, echo) && has_raised(process, incident)))
                echo = incident;
        } else if ((!error || alone) && !is_taken(failures, incident) &&
                   !has_outlived(history, process, incident)) {
            error = incident;
        }
    }
    if (own)
        return own;
    return error && !(echo && is_anothers(failures, process, error, echo)) ? error : echo;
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
static bool fits_its_end(const struct history *history, const struct process_track *process,
                         const struct incident *incident) {
    const struct process_track *author;
    int signal = failure_signal(process);
    bool own = is_signed(history, incident, &author);
    if (process->raised || signal == SIGABRT || (own && process->leaving))
        return true;
    if (process->oom_nearby || signal == SIGKILL || signal == SIGTERM)
        return false;
    return !signal || own || !is_echo(incident);
}

const struct incident *authorship_find(const struct history *history, const failure_list *failures,
                                       const struct failure *failure) {
    const struct process_track *process = failure->process;
    const struct incident *printed =
        process->status == 0 && !process->raised ? NULL : find_printed(history, failures, failure);
    return printed && fits_its_end(history, process, printed)
               ? printed
               : find_logged(history, failures, failure);
}

bool authorship_is_signed(const struct history *history, const struct incident *incident) {
    const struct process_track *author;
    return is_signed(history, incident, &author);
}

/* Whether an echo came that it could have printed itself. All that a process has printed is read by
 * the first sample after its exit. */
static bool may_have_echoed(const struct history *history, const struct failure *failure) {
    double exited = failure->process->exited, read = failure->incident->time;
    double latest = exited < read ? read + SAME_SAMPLE : exited + OUTPUT_SECONDS;
    FOR_EACH (incident, history->incidents)
        if (incident->kind == INCIDENT_ECHO && !incident->logged && is_near(failure, incident) &&
            (!exited || incident->time < latest) && !authorship_is_signed(history, incident))
            return true;
    return false;
}

/* A launcher may have killed it in its shutdown, so it need not have been given an echo. */
static bool may_have_printed(const struct history *history, const struct failure *failure,
                             const struct incident *error) {
    const struct incident *own = failure->incident;
    return failure->process->status != 0 && !failure->process->raised &&
           (!own || (is_echo(own) && !authorship_is_signed(history, own))) &&
           !has_outlived(history, failure->process, error);
}

int_list authorship_rivals(struct arena *arena, const struct history *history,
                           const failure_list *failures, const struct failure *failure) {
    const struct incident *error = failure->incident;
    int_list rivals = {0};
    if (failure->ending != ENDING_FAULT || failure->process->raised || !error || error->logged ||
        authorship_is_signed(history, error) || !may_have_echoed(history, failure))
        return rivals;
    FOR_EACH (other, *failures)
        if (are_neighbours(other->process, failure->process) &&
            may_have_printed(history, other, error))
            track_add_ranks(arena, &rivals, other->process);
    return rivals;
}
