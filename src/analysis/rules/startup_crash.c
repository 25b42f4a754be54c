/* Errors that end a process because it could not join, or because its coordinator went away. */
#include "analysis/rules/assembly.h"

static const double SAME_ERROR_SECONDS = 10;

static const struct beliefs *beliefs_of(const struct scene *scene, const struct failure *failure) {
    static const struct beliefs none;
    const struct joiner *joiner = startup_joiner(scene->history, failure->process->pid);
    return joiner ? &joiner->beliefs : &none;
}

static bool was_joining(const struct scene *scene, const struct failure *failure) {
    const struct joiner *joiner = startup_joiner(scene->history, failure->process->pid);
    if (stack_activities(&failure->incident->frames) & DOING(ACT_RENDEZVOUS))
        return true;
    return joiner && !joiner->beliefs.joined && joiner->seen > failure->time - SAME_ERROR_SECONDS;
}

/* gRPC names the port in a line of its own, before the exception. */
static int_list find_ports(const struct scene *scene, const struct failure *failure) {
    int_list ports = {0};
    FOR_EACH (incident, scene->history->incidents)
        if (incident->kind == failure->incident->kind &&
            incident->time > failure->incident->time - SAME_ERROR_SECONDS)
            ports_named(scene->arena, incident, &ports);
    if (!ports.len && beliefs_of(scene, failure)->port)
        int_list_add(scene->arena, &ports, beliefs_of(scene, failure)->port);
    return ports;
}

/* The latest on one of those ports, or with none on any. A stranger comes before the job's own. */
static const struct listener *find_holder(const struct scene *scene, const int_list *ports) {
    const struct listener *holder = NULL;
    FOR_EACH (listener, scene->history->startup.listeners)
        if ((!ports->len || int_list_has(ports, listener->port)) &&
            (!holder || listener->outside || !holder->outside))
            holder = listener;
    return holder;
}

static void explain_twins(const struct scene *scene, int rank, struct diagnosis *diagnosis) {
    name_cause(diagnosis, CAUSE_CONFIG_MISMATCH,
               rank < 0 ? "a process was turned away for its number"
                        : say(scene, "two processes were started as rank %d", rank));
    diagnosis->finding.fix =
        "give each process a number of its own, from 0 to the world size less one.";
    if (rank >= 0) {
        diagnosis->finding.ranks.len = 0;
        int_list_add(scene->arena, &diagnosis->finding.ranks, rank);
    }
}

static void explain_taken_port(const struct scene *scene, const struct failure *failure,
                               struct diagnosis *diagnosis) {
    int_list ports = find_ports(scene, failure);
    const struct listener *holder = ports.len ? find_holder(scene, &ports) : NULL;
    bool inside = holder && !holder->outside;
    if (inside && duplicate_rank(scene->history) == 0) {
        explain_twins(scene, 0, diagnosis);
        add_evidence(scene, diagnosis, "The other, process %s, listens on port %d already.",
                     say_pid(scene, holder->pid), holder->port);
        return;
    }
    explain_port(scene,
                 holder      ? holder->port
                 : ports.len ? ports.at[0]
                             : 0,
                 inside ? NULL : holder, diagnosis);
    if (inside) {
        add_evidence(scene, diagnosis, "Process %s of the same job listens there.",
                     say_pid(scene, holder->pid));
        diagnosis->finding.fix = "give each group of ranks a port of its own, and have only one "
                                 "process in each be rank 0.";
    }
}

/* A stranger that shares the port turns callers away as a coordinator would a twin. */
static void explain_rejection(const struct scene *scene, const struct failure *failure,
                              struct diagnosis *diagnosis) {
    int_list ports = find_ports(scene, failure);
    const struct listener *holder = find_holder(scene, &ports);
    int twice = duplicate_rank(scene->history);
    if (twice < 0 && holder && holder->outside) {
        diagnosis->finding.ranks.len = 0;
        explain_port(scene, holder->port, holder, diagnosis);
    } else {
        explain_twins(scene, twice, diagnosis);
    }
}

static void explain_interface(const struct scene *scene, const struct failure *failure,
                              struct diagnosis *diagnosis) {
    name_cause(
        diagnosis, CAUSE_UNREACHABLE,
        say(scene, "%s could not connect to its peers", say_process(scene, failure->process)));
    diagnosis->finding.fix =
        say(scene,
            "set %s on each host to an interface that `ip -br address` lists there and that the "
            "hosts share, and open all ports between them.",
            add_interfaces(scene, beliefs_of(scene, failure), diagnosis));
}

/* Too short a time-out, or one that struck before we came, leaves only its message. */
static void explain_timeout(const struct scene *scene, const struct failure *failure,
                            struct diagnosis *diagnosis) {
    const struct joiner *joiner = startup_joiner(scene->history, failure->process->pid);
    const struct beliefs *beliefs = beliefs_of(scene, failure);
    const char *who = say_process(scene, failure->process), *meeting = say_meeting(scene, beliefs);
    bool reached = joiner ? joiner->was_connected || beliefs->file
                          : !text_has(failure->incident->message, "trying to connect");
    name_cause(diagnosis, reached ? CAUSE_MISSING_RANK : CAUSE_UNREACHABLE,
               reached ? say(scene, "%s gave up waiting for the others to join", who)
                       : say(scene, "%s gave up trying to reach %s", who, meeting));
    diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
    if (reached)
        diagnosis->finding.ranks.len = 0;
    diagnosis->finding.fix =
        say(scene,
            "check that every rank is started and can reach %s; if some are only slow, raise %s.",
            meeting, beliefs->timeout_name ? beliefs->timeout_name : "the time-out");
}

static bool explain_loss(const struct scene *scene, const struct failure *failure,
                         struct diagnosis *diagnosis) {
    const struct joiner *joiner = startup_joiner(scene->history, failure->process->pid);
    const char *message = failure->incident->message;
    bool of_coordinator = text_has(message, "DistNetworkError") ||
                          text_has(message, "distributed service") ||
                          (joiner && joiner->beliefs.part == PART_CLIENT);
    if (!joiner || !joiner->outside || !joiner->was_connected || !of_coordinator)
        return false;
    explain_lost_coordinator(scene, joiner, diagnosis);
    return true;
}

void explain_lost_coordinator(const struct scene *scene, const struct joiner *joiner,
                              struct diagnosis *diagnosis) {
    name_cause(diagnosis, CAUSE_CONNECTION_LOST,
               say(scene, "the job lost its connection to %s", joiner->outside));
    add_evidence(scene, diagnosis, "That coordinator had answered, and is no process of this job.");
    diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
    diagnosis->finding.ranks.len = 0;
    diagnosis->finding.fix = say(
        scene, "find out what became of the process at %s: the cause is in its output, not here.",
        joiner->outside);
}

static bool explain_error(const struct scene *scene, const struct failure *failure,
                          struct diagnosis *diagnosis) {
    switch (failure->incident ? failure->incident->kind : INCIDENT_ERROR) {
    case INCIDENT_PORT:
        explain_taken_port(scene, failure, diagnosis);
        return true;
    case INCIDENT_CONFIG:
        explain_rejection(scene, failure, diagnosis);
        return true;
    case INCIDENT_UNREACHABLE:
        explain_interface(scene, failure, diagnosis);
        return true;
    case INCIDENT_TIMEOUT:
        if (!was_joining(scene, failure))
            return false;
        explain_timeout(scene, failure, diagnosis);
        return true;
    case INCIDENT_ECHO:
        return explain_loss(scene, failure, diagnosis);
    default:
        return false;
    }
}

RULE(crash, 140, crash_of_startup);
bool crash_of_startup(const struct scene *scene, const struct failure *failure,
                      struct diagnosis *diagnosis) {
    if (!explain_error(scene, failure, diagnosis))
        return false;
    /* A crash in native code leaves no traceback, but the others wait at the same call. */
    FOR_EACH (node, scene->graph.nodes)
        if (!diagnosis->finding.where.file && node->kind == WAIT_RENDEZVOUS)
            diagnosis->finding.where = place_of(node->reading.user);
    if (!diagnosis->finding.where.file && was_joining(scene, failure))
        diagnosis->finding.where = failure->process->last_place;
    return true;
}
