/* A wait that no other rule explains: what was ruled out, and where to look next. */
#include "analysis/rules/device.h"

#include "analysis/rules/hosts.h"
#include "model/lookup.h"

/* The address of a TPU node with which the process has a live connection, or NULL. */
static const char *remote_device(const struct scene *scene, const struct process *process) {
    FOR_EACH (file, process->files) {
        const struct socket *socket = file_socket(scene->snapshot, file);
        if (socket && socket->state == SOCKET_CONNECTED && !socket->accepted && !socket->closed &&
            lookup_fits("remote-device-port", say(scene, "%d", socket->remote_port)))
            return socket->remote;
    }
    return NULL;
}

static void explain_remote_device(const struct scene *scene, const char *address,
                                  struct diagnosis *diagnosis) {
    diagnosis->finding.ranks.len = 0;
    diagnosis->finding.summary = say(scene, "the job waits for the TPU node at %s", address);
    add_evidence(scene, diagnosis,
                 "Either the node is compiling or running something long, which can take an hour "
                 "and shows nothing here, or it is stuck.");
    diagnosis->finding.fix = "look at the node's own CPU use in the cloud console: it is high "
                             "during a compile, and near zero in a hang.";
}

static void explain_waiting_for_device(const struct scene *scene, const struct node *end,
                                       struct diagnosis *diagnosis) {
    bool busy = device_activity_of(scene->history, end->process->pid, NULL) >= DEVICE_SPINS;
    diagnosis->finding.summary = say(scene, "%s for a result from the device",
                                     scene->chains.len > 1 ? "every rank waits" : "the job waits");
    add_evidence(scene, diagnosis, "Either the device is running something long, or %s.",
                 busy ? "a kernel that never ends: from outside the two look alike"
                      : "it is stuck, perhaps in a collective");
    diagnosis->finding.fix =
        busy ? say(scene,
                   "run the work%s on a small input: a long kernel then ends, and an endless one "
                   "does not. If it is meant to take so long, raise --stall-timeout.",
                   say_at(scene, end->reading.user))
             : "look at the device's power draw (`nvidia-smi`): a long kernel draws much more "
               "than a wait.";
}

static void explain_waiting_for_peers(const struct scene *scene, const struct node *end,
                                      struct diagnosis *diagnosis) {
    diagnosis->finding.ranks.len = diagnosis->finding.pids.len = 0;
    if (scene->peers_unseen) {
        diagnosis->finding.summary = "every rank in sight waits, and the others are out of sight";
        add_evidence(scene, diagnosis,
                     "Either a rank elsewhere is still at work, or it is stuck or gone.");
        diagnosis->finding.fix =
            say(scene, "%s: the cause is with the rank that does not wait for its peers.",
                say_look_further(scene));
    } else if (end->kind == WAIT_RENDEZVOUS) {
        diagnosis->finding.summary = "the ranks wait for each other to start";
        add_evidence(scene, diagnosis,
                     "Either a rank is yet to come, or it was never started or looks for the "
                     "others at another address.");
        diagnosis->finding.fix = "check that every rank is started, and that all have the same "
                                 "world size and the same coordinator.";
    } else if (end->kind == WAIT_DEVICE) {
        explain_waiting_for_device(scene, end, diagnosis);
    } else {
        diagnosis->finding.summary = "every rank is in the same operation, which does not end";
        add_evidence(scene, diagnosis,
                     "Either it is moving data in a way that cannot be seen from outside, or the "
                     "transport has failed.");
        diagnosis->finding.fix =
            "run `unstall stacks --native` twice: frames that change mean work.";
    }
}

static void explain_unseen_host(const struct scene *scene, const struct node *end,
                                const struct seat *far, struct diagnosis *diagnosis) {
    const char *host = far->host ? far->host : end->socket->remote;
    diagnosis->finding.ranks.len = diagnosis->finding.pids.len = 0;
    diagnosis->finding.summary =
        say(scene, "%s waits for %s, which is out of sight", say_node(scene, end), host);
    add_evidence(scene, diagnosis,
                 "The connection is sound. Either the job is still at work there, or it is stuck.");
    diagnosis->finding.fix =
        say(scene, "run `unstall why` on %s, and see that its agent runs and can reach the others.",
            host);
}

/* The last rule: it always applies. */
RULE(chain, 999, rule_unknown);
bool rule_unknown(const struct scene *scene, const struct chain *chain,
                  struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    await_counts(scene, diagnosis);
    diagnosis->state = STATE_UNKNOWN;
    diagnosis->finding.confidence = CONFIDENCE_LOW;
    name_cause(
        diagnosis, CAUSE_UNKNOWN,
        say(scene, "%s %s, and nothing shows why", say_node(scene, end), say_wait(scene, end)));
    add_evidence(scene, diagnosis,
                 "Nothing has advanced for %s. No process is stopped, and none waits for a file "
                 "lock, a disk or typed input.",
                 say_time(scene, diagnosis->age));
    add_device_evidence(scene, end->process->pid, diagnosis);
    const char *node = remote_device(scene, end->process);
    const struct seat *far = end->kind == WAIT_SOCKET ? unseen_far_end(scene, end->socket) : NULL;
    if (far)
        explain_unseen_host(scene, end, far, diagnosis);
    else if (node && (end->kind == WAIT_DEVICE || end->kind == WAIT_OTHER))
        explain_remote_device(scene, node, diagnosis);
    else if (chain_waits_for_peers(chain))
        explain_waiting_for_peers(scene, end, diagnosis);
    else
        diagnosis->finding.fix =
            say(scene,
                "`unstall stacks --native %d`%s shows what each thread is in; "
                "`unstall why --save FILE` records it for a bug report.",
                pid_local(end->process->pid), say_on(scene, end->process->pid));
    return true;
}
