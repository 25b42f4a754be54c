/* One compilation that is taking long. It is work, and so never stuck. */
#include "analysis/rules/slowness.h"

/* Less where it was under way before we came. */
static const double SLOW_SECONDS = 30, FOUND_SECONDS = 20;

RULE(waste, 120, rule_slow_compile);
bool rule_slow_compile(const struct scene *scene, struct diagnosis *ret) {
    const struct history *history = scene->history;
    const struct rank_profile *first = NULL;
    *ret = (struct diagnosis){.state = STATE_SLOW, .finding.confidence = CONFIDENCE_HIGH};
    FOR_EACH (rank, history->profile.ranks) {
        if (!rank->habits.compilation.began)
            continue;
        blame(scene, slowness_track(scene, rank), ret);
        if (!first || rank->habits.compilation.began < first->habits.compilation.began)
            first = rank;
    }
    /* With nothing at work, it waits for a lock or a server, which other rules explain. */
    const struct process *process = first ? snapshot_process(scene->snapshot, first->pid) : NULL;
    if (!process || (!scene->excused && history->now > history->last_work + PROOF_SECONDS))
        return false;

    const struct compilation *compilation = &first->habits.compilation;
    bool found = compilation->began < history->began + 1.5 &&
                 process->age > 2 + history->now - history->began;
    ret->age = history->now - compilation->began;
    ret->due = found ? FOUND_SECONDS : SLOW_SECONDS;
    ret->finding.where = compilation->place;
    name_cause(
        ret, CAUSE_SLOW_COMPILE,
        say(scene, "%s has been compiling for %s%s; it is not stuck",
            ret->finding.ranks.len ? ranks_text(scene->arena, &ret->finding.ranks) : "the job",
            found ? "over " : "", say_time(scene, ret->age)));
    add_evidence(scene, ret, "The phase is %s, for %s%s.", compilation->phase,
                 process->workload.compiled ? say(scene, "%s(), called", process->workload.compiled)
                                            : "the call",
                 say_place(scene, &compilation->place));
    add_evidence(
        scene, ret,
        "In that time it has used %s of processor time, and its memory has gone from %s to %s.",
        say_time(scene, MAX(process->cpu - compilation->cpu, 0)),
        text_size(scene->arena, (double)compilation->resident),
        text_size(scene->arena, (double)process->resident));
    if (scene->waiters.len)
        add_evidence(scene, ret, "%s can only wait meanwhile.",
                     ranks_text(scene->arena, &scene->waiters));
    ret->finding.fix =
        "wait, and keep the result with the framework's compilation cache. Compile time grows with "
        "the size of the graph: replace a Python loop over layers or time steps with a scan, or "
        "compile one layer at a time.";
    return true;
}
