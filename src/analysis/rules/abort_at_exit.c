/* An abort that came only after the program was over, and may hide that it was over too soon. */
#include "analysis/rules/ending.h"

#include <math.h>
#include <signal.h>

static bool was_printed(const struct scene *scene, enum incident_kind kind, double time) {
    FOR_EACH (incident, scene->history->incidents)
        if (incident->kind == kind && fabs(incident->time - time) < OUTPUT_SECONDS)
            return true;
    return false;
}

static bool is_missed(const struct scene *scene, const struct failure *failure) {
    FOR_EACH (chain, scene->chains)
        if (chain_needs_rank(chain, failure->process->rank))
            return true;
    return was_printed(scene, INCIDENT_ECHO, failure->time);
}

RULE(crash, 150, crash_at_exit);
bool crash_at_exit(const struct scene *scene, const struct failure *failure,
                   struct diagnosis *diagnosis) {
    const struct process_track *process = failure->process;
    if (diagnosis->finding.cause != CAUSE_RANK_CRASHED || process->raised || failure->incident ||
        failure_signal(process) != SIGABRT || !was_printed(scene, INCIDENT_AT_EXIT, failure->time))
        return false;
    const char *who = say_process(scene, process);
    if (process->ranked && is_missed(scene, failure)) {
        name_cause(diagnosis, CAUSE_RANK_EXITED,
                   say(scene, "%s left while the others still needed it, and then aborted", who));
        diagnosis->finding.fix = say(scene,
                                     "look for a break, return or exit that %s took alone; agree "
                                     "on stopping with a collective.",
                                     who);
    } else {
        name_cause(diagnosis, CAUSE_RANK_CRASHED,
                   say(scene, "%s aborted, probably as its program ended", who));
        diagnosis->finding.fix =
            say(scene,
                "if it was not due to end yet, look for a break, return or exit that %s took. "
                "Otherwise shut the framework down first, as with dist.destroy_process_group().",
                who);
    }
    diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
    add_evidence(scene, diagnosis,
                 "Its last words are those of a C++ thread that was still running at the "
                 "program's end.");
    return true;
}
