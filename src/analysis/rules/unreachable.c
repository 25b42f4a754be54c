/* A process cannot get through to the coordinator: wrong-coordinator where the address is known to
 * be wrong, and unreachable where it may be right. */
#include "analysis/rules/assembly.h"

/* A wrong address proves itself at once; this leaves a service's address time to be set up. */
static const double FORWARDING_SECONDS = 10;

static const struct socket *unanswered(const struct assembly *assembly, const struct party *party) {
    const struct socket *socket = startup_socket(assembly->scene->snapshot, party->node->process,
                                                 SOCKET_CONNECTING, party->beliefs->port);
    return socket && socket->retries ? socket : NULL;
}

static bool is_resolving(const struct assembly *assembly, const struct party *party) {
    FOR_EACH (node, assembly->scene->graph.nodes)
        if (node->process == party->node->process)
            FOR_EACH (frame, node->thread->native)
                if (text_equal(frame->function, "getaddrinfo"))
                    return true;
    return false;
}

static const char *say_addresses(const struct scene *scene, const string_list *addresses) {
    enum { MOST_NAMED = 4 };
    const char *text = addresses->len ? addresses->at[0] : "loopback alone";
    for (size_t i = 1; i < MIN(addresses->len, (size_t)MOST_NAMED); i++)
        text = say(scene, "%s, %s", text, addresses->at[i]);
    return text;
}

static const char *say_host(const struct assembly *assembly) {
    return assembly->leader && assembly->leader->node->process->pid == assembly->host->pid
               ? say(assembly->scene, "%s%s", say_party(assembly, assembly->leader),
                     say_on(assembly->scene, assembly->host->pid))
               : say(assembly->scene, "process %s", say_pid(assembly->scene, assembly->host->pid));
}

static bool misses_host(const struct assembly *assembly, const struct party *party) {
    const struct listener *host = assembly->host;
    const struct space *space = network_space(&assembly->scene->snapshot->network, host->space);
    if (party->beliefs->proxy.name || !party->beliefs->addresses.len || !space)
        return false;
    bool heard = address_is_wildcard(host->address);
    FOR_EACH (address, party->beliefs->addresses)
        heard |= text_equal(*address, host->address) || address_is_wildcard(*address);
    return !heard || party->beliefs->port != host->port || !dials_into(party, space);
}

static void explain_wrong_address(const struct assembly *assembly, const party_list *lost,
                                  struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const struct listener *host = assembly->host;
    const struct space *space = network_space(&scene->snapshot->network, host->space);
    const struct beliefs *beliefs = lost->at[0]->beliefs;
    const char *who = say_parties(assembly, lost), *meeting = say_meeting(scene, beliefs);
    name_cause(diagnosis, CAUSE_WRONG_COORDINATOR,
               say(scene, "%s %s %s, where no coordinator listens", who,
                   lost->len > 1 ? "dial" : "dials", meeting));
    add_evidence(scene, diagnosis, "The coordinator is %s. It listens on %s, and its host has %s.",
                 say_host(assembly), endpoint_format(scene->arena, host->address, host->port),
                 say_addresses(scene, &space->addresses));
    if (!text_equal(beliefs->host, beliefs->addresses.at[0]))
        add_evidence(scene, diagnosis, "For %s, /etc/hosts makes %s mean %s.",
                     say_party(assembly, lost->at[0]), beliefs->host,
                     say_addresses(scene, &beliefs->addresses));
    const char *right = !address_is_wildcard(host->address) ? host->address
                        : space->addresses.len              ? space->addresses.at[0]
                                                            : "127.0.0.1";
    diagnosis->finding.fix = say(
        scene, "give every rank the address of rank 0, such as %s, in place of %s%s.",
        endpoint_format(scene->arena, right, host->port), meeting,
        address_is_wildcard(host->address) ? "" : "; or have it listen on all of its addresses");
    diagnosis->finding.confidence = CONFIDENCE_HIGH;
    diagnosis->due = MIN(FORWARDING_SECONDS, scene->brief);
}

static void add_refusals(const struct scene *scene, const struct joiner *joiner,
                         struct diagnosis *diagnosis) {
    add_evidence(scene, diagnosis, "In %s, %lld attempts to connect have failed on this host.",
                 say_time(scene, diagnosis->age),
                 (long long)startup_refusals(scene->snapshot, joiner));
}

/* Says why nothing gets through. False if nothing shows that it has tried lately: after a long wait
 * for the coordinator, the pauses between attempts are long too. */
static bool explain_obstacle(const struct assembly *assembly, const struct party *party,
                             struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const struct beliefs *beliefs = party->beliefs;
    const struct socket *socket = unanswered(assembly, party);
    const struct space *space = party_space(assembly, party);
    const char *time = say_time(scene, diagnosis->age), **fix = &diagnosis->finding.fix;
    bool refused = startup_is_refused(scene->snapshot, party->joiner);
    if (beliefs->proxy.name) {
        add_evidence(scene, diagnosis, "The variable %s is set, so gRPC dials the proxy at %s.",
                     beliefs->proxy.name, beliefs->proxy.value ? beliefs->proxy.value : "?");
        *fix = say(scene, "unset %s for the job, or add %s to no_proxy.", beliefs->proxy.name,
                   beliefs->host);
    } else if (socket) {
        add_evidence(scene, diagnosis,
                     "For %s its packets to %s have had no answer, not even a refusal.", time,
                     socket->remote);
        *fix = say(scene,
                   "check that %s is the right address and is up, and open port %d in the "
                   "firewalls on the way.",
                   beliefs->host, beliefs->port);
    } else if (!beliefs->addresses.len && (is_resolving(assembly, party) || !refused)) {
        add_evidence(scene, diagnosis, "The name %s is not in /etc/hosts, and %s.", beliefs->host,
                     is_resolving(assembly, party)
                         ? "a thread is waiting for the resolver"
                         : say(scene, "in %s no address for it has been tried", time));
        *fix =
            say(scene, "see what `getent hosts %s` says there; mend the name, or give an address.",
                beliefs->host);
    } else if (refused) {
        add_refusals(scene, party->joiner, diagnosis);
        *fix = say(scene, "check that %s listens on %s, and that no firewall rejects that port.",
                   assembly->part == PART_CLIENT ? "the server" : "rank 0",
                   say_meeting(scene, beliefs));
    } else if (space && !dials_into(party, space) &&
               (!assembly->host || scene->history->startup.opened <= party->joiner->cut)) {
        add_evidence(scene, diagnosis,
                     "No attempt has got as far as sending a packet in %s. This host has %s.", time,
                     say_addresses(scene, &space->addresses));
        *fix = say(scene, "see what `ip route get %s` says there; mend the address or the route.",
                   beliefs->addresses.at[0]);
    } else {
        return false;
    }
    return true;
}

/* A host that is up refuses in just the same way while its rank 0 is still preparing. */
static bool is_only_refused(const struct assembly *assembly, const struct party *party) {
    return assembly->part != PART_CLIENT && !party->beliefs->proxy.name &&
           startup_is_refused(assembly->scene->snapshot, party->joiner) &&
           (party->beliefs->addresses.len || !is_resolving(assembly, party));
}

static bool check_obstacle(const struct assembly *assembly, const party_list *lost,
                           struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const struct party *party = lost->at[0];
    const struct space *space = party_space(assembly, party);
    bool here = dials_into(party, space), proxied = party->beliefs->proxy.name;
    /* With no coordinator up, and its place on this host, it is the coordinator that is missing. */
    if (!space || (!assembly->host && !assembly->leader && assembly->part != PART_CLIENT &&
                   (here || assembly->late || scene_rank(scene, 0))))
        return false;
    /* Rank 0 opens the port when it comes to the call, and whatever keeps it is the cause. */
    if (!assembly->host && assembly->leader && !assembly->leader->beliefs->joining)
        return false;
    if (proxied && assembly->host &&
        (size_t)assembly_callers(assembly, true) >= parties_count(&assembly->parties))
        return false;
    if (!explain_obstacle(assembly, party, diagnosis))
        return false;
    name_cause(diagnosis, CAUSE_UNREACHABLE,
               say(scene, "%s cannot reach %s at %s", say_parties(assembly, lost),
                   assembly->part == PART_CLIENT ? "its server" : "the coordinator",
                   say_meeting(scene, party->beliefs)));
    /* A host that is slow to start refuses, and its name may not be there yet. */
    bool may_be_late = !assembly->host && !assembly->leader && !here &&
                       (space->addresses.len || assembly->apart) && !unanswered(assembly, party);
    if (assembly->host)
        add_evidence(scene, diagnosis, "The coordinator, %s, does listen on that port.",
                     say_host(assembly));
    else if (may_be_late)
        add_evidence(scene, diagnosis, "That host is out of sight, and may only be slow to start.");
    diagnosis->due = may_be_late ? scene->patience : scene->brief;
    if (may_be_late && is_only_refused(assembly, party) && diagnosis->age < DISTANT_SECONDS)
        defer_to_others(assembly,
                        say(scene, "the job still waits for the coordinator at %s",
                            say_meeting(scene, party->beliefs)),
                        diagnosis);
    return true;
}

/* A session on a server in its own process dials only the cluster's other tasks. */
static bool check_cluster(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    if (!startup_is_refused(scene->snapshot, assembly->waiter->joiner))
        return false;
    name_cause(diagnosis, CAUSE_UNREACHABLE,
               say(scene, "the session of %s cannot reach another task of its cluster",
                   say_party(assembly, assembly->waiter)));
    add_refusals(scene, assembly->waiter->joiner, diagnosis);
    diagnosis->finding.fix =
        "start every task of the ClusterSpec at the address that it gives. TensorFlow's \"still "
        "waiting for response\" line names the one that it lacks.";
    diagnosis->proof = false;
    return true;
}

RULE(assembly, 140, check_coordinator);
bool check_coordinator(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const struct history *history = scene->history;
    party_list lost = {0}, misled = {0};
    double since = assembly->host ? history->startup.opened : 0;
    FOR_EACH (party, assembly->parties) {
        const struct joiner *joiner = (*party)->joiner;
        if (!joiner->beliefs.joining || !joiner->cut || !joiner->beliefs.host)
            continue;
        bool misses = assembly->host && misses_host(assembly, *party);
        if (!misses && startup_backs_off(history, scene->snapshot, joiner))
            continue;
        *LIST_PUSH(scene->arena, lost) = *party;
        since = MAX(since, MAX(joiner->cut, joiner->since));
        if (misses)
            *LIST_PUSH(scene->arena, misled) = *party;
    }
    if (!lost.len || scene->snapshot->sockets_hidden)
        return false;
    diagnosis->age = history->now - since;
    if (assembly->part == PART_CLIENT && assembly->host)
        return check_cluster(assembly, diagnosis);
    if (misled.len)
        explain_wrong_address(assembly, &misled, diagnosis);
    else if (!check_obstacle(assembly, &lost, diagnosis))
        return false;
    if (diagnosis->state == STATE_STUCK)
        blame_parties(assembly, misled.len ? &misled : &lost, diagnosis);
    return true;
}
