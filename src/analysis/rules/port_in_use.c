/* Someone else listens where the job is to meet, and the framework has not noticed. */
#include "analysis/rules/assembly.h"

void explain_port(const struct scene *scene, int port, const struct listener *holder,
                  struct diagnosis *diagnosis) {
    const char *what = port ? say(scene, "port %d", port) : "the coordinator's port";
    name_cause(diagnosis, CAUSE_PORT_IN_USE,
               holder && holder->pid
                   ? say(scene, "%s is held by process %s", what, say_pid(scene, holder->pid))
                   : say(scene, "%s is in use", what));
    if (holder)
        add_evidence(scene, diagnosis, "The listener on %s is not part of this job. It is %s.",
                     endpoint_format(scene->arena, holder->address, holder->port),
                     say_holder(scene, holder));
    diagnosis->finding.fix = say(
        scene,
        "%s; if it is another job, give this one a port of its own (MASTER_PORT, --master-port, or "
        "the coordinator's address).",
        holder && holder->pid
            ? say(scene, "if process %s is left over from an earlier run, end it",
                  say_pid(scene, holder->pid))
            : "find its holder with `sudo ss -ltnp`, and end it if it is left over");
}

/* A launcher above the watched process may keep the store for it. */
static const struct listener *find_stranger(const struct assembly *assembly) {
    FOR_EACH (listener, assembly->scene->snapshot->network.listeners) {
        FOR_EACH (party, assembly->parties) {
            const struct beliefs *beliefs = (*party)->beliefs;
            bool hears = address_is_wildcard(listener->address);
            FOR_EACH (address, beliefs->addresses)
                hears |= text_equal(*address, listener->address);
            if (listener->outside && !listener->ancestor && listener->port == beliefs->port &&
                hears && listener->space == beliefs->space &&
                dials_into(*party, party_space(assembly, *party)))
                return listener;
        }
    }
    return NULL;
}

RULE(assembly, 100, check_port);
bool check_port(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const struct listener *stranger = find_stranger(assembly);
    if (!stranger || assembly->part == PART_CLIENT)
        return false;
    party_list misled = {0};
    FOR_EACH (party, assembly->parties)
        if ((*party)->joiner->outside && !(*party)->joiner->cut)
            *LIST_PUSH(scene->arena, misled) = *party;
    /* gRPC shares its port with any other that allows it, and the kernel deals the callers out. */
    bool shared = assembly->host && assembly->host->port == stranger->port;
    /* The stranger may be this job's rank 0, started on its own. Then the others would be through
     * by now, unless more are to come. An agent's own store is such a stranger too. */
    size_t others =
        parties_count(&assembly->parties) + (assembly->part == PART_RANK && !assembly->leader);
    bool complete = assembly->waiter->world && others >= (size_t)assembly->waiter->world;
    bool refused = recent_incident(scene, INCIDENT_PORT);
    if (shared ? !misled.len && assembly->late : !refused && (!complete || assembly->late))
        return false;
    explain_port(scene, stranger->port, stranger, diagnosis);
    if (shared)
        add_evidence(scene, diagnosis,
                     "Process %s of this job listens on the same port, so each caller gets one of "
                     "the two by chance.",
                     say_pid(scene, assembly->host->pid));
    if (misled.len)
        add_evidence(scene, diagnosis, "%s %s connected to the stranger.",
                     say_parties(assembly, &misled), misled.len > 1 ? "are" : "is");
    bool proven = refused || (shared && misled.len);
    diagnosis->finding.confidence = proven ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    diagnosis->due = proven ? PROOF_SECONDS : scene->brief;
    return true;
}
