#include "analysis/rules/assembly.h"

#include <string.h>

enum { MOST_RANKS_OF_NODE = 1024 };

/* A forked helper has a copy of all that its parent believes. */
static bool is_copy(const struct history *history, const struct node *node,
                    const struct beliefs *beliefs) {
    const struct joiner *parent = startup_joiner(history, node->owner->parent);
    return node->owner->worker || (!node->owner->ranked && !beliefs->joining && parent &&
                                   parent->beliefs.part == beliefs->part);
}

/* The call at whose coordinator a process has a connection, or NULL. */
static const struct joiner *find_called(const struct scene *scene, const struct process *process) {
    FOR_EACH (other, scene->history->startup.joiners)
        if (other->beliefs.joining && other->beliefs.part == PART_RANK && other->beliefs.port &&
            startup_socket(scene->snapshot, process, SOCKET_CONNECTED, other->beliefs.port))
            return other;
    return NULL;
}

/* MPI_Init shows in native frames alone, and a bare store's client only in its connection. */
static const struct joiner *presume_joiner(const struct scene *scene, const struct node *node) {
    if (!node->owner->ranked)
        return NULL;
    const struct joiner *called = find_called(scene, node->process);
    bool joining = node->kind == WAIT_RENDEZVOUS;
    if (!called && !joining)
        return NULL;
    struct joiner *joiner = ARENA_NEW(scene->arena, struct joiner);
    *joiner =
        (struct joiner){.pid = node->process->pid,
                        .beliefs = {.part = PART_RANK, .joining = joining, .joined = !joining},
                        .since = node->track->since};
    if (called) {
        joiner->beliefs.host = called->beliefs.host;
        joiner->beliefs.port = called->beliefs.port;
    }
    return joiner;
}

static party_list find_parties(const struct scene *scene) {
    party_list parties = {0};
    FOR_EACH (node, scene->graph.nodes) {
        if (!node_is_main(node) || node->owner->exited || node->owner->raised)
            continue;
        const struct joiner *joiner = startup_joiner(scene->history, node->process->pid);
        joiner = joiner ? joiner : presume_joiner(scene, node);
        const struct beliefs *beliefs = joiner ? &joiner->beliefs : NULL;
        if (!beliefs || is_copy(scene->history, node, beliefs) ||
            (beliefs->part == PART_CLIENT &&
             (beliefs->joined || joiner->was_connected || !joiner->cut)))
            continue;
        bool by_launcher = beliefs->part == PART_RANK && node->owner->ranked;
        struct party *party = ARENA_NEW(scene->arena, struct party);
        *party =
            (struct party){node, joiner, beliefs,
                           beliefs->numbered ? beliefs->rank
                           : by_launcher     ? node->owner->rank
                                             : -1,
                           beliefs->world || !by_launcher ? beliefs->world : scene->history->world};
        *LIST_PUSH(scene->arena, parties) = party;
    }
    return parties;
}

/* Agents come first, since no rank can join before they have. */
static const struct party *choose_waiter(const struct scene *scene, const party_list *parties) {
    const struct party *waiter = NULL;
    FOR_EACH (party, *parties) {
        const struct beliefs *beliefs = (*party)->beliefs;
        if (beliefs->joining && (!waiter || (beliefs->part == waiter->beliefs->part
                                                 ? (*party)->joiner->since < waiter->joiner->since
                                                 : beliefs->part == PART_AGENT)))
            waiter = *party;
    }
    FOR_EACH (party, *parties)
        if (!waiter && (*party)->beliefs->part == PART_RANK &&
            ((*party)->beliefs->port || (*party)->beliefs->file) &&
            scene->waiters.len == scene->live)
            waiter = *party;
    return waiter;
}

size_t parties_count(const party_list *parties) {
    size_t count = 0;
    FOR_EACH (party, *parties)
        count += 1 + (*party)->node->owner->twins.len;
    return count;
}

void party_add_numbers(const struct assembly *assembly, const struct party *party,
                       int_list *numbers) {
    int_list_add(assembly->scene->arena, numbers, party->rank);
    int_list_merge(assembly->scene->arena, numbers, &party->node->owner->twins);
}

/* A sweep runs several jobs side by side, which shows only once all have come. */
static bool could_be_one_job(struct arena *arena, const party_list *parties, int world) {
    int_list numbers = {0};
    FOR_EACH (party, *parties) {
        if ((*party)->rank >= 0 && int_list_has(&numbers, (*party)->rank))
            return false;
        int_list_add(arena, &numbers, (*party)->rank);
    }
    return parties_count(parties) <= (size_t)world;
}

/* One that is not joining while others are may have an earlier group's work to finish. */
static bool has_come(const struct assembly *assembly, const struct process_track *process) {
    FOR_EACH (party, assembly->parties)
        if ((*party)->node->owner == process)
            return (*party)->beliefs->joining || !assembly->waiter->beliefs->joining;
    return false;
}

static const struct node *find_late(const struct assembly *assembly) {
    const struct scene *scene = assembly->scene;
    FOR_EACH (chain, scene->chains)
        if (scene->ranked && assembly->part == PART_RANK && chain_excused(chain) &&
            !has_come(assembly, chain->start->owner))
            return chain->end;
    int met = 0;
    FOR_EACH (party, assembly->parties)
        if (startup_meet_alike((*party)->beliefs, assembly->waiter->beliefs))
            met += 1 + (int)(*party)->node->owner->twins.len;
    FOR_EACH (node, scene->graph.nodes)
        if (met < assembly->waiter->world && startup_is_late(scene->history, node))
            return node;
    return NULL;
}

static const struct listener *find_host(const struct assembly *assembly) {
    const struct listener *host = NULL;
    FOR_EACH (listener, assembly->scene->snapshot->network.listeners) {
        if (listener->outside)
            continue;
        if (assembly->leader && listener->pid == assembly->leader->node->process->pid)
            return listener;
        host = listener->port == assembly->waiter->beliefs->port ? listener : host;
    }
    return host;
}

/* A lone process may have been started by hand and in error, so it takes a sign of the others: a
 * launcher above the job, or more runs of its program than have called. */
static bool is_apart(const struct assembly *assembly) {
    const struct scene *scene = assembly->scene;
    if (assembly->parties.len > 1 || history_ranks(scene->history) > 1 ||
        (scene->history->pod.gathering && scene->history->pod.gathering->sites.len > 1))
        return false;
    bool launched = false;
    FOR_EACH (claim, assembly->waiter->node->owner->claims)
        launched |= (claim->source == RANK_FROM_MPI || claim->source == RANK_FROM_SLURM) &&
                    claim->world > 1;
    FOR_EACH (track, scene->history->processes)
        launched &= !track->launcher;
    FOR_EACH (listener, scene->snapshot->network.listeners)
        launched |= listener->ancestor;
    return launched || scene->snapshot->network.kin > assembly_callers(assembly, false);
}

bool assembly_gather(const struct scene *scene, struct assembly *ret) {
    struct assembly assembly = {.scene = scene, .parties = find_parties(scene)};
    const struct party *waiter = assembly.waiter = choose_waiter(scene, &assembly.parties);
    if (!waiter)
        return false;
    assembly.part = waiter->beliefs->part;
    LIST_FILTER(
        party, assembly.parties,
        (*party)->beliefs->part == assembly.part &&
            (!(*party)->beliefs->framework || !waiter->beliefs->framework ||
             text_equal((*party)->beliefs->framework, waiter->beliefs->framework)) &&
            ((*party)->beliefs->joining || startup_meet_alike((*party)->beliefs, waiter->beliefs)));
    assembly.late = find_late(&assembly);
    if (assembly.late || !could_be_one_job(scene->arena, &assembly.parties, waiter->world))
        LIST_FILTER(party, assembly.parties,
                    startup_meet_alike((*party)->beliefs, waiter->beliefs));
    /* What the late ones believe is about the group before. */
    if (assembly.late && waiter->beliefs->joining && waiter->joiner->was_member)
        LIST_FILTER(party, assembly.parties, (*party)->beliefs->joining);
    double last = 0;
    FOR_EACH (party, assembly.parties) {
        if ((*party)->rank == 0 && assembly.part != PART_CLIENT && !assembly.leader)
            assembly.leader = *party;
        last = MAX(last, (*party)->beliefs->joining ? (*party)->joiner->since
                         : waiter->beliefs->joining ? 0
                                                    : (*party)->node->track->since);
    }
    assembly.waited = scene->history->now - last;
    assembly.host = find_host(&assembly);
    assembly.apart = is_apart(&assembly);
    *ret = assembly;
    return true;
}

const struct space *party_space(const struct assembly *assembly, const struct party *party) {
    return network_space(&assembly->scene->snapshot->network, party->beliefs->space);
}

bool dials_into(const struct party *party, const struct space *space) {
    FOR_EACH (address, party->beliefs->addresses) {
        bool own = address_is_within(NULL, *address);
        if (space &&
            (own ? party->beliefs->space == space->id : address_is_within(space, *address)))
            return true;
    }
    return false;
}

bool party_is_confined(const struct assembly *assembly, const struct party *party) {
    const struct space *space = party_space(assembly, party);
    /* A host's own name may stand for loopback there, and still lead others to it. */
    const char *host = party->beliefs->host;
    return !assembly->apart && ((space && !space->addresses.len) || text_equal(host, "localhost") ||
                                address_is_loopback(host));
}

int assembly_callers(const struct assembly *assembly, bool all) {
    const struct snapshot *snapshot = assembly->scene->snapshot;
    const struct history *history = assembly->scene->history;
    if (!assembly->host)
        return 0;
    int callers = 0, ours = 0;
    FOR_EACH (socket, snapshot->sockets) {
        callers += socket->state == SOCKET_CONNECTED && socket->local_port == assembly->host->port;
        ours += socket->state == SOCKET_CONNECTED && socket->remote_port == assembly->host->port;
    }
    if (history->pod.gathering)
        FOR_EACH (site, history->pod.gathering->sites)
            FOR_EACH (socket, site->own.snapshot.sockets)
                if (socket->state == SOCKET_CONNECTED &&
                    socket->remote_port == assembly->host->port)
                    ours += (int)site->twins.len;
    FOR_EACH (audience, snapshot->network.audiences)
        if (audience->inode == assembly->host->inode)
            callers = audience->callers;
    return all ? callers : MAX(callers - ours, 0);
}

void defer_to_others(const struct assembly *assembly, const char *summary,
                     struct diagnosis *diagnosis) {
    diagnosis->state = STATE_UNKNOWN;
    diagnosis->finding.confidence = CONFIDENCE_LOW;
    diagnosis->finding.summary = summary;
    diagnosis->finding.fix =
        assembly->apart ? "run `unstall why` on the job's other ranks, or on their launcher."
                        : say(assembly->scene, "%s.", say_look_further(assembly->scene));
}

const char *say_party(const struct assembly *assembly, const struct party *party) {
    if (party->rank < 0)
        return say(assembly->scene, "process %s",
                   say_pid(assembly->scene, party->node->process->pid));
    return say(assembly->scene, "%s %d", assembly->part == PART_AGENT ? "node" : "rank",
               party->rank);
}

const char *say_numbers(const struct assembly *assembly, const int_list *numbers) {
    const char *text = ranks_text(assembly->scene->arena, numbers);
    return assembly->part == PART_AGENT ? say(assembly->scene, "node%s", text + strlen("rank"))
                                        : text;
}

const char *say_parties(const struct assembly *assembly, const party_list *parties) {
    const struct scene *scene = assembly->scene;
    int_list numbers = {0};
    FOR_EACH (party, *parties)
        party_add_numbers(assembly, *party, &numbers);
    if (parties_count(parties) == 1)
        return say_party(assembly, parties->at[0]);
    if (int_list_has(&numbers, -1))
        return say(scene, "%zu processes", parties_count(parties));
    return say_numbers(assembly, &numbers);
}

const char *say_meeting(const struct scene *scene, const struct beliefs *beliefs) {
    return beliefs->file   ? beliefs->file
           : beliefs->port ? endpoint_format(scene->arena, beliefs->host, beliefs->port)
                           : "the coordinator";
}

const char *say_holder(const struct scene *scene, const struct listener *listener) {
    if (!listener->pid || !listener->command)
        return "a process that is out of sight (another user's, or in another container)";
    return say(scene, "process %s (%s), which has run for %s", say_pid(scene, listener->pid),
               listener->command, say_time(scene, listener->age));
}

void blame_number(const struct assembly *assembly, int number, struct diagnosis *diagnosis) {
    int each =
        assembly->part == PART_AGENT ? MIN(assembly->waiter->beliefs->each, MOST_RANKS_OF_NODE) : 1;
    for (int i = 0; i < each && number >= 0 && number < INT32_MAX / each; i++)
        int_list_add(assembly->scene->arena, &diagnosis->finding.ranks, number * each + i);
}

void blame_parties(const struct assembly *assembly, const party_list *parties,
                   struct diagnosis *diagnosis) {
    FOR_EACH (party, *parties) {
        blame_number(assembly, (*party)->rank, diagnosis);
        FOR_EACH (twin, (*party)->node->owner->twins)
            blame_number(assembly, *twin, diagnosis);
        int_list_add(assembly->scene->arena, &diagnosis->finding.pids,
                     (*party)->node->process->pid);
    }
    if (parties->len && assembly->part != PART_AGENT)
        diagnosis->finding.where = place_of(parties->at[0]->node->reading.user);
}

const char *add_interfaces(const struct scene *scene, const struct beliefs *beliefs,
                           struct diagnosis *diagnosis) {
    FOR_EACH (setting, beliefs->interfaces)
        add_evidence(scene, diagnosis, "%s is `%s`.", setting->name, setting->value);
    return beliefs->interfaces.len              ? beliefs->interfaces.at[0].name
           : text_has(beliefs->backend, "nccl") ? "NCCL_SOCKET_IFNAME"
                                                : "GLOO_SOCKET_IFNAME";
}
