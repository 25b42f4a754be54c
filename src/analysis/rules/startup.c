/* Ranks that cannot find each other. The checks are in the files named after their causes. */
#include "analysis/rules/assembly.h"

static bool is_startup_cause(enum cause cause) {
    return cause == CAUSE_MISSING_RANK || cause == CAUSE_WRONG_COORDINATOR ||
           cause == CAUSE_CONFIG_MISMATCH || cause == CAUSE_PORT_IN_USE ||
           cause == CAUSE_UNREACHABLE;
}

/* A launcher's agent is no rank, so its giving up is no rank's failure. */
static bool explain_giving_up(const struct scene *scene, struct diagnosis *ret) {
    const struct opinion *suspicion = &scene->history->suspicion;
    const struct incident *timeout = recent_incident(scene, INCIDENT_TIMEOUT);
    if (!scene->snapshot->ended || !timeout || !suspicion->time ||
        !is_startup_cause(suspicion->finding.cause) ||
        suspicion->time < scene->history->now - SUSPICION_SECONDS)
        return false;
    *ret = (struct diagnosis){.state = STATE_FAILED, .finding = suspicion->finding, .proof = true};
    schema_own(scene->arena, &finding_schema, &ret->finding);
    add_evidence(scene, ret, "The job then gave up: %s", timeout->message);
    return true;
}

/* Nor is its losing the store, after which it ends its ranks. */
static bool explain_lost_store(const struct scene *scene, struct diagnosis *ret) {
    const struct incident *echo = recent_incident(scene, INCIDENT_ECHO);
    if (!scene->snapshot->ended || scene->snapshot->status <= 0 || scene->history->interrupted ||
        !echo || !text_has(echo->message, "RendezvousConnectionError"))
        return false;
    FOR_EACH (joiner, scene->history->startup.joiners) {
        if (joiner->beliefs.part != PART_AGENT || !joiner->outside || !joiner->was_connected)
            continue;
        *ret = (struct diagnosis){.state = STATE_FAILED, .proof = true};
        add_evidence(scene, ret, "The error: %s", echo->message);
        explain_lost_coordinator(scene, joiner, ret);
        return true;
    }
    return false;
}

/* Releases that differ often work together, so that is never the cause, but it may be a clue. */
static void add_releases(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct beliefs *first = assembly->waiter->beliefs;
    FOR_EACH (party, assembly->parties) {
        const char *release = (*party)->beliefs->release;
        if (!release || !first->release || text_equal(release, first->release))
            continue;
        add_evidence(assembly->scene, diagnosis,
                     "Their releases of %s differ too: %s has %s, and %s has %s.", first->framework,
                     say_party(assembly, assembly->waiter), first->release,
                     say_party(assembly, *party), release);
        return;
    }
}

RULE(job, 200, rule_startup);
bool rule_startup(const struct scene *scene, struct diagnosis *ret) {
    struct assembly assembly;
    if (!assembly_gather(scene, &assembly))
        return explain_giving_up(scene, ret) || explain_lost_store(scene, ret);
    const struct party *waiter = assembly.waiter;
    for (assembly_rule *const *check = assembly_rules; *check; check++) {
        /* The checks see for themselves whose work is an excuse. */
        *ret = (struct diagnosis){.state = STATE_STUCK,
                                  .finding.confidence = CONFIDENCE_MEDIUM,
                                  .age = assembly.waited,
                                  .due = scene->patience,
                                  .proof = true};
        if (assembly.part != PART_AGENT)
            ret->finding.where = place_of(waiter->node->reading.user);
        /* Of those that have all joined, only the beliefs can still be at fault. */
        if ((waiter->beliefs->joining || *check == check_agreement) && (*check)(&assembly, ret)) {
            add_releases(&assembly, ret);
            return true;
        }
    }
    return false;
}
