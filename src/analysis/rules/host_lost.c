/* A host that has gone, agent and all, while the others need it. A lost agent alone is no lost
 * rank: the job must have stopped with it, and its own connections must not say otherwise. */
#include "analysis/rules/hosts.h"
#include "analysis/transport.h"

#include <math.h>

/* An agent is known to have gone only up to a heartbeat. */
static const double HEARTBEAT_SECONDS = 3;

static bool is_dead(const struct socket *socket, const struct seat *seat) {
    (void)seat;
    return transport_dead_for(socket) > 0;
}

/* A silent host has acknowledged something since; the kernel of one that answers has closed
 * nothing.
 */
static bool shows_life(const struct socket *socket, const struct seat *seat) {
    if (seat->contact == CONTACT_CLOSED)
        return !socket->closed;
    return seat->contact == CONTACT_SILENT && !socket->retries && socket->unanswered > 0 &&
           socket->unanswered < seat->silent - HEARTBEAT_SECONDS;
}

struct loss {
    seat_list lost, heard;
    double since;  /* On the history's clock, as is the next. */
    double echoed; /* When the first rank failed for want of a peer, or was ended; or 0. */
    int_list echoes, interrupted;
    const struct socket *dead_link;
};

static size_t count_hosts(const seat_list *seats) {
    size_t count = 0;
    FOR_EACH (seat, *seats)
        count += seat == seats->at || !text_equal((*seat)->host, seat[-1]->host);
    return count;
}

static bool is_mute(const struct socket *socket, const struct seat *seat) {
    return !shows_life(socket, seat);
}

/* When it went, if the job's ranks there may have gone with it; else 0. */
static double went_at(const struct scene *scene, const struct seat *seat) {
    const struct history *history = scene->history;
    const seat_list one = {&seat, 1, 1};
    if (!seat_is_lost(seat) || seat_is_outlived(history, seat) ||
        (!seat->alive && socket_to_seats(scene, &one, shows_life)))
        return 0;
    if (history->pod.gathering->round->own)
        return history->pod.clock - seat->silent;
    /* Who only looks in from outside must learn from the job that it needs that host, and since
     * when. */
    const struct socket *socket =
        seat->contact == CONTACT_SILENT ? socket_to_seats(scene, &one, is_mute) : NULL;
    return socket ? history->now - socket->unanswered : 0;
}

static struct loss find_loss(const struct scene *scene) {
    const struct history *history = scene->history;
    struct loss loss = {.since = INFINITY};
    seat_list unheard = {0};
    FOR_EACH (seat, history->pod.gathering->round->seats) {
        if (seat_is_seen(seat))
            *LIST_PUSH(scene->arena, loss.heard) = seat;
        else if (seat->contact != CONTACT_REFUSES)
            *LIST_PUSH(scene->arena, unheard) = seat;
    }
    loss.dead_link = socket_to_seats(scene, &unheard, is_dead);
    const struct seat *dead = loss.dead_link ? seat_at(history, loss.dead_link->remote) : NULL;
    FOR_EACH (seat, unheard) {
        double since = went_at(scene, *seat);
        if (!since && *seat == dead)
            since = history->now - transport_dead_for(loss.dead_link);
        if (!since)
            continue;
        *LIST_PUSH(scene->arena, loss.lost) = *seat;
        loss.since = MIN(loss.since, since);
    }
    return loss;
}

/* By a person, or by an engine that ends the other hosts once one has gone. */
static bool was_interrupted(const struct failure *failure) {
    const struct incident *incident = failure->incident;
    return !incident || (incident->kind != INCIDENT_ECHO && incident->kind != INCIDENT_TIMEOUT);
}

/* False if a failure in sight is a cause of its own. */
static bool find_echoes(const struct scene *scene, struct loss *loss) {
    failure_list failures = failures_find(scene->arena, scene->history);
    FOR_EACH (failure, failures) {
        if (failure->ending == ENDING_FAULT && !loss->echoed && !failure_signal(failure->process))
            return false;
        if (failure->ending == ENDING_QUIET)
            continue;
        if (failure->time < loss->since - HEARTBEAT_SECONDS)
            return false;
        if (failure->ending == ENDING_FAULT)
            continue;
        loss->echoed = loss->echoed ? loss->echoed : failure->time;
        track_add_ranks(scene->arena, was_interrupted(failure) ? &loss->interrupted : &loss->echoes,
                        failure->process);
    }
    return true;
}

/* The one that has waited for the shortest time, if all wait for what another host could give. */
static const struct chain *find_waiter(const struct scene *scene) {
    const struct chain *latest = NULL;
    FOR_EACH (chain, scene->chains) {
        const struct socket *socket = chain->end->socket;
        if (!chain_waits_for_peers(chain) && !(socket && seat_at(scene->history, socket->remote)))
            return NULL;
        if (!latest || scene_quiet(scene, chain) < scene_quiet(scene, latest))
            latest = chain;
    }
    return scene->excused ? NULL : latest;
}

static void explain_death(const struct scene *scene, const struct loss *loss,
                          struct diagnosis *diagnosis) {
    const char *hosts = blame_seats(scene, &loss->lost, diagnosis);
    name_cause(diagnosis, CAUSE_RANK_CRASHED, say(scene, "the job was killed on %s", hosts));
    add_evidence(
        scene, diagnosis,
        "The host is up, but the job's processes there went all at once, and unstall with them.");
    diagnosis->finding.fix =
        say(scene,
            "find what ended them, in `dmesg` on %s and in the scheduler's log: a "
            "limit on memory or time, an eviction, or a person.",
            loss->lost.at[0]->host);
}

/* That only the agent froze, just as a long pause of the job began, would be a coincidence. */
static bool steps_ended_with(const struct history *history, const struct loss *loss) {
    return history->last_step && fabs(history->last_step - loss->since) <=
                                     HEARTBEAT_SECONDS + loss->lost.at[0]->brief.step_time;
}

static void explain_freeze(const struct scene *scene, const struct loss *loss,
                           struct diagnosis *diagnosis) {
    const char *hosts = blame_seats(scene, &loss->lost, diagnosis);
    bool together = steps_ended_with(scene->history, loss);
    diagnosis->state = together ? STATE_STUCK : STATE_UNKNOWN;
    diagnosis->finding.confidence = CONFIDENCE_LOW;
    diagnosis->due = scene->patience;
    name_cause(diagnosis, CAUSE_RANK_STOPPED,
               say(scene, "the job and unstall both stand still on %s", hosts));
    add_evidence(scene, diagnosis, "The host is up, and its agent has been silent for %s. %s",
                 say_time(scene, scene->history->pod.clock - loss->since),
                 together ? "The steps ended at the same time, so all there is likely to be frozen "
                            "or short of memory."
                          : "Either all there is frozen or short of memory, or only the agent is, "
                            "and the job is at work.");
    diagnosis->finding.fix =
        say(scene, "log in to %s, and look at `ps`, `free` and whether its container is paused.",
            loss->lost.at[0]->host);
}

static void explain_silence(const struct scene *scene, const struct loss *loss,
                            struct diagnosis *diagnosis) {
    const char *lost = blame_seats(scene, &loss->lost, diagnosis),
               *time = say_time(scene, scene->history->pod.clock - loss->since);
    bool agent = scene->history->pod.gathering->round->own, several = count_hosts(&loss->lost) > 1;
    /* One link is likelier to fail than many hosts at once. */
    if (agent && count_hosts(&loss->heard) < count_hosts(&loss->lost)) {
        const char *own = blame_seats(scene, &loss->heard, diagnosis);
        name_cause(diagnosis, CAUSE_CONNECTION_LOST,
                   say(scene, "%s %s cut off from the other hosts", own,
                       count_hosts(&loss->heard) > 1 ? "are" : "is"));
        add_evidence(scene, diagnosis, "Nothing has come from %s for %s.", lost, time);
        diagnosis->finding.fix = say(scene,
                                     "check the link, the switch port and the firewall of %s; if "
                                     "they are well, the others went down together.",
                                     own);
        return;
    }
    name_cause(diagnosis, CAUSE_CONNECTION_LOST,
               say(scene, "%s %s cut off or dead", lost, several ? "are" : "is"));
    add_evidence(scene, diagnosis, "Nothing has come from there for %s, and %s.", time,
                 agent ? "the job stopped at the same time" : "it does not answer a login either");
    if (agent && count_hosts(&loss->heard) == 1)
        add_evidence(scene, diagnosis,
                     "With no third host to ask, the fault may be in the link of %s too.",
                     loss->heard.at[0]->host);
    diagnosis->finding.fix =
        say(scene,
            "see whether %s is up, and check its link. Start the job again from its "
            "last checkpoint, without that host if need be.",
            loss->lost.at[0]->host);
}

RULE(job, 100, rule_host_lost);
bool rule_host_lost(const struct scene *scene, struct diagnosis *ret) {
    const struct history *history = scene->history;
    if (!history->pod.gathering)
        return false;
    struct loss loss = find_loss(scene);
    if (!loss.lost.len ||
        (history->interrupted && loss.since >= history->interrupted - HEARTBEAT_SECONDS) ||
        !find_echoes(scene, &loss))
        return false;
    /* Ending a job that is known to be stuck is no news. */
    if (loss.interrupted.len && !loss.echoes.len && history->standing.time &&
        history->standing.state == STATE_STUCK)
        return false;
    const struct chain *waiter = find_waiter(scene);
    bool frozen = !loss.dead_link;
    FOR_EACH (seat, loss.lost)
        frozen &= (*seat)->alive;
    if (loss.echoed ? frozen : !waiter)
        return false;

    *ret = (struct diagnosis){.state = loss.echoed ? STATE_FAILED : STATE_STUCK,
                              .finding.confidence = CONFIDENCE_MEDIUM,
                              .proof = true};
    if (!loss.echoed) {
        ret->age = MIN(scene_quiet(scene, waiter), history->now - loss.since);
        ret->due = waiter->end->kind == WAIT_RENDEZVOUS ? scene->patience : scene->brief;
    }
    if (frozen) {
        explain_freeze(scene, &loss, ret);
    } else if (loss.lost.at[0]->contact == CONTACT_CLOSED && !loss.dead_link) {
        explain_death(scene, &loss, ret);
    } else {
        explain_silence(scene, &loss, ret);
        ret->finding.where = waiter ? place_of(chain_user_frame(waiter)) : (struct place){0};
    }
    if (loss.dead_link)
        add_evidence(scene, ret,
                     "The job itself has sent to %s %d times over, with no answer for %s.",
                     loss.dead_link->remote, loss.dead_link->retries + 1,
                     say_time(scene, loss.dead_link->unanswered));
    if (loss.echoes.len)
        add_evidence(scene, ret, "%s then failed, only for want of a peer.",
                     ranks_text(scene->arena, &loss.echoes));
    if (loss.interrupted.len)
        add_evidence(scene, ret, "%s %s then told to end.",
                     ranks_text(scene->arena, &loss.interrupted),
                     loss.interrupted.len > 1 ? "were" : "was");
    return true;
}
