#include "analysis/summary.h"

#include "analysis/describe.h"
#include "analysis/track.h"
#include "analysis/transport.h"
#include "base/text.h"

#include <string.h>

static bool at_fault(const struct verdict *verdict, const struct process_track *process) {
    return verdict->findings.len && process->ranked &&
           int_list_has(&verdict->findings.at[0].ranks, process->rank);
}

static struct rank_row *add_row(const struct scene *scene, struct verdict *verdict,
                                const struct process_track *process, struct place place,
                                const char *doing) {
    struct rank_row *row = NULL;
    FOR_EACH (known, verdict->rows)
        if (process->ranked && known->pid && place_equal(&known->place, &place) &&
            text_equal(known->doing, doing))
            row = known;
    if (!row) {
        row = LIST_PUSH(scene->arena, verdict->rows);
        *row = (struct rank_row){.pid = process->pid, .place = place, .doing = doing};
    }
    track_add_ranks(scene->arena, &row->ranks, process);
    return row;
}

static bool has_row(const struct verdict *verdict, const struct process_track *process) {
    FOR_EACH (row, verdict->rows)
        if (row->pid == process->pid)
            return true;
    return false;
}

static void add_chain(const struct scene *scene, struct verdict *verdict,
                      const struct chain *chain) {
    const struct node *start = chain->start, *end = chain->end;
    const struct process_track *owner = start->owner;
    bool elsewhere = chain->culprit != owner;
    /* A shell around the program is not worth a row. */
    if (end != start && (start->reading.user || start->leaving || elsewhere))
        add_row(scene, verdict, owner, place_of(start->reading.user), say_wait(scene, start))
            ->follows = elsewhere && chain->culprit->ranked;
    if (elsewhere && !chain->culprit->principal && !has_row(verdict, chain->culprit))
        add_row(scene, verdict, chain->culprit, place_of(end->reading.user), say_wait(scene, end));
    if (elsewhere)
        return;
    const char *doing = say_wait(scene, end);
    if (end != start)
        doing = say(scene, "%s %s",
                    node_is_main(end) ? (end->owner->worker ? "its worker" : "its child")
                                      : "another thread",
                    doing);
    struct rank_row *row =
        add_row(scene, verdict, owner,
                place_of(end == start || end->reading.own_code ? end->reading.user : NULL), doing);
    row->indirect = end != start;
    row->follows = end->kind == WAIT_PEERS;
}

/* A finding about a rank that never came is placed where the others wait for it. */
static struct place place_of_dead(const struct finding *finding,
                                  const struct process_track *process) {
    if (finding->cause != CAUSE_MISSING_RANK)
        return finding->where;
    return place_of(frames_innermost_user(&process->uncaught.frames));
}

static void add_rows(const struct scene *scene, struct verdict *verdict, bool culprits) {
    enum cause cause = verdict->findings.len ? verdict->findings.at[0].cause : CAUSE_UNKNOWN;
    bool left = cause == CAUSE_RANK_EXITED && verdict->state == STATE_FAILED,
         over = left || cause == CAUSE_RANK_CRASHED;
    FOR_EACH (track, scene->history->processes) {
        bool named =
            verdict->findings.len && int_list_has(&verdict->findings.at[0].pids, track->pid);
        if (culprits && (named || at_fault(verdict, track)) &&
            (track->exited || track->raised || (track->leaving && over)))
            add_row(scene, verdict, track, place_of_dead(verdict->findings.at, track),
                    track->exited ? say_exit(scene, track->status)
                    : left        ? "is shutting down"
                                  : "raised here, and has not exited");
    }
    FOR_EACH (chain, scene->chains)
        if (at_fault(verdict, chain->start->owner) == culprits &&
            !(verdict->state == STATE_FAILED && chain_excused(chain)) && !(culprits && over) &&
            (verdict->state != STATE_FAILED || scene->ranked))
            add_chain(scene, verdict, chain);
}

/* The ranks at fault may be on a host of which nothing more is known. */
static void add_unheard_row(const struct scene *scene, struct verdict *verdict) {
    const struct finding *finding = verdict->findings.at;
    if (verdict->findings.len && finding->hosts.len && finding->ranks.len && !finding->pids.len &&
        !scene_rank(scene, finding->ranks.at[0]))
        *LIST_PUSH(scene->arena, verdict->rows) =
            (struct rank_row){.ranks = finding->ranks, .hosts = finding->hosts};
}

static bool is_one_wait(const struct scene *scene, const struct verdict *verdict) {
    return verdict->findings.at[0].cause == CAUSE_STRAGGLER &&
           verdict->findings.len > scene->history->inquiry.findings.len;
}

/* Where ranks that advance happen to be says nothing. */
static void add_finding_row(const struct scene *scene, struct verdict *verdict) {
    const struct finding *finding = verdict->findings.at;
    if (finding->where.file && finding->pids.len)
        *LIST_PUSH(scene->arena, verdict->rows) = (struct rank_row){
            .ranks = finding->ranks, .pid = finding->pids.at[0], .place = finding->where};
}

/* One that is known to lead to a peer would have been the cause. */
static void add_dead_link(const struct scene *scene, struct verdict *verdict) {
    FOR_EACH (socket, scene->snapshot->sockets) {
        if (transport_dead_for(socket) < scene->brief)
            continue;
        *LIST_PUSH(scene->arena, verdict->notes) =
            say(scene, "what the job sends to %s gets no answer; nothing shows that it is a rank",
                socket->remote);
        return;
    }
}

/* Of hosts with the same problem, the first speaks for all. */
static void add_host_note(const struct scene *scene, struct verdict *verdict, const char *text) {
    FOR_EACH (note, verdict->notes)
        if (text_ends(*note, text))
            return;
    *LIST_PUSH(scene->arena, verdict->notes) =
        scene->site ? say(scene, "%s: %s", scene->site->seat->host, text) : text;
}

static void add_host_notes(const struct scene *scene, struct verdict *verdict) {
    FOR_EACH (problem, scene->snapshot->hardware.problems)
        add_host_note(scene, verdict, *problem);
    FOR_EACH (problem, scene->snapshot->collectives.problems)
        add_host_note(scene, verdict, *problem);
    if (scene->snapshot->files_hang)
        add_host_note(scene, verdict,
                      "a read of one of the job's files has not returned, so its source and output "
                      "files are not used; is a mount dead?");
}

static void add_notes(const struct scene *scene, struct verdict *verdict) {
    if (verdict->state == STATE_UNKNOWN)
        add_dead_link(scene, verdict);
    FOR_EACH (process, scene->snapshot->processes) {
        bool known = false;
        FOR_EACH (note, verdict->notes)
            known |= text_ends(*note, process->missing);
        if (process->missing && !known)
            *LIST_PUSH(scene->arena, verdict->notes) =
                say(scene, "process %s: %s", say_pid(scene, process->pid), process->missing);
    }
    const struct gathering *gathering = scene->history->pod.gathering;
    if (!gathering)
        add_host_notes(scene, verdict);
    else
        FOR_EACH (site, gathering->sites)
            add_host_notes(scene_at(scene, pid_tagged(site->slot, 0)), verdict);
    const char *edited = NULL;
    FOR_EACH (process, scene->snapshot->processes)
        edited = edited ? edited : process->edited;
    if (edited)
        *LIST_PUSH(scene->arena, verdict->notes) =
            say(scene,
                "%s has changed since the job started, so its line numbers are the old ones, and "
                "an endless loop in it may pass for work",
                edited);
    if (scene->snapshot->sockets_hidden)
        *LIST_PUSH(scene->arena, verdict->notes) =
            "the job's sockets are in a network namespace that only root can enter; use sudo, or "
            "run unstall inside the container";
}

static const char *describe_health(const struct scene *scene, const struct verdict *verdict) {
    const struct history *history = scene->history;
    if (scene->snapshot->ended)
        return scene->snapshot->status < 0
                   ? "the job has ended"
                   : say(scene, "the job %s%s", say_exit(scene, scene->snapshot->status),
                         history->interrupted ? ", on request; no fault had been found" : "");
    FOR_EACH (chain, scene->chains)
        if (verdict->settled && chain_excused(chain) &&
            (history->last_step < history->now || scene->waiters.len))
            return say(scene, "%s %s%s", say_node(scene, chain->end), say_wait(scene, chain->end),
                       say_at(scene, chain_user_frame(chain)));
    return verdict->settled ? "the job advances" : "too early to tell";
}

/* Whose step to show: the culprit's, unless it is gone and was last read a while before. */
static int step_worth(const struct verdict *verdict, const struct process_track *process) {
    return process->exited || process->leaving ? 0 : 1 + at_fault(verdict, process);
}

void summary_fill(const struct scene *scene, struct verdict *verdict) {
    const struct process_track *shown = NULL;
    FOR_EACH (track, scene->history->processes)
        if (track->principal && track->step_name &&
            (!shown || step_worth(verdict, track) > step_worth(verdict, shown)))
            shown = track;
    /* A nameless counter shows progress well enough, but is not to be called the step. */
    if (shown && catalog_mentions(WORDS_STEP, shown->step_name)) {
        verdict->has_step = true;
        verdict->step = shown->step;
        verdict->step_time = shown->step_time;
    }
    verdict->ended = scene->snapshot->ended;
    if (verdict->state == STATE_SLOW && verdict->findings.len && !is_one_wait(scene, verdict)) {
        add_finding_row(scene, verdict);
    } else {
        add_unheard_row(scene, verdict);
        add_rows(scene, verdict, true);
        add_rows(scene, verdict, false);
    }
    add_notes(scene, verdict);
    if (!verdict->summary)
        verdict->summary = describe_health(scene, verdict);
}
