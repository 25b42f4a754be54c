/* Work is never called stuck, but ranks that stand by for it waste their hardware. */
#include "analysis/rules/rule.h"

#include <math.h>

static const double LONG_WAIT_SECONDS = 300;

bool rule_long_wait(const struct scene *scene, struct diagnosis *ret) {
    double waited = INFINITY;
    const struct chain *worker = NULL;
    *ret = (struct diagnosis){
        .state = STATE_SLOW, .finding.confidence = CONFIDENCE_MEDIUM, .proof = true};
    FOR_EACH (chain, scene->chains) {
        if (chain_waits_for_peers(chain)) {
            waited = MIN(waited, scene_still(scene, chain));
        } else if (chain_excused(chain)) {
            worker = worker ? worker : chain;
            blame(scene, chain->culprit, ret);
        }
    }
    /* A few ranks that wait for many are servers, or an idle stage of a pipeline. */
    if (!worker || scene->waiters.len < ret->finding.ranks.len || !scene->waiters.len ||
        waited < LONG_WAIT_SECONDS)
        return false;
    const char *who = ranks_text(scene->arena, &ret->finding.ranks);
    ret->age = waited;
    ret->finding.where = place_of(chain_user_frame(worker));
    name_cause(ret, CAUSE_STRAGGLER,
               say(scene, "the others have waited %s for %s", say_time(scene, waited), who));
    add_evidence(scene, ret, "It is not stuck: %s %s%s.", say_node(scene, worker->end),
                 say_wait(scene, worker->end), say_at(scene, chain_user_frame(worker)));
    ret->finding.fix =
        say(scene, "if that is meant to take so long, do it before the launch or share it among "
                   "the ranks, and see that the collective's time-out is longer still.");
    return true;
}
