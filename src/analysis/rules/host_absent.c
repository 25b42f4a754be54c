/* Hosts on which the job was never started, or was over before the ranks had met. */
#include "analysis/rules/assembly.h"
#include "analysis/rules/hosts.h"

static bool is_open(const struct socket *socket, const struct seat *seat) {
    (void)seat;
    return !socket->closed;
}

/* A TPU's runtime waits for the rest of its slice with no rendezvous in sight. */
static bool awaits_newcomers(const struct scene *scene, const struct diagnosis *diagnosis) {
    struct assembly assembly;
    bool gathered = assembly_gather(scene, &assembly);
    switch (diagnosis->finding.cause) {
    case CAUSE_MISSING_RANK:
        return diagnosis->finding.confidence != CONFIDENCE_HIGH;
    case CAUSE_UNREACHABLE:
        return gathered && !assembly.host && !assembly.leader && assembly.part != PART_CLIENT;
    case CAUSE_UNKNOWN:
    case CAUSE_DEVICE_HANG:
        FOR_EACH (chain, scene->chains)
            if (chain->end->kind != WAIT_RENDEZVOUS &&
                !device_starting(&chain->end->thread->python))
                return gathered && assembly.waiter->beliefs->joining;
        return scene->chains.len && diagnosis->finding.confidence != CONFIDENCE_HIGH;
    default:
        return false;
    }
}

static seat_list seats_with(const struct scene *scene, enum contact contact) {
    seat_list seats = {0};
    FOR_EACH (seat, scene->history->pod.gathering->round->seats)
        if (seat->contact == contact && !seat->alive && !seat_is_outlived(scene->history, seat))
            *LIST_PUSH(scene->arena, seats) = seat;
    return seats;
}

static void explain_absence(const struct scene *scene, const seat_list *seats,
                            struct diagnosis *diagnosis) {
    struct finding *finding = &diagnosis->finding;
    const struct seat *first = seats->at[0];
    int_list counted = finding->cause == CAUSE_MISSING_RANK ? finding->ranks : (int_list){0};
    if (finding->cause != CAUSE_MISSING_RANK)
        finding->evidence = (string_list){0};
    const char *hosts = blame_seats(scene, seats, diagnosis);
    finding->ranks = counted.len ? counted : finding->ranks;
    finding->cause = CAUSE_MISSING_RANK;
    /* The doubt between late and never is what the seats settle. */
    LIST_FILTER(line, finding->evidence, !text_starts(*line, "Either "));
    diagnosis->state = STATE_STUCK;
    finding->confidence = CONFIDENCE_MEDIUM;
    if (first->contact == CONTACT_ENDED) {
        finding->summary = say(scene, "the job ended on %s before the ranks had met", hosts);
        add_evidence(scene, diagnosis, "On %s the command %s.", first->host,
                     say_exit(scene, first->brief.status));
        finding->fix =
            say(scene, "read the output of %s, and see why it left before the call that joins.",
                first->host);
        diagnosis->due = MIN(diagnosis->due, scene->brief / 2);
    } else if (first->contact == CONTACT_REFUSES) {
        finding->summary = say(scene, "the job was never started on %s", hosts);
        add_evidence(scene, diagnosis, "%s up, and nothing of this job has come from there.",
                     finding->hosts.len > 1 ? "Those hosts are" : "That host is");
        finding->fix = "start the same command on every host, as `unstall launch`, `srun` and "
                       "`gcloud ... --worker=all` do. If it does run there, a firewall turns "
                       "the agents away.";
    } else {
        finding->summary =
            say(scene, "the job waits for %s, of which nothing has been heard", hosts);
        add_evidence(scene, diagnosis,
                     "No answer comes from there: the host is down, cut off, or not there yet.");
        finding->fix = "see that it is up and can be reached; `unstall check --hosts` says what is "
                       "in the way.";
        if (diagnosis->age < DISTANT_SECONDS) {
            diagnosis->state = STATE_UNKNOWN;
            finding->confidence = CONFIDENCE_LOW;
        }
    }
}

static bool explain_batch_script(const struct scene *scene, struct diagnosis *diagnosis) {
    struct assembly assembly;
    int tasks = scene->snapshot->network.batch_tasks;
    if (tasks < 2 || !assembly_gather(scene, &assembly) || assembly.parties.len > 1 ||
        assembly.waiter->world < 2 || assembly_callers(&assembly, false))
        return false;
    diagnosis->state = STATE_STUCK;
    diagnosis->finding =
        (struct finding){.confidence = CONFIDENCE_MEDIUM, .where = diagnosis->finding.where};
    for (int number = 1; number < MIN(assembly.waiter->world, MOST_MISSING); number++)
        blame_number(&assembly, number, diagnosis);
    name_cause(diagnosis, CAUSE_MISSING_RANK,
               "the batch script has started the job once, without srun");
    add_evidence(scene, diagnosis,
                 "Slurm was asked for %d tasks, but runs a batch script only once, on the first "
                 "node. So nothing has started %s.",
                 tasks, ranks_text(scene->arena, &diagnosis->finding.ranks));
    diagnosis->finding.fix =
        "put srun before the command in the script: `srun unstall run -- ...`.";
    return true;
}

static void add_slice_advice(const struct scene *scene, struct diagnosis *diagnosis) {
    const struct hardware *hardware = &scene->snapshot->hardware;
    if (hardware->accelerators.len && hardware->accelerators.at[0].kind == ACCELERATOR_TPU)
        add_evidence(scene, diagnosis,
                     "If this TPU is part of a pod: the job waits until it is started on every "
                     "worker, and gcloud starts it on worker 0 alone without `--worker=all`. "
                     "`unstall launch --tpu NAME` starts it on all.");
}

void hosts_explain(const struct scene *scene, struct diagnosis *diagnosis) {
    if (diagnosis->finding.hosts.len ||
        (diagnosis->state != STATE_STUCK && diagnosis->state != STATE_UNKNOWN) ||
        !awaits_newcomers(scene, diagnosis) || explain_batch_script(scene, diagnosis))
        return;
    if (!scene->history->pod.gathering) {
        add_slice_advice(scene, diagnosis);
        return;
    }
    /* To `why --hosts`, an absent host is one that has only turned ssh away. */
    const enum contact telling[] = {CONTACT_REFUSES, CONTACT_ENDED,
                                    scene->history->pod.gathering->round->own ? CONTACT_ABSENT
                                                                              : CONTACT_SILENT};
    for (size_t i = 0; i < COUNT_OF(telling); i++) {
        seat_list seats = seats_with(scene, telling[i]);
        /* A host may run the job and no agent. */
        if (seats.len &&
            (telling[i] == CONTACT_ENDED || !socket_to_seats(scene, &seats, is_open))) {
            explain_absence(scene, &seats, diagnosis);
            return;
        }
    }
}
