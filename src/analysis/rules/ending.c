#include "analysis/rules/ending.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

static const char *choose_crash_fix(const struct scene *scene, const struct failure *failure,
                                    const struct frame *frame) {
    const char *who = say_process(scene, failure->process);
    int signal = failure_signal(failure->process);
    if (signal == SIGKILL)
        return say(scene,
                   "find who sent SIGKILL to process %s: the scheduler's log, `dmesg` or a "
                   "watchdog of your own.",
                   say_pid(scene, failure->process->pid));
    if (signal && !frame)
        return say(scene,
                   "run with `ulimit -c unlimited` (in Python, PYTHONFAULTHANDLER=1) to see where "
                   "%s dies.",
                   who);
    if (frame)
        return say(scene, "mend the error at %s%s.", say_frame(scene, frame),
                   failure->process->ranked ? "; what the other ranks report only follows from it"
                                            : "");
    return say(scene,
               "read the last output of %s; what the other ranks report only follows from it.",
               who);
}

/* "ValueError", of "builtins.ValueError: no such option". */
static const char *say_exception(const struct scene *scene, const char *error) {
    const char *type =
        arena_strndup(scene->arena, error ? error : "", error ? strcspn(error, ":") : 0);
    const char *name = strrchr(type, '.') ? strrchr(type, '.') + 1 : type;
    return isupper((unsigned char)*name) && !strchr(type, ' ') ? name : "an exception";
}

static void explain_error(const struct scene *scene, const struct failure *failure,
                          struct diagnosis *diagnosis) {
    const struct process_track *process = failure->process;
    const struct incident *incident = failure->incident;
    const struct frame *frame = frames_innermost_user(&process->uncaught.frames);
    const char *who = say_process(scene, process);
    if (incident && (!frame || frames_innermost_user(&incident->frames)))
        frame = frames_innermost_user(&incident->frames);
    diagnosis->finding.where = place_of(frame);
    diagnosis->finding.confidence =
        process->status < 0 && !process->raised && !(incident && incident->rank == process->rank)
            ? CONFIDENCE_MEDIUM
            : CONFIDENCE_HIGH;
    bool raised = process->raised || (incident && incident->frames.len && !failure_signal(process));
    const char *error = incident && incident->message ? incident->message : process->uncaught.type;
    bool hangs = !process->exited && diagnosis->state != STATE_FAILED;
    name_cause(diagnosis, CAUSE_RANK_CRASHED,
               raised ? say(scene, "%s raised %s%s", who, say_exception(scene, error),
                            hangs ? ", and hangs at exit" : "")
                      : say(scene, "%s %s", who, say_exit(scene, process->status)));
    diagnosis->finding.error = error;
    if (incident || error)
        add_evidence(scene, diagnosis, "The error: %s", error ? error : "");
    if (process->exited && process->ranked)
        add_evidence(scene, diagnosis, "It was the first rank to fail (process %s).",
                     say_pid(scene, process->pid));
    if (!frame && process->last_place.file)
        add_evidence(scene, diagnosis, "It was last seen at %s, %.1f s before.",
                     place_text(scene->arena, &process->last_place),
                     MAX(failure->time - process->last_seen, 0));
    diagnosis->finding.fix = choose_crash_fix(scene, failure, frame);
}

/* A crash that is only the way in which memory ran out, or in which a mismatch showed. */
static void explain_kind(const struct scene *scene, const struct failure *failure,
                         struct diagnosis *diagnosis) {
    const struct process_track *process = failure->process,
                               *worker = dead_child(scene, process->pid);
    enum incident_kind kind = failure->incident ? failure->incident->kind : INCIDENT_ERROR;
    const struct incident *shm = recent_incident(scene, INCIDENT_SHM);
    bool bus_error =
        failure_signal(process) == SIGBUS || (worker && failure_signal(worker) == SIGBUS);
    if (process->oom_nearby) {
        diagnosis->finding.evidence.len = 0;
        explain_oom_kill(scene, process, diagnosis);
        diagnosis->finding.where =
            failure->time - process->last_seen < 3 ? process->last_place : (struct place){0};
        if (diagnosis->finding.where.file)
            add_evidence(scene, diagnosis,
                         "The line above is where it was last seen, which need not be the one that "
                         "took the memory.");
    } else if (kind == INCIDENT_SHM || (shm && shm->time > failure->time - OUTPUT_SECONDS) ||
               (bus_error && shm_is_full(scene))) {
        explain_shm(scene, diagnosis);
    } else if (worker && worker->oom_nearby) {
        explain_oom_kill(scene, worker, diagnosis);
    } else if (kind == INCIDENT_MEMORY || text_has(process->uncaught.type, "MemoryError")) {
        name_cause(diagnosis, CAUSE_OUT_OF_MEMORY,
                   say(scene, "%s could not allocate memory", say_process(scene, process)));
        diagnosis->finding.fix =
            say(scene,
                "ask for less%s: a smaller batch or sequence, or activation checkpointing; and "
                "check `ulimit -v`.",
                diagnosis->finding.where.file
                    ? say(scene, " at %s", place_text(scene->arena, &diagnosis->finding.where))
                    : "");
    } else if (kind == INCIDENT_MISMATCH) {
        name_cause(diagnosis, CAUSE_COLLECTIVE_MISMATCH, "the ranks' collectives do not match");
        diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
        add_evidence(scene, diagnosis,
                     "%s is the one that noticed, which need not be the one that differs.",
                     say_process(scene, process));
        diagnosis->finding.fix =
            "every rank must call the same collectives in the same order, with the same sizes. "
            "TORCH_DISTRIBUTED_DEBUG=DETAIL names the first that differs.";
    }
}

void explain_crash(const struct scene *scene, const struct failure *failure,
                   struct diagnosis *diagnosis) {
    explain_error(scene, failure, diagnosis);
    explain_kind(scene, failure, diagnosis);
}

void explain_exit(const struct scene *scene, const struct failure *failure,
                  struct diagnosis *diagnosis) {
    const struct process_track *process = failure->process;
    const char *who = say_process(scene, process);
    name_cause(diagnosis, CAUSE_RANK_EXITED,
               say(scene, "%s left while the others still needed it", who));
    diagnosis->finding.confidence = process->status < 0 ? CONFIDENCE_MEDIUM : CONFIDENCE_HIGH;
    add_evidence(scene, diagnosis, "Process %s %s, and printed no traceback.",
                 say_pid(scene, process->pid),
                 process->exited ? say_exit(scene, process->status) : "is shutting down");
    if (process->last_place.file)
        add_evidence(scene, diagnosis, "It was last seen at %s.",
                     place_text(scene->arena, &process->last_place));
    if (failure_signal(process))
        diagnosis->finding.fix =
            say(scene, "find who sent that signal to %s alone%s.", who,
                scene->site ? ": its host may have been drained or preempted" : "");
    else
        diagnosis->finding.fix =
            say(scene,
                "look for a break, return or exit that %s took alone, or for fewer batches in its "
                "share; agree on stopping with a collective.",
                who);
}
