/* All have reached the coordinator and told each other there where to call, but that is no use. */
#include "analysis/rules/assembly.h"

/* Every connection is unanswered for a moment. */
enum { LEAST_RETRIES = 4 };

static const struct socket *unanswered(const struct assembly *assembly, const struct party *party,
                                       int port) {
    const struct socket *socket =
        startup_socket(assembly->scene->snapshot, party->node->process, SOCKET_CONNECTING, port);
    return socket && socket->retries >= LEAST_RETRIES ? socket : NULL;
}

/* Until then, a listener on loopback is a debugger's or a dashboard's. */
static bool has_opened_mesh(const struct party *party) {
    FOR_EACH (frame, party->node->thread->native)
        if (text_starts(frame->function, "gloo::"))
            return true;
    return false;
}

static bool holds(const struct party *party, const struct socket *socket) {
    return process_has_inode(party->node->process, socket->inode);
}

/* Whether it has come to the coordinator from, or been called there by, another host. */
static bool has_distant_peers(const struct assembly *assembly, const struct party *party) {
    bool hosts = assembly->host && assembly->host->space == party->beliefs->space;
    int port = party->beliefs->port;
    FOR_EACH (socket, assembly->scene->snapshot->sockets)
        if (socket->state == SOCKET_CONNECTED && socket->off_host &&
            (socket->remote_port == port ? holds(party, socket)
                                         : hosts && socket->local_port == port))
            return true;
    return false;
}

/* The listener for its peers that it has opened, where that is of no use to them. */
static const struct socket *find_useless_listener(const struct assembly *assembly,
                                                  const struct party *party) {
    const struct snapshot *snapshot = assembly->scene->snapshot;
    const struct socket *loopback = NULL;
    FOR_EACH (socket, snapshot->sockets) {
        if (socket->state != SOCKET_LISTENING || !socket->tcp ||
            socket->local_port == party->beliefs->port || !holds(party, socket))
            continue;
        FOR_EACH (other, assembly->parties)
            if (unanswered(assembly, *other, socket->local_port))
                return socket;
        if (!address_is_loopback(socket->local))
            return NULL;
        loopback = socket;
    }
    return has_opened_mesh(party) && has_distant_peers(assembly, party) ? loopback : NULL;
}

RULE(assembly, 180, check_mesh);
bool check_mesh(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    if (assembly->part != PART_RANK || assembly->late)
        return false;
    party_list hidden = {0};
    const struct socket *listener = NULL, *call = NULL;
    const struct party *caller = NULL;
    FOR_EACH (party, assembly->parties) {
        const struct socket *useless = find_useless_listener(assembly, *party);
        if (useless)
            *LIST_PUSH(scene->arena, hidden) = *party;
        listener = listener ? listener : useless;
        if (!call && (*party)->beliefs->joining && !(*party)->joiner->cut &&
            (call = unanswered(assembly, *party, 0)))
            caller = *party;
    }
    if (listener) {
        name_cause(
            diagnosis, CAUSE_UNREACHABLE,
            say(scene, "%s cannot be reached by the other ranks", say_parties(assembly, &hidden)));
        add_evidence(scene, diagnosis, "%s has told its peers to call %s%s.",
                     say_party(assembly, hidden.at[0]),
                     endpoint_format(scene->arena, listener->local, listener->local_port),
                     address_is_loopback(listener->local) ? ", which no other host can"
                                                          : ", and their packets get no answer");
        blame_parties(assembly, &hidden, diagnosis);
    } else if (call && call->remote_port >= FIRST_UNPRIVILEGED_PORT) {
        name_cause(
            diagnosis, CAUSE_UNREACHABLE,
            say(scene, "%s cannot reach a peer at %s", say_party(assembly, caller), call->remote));
        add_evidence(scene, diagnosis, "It has reached the coordinator, but gets no answer there.");
    } else {
        return false;
    }
    diagnosis->finding.fix = say(
        scene,
        "set %s on each host to the interface that the hosts share, and open all ports between "
        "them. Unless it is set, a host name that /etc/hosts maps to 127.x is taken at its word.",
        add_interfaces(scene, (listener ? hidden.at[0] : caller)->beliefs, diagnosis));
    diagnosis->due = scene->brief;
    return true;
}
