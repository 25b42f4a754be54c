#include "page/gist.h"

#include "base/text.h"
#include "report/report.h"

#include <math.h>
#include <string.h>

const char *offset_text(struct arena *arena, const struct gist *gist, double time) {
    return seconds_text(arena, round(time - gist->began));
}

const char *milestone_word(struct arena *arena, const struct gist *gist,
                           const struct milestone *milestone) {
    static const char *const words[] = {[MILESTONE_START] = "Started",
                                        [MILESTONE_RESTART] = "Restarted",
                                        [MILESTONE_END] = "Ended"};
    if (milestone->kind == MILESTONE_START && gist->casefile->source == CASEFILE_LOGS)
        return "Training";
    if (milestone->kind != MILESTONE_VERDICT)
        return words[milestone->kind];
    return milestone->state == STATE_UNKNOWN ? "No progress"
                                             : as_sentence(arena, state_names[milestone->state]);
}

bool gist_rows_show_line(const struct gist *gist, size_t count) {
    const struct place *blamed = &gist->verdict->findings.at->where;
    FOR_SOME (row, gist->verdict->rows, count)
        if (row->place.line == blamed->line && text_equal(row->place.file, blamed->file))
            return true;
    return false;
}

const char *gist_staleness(struct arena *arena, const struct gist *gist) {
    double age = gist->casefile->snapshot_age;
    return age > 0 ? arena_printf(arena, "These were last seen %s before the job ended.",
                                  seconds_text(arena, ceil(age)))
                   : NULL;
}

const char *gist_lanes_caveat(const struct gist *gist) {
    return gist->casefile->source == CASEFILE_LOGS
               ? "Logs show how each rank came to end in this period, but not from when."
               : NULL;
}

static void add(struct arena *arena, fact_list *list, const char *name, const char *value) {
    if (value && *value)
        *LIST_PUSH(arena, *list) = (struct fact){name, value};
}

static void cover(struct gist *gist, double from, double to) {
    gist->ended = gist->began ? MAX(gist->ended, to) : to;
    gist->began = gist->began ? MIN(gist->began, from) : from;
}

static const char *size_text(struct arena *arena, const struct timeline *timeline) {
    size_t ranks = 0, hosts = timeline->lodgings.len;
    FOR_EACH (lodging, timeline->lodgings)
        ranks += lodging->ranks.len;
    if (!hosts)
        return NULL;
    const char *where =
        hosts == 1 ? timeline->lodgings.at->host ?: "" : arena_printf(arena, "%zu hosts", hosts);
    return ranks < 2 ? where
                     : arena_printf(arena, "%zu ranks%s%s", ranks, *where ? " on " : "", where);
}

static void add_facts(struct arena *arena, struct gist *gist) {
    const struct finding *first = gist->findings ? gist->verdict->findings.at : NULL;
    if (first && first->cause != CAUSE_UNKNOWN) {
        const char *ranks = first->ranks.len ? ranks_text(arena, &first->ranks) : NULL;
        const char *hosts = first->hosts.len ? hosts_text(arena, &first->hosts) : NULL;
        add(arena, &gist->facts, "Cause", cause_names[first->cause]);
        add(arena, &gist->facts, "At fault",
            ranks && hosts ? arena_printf(arena, "%s on %s", ranks, hosts)
            : ranks        ? ranks
                           : hosts);
        add(arena, &gist->facts, "Confidence", confidence_names[first->confidence]);
    }
    add(arena, &gist->facts, gist->casefile->source == CASEFILE_LOGS ? "Seen in the logs" : "Job",
        size_text(arena, &gist->casefile->timeline));
    if (gist->ended - gist->began >= 1 && gist->casefile->source != CASEFILE_LOGS)
        add(arena, &gist->facts, gist->casefile->source == CASEFILE_RUN ? "Ran for" : "Recorded",
            offset_text(arena, gist, gist->ended));
    add(arena, &gist->facts, "Outcome", gist->casefile->outcome);
}

static void add_absences(struct arena *arena, struct gist *gist) {
    const struct casefile *casefile = gist->casefile;
    fact_list *list = &gist->absences;
    bool from_run = casefile->source == CASEFILE_RUN;
    if (casefile->source == CASEFILE_LOGS) {
        add(arena, list,
            casefile->timeline.spells.len ? "Waits, step times and stacks"
                                          : "Waits, timeline, step times and stacks",
            "Logs do not hold them. A job under `unstall run` leaves them all.");
        return;
    }
    if (!casefile->timeline.spells.len)
        add(arena, list, "Timeline and step times",
            from_run ? "The run was too short, or its release of unstall kept none."
                     : "The recording is too short.");
    else if (!gist->has_steps)
        add(arena, list, "Step times", "No steps were timed in that period.");
    if (!casefile->snapshot)
        add(arena, list, "Waits and stacks", "No recording was kept with this verdict.");
    else if (!gist->has_waits && gist->findings)
        add(arena, list, "Waits", "No thread was seen to wait for another.");
    size_t traits = 0;
    FOR_EACH (makeup, casefile->timeline.makeups)
        traits += makeup->traits.len;
    if (!traits)
        add(arena, list, "Versions and settings", "None were recorded.");
    if (!casefile->output || !*casefile->output)
        add(arena, list, "Output", from_run ? "None was kept." : "A recording does not hold it.");
}

struct gist gist_of(struct arena *arena, const struct casefile *casefile) {
    static const char *const sources[] = {[CASEFILE_RUN] = "a run directory",
                                          [CASEFILE_RECORDING] = "a recording",
                                          [CASEFILE_LOGS] = "logs"};
    const struct verdict *verdict = &casefile->verdict;
    bool from_logs = casefile->source == CASEFILE_LOGS;
    const char *when = report_when(arena, verdict);
    struct gist gist = {
        .casefile = casefile,
        .verdict = verdict,
        .word =
            from_logs && verdict->state == STATE_UNKNOWN ? "UNDECIDED" : report_state_word(verdict),
        .when = when + strspn(when, " "),
        .summary = as_sentence(arena, verdict->summary),
        .source = sources[casefile->source],
        .findings = verdict->settled || from_logs ? verdict->findings.len : 0,
        .waste = verdict->state == STATE_SLOW ? 0 : casefile->waste.len,
        .gait = timeline_gait(arena, &casefile->timeline),
    };
    if (gist.findings)
        gist.culprits = verdict->findings.at->ranks;
    FOR_EACH (spell, casefile->timeline.spells) {
        cover(&gist, spell->began, spell->began + spell->seconds);
        gist.has_steps |= spell->step_time > 0;
    }
    FOR_EACH (milestone, casefile->milestones)
        cover(&gist, milestone->time, milestone->time);
    FOR_EACH (holdup, casefile->waits)
        gist.has_waits |= holdup->waits_for.len > 0;
    add_facts(arena, &gist);
    add_absences(arena, &gist);
    return gist;
}
