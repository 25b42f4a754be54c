/* Those that have come agree, and wait for some that never will. */
#include "analysis/rules/assembly.h"
#include "analysis/rules/hosts.h"

enum { LEAST_RUN = 3 };

/* Whether it is further down the function from which the waiter has made its call. */
static bool has_gone_past(const struct node *node, const struct node *waiter) {
    const frame_list *own = &node->thread->python, *theirs = &waiter->thread->python;

    for (size_t i = 1; i <= MIN(own->len, theirs->len); i++) {
        const struct frame *a = &own->at[own->len - i], *b = &theirs->at[theirs->len - i];
        if (!text_equal(a->file, b->file) || !text_equal(a->function, b->function))
            return false;
        if (a->line != b->line)
            return a->user && a->line > b->line && !a->in_branch;
    }
    return false;
}

static bool has_number(const struct assembly *assembly, int number) {
    FOR_EACH (party, assembly->parties)
        if ((*party)->rank == number || int_list_has(&(*party)->node->owner->twins, number))
            return true;
    return false;
}

/* A process that runs the waiter's program, and has not come. */
static bool is_absentee(const struct assembly *assembly, const struct node *node) {
    const struct scene *scene = assembly->scene;
    if (!node_is_main(node) || assembly->part != PART_RANK)
        return false;
    if (node->owner->ranked)
        return !has_number(assembly, node->owner->rank);
    const struct frame *own = node->reading.user, *theirs = assembly->waiter->node->reading.user;
    return own && theirs && text_equal(own->file, theirs->file) && node->kind != WAIT_CHILD &&
           startup_is_bystander(scene->history, node);
}

static bool has_skipped(const struct assembly *assembly, const struct node *node) {
    /* Other work than steps may be on a path that joins further down. */
    bool prepares =
        (node->kind == WAIT_NOTHING || node->kind == WAIT_WAKING || node->kind == WAIT_SLEEP) &&
        !(node->owner->steps > 2 && catalog_mentions(WORDS_STEP, node->owner->step_name));
    return is_absentee(assembly, node) && !node->owner->in_group && !prepares &&
           has_gone_past(node, assembly->waiter->node);
}

static const char *say_absent(const struct assembly *assembly, const int_list *absent, int count) {
    const struct scene *scene = assembly->scene;
    if (!absent->len)
        return say(scene, "%d of %d %s", count, assembly->waiter->world,
                   assembly->part == PART_AGENT ? "nodes" : "ranks");
    return say_numbers(assembly, absent);
}

static void explain_no_leader(const struct assembly *assembly, bool surplus,
                              struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const char *meeting = say_meeting(scene, assembly->waiter->beliefs);
    name_cause(diagnosis, CAUSE_WRONG_COORDINATOR,
               say(scene, "nobody is the coordinator at %s", meeting));
    add_evidence(scene, diagnosis,
                 "That address is this host's, and nothing listens there. Only number 0 would, and "
                 "this host has %s.",
                 say_parties(assembly, &assembly->parties));
    diagnosis->finding.fix =
        surplus ? say(scene, "number them from 0 to %d.", assembly->waiter->world - 1)
                : say(scene,
                      "start number 0 on this host, or replace %s with the address of the "
                      "host that has it.",
                      meeting);
    if (surplus) {
        diagnosis->finding.confidence = CONFIDENCE_HIGH;
        diagnosis->due = PROOF_SECONDS;
    }
}

static void add_wait(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    add_evidence(scene, diagnosis, "%s %s waited for %s at %s, for a job of %d.",
                 say_parties(assembly, &assembly->parties),
                 assembly->parties.len > 1 ? "have" : "has", say_time(scene, assembly->waited),
                 say_meeting(scene, assembly->waiter->beliefs), assembly->waiter->world);
}

static void explain_absence(const struct assembly *assembly, const char *who,
                            struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const struct party *waiter = assembly->waiter;
    name_cause(diagnosis, CAUSE_MISSING_RANK, say(scene, "%s never joined the job", who));
    add_wait(assembly, diagnosis);
    diagnosis->finding.fix = say(
        scene, "start %s too, or find in the output what went wrong before the call; or lower %s.",
        who, assembly->part == PART_AGENT ? "--nnodes" : "the world size");
    FOR_EACH (track, scene->history->processes)
        if (track->ranked && track->exited && int_list_has(&diagnosis->finding.ranks, track->rank))
            add_evidence(scene, diagnosis, "%s was process %s, which %s before it joined.",
                         say_process(scene, track), say_pid(scene, track->pid),
                         say_exit(scene, track->status));
    FOR_EACH (node, scene->graph.nodes) {
        if (!is_absentee(assembly, node))
            continue;
        bool skipped = has_skipped(assembly, node);
        add_evidence(scene, diagnosis, "%s has %s: it %s%s.", say_node(scene, node),
                     skipped ? "gone past the call without making it" : "not come to the call",
                     say_wait(scene, node), say_at(scene, node->reading.user));
        if (skipped)
            diagnosis->finding.fix =
                say(scene, "every rank must make the call at %s; move it out of its branch.",
                    say_frame(scene, waiter->node->reading.user));
        break;
    }
}

/* JAX ends one of two processes with the same number, and the rest go on waiting. */
static bool explain_ousting(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const struct incident *incident = recent_incident(scene, INCIDENT_CONFIG);
    int twice = duplicate_rank(scene->history);
    if (!incident)
        return false;
    name_cause(diagnosis, CAUSE_CONFIG_MISMATCH, "a process was turned away for its number");
    add_evidence(scene, diagnosis, "The error: %s", incident->message);
    if (twice >= 0)
        add_evidence(scene, diagnosis, "Two processes were started as rank %d.", twice);
    blame_number(assembly, twice, diagnosis);
    diagnosis->finding.fix = say(scene, "give each process a number of its own, from 0 to %d.",
                                 assembly->waiter->world - 1);
    diagnosis->due = PROOF_SECONDS;
    return true;
}

/* What the absent ones that do have a process are about. */
struct absentees {
    size_t skipped;
    bool held_up; /* A rank is on its way, and whatever keeps it is the cause. */
};

static struct absentees find_absentees(const struct assembly *assembly) {
    struct absentees found = {0};
    FOR_EACH (node, assembly->scene->graph.nodes) {
        if (has_skipped(assembly, node))
            found.skipped++;
        else if (is_absentee(assembly, node) && node->owner->ranked && !node->leaving)
            found.held_up = true;
    }
    return found;
}

/* One of the absent ranks that was seen to exit, or NULL. */
static const struct process_track *find_exited(const struct assembly *assembly,
                                               const int_list *absent) {
    const struct process_track *latest = NULL;
    FOR_EACH (track, assembly->scene->history->processes)
        if (assembly->part == PART_RANK && track->ranked && track->exited &&
            int_list_has(absent, track->rank) && (!latest || track->exited > latest->exited))
            latest = track;
    return latest;
}

static bool is_party(const struct assembly *assembly, const struct node *node) {
    FOR_EACH (party, assembly->parties)
        if ((*party)->node == node)
            return true;
    return false;
}

/* Its parent may have gone on to a second stage, or to the pause before another attempt. A child
 * that only reads a pipe, as `tee` does, is neither. */
static bool may_come_again(const struct assembly *assembly, const struct process_track *dead) {
    bool pauses = false, has_party = false;
    FOR_EACH (node, assembly->scene->graph.nodes) {
        if (!node_is_main(node) || node->owner->exited)
            continue;
        if (node->owner->pid == dead->parent)
            pauses = node->kind == WAIT_SLEEP || node->kind == WAIT_POLL;
        else if (node->owner->parent != dead->parent)
            continue;
        else if (is_party(assembly, node))
            has_party = true;
        else if (!node->owner->worker && node->kind != WAIT_PIPE && node->kind != WAIT_IDLE)
            return true;
    }
    return pauses && !has_party;
}

/* Hosts mostly get runs of ranks, so a hole in a run that is otherwise whole is none of another
 * host's. Two ranks around a hole are no run: so they fall when they are dealt out in turn. */
static bool all_would_be_here(const struct assembly *assembly, const int_list *absent) {
    int world = assembly->waiter->world;
    bool hole = absent->len == 1 && absent->at[0] > 0 && absent->at[0] < world - 1 &&
                assembly->part == PART_RANK && assembly->parties.len >= LEAST_RUN &&
                !assembly->waiter->beliefs->file;
    return hole || party_is_confined(assembly, assembly->waiter) || hosts_all_seen(assembly->scene);
}

/* Those who have come to a file from another host leave no trace on this one. */
static void explain_uncounted(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    diagnosis->finding.cause = CAUSE_MISSING_RANK;
    defer_to_others(assembly, "the job still waits for its other ranks to join", diagnosis);
    add_wait(assembly, diagnosis);
    add_evidence(scene, diagnosis,
                 "Ranks elsewhere may share that file, and cannot be counted from here. If there "
                 "are to be none, the rest were never started.");
}

RULE(assembly, 160, check_attendance);
bool check_attendance(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const struct party *waiter = assembly->waiter;
    int world = waiter->world, callers = assembly_callers(assembly, false),
        present = MAX((int)parties_count(&assembly->parties) + callers, waiter->beliefs->present);
    struct absentees absentees = find_absentees(assembly);
    bool no_leader = !assembly->leader && !assembly->host && !assembly->apart &&
                     waiter->joiner->cut && !has_number(assembly, -1) &&
                     dials_into(waiter, party_space(assembly, waiter));
    if (assembly->part == PART_CLIENT || absentees.held_up ||
        (assembly->late && !absentees.skipped) || (present >= world && !no_leader))
        return false;
    int_list absent = {0};
    int_list come = {0};
    FOR_EACH (party, assembly->parties)
        party_add_numbers(assembly, *party, &come);
    for (int number = 0; number < MIN(world, MOST_MISSING) && !callers; number++)
        if (!int_list_has(&come, number) && !int_list_has(&come, -1))
            int_list_add(scene->arena, &absent, number);
    const struct process_track *exited = find_exited(assembly, &absent);
    bool here = exited || all_would_be_here(assembly, &absent) ||
                absentees.skipped >= (size_t)(world - present);
    if (!absentees.skipped)
        diagnosis->age = MIN(diagnosis->age, scene->history->now - scene->history->last_work);
    if (no_leader && (present >= world || !here)) {
        explain_no_leader(assembly, present >= world, diagnosis);
        return true;
    }
    /* Only the coordinator's host, or the framework, can count those who are out of sight. */
    bool counted = assembly->host || waiter->beliefs->present || no_leader || waiter->beliefs->file;
    if (!counted && (waiter->joiner->outside || !here))
        return false;
    if (explain_ousting(assembly, diagnosis))
        return true;
    if (waiter->beliefs->file && !here) {
        explain_uncounted(assembly, diagnosis);
        return true;
    }
    FOR_EACH (number, absent)
        blame_number(assembly, *number, diagnosis);
    const char *who = say_absent(assembly, &absent, world - present);
    explain_absence(assembly, who, diagnosis);
    if (callers)
        add_evidence(scene, diagnosis,
                     "%d connections have come from outside this job's processes.", callers);
    if (exited && !may_come_again(assembly, exited)) {
        diagnosis->finding.confidence = CONFIDENCE_HIGH;
        diagnosis->due = PROOF_SECONDS;
    } else if (!here && diagnosis->age < DISTANT_SECONDS) {
        defer_to_others(assembly, say(scene, "the job still waits for %s to join", who), diagnosis);
        add_evidence(scene, diagnosis,
                     "Either %s is slow to start, or it was never started, or it cannot reach this "
                     "one.",
                     assembly->apart ? "a rank that this watcher does not see" : "another host");
    }
    return true;
}
