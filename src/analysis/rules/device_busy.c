/* A start-up that waits for, or fails on, a device that another process has. */
#include "analysis/rules/device.h"

#include <string.h>

/* What one process wants and another has. */
struct contest {
    const char *what;
    int holder; /* 0 if it is out of sight. */
};

static const struct accelerator *device_at(const struct hardware *hardware, const char *node) {
    FOR_EACH (device, hardware->accelerators)
        if (text_equal(device->node, node))
            return device;
    return NULL;
}

static struct contest tpu_contest(const struct scene *scene, int pid) {
    bool locked = scene->history->devices.hardware.tpu_lock.holder;
    return (struct contest){locked ? "libtpu's lock, " TPU_LOCK_PATH : "the TPU",
                            tpu_rival(scene, pid)};
}

static struct contest contest_for(const struct scene *scene, const char *path, int pid) {
    const struct hardware *hardware = &scene->history->devices.hardware;
    const struct accelerator *device = device_at(hardware, path);
    if (device)
        return (struct contest){path, other_holder(scene, device, pid)};
    return text_equal(path, TPU_LOCK_PATH) && hardware->tpu_lock.holder ? tpu_contest(scene, pid)
                                                                        : (struct contest){0};
}

/* A forked child has it open only because its parent had. */
static bool has_opened_lock(const struct scene *scene, const struct process *process) {
    FOR_EACH (file, process->files)
        if (text_equal(file->path, TPU_LOCK_PATH))
            return process->parent != scene->snapshot->hardware.tpu_lock.holder;
    return false;
}

/* That another process has the TPU is no fault in itself: this one may never want it. */
static bool wants_tpu(const struct scene *scene, const struct node *node) {
    const struct hardware *hardware = &scene->snapshot->hardware;
    if (device_held_by(hardware, node->process->pid) && !hardware->tpu_lock.holder)
        return false;
    return has_opened_lock(scene, node->process) || device_starting(&node->thread->python);
}

/* A loop that retries a lock which it does not name, or after the device has refused it. */
static struct contest retried_for(const struct scene *scene, const struct node *node) {
    int pid = node->process->pid;
    bool refused = recent_incident(scene, INCIDENT_DEVICE_BUSY);
    if (node->kind != WAIT_POLL || node->target.path || node->owner->steps > 2 ||
        !(refused || node_loop(node)->locks))
        return (struct contest){0};
    struct contest contest = tpu_contest(scene, pid);
    FOR_EACH (device, scene->snapshot->hardware.accelerators)
        if (!contest.holder &&
            (refused || (device->kind == ACCELERATOR_TPU && int_list_has(&device->holders, pid))) &&
            hardware_outsider(&scene->snapshot->hardware, other_holder(scene, device, pid)))
            contest = contest_for(scene, device->node, pid);
    return contest;
}

/* Its `holder` is 0 if the thread waits for no such thing. */
static struct contest awaited_by(const struct scene *scene, const struct node *node) {
    const struct thread *caller = node->kind == WAIT_DEVICE ? device_caller(node) : NULL;
    int pid = node->process->pid;
    if (node->kind == WAIT_FILE_LOCK) {
        const struct file_lock *lock = graph_file_lock(scene->snapshot, node);
        const char *path = node->file ? node->file->path : NULL;
        struct contest contest = contest_for(scene, path, pid);
        if (path_is_accelerator(path) && lock && lock->pid > 0 && lock->pid != pid)
            contest = (struct contest){path, lock->pid};
        return contest;
    }
    if (node->kind == WAIT_POLL && path_claims_accelerator(node->target.path))
        return contest_for(scene, node->target.path, pid);
    /* A TPU's node opens for one process only; so one that is open already is not busy. */
    const struct accelerator *opened =
        caller ? device_at(&scene->snapshot->hardware, caller->call.path) : NULL;
    if (opened && opened->kind == ACCELERATOR_TPU)
        return contest_for(scene, opened->node, pid);
    bool stands = node->kind == WAIT_POLL || node->kind == WAIT_DEVICE ||
                  node->kind == WAIT_OTHER || node->kind == WAIT_BUSY_LOOP;
    return stands && wants_tpu(scene, node) ? tpu_contest(scene, pid) : retried_for(scene, node);
}

static const char *choose_fix(const struct scene *scene, struct contest contest) {
    const struct hardware *hardware = &scene->history->devices.hardware;
    const struct process_track *member = history_process(scene->history, contest.holder);
    if (member && member->ranked)
        return "a TPU serves one process at a time: start one for each host, or give each its own "
               "chips (TPU_VISIBLE_CHIPS); on GPUs, give each rank its own device.";
    if (member)
        return say(scene,
                   "process %s took the device before it started the others: keep it off the "
                   "device (no jax.devices() or xla_device() there, or JAX_PLATFORMS=cpu).",
                   say_pid(scene, contest.holder));
    if (contest.holder)
        return say(scene,
                   "if process %s is left from an earlier run, end it (`kill -9 %d`); otherwise "
                   "wait for it, or use another host.%s",
                   say_pid(scene, contest.holder), pid_local(contest.holder),
                   hardware->tpu_lock.holder ? " Do not delete the lock file while it lives." : "");
    if (hardware->tpu_lock.denied)
        return "the lock file is another user's. If `sudo fuser " TPU_LOCK_PATH
               "` shows nobody, remove it.";
    return "find the holder, which may be another user's or in another container: `sudo fuser -v "
           "/dev/accel* /dev/vfio/* /dev/nvidia*` on the host.";
}

static void explain_busy(const struct scene *scene, const char *summary, struct contest contest,
                         struct diagnosis *diagnosis) {
    name_cause(diagnosis, CAUSE_DEVICE_BUSY, summary);
    if (contest.holder)
        add_evidence(scene, diagnosis, "%s holds %s.", say_device_holder(scene, contest.holder),
                     contest.what);
    const struct device_holder *outsider =
        hardware_outsider(&scene->history->devices.hardware, contest.holder);
    if (outsider && outsider->parent == 1)
        add_evidence(
            scene, diagnosis,
            "Its parent is process 1, as that of a service is, or of what a killed run has left.");
    diagnosis->finding.fix = choose_fix(scene, contest);
}

/* The holder cannot finish before the waiter has started. */
static bool is_deadlock(const struct scene *scene, const struct chain *waiter, int holder) {
    const struct node *main_thread = graph_main(&scene->graph, holder);
    if (!main_thread)
        return false;
    if (main_thread->owner->ranked)
        return main_thread->kind == WAIT_PEERS || main_thread->kind == WAIT_RENDEZVOUS;
    return main_thread->kind == WAIT_CHILD && waiter->start->process->parent == holder;
}

RULE(job, 160, rule_device_busy);
bool rule_device_busy(const struct scene *scene, struct diagnosis *ret) {
    struct contest first = {0};
    *ret = (struct diagnosis){.state = STATE_STUCK, .finding.confidence = CONFIDENCE_MEDIUM};
    FOR_EACH (chain, scene->chains) {
        FOR_EACH (step, chain->path) {
            const struct node *node = *step;
            struct contest contest = awaited_by(scene_at(scene, node->process->pid), node);
            const struct node *holder = graph_main(&scene->graph, contest.holder);
            /* A holder that is stuck for a reason of its own is the cause. */
            bool deadlock = is_deadlock(scene, chain, contest.holder);
            if (!contest.holder || (holder && holder->owner->ranked && !deadlock))
                continue;
            blame(scene, node->owner->ranked ? node->owner : chain->start->owner, ret);
            if (first.holder)
                break;
            first = contest;
            ret->age = MIN(scene->history->now - wait_since(node), scene_quiet(scene, chain));
            ret->due = deadlock ? scene->brief / 2 : scene->patience;
            ret->finding.where =
                place_of(node->reading.own_code ? node->reading.user : chain->start->reading.user);
            add_evidence(scene, ret, "%s has waited for %s.", say_node(scene, node),
                         say_time(scene, ret->age));
            break;
        }
    }
    if (first.holder)
        explain_busy(scene_at(scene, first.holder), "the accelerator is in use by another process",
                     first, ret);
    return first.holder != 0;
}

/* "The TPU is already in use by process with pid 77." */
static int named_holder(const char *message) {
    static const char words[] = "process with pid ";
    const char *at = message ? strstr(message, words) : NULL;
    return at ? (int)strtol(at + strlen(words), NULL, 10) : 0;
}

/* Who has the device that a failed process wanted. A launcher may have ended that one too by now.
 */
static struct contest lost_contest(const struct scene *scene, const struct failure *failure) {
    const struct device_track *devices = &scene->history->devices;
    const char *message = failure->incident ? failure->incident->message : NULL;
    int pid = failure->process->pid;
    FOR_EACH (device, devices->hardware.accelerators)
        if (text_has(message, device->node) && other_holder(scene, device, pid))
            return contest_for(scene, device->node, pid);
    struct contest contest = tpu_contest(scene, pid);
    if (named_holder(message))
        contest.holder = pid_tagged(pid_slot(pid), named_holder(message));
    if (!contest.holder && devices->lock_holder != pid)
        contest.holder = devices->lock_holder;
    FOR_EACH (device, devices->hardware.accelerators)
        if (!contest.holder && other_holder(scene, device, pid))
            contest = contest_for(scene, device->node, pid);
    return contest;
}

/* A GPU is shared, so what another process takes from a job is its memory. */
static struct contest memory_contest(const struct scene *scene, int pid) {
    const struct hardware *hardware = &scene->history->devices.hardware;
    FOR_EACH (device, hardware->accelerators)
        FOR_EACH (user, device->users)
            if (hardware_outsider(hardware, user->pid) && device->load.memory_total &&
                user->memory > device->load.memory_total / 2 &&
                (device_serves(hardware, device, pid) || hardware->accelerators.len == 1))
                return (struct contest){say(scene, "%s of %s",
                                            text_size(scene->arena, (double)user->memory),
                                            say_device(scene, device)),
                                        user->pid};
    return (struct contest){0};
}

RULE(crash, 130, crash_of_busy);
bool crash_of_busy(const struct scene *scene, const struct failure *failure,
                   struct diagnosis *diagnosis) {
    const struct incident *incident = failure->incident;
    const struct process_track *process = failure->process;
    if (!incident)
        return false;
    struct contest contest = lost_contest(scene, failure);
    bool refused = device_starting(&incident->frames) ||
                   text_starts(incident->message, "BlockingIOError") ||
                   text_has(incident->message, "Device or resource busy");
    if (incident->kind == INCIDENT_MEMORY && text_has(incident->message, "CUDA")) {
        contest = memory_contest(scene, process->pid);
        if (!contest.holder)
            return false;
    } else if (incident->kind != INCIDENT_DEVICE_BUSY &&
               !(refused && process->steps <= 2 && tpu_rival(scene, process->pid))) {
        return false;
    }
    explain_busy(scene,
                 say(scene, "%s found its accelerator in use by another process",
                     say_process(scene, process)),
                 contest, diagnosis);
    if (incident->kind != INCIDENT_DEVICE_BUSY)
        diagnosis->finding.confidence = CONFIDENCE_MEDIUM;
    return true;
}
