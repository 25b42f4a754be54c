/* A call to a local device that shows no work. */
#include "analysis/rules/counts.h"
#include "analysis/rules/device.h"
#include "model/lookup.h"

/* A kernel that lasts for this many of the job's steps is no longer just a long one. */
static const double OVERDUE_STEPS = 10;

static bool in_device_runtime(const struct node *node) {
    FOR_EACH (frame, node->thread->native)
        if (lookup_fits("device-runtime", text_basename(frame->module)))
            return true;
    return false;
}

/* The CPU is a device to JAX too, and backward() may wait for nothing but peers. */
static bool waits_on_accelerator(const struct scene *scene, const struct node *node) {
    return node->kind == WAIT_DEVICE &&
           (device_caller(node) || in_device_runtime(node) ||
            device_starting(&node->thread->python) ||
            (device_held_by(&scene->snapshot->hardware, node->process->pid) &&
             !text_equal(node->process->backend.platform, "cpu")));
}

static bool outlasts_steps(const struct scene *scene, const struct chain *chain) {
    const struct process_track *owner = chain->start->owner;
    double usual = MAX(owner->step_time, scene->history->longest_quiet);
    return owner->steps > 2 &&
           MAX(scene_still(scene, chain), scene->patience) >= OVERDUE_STEPS * usual;
}

/* A light kernel, and a collective that moves data, draw as little as a kernel that waits. */
static bool shows_no_work(const struct scene *scene, const struct chain *chain, bool all_launched) {
    const struct accelerator *device;
    enum device_activity activity =
        device_activity_of(scene->history, chain->end->process->pid, &device);
    if (activity >= DEVICE_BUSY || (activity != DEVICE_IDLE && device_links_busy(scene->history)))
        return false;
    return activity != DEVICE_SPINS || all_launched || outlasts_steps(scene, chain) ||
           scene->snapshot->hardware.driver_hangs ||
           led_to_wait(chain->end, xid_time(scene, &device->health));
}

/* Otherwise the device may only be waiting for a rank on another host. */
static bool is_local(const struct scene *scene, const struct node *end) {
    bool idle = node_activity(scene, end) == DEVICE_IDLE, in_driver = device_caller(end);
    bool alone = scene->history->world <= 1;
    return !scene->peers_unseen || scene->snapshot->hardware.driver_hangs ||
           (idle && (in_driver || alone)) || (in_driver && alone && !scene->ranked);
}

static const char *hang_fix(const struct scene *scene, const struct node *end, const char *node) {
    const struct accelerator *device;
    (void)device_activity_of(scene->history, end->process->pid, &device);
    if (device ? device->kind == ACCELERATOR_TPU
               : text_starts(node, "/dev/accel") || text_starts(node, "/dev/vfio"))
        return "read /tmp/tpu_logs and `dmesg`, and start the job again on every host of the "
               "slice; if it hangs there again, restart or recreate the TPU.";
    if (device ? device->kind == ACCELERATOR_AMD : text_equal(node, "/dev/kfd"))
        return "look for amdgpu errors in `dmesg`; AMD_SERIALIZE_KERNEL=3 shows which kernel does "
               "not end. If the GPU stays busy once the job is gone, reset it or leave this host.";
    return "look for an Xid in `dmesg`; CUDA_LAUNCH_BLOCKING=1 shows which kernel does not end. If "
           "`nvidia-smi` hangs too, reboot or leave this host.";
}

static void explain_hang(const struct scene *scene, const struct chain *chain,
                         struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    const struct thread *caller = device_caller(end);
    const char *node = caller ? device_call(end->process, caller) : NULL,
               *who = say_node(scene, end), *time = say_time(scene, scene_still(scene, chain));
    enum device_activity activity = node_activity(scene, end);
    bool starting = device_starting(&end->thread->python);
    name_cause(diagnosis, CAUSE_DEVICE_HANG,
               starting ? say(scene, "%s cannot start its accelerator, which does not answer", who)
                        : say(scene, "%s waits for %s, which does not answer", who,
                              node ? node : "its accelerator"));
    if (caller)
        add_evidence(scene, diagnosis, "Thread %d has been in %s on %s for %s.",
                     pid_local(caller->tid), caller->call.name ? caller->call.name : "one call",
                     node, time);
    else
        add_evidence(scene, diagnosis, "It has waited for one result for %s%s.", time,
                     end->spins ? ", spinning" : "");
    add_device_evidence(scene, end->process->pid, diagnosis);
    if (activity == DEVICE_SPINS)
        add_evidence(
            scene, diagnosis,
            "So little power and no use of memory suggest a kernel that waits, though a light "
            "one looks the same.");
    if (activity == DEVICE_UNSEEN)
        add_evidence(scene, diagnosis,
                     "The device's own counters could not be read, so one very long operation is "
                     "not ruled out.");
    if (starting && !caller && !scene->snapshot->hardware.accelerators.len)
        add_evidence(scene, diagnosis,
                     "A TPU also waits here until the job has started on every host of its slice.");
    if (!caller && activity == DEVICE_UNSEEN && !scene->snapshot->hardware.driver_hangs)
        diagnosis->finding.confidence = CONFIDENCE_LOW;
    diagnosis->finding.hardware =
        text_equal(lookup_label("tpu-fault", scene->history->devices.hardware.tpu_log), "chip");
    diagnosis->finding.fix = hang_fix(scene, end, node);
}

RULE(chain, 220, rule_device_hang);
bool rule_device_hang(const struct scene *scene, const struct chain *chain,
                      struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    enum device_activity activity = node_activity(scene, end);
    struct stand stand = stand_of(scene->arena, scene->history, end);
    bool all_launched = stand.kind == STAND_LEVEL && stand.recorded && activity != DEVICE_UNSEEN &&
                        chain_waits_for_peers(chain) &&
                        (in_device_runtime(end) || has_device_collectives(end->process));
    if (!waits_on_accelerator(scene, end) && !all_launched)
        return false;
    bool local = is_local(scene, end) || (stand.kind == STAND_FREE && stand.recorded);
    if (!local || !shows_no_work(scene, chain, all_launched))
        return false;
    await_counts(scene, diagnosis);
    explain_hang(scene, chain, diagnosis);
    if (all_launched ||
        (scene->waiters.len > 1 && !device_caller(end) && activity != DEVICE_IDLE)) {
        /* One finding for all, wherever each has come to a halt. */
        diagnosis->finding.where = place_of(chain_user_frame(scene->chains.at));
        diagnosis->finding.ranks.len = 0;
        diagnosis->finding.confidence = all_launched ? CONFIDENCE_MEDIUM : CONFIDENCE_LOW;
        diagnosis->finding.summary = "every rank waits for its accelerator, and none answers";
        add_evidence(scene, diagnosis,
                     "Either one device has hung and the others wait for it, or %s.",
                     all_launched ? "a link between them has failed"
                                  : "all are in a collective that cannot complete");
    }
    return true;
}

/* Each way in which a rank whose device hangs differs from those that wait for it. */
struct contrast {
    bool (*hangs)(const struct scene *, const struct chain *);
    bool (*follows)(const struct scene *, const struct chain *);
};

static bool is_behind(const struct scene *scene, const struct chain *chain) {
    return waits_on_accelerator(scene, chain->end) && shows_no_work(scene, chain, false) &&
           counts_hold_up(scene, chain);
}

static bool is_in_collective(const struct scene *scene, const struct chain *chain) {
    (void)scene;
    return chain->end->kind == WAIT_PEERS;
}

static bool device_idles(const struct scene *scene, const struct chain *chain) {
    return waits_on_accelerator(scene, chain->end) &&
           node_activity(scene, chain->end) == DEVICE_IDLE;
}

static bool device_spins(const struct scene *scene, const struct chain *chain) {
    return node_activity(scene, chain->end) == DEVICE_SPINS;
}

static bool is_in_driver(const struct scene *scene, const struct chain *chain) {
    return device_caller(chain->end) && shows_no_work(scene, chain, false) &&
           is_local(scene, chain->end);
}

static bool is_outside_driver(const struct scene *scene, const struct chain *chain) {
    (void)scene;
    const struct node *end = chain->end;
    return !device_caller(end) &&
           (end->kind == WAIT_DEVICE || !has_device_collectives(end->process));
}

static bool is_in_runtime(const struct scene *scene, const struct chain *chain) {
    const struct node *end = chain->end;
    return end->kind == WAIT_DEVICE && end->spins && in_device_runtime(end) &&
           shows_no_work(scene, chain, false) && is_local(scene, end);
}

static bool waits_on_host(const struct scene *scene, const struct chain *chain) {
    return is_in_collective(scene, chain) && !in_device_runtime(chain->end) &&
           !has_device_collectives(chain->end->process);
}

/* The first rank that hangs, if each either hangs or follows, and some do each. */
static const struct chain *find_odd(const struct scene *scene, struct contrast contrast) {
    const struct chain *first = NULL;
    bool followed = false;
    FOR_EACH (chain, scene->chains) {
        if (!chain_waits_for_peers(chain))
            return NULL;
        const struct scene *there = scene_at(scene, chain->end->process->pid);
        if (contrast.hangs(there, chain))
            first = first ? first : chain;
        else if (contrast.follows(there, chain))
            followed = true;
        else
            return NULL;
    }
    return followed ? first : NULL;
}

RULE(job, 190, rule_one_device_hangs);
bool rule_one_device_hangs(const struct scene *scene, struct diagnosis *ret) {
    static const struct contrast contrasts[] = {{is_behind, is_in_collective},
                                                {device_idles, device_spins},
                                                {is_in_driver, is_outside_driver},
                                                {is_in_runtime, waits_on_host}};
    for (size_t i = 0; scene->ranked && i < COUNT_OF(contrasts); i++) {
        const struct chain *odd = find_odd(scene, contrasts[i]);
        if (!odd)
            continue;
        *ret = (struct diagnosis){
            .state = STATE_STUCK,
            .finding = {.confidence = CONFIDENCE_MEDIUM, .where = place_of(chain_user_frame(odd))},
            .age = scene_quiet(scene, odd),
            .due = scene->patience};
        FOR_EACH (chain, scene->chains)
            if (contrasts[i].hangs(scene_at(scene, chain->end->process->pid), chain))
                blame(scene, chain->culprit, ret);
        explain_hang(scene_at(scene, odd->end->process->pid), odd, ret);
        return true;
    }
    return false;
}
