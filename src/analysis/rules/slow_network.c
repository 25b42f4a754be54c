/* Ranks that mostly wait for each other, on a network that loses packets or is not the fast one. */
#include "analysis/rules/slowness.h"

#include <math.h>

static const double LEAST_WAITING = 0.25, WATCH_SECONDS = 15;
static const double LEAST_RESENT_SHARE = 0.02;
/* Bytes a second over TCP that are more than control traffic. */
static const double LEAST_RATE = 1e6;

enum { LEAST_RESENT = 20, LEAST_STEPS = 3 };

static const struct fabric *unused_fabric(const struct scene *scene, double tcp_bytes) {
    const struct profile *profile = &scene->history->profile;
    const struct fabric *fastest = NULL;
    FOR_EACH (fabric, scene->snapshot->hardware.fabrics)
        if (fabric->active && (!fastest || fabric->rate > fastest->rate))
            fastest = fabric;
    double carried = (double)profile->fabric_bytes - (double)profile->first_fabric_bytes;
    return carried < tcp_bytes / 10 ? fastest : NULL;
}

RULE(profile, 160, rule_slow_network);
bool rule_slow_network(const struct scene *scene, struct diagnosis *ret) {
    const struct profile *profile = &scene->history->profile;
    double waiting = INFINITY, sent = 0, segments = 0, resent = 0,
           time = MAX(scene->history->now - profile->began, 1);
    FOR_EACH (rank, profile->ranks) {
        /* If one rank does not wait, the others wait for it, and not for the network. */
        waiting = MIN(waiting, slowness_waiting(profile, rank));
        /* Ranks trade data, where an upload or a download goes one way. */
        sent += (double)MIN(rank->moved.sent_off_host, rank->moved.received_off_host);
        segments += (double)rank->moved.segments;
        resent += (double)rank->moved.resent;
    }
    const struct fabric *fabric = sent / time >= LEAST_RATE ? unused_fabric(scene, sent) : NULL;
    bool lossy = resent > 0 && resent >= LEAST_RESENT_SHARE * segments;
    bool distributed = profile->ranks.len > 1 || (profile->ranks.len && scene->history->world > 1);
    if (!distributed || !(fabric || lossy) || !slowness_suspected(profile, waiting, LEAST_WAITING))
        return false;

    *ret = slowness_begin(scene,
                          waiting >= LEAST_WAITING + slowness_margin(profile) &&
                              profile->steps >= LEAST_STEPS && (fabric || resent >= LEAST_RESENT),
                          WATCH_SECONDS);
    const struct spot *spot = profile_hottest(profile->ranks.at, PASTIME_PEERS);
    ret->finding.where = spot ? spot->place : (struct place){0};
    if (fabric) {
        name_cause(
            ret, CAUSE_SLOW_NETWORK,
            say(scene, "the ranks talk over TCP, while the host's %s lies idle", fabric->kind));
        add_evidence(scene, ret,
                     "They send %s a second to other hosts over TCP. %s (%.0f Gb/s) is up, and "
                     "carries next to nothing.",
                     text_size(scene->arena, sent / time), fabric->name, fabric->rate / 1e9);
        ret->finding.fix =
            "use NCCL rather than Gloo, and see which transport it picks with NCCL_DEBUG=INFO. "
            "Look "
            "for NCCL_IB_DISABLE, NCCL_NET, a missing libibverbs or EFA plug-in, and a container "
            "without /dev/infiniband.";
    } else {
        name_cause(ret, CAUSE_SLOW_NETWORK, "the network between the ranks loses packets");
        ret->finding.fix =
            "look for drops and errors in `ip -s link` and `tc -s qdisc` on each "
            "host, a wrong MTU, or a congested or failing link; `ss -ti` shows each connection.";
    }
    if (lossy)
        add_evidence(scene, ret,
                     "In %s, %.0f of their %.0f TCP segments (%.1f%%) had to be sent again.",
                     say_time(scene, time), resent, segments, 100 * resent / MAX(segments, resent));
    add_evidence(scene, ret,
                 "Every rank waits for the others for %.0f%% or more of each step's %s.",
                 100 * waiting, say_brief_time(scene, profile_step_time(scene->history)));
    return true;
}
