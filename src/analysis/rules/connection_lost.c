/* A connection that worked, and that the job still needs, has been closed or has gone dead. */
#include "analysis/rules/assembly.h"
#include "analysis/transport.h"

/* If the coordinator was one of the job's ranks, what became of that rank is the cause. */
static bool served_from_outside(const struct scene *scene, const struct joiner *joiner) {
    return joiner->beliefs.part == PART_CLIENT || joiner->outside ||
           (scene->peers_unseen && !scene_rank(scene, 0));
}

static bool keeps_dialling(const struct scene *scene, const struct chain *chain,
                           const struct joiner *joiner) {
    const struct beliefs *beliefs = &joiner->beliefs;
    bool dials =
        startup_is_refused(scene->snapshot, joiner) ||
        startup_socket(scene->snapshot, chain->start->process, SOCKET_CONNECTING, beliefs->port);
    if (beliefs->part != PART_CLIENT)
        return chain_waits_for_peers(chain) && !chain->start->leaving;
    /* Its own loop may catch the error, sleep and call again. */
    return dials &&
           (beliefs->joining || (chain->end->kind == WAIT_POLL && node_loop(chain->end)->catches));
}

/* A session on a server in its own process dials only the cluster's other tasks. */
static const char *say_server(const struct scene *scene, const struct joiner *joiner) {
    FOR_EACH (listener, scene->snapshot->network.listeners)
        if (listener->pid == joiner->pid && listener->port == joiner->beliefs.port)
            return "another task of its cluster";
    return say_meeting(scene, &joiner->beliefs);
}

static bool find_closed(const struct scene *scene, struct diagnosis *ret) {
    FOR_EACH (chain, scene->chains) {
        const struct joiner *joiner = startup_joiner(scene->history, chain->start->process->pid);
        if (!joiner || !joiner->cut || !(joiner->was_connected || joiner->beliefs.joined) ||
            joiner->beliefs.proxy.name || !served_from_outside(scene, joiner) ||
            (joiner->beliefs.part != PART_CLIENT && !joiner->was_connected) ||
            !keeps_dialling(scene, chain, joiner))
            continue;
        const char *server = say_server(scene, joiner),
                   *who = say_process(scene, chain->start->owner);
        int64_t refusals = startup_refusals(scene->snapshot, joiner);
        ret->age = scene->history->now - MAX(joiner->cut, chain->start->owner->last_step);

        ret->finding.where = place_of(chain->start->reading.user);
        int_list_add(scene->arena, &ret->finding.pids, chain->start->process->pid);
        name_cause(ret, CAUSE_CONNECTION_LOST,
                   say(scene, "%s has lost its connection to %s", who, server));
        add_evidence(scene, ret, "The connection had worked. For %s there has been none.",
                     say_time(scene, ret->age));
        if (refusals > 0)
            add_evidence(scene, ret, "In that time %lld attempts to connect have failed here.",
                         (long long)refusals);
        ret->finding.fix =
            say(scene,
                "find out what became of %s: it may have crashed, run out of memory "
                "or been preempted. Start it again, then the job from its last checkpoint.",
                server);
        return true;
    }
    return false;
}

static const struct chain *chain_holding(const struct scene *scene, const struct socket *socket) {
    FOR_EACH (chain, scene->chains)
        if (process_has_inode(chain->start->process, socket->inode))
            return chain;
    return NULL;
}

/* By its ports, since it may be in another network namespace. */
static const struct chain *chain_at_other_end(const struct scene *scene,
                                              const struct socket *socket) {
    FOR_EACH (other, scene->snapshot->sockets)
        if (other->tcp && other->local_port == socket->remote_port &&
            other->remote_port == socket->local_port && other != socket)
            return chain_holding(scene, other);
    return NULL;
}

struct dead_link {
    const struct socket *socket;
    const struct chain *from, *to; /* `to` is NULL if it is out of sight. */
};

typedef LIST(struct dead_link) dead_link_list;

static dead_link_list find_dead_links(const struct scene *scene) {
    dead_link_list links = {0};
    FOR_EACH (socket, scene->snapshot->sockets) {
        const struct chain *from =
            transport_dead_for(socket) > 0 ? chain_holding(scene, socket) : NULL;
        if (!from)
            continue;
        const struct chain *to = chain_at_other_end(scene, socket);
        const struct joiner *joiner = startup_joiner(scene->history, from->start->process->pid);
        bool to_server = joiner && joiner->beliefs.part == PART_CLIENT && joiner->beliefs.joining &&
                         joiner->beliefs.port == socket->remote_port;
        bool to_peer = to || ((scene->peers_unseen || seat_at(scene->history, socket->remote)) &&
                              transport_leads_to_peer(scene, from->start->process, socket));
        bool awaited = chain_waits_for_peers(from) || (to && from->end->socket == socket);
        if (to_server || (to_peer && awaited))
            *LIST_PUSH(scene->arena, links) = (struct dead_link){socket, from, to};
    }
    return links;
}

static bool touches(const struct dead_link *link, const struct chain *chain) {
    return link->from == chain || link->to == chain;
}

/* The rank at an end of every dead link is the one that is cut off. */
static void blame_common_end(const struct scene *scene, const dead_link_list *links,
                             struct diagnosis *diagnosis) {
    bool several_hosts = false;
    FOR_EACH (link, *links) {
        const char *first = endpoint_parse(scene->arena, links->at[0].socket->remote).host;
        several_hosts |=
            !text_equal(endpoint_parse(scene->arena, link->socket->remote).host, first);
    }
    FOR_EACH (chain, scene->chains) {
        bool common = true;
        FOR_EACH (link, *links)
            common &= touches(link, chain) && (link->to || several_hosts);
        if (common && !diagnosis->finding.pids.len)
            diagnosis->finding.where = place_of(chain_user_frame(chain));
        if (common)
            blame(scene, chain->start->owner, diagnosis);
    }
}

/* With no step seen yet, a wait that has only just begun may be a part of one. */
static double held_up_for(const struct scene *scene, const struct dead_link *link) {
    double last_step = link->from->start->owner->last_step, still = scene_still(scene, link->from);
    return MIN(transport_dead_for(link->socket),
               !last_step && still < PROOF_SECONDS ? still : scene->history->now - last_step);
}

static bool find_dead(const struct scene *scene, struct diagnosis *ret) {
    enum { MOST_QUOTED = 3 };
    dead_link_list links = find_dead_links(scene);
    if (!links.len)
        return false;
    const struct dead_link *first = links.at;
    ret->finding.where = place_of(chain_user_frame(first->from));
    FOR_EACH (link, links) {
        ret->age = MAX(ret->age, held_up_for(scene, link));
        if (link - links.at < MOST_QUOTED)
            add_evidence(scene, ret, "%s has sent to %s%s %d times over, with no answer for %s.",
                         say_process(scene, link->from->start->owner), link->socket->remote,
                         link->to ? say(scene, " (%s)", say_process(scene, link->to->start->owner))
                                  : "",
                         link->socket->retries + 1, say_time(scene, link->socket->unanswered));
    }
    blame_common_end(scene, &links, ret);
    const int_list *ranks = &ret->finding.ranks;
    name_cause(ret, CAUSE_CONNECTION_LOST,
               ranks->len == 1
                   ? say(scene, "%s is cut off from the others", ranks_text(scene->arena, ranks))
               : ranks->len ? say(scene, "no packet gets through between %s",
                                  ranks_text(scene->arena, ranks))
                            : say(scene, "no packet gets through to %s", first->socket->remote));
    ret->finding.fix =
        say(scene,
            "check the link between %s and %s, and that both hosts are up: a port, a "
            "route or a firewall has changed under the job, or the MTUs differ.",
            first->socket->local, endpoint_parse(scene->arena, first->socket->remote).host);
    return true;
}

RULE(job, 220, rule_connection_lost);
bool rule_connection_lost(const struct scene *scene, struct diagnosis *ret) {
    *ret = (struct diagnosis){
        .state = STATE_STUCK, .finding.confidence = CONFIDENCE_MEDIUM, .due = scene->brief};
    return !scene->snapshot->sockets_hidden && (find_closed(scene, ret) || find_dead(scene, ret));
}
