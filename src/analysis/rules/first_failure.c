/* Which rank failed first, and whether that has ended or halted the job. */
#include "analysis/authorship.h"
#include "analysis/rules/ending.h"
#include "analysis/rules/hosts.h"

#include <signal.h>

/* What has become of the ranks other than the first to go. */
struct aftermath {
    size_t alive, waiting, joining;
    int_list dragged_down; /* The ranks that have failed for want of it. */
    bool certain;          /* Those that wait are plainly blocked on their peers. */
    double waited;
};

/* MPI's launchers end every rank at once if one exits without finalizing, even with status 0. */
static bool is_ended_for(const struct failure *leaver, const struct failure *other) {
    /* The launcher sees its descriptors close, so a victim can be gone a moment before it is. */
    static const double AT_ONCE = 2, OVERTAKING = 0.25;
    const struct process_track *left = leaver->process, *ended = other->process;
    int signal = failure_signal(ended);
    return track_claim(left, RANK_FROM_MPI) && left->ranked && ended->ranked && left->exited &&
           left->status == 0 && !left->leaving &&
           (signal == SIGTERM || (signal == SIGKILL && !ended->oom_nearby)) &&
           ended->exited > left->exited - OVERTAKING && ended->exited < left->exited + AT_ONCE;
}

static bool may_have_finished(const struct scene *scene, const struct failure *failure) {
    return failure->doubtful && !(scene->snapshot->ended && scene->snapshot->status > 0);
}

static struct aftermath survey_others(const struct scene *scene, const failure_list *failures,
                                      const struct failure *first) {
    bool faulted = first->ending == ENDING_FAULT && !may_have_finished(scene, first);
    struct aftermath after = {.certain = true, .waited = scene->history->now - first->time};
    FOR_EACH (track, scene->history->processes)
        after.alive += track->ranked && !track->exited && !track->raised && track != first->process;
    FOR_EACH (chain, scene->chains) {
        bool blocked =
            faulted ? !chain_excused(chain) : chain_needs_rank(chain, first->process->rank);
        if (!scene->ranked || chain->start->owner->raised ||
            chain->start->owner == first->process || !blocked)
            continue;
        after.waiting++;
        after.joining += chain->end->kind == WAIT_RENDEZVOUS;
        after.certain &= chain->end->kind == WAIT_PEERS && !chain->end->spins;
        after.waited = MIN(after.waited, scene_still(scene, chain));
    }
    FOR_EACH (failure, *failures) {
        bool echoes = failure->incident && (failure->incident->kind == INCIDENT_ECHO ||
                                            failure->incident->kind == INCIDENT_TIMEOUT);
        bool ended =
            scene->snapshot->ended && scene->snapshot->status && is_ended_for(first, failure);
        if (ended || (failure != first && echoes && failure->time > first->time - OUTPUT_SECONDS)) {
            int_list_add(scene->arena, &after.dragged_down, failure->process->rank);
            int_list_merge(scene->arena, &after.dragged_down, &failure->process->twins);
        }
    }
    return after;
}

static const struct failure *find_first(const failure_list *failures, enum ending ending) {
    FOR_EACH (failure, *failures)
        if (failure->ending == ending)
            return failure;
    return NULL;
}

/* A rank that may only have finished must not hide a later one that surely failed by itself.
 * A SIGKILL may be the launcher's answer to the first. */
static const struct failure *find_fault(const failure_list *failures) {
    const struct failure *first = find_first(failures, ENDING_FAULT);
    if (first && first->doubtful)
        FOR_EACH (failure, *failures)
            if (failure->ending == ENDING_FAULT && !failure->doubtful &&
                failure_signal(failure->process) != SIGKILL)
                return failure;
    return first;
}

/* An exception is dated a sample back, so within that sample the order of the output decides. */
static const struct failure *find_echo(const failure_list *failures) {
    const struct failure *first = find_first(failures, ENDING_ECHO);
    if (!first || !first->process->raised || !first->incident)
        return first;
    const struct process_track *seen = first->process;
    FOR_EACH (other, *failures)
        if (other->ending == ENDING_ECHO && other->time <= seen->leaving &&
            pid_slot(other->process->pid) == pid_slot(seen->pid) && other->incident &&
            other->incident->pid == first->incident->pid && other->incident < first->incident)
            first = other;
    return first;
}

/* Those who time out are the victims, so the cause is whatever they were waiting for; or NULL. */
static const struct opinion *cause_of_timeout(const struct history *history,
                                              const struct failure *timeout) {
    const struct opinion *earlier =
        history->standing.time ? &history->standing : &history->suspicion;
    if (timeout->ending != ENDING_TIMEOUT || !earlier->time ||
        earlier->finding.cause == CAUSE_UNKNOWN ||
        (!history->standing.time && earlier->time < timeout->time - SUSPICION_SECONDS))
        return NULL;
    return earlier;
}

static bool explain_timeout(const struct scene *scene, const struct failure *timeout,
                            struct diagnosis *diagnosis) {
    const struct opinion *earlier = cause_of_timeout(scene->history, timeout);
    if (!earlier)
        return false;
    diagnosis->finding = earlier->finding;
    schema_own(scene->arena, &finding_schema, &diagnosis->finding);
    if (earlier->state == STATE_SLOW)
        diagnosis->finding.summary = "a time-out ended the job, which was only slow";
    if (earlier->state != STATE_FAILED)
        add_evidence(scene, diagnosis, "%s then gave up waiting.",
                     say_process(scene, timeout->process));
    return true;
}

/* With no rank left to ask, only the job's own end says whether a program's failure mattered. */
static bool unranked_failure_matters(const struct scene *scene, const struct failure *failure) {
    const struct process_track *process = failure->process;
    if (!process->exited)
        return true;
    bool shows =
        failure->incident || process->raised || failure_signal(process) || process->oom_nearby;
    return shows && scene->snapshot->ended && scene->snapshot->status != 0;
}

/* Signalled only after another had failed, and not on its way out before. A launcher acts on exits,
 * whose times are exact; an exception is dated a sample back, and so may seem to precede its cause.
 */
static bool is_swept(const failure_list *failures, const struct failure *signalled) {
    double left = signalled->process->leaving ? signalled->process->leaving : signalled->time;
    /* A person sends SIGINT, and Python closes its connections well before it dies of it. */
    int signal = failure_signal(signalled->process);
    if (!signal || signal == SIGINT)
        return false;
    FOR_EACH (echo, *failures) {
        double exited = echo->process->exited;
        if (echo->ending == ENDING_ECHO &&
            ((exited && exited < left) || echo->time < left - OUTPUT_SECONDS))
            return true;
    }
    return false;
}

/* The first to have left of its own accord. It may have exited after those that were swept. */
static const struct failure *find_leaver(const failure_list *failures) {
    FOR_EACH (failure, *failures)
        if (failure->ending == ENDING_QUIET && !is_swept(failures, failure))
            return failure;
    return NULL;
}

static const struct failure *choose_first(const failure_list *failures) {
    const struct failure *fault = find_fault(failures),
                         *timeout = find_first(failures, ENDING_TIMEOUT);
    const struct failure *quiet = find_first(failures, ENDING_QUIET), *echo = find_echo(failures);
    /* A launcher kills the rest once one has failed, and that SIGKILL is nobody's fault. */
    bool killed = fault && failure_signal(fault->process) == SIGKILL && !fault->process->oom_nearby;
    bool swept = killed && quiet && echo &&
                 (MAX(quiet->time, echo->time) < fault->time || is_swept(failures, fault));
    swept |= killed && quiet && is_ended_for(quiet, fault);
    if (fault && !(timeout && timeout->time < fault->time - 1) && !swept)
        return fault;
    const struct failure *leaver = find_leaver(failures);
    if (leaver && leaver->process->ranked && !(timeout && timeout->time < leaver->time))
        return leaver;
    /* An echo with nothing before it is an error of its own; but a closed stdout is the reader's.
     */
    bool own = echo && echo->incident &&
               (echo->process->ranked || !text_has(echo->incident->message, "Broken pipe"));
    return timeout ? timeout : own ? echo : NULL;
}

/* An error with no rank's name on it goes to the first to exit, if that is known; and so does a
 * kill that no status shows. */
static bool is_guess(const struct history *history, const failure_list *failures,
                     const struct failure *first) {
    const struct process_track *process = first->process;
    const struct incident *error = first->incident;
    bool killed = process->oom_nearby && process->status < 0;
    bool nameless =
        error && error->rank < 0 &&
        (error->pid != process->pid || (process->ranked && !authorship_is_signed(history, error)));
    FOR_EACH (other, *failures)
        if (other != first && other->process->exited && other->time == first->time &&
            pid_slot(other->process->pid) == pid_slot(process->pid) &&
            ((nameless && other->incident) || (killed && other->process->status < 0)))
            return true;
    return false;
}

/* Says whether the finding's rank is in doubt. */
static bool admit_rivals(const struct scene *scene, const failure_list *failures,
                         const struct failure *first, struct diagnosis *diagnosis) {
    struct finding *finding = &diagnosis->finding;
    int_list rivals = authorship_rivals(scene->arena, scene->history, failures, first);
    if (!rivals.len || !int_list_has(&finding->ranks, first->process->rank))
        return false;
    finding->rank_unsure = finding->confidence == CONFIDENCE_HIGH;
    finding->confidence = MIN(finding->confidence, CONFIDENCE_MEDIUM);
    add_evidence(scene, diagnosis,
                 "That rests on the order of exits alone: the error has no rank's name on it, and "
                 "may have come from %s. A prefix (srun --label, mpirun --tag-output) or a file "
                 "for each rank would tell.",
                 ranks_text(scene->arena, &rivals));
    return true;
}

/* An engine ends the other hosts as soon as one has failed, so a fault is the user's doing only if
 * its own host was asked to end. */
static bool follows_interrupt(const struct scene *scene, const struct failure *failure) {
    if (failure->ending == ENDING_FAULT)
        scene = scene_at(scene, failure->process->pid);
    return scene->history->interrupted && failure->time >= scene->history->interrupted - 1;
}

RULE(job, 120, rule_failure);
bool rule_failure(const struct scene *whole, struct diagnosis *ret) {
    failure_list failures = failures_find(whole->arena, whole->history);
    const struct failure *first = choose_first(&failures);
    if (!first || follows_interrupt(whole, first))
        return false;
    const struct scene *scene = scene_at(whole, first->process->pid);
    const struct history *history = scene->history;
    struct aftermath after = survey_others(scene, &failures, first);
    /* A known cause that has ended the job on one host needs no witness on another. */
    bool known = first->ending == ENDING_FAULT || cause_of_timeout(history, first);
    bool ended =
        whole->snapshot->ended || (known && scene->snapshot->ended && scene->snapshot->status);
    bool over = ended || (!after.alive && first->process->exited);
    bool hangs = !after.alive && !first->process->exited;
    if (first->process->ranked ? after.waiting < after.alive && !after.dragged_down.len && !over
                               : !unranked_failure_matters(scene, first))
        return false;
    /* A program may kill its own workers when it is done with them. */
    bool dismissed = failure_signal(first->process) == SIGKILL && !first->process->oom_nearby &&
                     !scene->snapshot->status;
    bool harmless = first->ending == ENDING_QUIET || dismissed || may_have_finished(scene, first);
    if (harmless && !after.waiting && !after.dragged_down.len)
        return false;
    /* One that left before the others could meet is a rank that is missing. */
    if (first->ending == ENDING_QUIET && !failure_signal(first->process) && after.joining &&
        after.joining == after.waiting && !first->process->in_group)
        return false;
    /* The threads of a program that has raised may still be doing its work. */
    if (hangs && scene->excused && first->ending != ENDING_QUIET)
        return false;

    *ret = (struct diagnosis){.state = over || after.dragged_down.len ? STATE_FAILED : STATE_STUCK,
                              .proof = true,
                              .age = after.waited};
    /* Behind an echo, the cause may be a rank that is still on its way out. */
    bool awaits_output = first->ending == ENDING_ECHO
                             ? after.alive > 0
                             : first->ending == ENDING_FAULT && !first->incident &&
                                   !first->process->raised && !failure_signal(first->process);
    if (ret->state == STATE_FAILED)
        ret->due = ended ? 0 : awaits_output ? OUTPUT_SECONDS : 1;
    else
        ret->due = first->ending == ENDING_FAULT || after.certain ? PROOF_SECONDS : scene->patience;
    if (ret->state == STATE_FAILED)
        ret->age = MAX(history->now - first->time, 0);
    if (explain_timeout(scene, first, ret))
        return true;

    blame(scene, first->process, ret);
    if (!first->process->ranked && scene->site)
        ret->finding.ranks = ranks_left_for(scene, scene->site->seat);
    if (first->ending == ENDING_QUIET) {
        explain_exit(scene, first, ret);
    } else {
        explain_crash(scene, first, ret);
        for (crash_rule *const *rule = crash_rules; *rule; rule++)
            if ((*rule)(scene, first, ret)) {
                admit_rivals(scene, &failures, first, ret);
                return true;
            }
    }
    if (is_guess(history, &failures, first)) {
        ret->finding.confidence = CONFIDENCE_LOW;
        add_evidence(scene, ret,
                     "Several ranks ended within one sample, so the first may have been another.");
    } else if (first->ending == ENDING_ECHO && history_ranks(history) >= history->world) {
        ret->finding.confidence = CONFIDENCE_MEDIUM;
    } else if (first->ending == ENDING_ECHO || first->ending == ENDING_TIMEOUT) {
        ret->finding.confidence = CONFIDENCE_LOW;
        ret->finding.fix = "this error is of the kind that follows from someone else's: look at "
                           "the ranks on other hosts, and at any server that the job uses.";
    } else if (!admit_rivals(scene, &failures, first, ret) && after.dragged_down.len) {
        add_evidence(scene, ret, "%s then failed too, only for having lost it.",
                     ranks_text(scene->arena, &after.dragged_down));
    }
    return true;
}
