/* A device that reports its own fault: `device-hang`, with no need to wait. */
#include "analysis/rules/device.h"

/* What follows the device's name, or NULL if it reports nothing that explains the thread's wait. */
static const char *reported_fault(const struct scene *scene, const struct accelerator *device,
                                  const struct node *node) {
    const struct device_track *devices = &scene->history->devices;
    const struct device_health *health = &device->health;
    size_t index = (size_t)(device - scene->snapshot->hardware.accelerators.at);
    const struct accelerator_track *track = &devices->accelerators.at[index];
    if (health->lost)
        return "has fallen off the bus";
    if (xid_is_fatal(health->xid) && led_to_wait(node, xid_time(scene, health)))
        return say(scene, "has failed with Xid %d", health->xid);
    if (health->needs_reset)
        return "says that it must be reset";
    if (led_to_wait(node, track->error_after))
        return "has had an uncorrectable memory error";
    return health->remap_failed && led_to_wait(node, track->remap_after) &&
                   track->activity <= DEVICE_IDLE
               ? "has bad memory that it cannot replace"
               : NULL;
}

static bool depends_on(const struct scene *scene, const struct accelerator *device,
                       const struct chain *chain) {
    return chain_waits_for_peers(chain) &&
           scene->site == site_of(scene->history, chain->end->process->pid) &&
           device_serves(&scene->snapshot->hardware, device, chain->end->process->pid) &&
           (chain->end->kind == WAIT_DEVICE || chain->end->reading.native & DOING(ACT_DEVICE) ||
            has_device_collectives(chain->end->process)) &&
           node_activity(scene, chain->end) != DEVICE_COMPUTES;
}

static bool explain_fault(const struct scene *scene, const struct accelerator *device,
                          struct diagnosis *ret) {
    const struct chain *first = NULL;
    *ret = (struct diagnosis){0};
    FOR_EACH (chain, scene->chains) {
        if (depends_on(scene, device, chain) && reported_fault(scene, device, chain->end)) {
            first = first ? first : chain;
            blame(scene, chain->culprit, ret);
        }
    }
    if (!first)
        return false;
    if (ret->finding.ranks.len > 1 && !device->users.len)
        ret->finding.ranks.len = 0;
    ret->state = STATE_STUCK;
    ret->finding.where = place_of(chain_user_frame(first));
    mark_proven(scene, first, ret);
    name_cause(
        ret, CAUSE_DEVICE_HANG,
        say(scene, "%s %s", say_device(scene, device), reported_fault(scene, device, first->end)));
    add_evidence(scene, ret, "The driver itself reports that, and %s has waited for %s.",
                 say_node(scene, first->end), say_time(scene, ret->age));
    ret->finding.hardware = device_is_certain(scene->history, first->end->process->pid);
    if (!ret->finding.hardware) {
        ret->finding.confidence = CONFIDENCE_MEDIUM;
        ret->proof = false;
        ret->due = scene->patience;
        add_evidence(scene, ret, "It has several GPUs open, and may not compute on that one.");
    }
    add_device_evidence(scene, first->end->process->pid, ret);
    ret->finding.fix = say(
        scene, "end the job and %s, or go on without this host; `dmesg` has the driver's account.",
        device->health.lost ? "reboot" : say(scene, "reset %s", say_device(scene, device)));
    return true;
}

static bool find_fault(const struct scene *scene, struct diagnosis *ret) {
    FOR_EACH (device, scene->snapshot->hardware.accelerators)
        if (scene->chains.len && explain_fault(scene, device, ret))
            return true;
    return false;
}

RULE(job, 180, rule_device_fault);
bool rule_device_fault(const struct scene *scene, struct diagnosis *ret) {
    return on_some_host(find_fault, scene, ret);
}

RULE(crash, 120, crash_of_device);
bool crash_of_device(const struct scene *scene, const struct failure *failure,
                     struct diagnosis *diagnosis) {
    if (!failure->incident || failure->incident->kind != INCIDENT_DEVICE)
        return false;
    name_cause(
        diagnosis, CAUSE_DEVICE_HANG,
        say(scene, "the accelerator of %s has failed", say_process(scene, failure->process)));
    diagnosis->finding.hardware = true;
    add_device_evidence(scene, failure->process->pid, diagnosis);
    diagnosis->finding.fix = "the error comes from the device or its driver: read `dmesg` on this "
                             "host, reset the device or leave the host out, and start again.";
    return true;
}
