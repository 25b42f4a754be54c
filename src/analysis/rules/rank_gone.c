/* A rank that has left while its peers still need it, where no exit was seen: it is in its
 * shutdown, or it was gone before we came. */
#include "analysis/rules/rule.h"

#include <math.h>

static bool was_seen(const struct history *history, int rank) {
    FOR_EACH (track, history->processes)
        if (track_has_rank(track, rank))
            return true;
    return false;
}

RULE(job, 240, rule_rank_gone);
bool rule_rank_gone(const struct scene *scene, struct diagnosis *ret) {
    const struct chain *leaver = NULL, *victim = NULL;
    bool certain = true;
    *ret = (struct diagnosis){
        .state = STATE_STUCK, .age = INFINITY, .finding.confidence = CONFIDENCE_MEDIUM};
    FOR_EACH (chain, scene->chains) {
        if (!scene->ranked || chain_excused(chain) ||
            (!chain->start->leaving &&
             (!chain_waits_for_peers(chain) || chain->end->kind == WAIT_RENDEZVOUS)))
            return false;
        /* A thread that outlives the main one may be the very one that trains. */
        bool gone =
            chain->start->leaving && !(chain->end != chain->start && chain_waits_for_peers(chain));
        if (gone)
            blame(scene, chain->start->owner, ret);
        *(gone ? &leaver : &victim) = chain;
        certain &= gone || (chain->end->kind == WAIT_PEERS && !chain->end->spins);
        ret->age = MIN(ret->age, scene_quiet(scene, chain));
    }
    if (!victim)
        return false;
    /* Where the size of the job is not known, only a gap in the numbers shows. */
    int world = scene->history->world, lowest = world ? 0 : scene->chains.at[0].start->owner->rank;
    int limit = world ? world : scene->chains.at[scene->chains.len - 1].start->owner->rank;
    for (int rank = lowest;
         !leaver && !scene->peers_unseen && rank < MIN(limit, lowest + MOST_MISSING); rank++)
        if (!was_seen(scene->history, rank))
            int_list_add(scene->arena, &ret->finding.ranks, rank);
    if (!ret->finding.ranks.len || (victim->end->kind == WAIT_DEVICE && ret->age < scene->patience))
        return false;

    const char *who = ranks_text(scene->arena, &ret->finding.ranks),
               *line = say_frame(scene, chain_user_frame(victim));
    ret->due = certain && !scene->peers_unseen ? PROOF_SECONDS : scene->patience;
    if (leaver) {
        name_cause(ret, CAUSE_RANK_EXITED,
                   say(scene, "%s finished while the others still need %s", who,
                       ret->finding.ranks.len > 1 ? "them" : "it"));
        add_evidence(scene, ret, "Process %s has left its program and is shutting down.",
                     say_pid(scene, leaver->start->process->pid));
        ret->finding.where = place_of(leaver->start->reading.user);
        ret->finding.fix =
            say(scene,
                "no rank may finish before the others have passed %s: give all the same number of "
                "steps, and agree on stopping early with a collective.",
                line);
    } else {
        name_cause(ret, CAUSE_RANK_EXITED,
                   say(scene, "%s %s gone", who, ret->finding.ranks.len > 1 ? "are" : "is"));
        add_evidence(scene, ret,
                     "No such process is left here, and the others have no connection to another "
                     "host. How it ended was not seen.");
        ret->finding.fix = say(scene,
                               "look for the last words of %s in the job's output, and in `dmesg`; "
                               "`unstall run` records how each rank ends.",
                               who);
    }
    return true;
}
