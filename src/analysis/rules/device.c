#include "analysis/rules/device.h"

#include "model/lookup.h"

#include <string.h>

/* Less than this on a host's links may be the subnet's own housekeeping. */
static const double LINK_RATE = 1 << 20;
/* For two questions, and their answers. */
static const double ANSWERS_SECONDS = 9;
/* A rank launches a few steps more after a fault, and may be seen to wait only some time later. */
static const double RUN_ON_SECONDS = 2, UNSEEN_SECONDS = 30;

const char *say_device(const struct scene *scene, const struct accelerator *device) {
    if (device->kind == ACCELERATOR_TPU)
        return say(scene, "TPU chip %d (%s)", device->index, device->node);
    return say(scene, "GPU %d (%s)", device->index,
               device->address ? device->address : device->node);
}

const char *say_device_holder(const struct scene *scene, int pid) {
    const struct device_holder *outsider =
        hardware_outsider(&scene->history->devices.hardware, pid);
    const struct process_track *member = history_process(scene->history, pid);
    if (outsider)
        return say(scene, "process %s (%s; started %s ago, outside the job%s)", say_pid(scene, pid),
                   outsider->command ? outsider->command : "?", say_time(scene, outsider->age),
                   outsider->state == 'T' ? "; it is stopped" : "");
    if (member && !member->ranked && member->command)
        return say(scene, "the job's own process %s (%s)", say_pid(scene, pid), member->command);
    return member ? say_process(scene, member) : say(scene, "process %s", say_pid(scene, pid));
}

static bool is_bystander(const struct scene *scene, const struct device_holder *outsider) {
    return outsider &&
           lookup_fits("gpu-bystander", command_program(scene->arena, outsider->command));
}

/* Any number of processes may have a GPU open. The driver knows which of them compute, unless its
 * pids are the host's and ours a container's. */
static bool takes_gpu(const struct scene *scene, const struct accelerator *device, int pid) {
    bool listed = device->kind == ACCELERATOR_NVIDIA && device->load.known, computes = false,
         foreign = false;
    FOR_EACH (user, device->users) {
        computes |= user->pid == pid;
        foreign |= !int_list_has(&device->holders, user->pid);
    }
    return (computes || foreign || !listed) &&
           !is_bystander(scene, hardware_outsider(&scene->history->devices.hardware, pid));
}

int other_holder(const struct scene *scene, const struct accelerator *device, int pid) {
    int found = 0;
    FOR_EACH (holder, device->holders)
        if (*holder != pid &&
            (device->kind == ACCELERATOR_TPU || takes_gpu(scene, device, *holder)) &&
            (!found || hardware_outsider(&scene->history->devices.hardware, *holder)))
            found = *holder;
    return found;
}

int tpu_rival(const struct scene *scene, int pid) {
    const struct hardware *hardware = &scene->history->devices.hardware;
    if (hardware->tpu_lock.holder)
        return hardware->tpu_lock.holder == pid ? 0 : hardware->tpu_lock.holder;
    /* A job may share the chips out among its ranks, and its workers inherit their nodes. */
    int sibling = 0;
    bool has_room = false;
    FOR_EACH (device, hardware->accelerators) {
        int holder = device->kind == ACCELERATOR_TPU ? other_holder(scene, device, pid) : 0;
        if (hardware_outsider(hardware, holder))
            return holder;
        sibling = sibling ? sibling : holder;
        has_room |=
            device->kind == ACCELERATOR_TPU && (!holder || int_list_has(&device->holders, pid));
    }
    return has_room ? 0 : sibling;
}

void await_counts(const struct scene *scene, struct diagnosis *diagnosis) {
    if (scene->snapshot->collectives.deferred)
        diagnosis->due += ANSWERS_SECONDS;
}

static void add_load(const struct scene *scene, const struct accelerator *device,
                     struct diagnosis *diagnosis) {
    const struct device_load *load = &device->load;
    const char *power = load->power && load->power_limit
                            ? say(scene, " at %.0f W of %.0f W", load->power, load->power_limit)
                            : "";
    const char *memory = load->memory_total
                             ? say(scene, ", with %s of %s in use",
                                   text_size(scene->arena, (double)load->memory_used),
                                   text_size(scene->arena, (double)load->memory_total))
                             : "";
    add_evidence(scene, diagnosis, "%s is %d%% busy%s%s.", say_device(scene, device), load->busy,
                 power, memory);
    if (load->throttled)
        add_evidence(scene, diagnosis, "Its clocks are held down, because %s.", load->throttled);
}

static void add_health(const struct scene *scene, const struct accelerator *device,
                       struct diagnosis *diagnosis) {
    const struct device_health *health = &device->health;
    const char *name = say_device(scene, device), *meaning = xid_meaning(health->xid);
    if (health->xid)
        add_evidence(scene, diagnosis, "%s has raised Xid %d%s%s.", name, health->xid,
                     meaning ? ": " : "", meaning ? meaning : "");
    if (health->uncorrected)
        add_evidence(scene, diagnosis, "Its count of uncorrectable memory errors is %lld.",
                     (long long)health->uncorrected);
    if (health->remap_pending)
        add_evidence(scene, diagnosis, "A bad row of its memory waits for a reset to be replaced.");
}

void add_device_evidence(const struct scene *scene, int pid, struct diagnosis *diagnosis) {
    const struct device_track *devices = &scene->history->devices;
    const struct accelerator *device;
    if (device_activity_of(scene->history, pid, &device) != DEVICE_UNSEEN && device->load.known)
        add_load(scene, device, diagnosis);
    if (device)
        add_health(scene, device, diagnosis);
    if (devices->hardware.driver_hangs)
        add_evidence(scene, diagnosis, "The driver does not answer NVML either.");
    if (devices->hardware.tpu_log)
        add_evidence(scene, diagnosis, "The log of libtpu says: %s", devices->hardware.tpu_log);
    if (devices->link_rate >= LINK_RATE)
        add_evidence(scene, diagnosis,
                     "The host's fabrics and NVLinks carry %s a second, which need not be this "
                     "job's.",
                     text_size(scene->arena, devices->link_rate));
}

bool has_device_collectives(const struct process *process) {
    FOR_EACH (thread, process->threads)
        FOR_EACH (frame, thread->native)
            if (lookup_fits("device-collectives", frame->function) ||
                lookup_fits("device-collectives", text_basename(frame->module)))
                return true;
    return false;
}

enum device_activity node_activity(const struct scene *scene, const struct node *node) {
    return device_activity_of(scene->history, node->process->pid, NULL);
}

bool led_to_wait(const struct node *node, double time) {
    return time &&
           time >= MAX(node->owner->last_step - RUN_ON_SECONDS, wait_since(node) - UNSEEN_SECONDS);
}

double xid_time(const struct scene *scene, const struct device_health *health) {
    return health->xid ? scene->history->now - (scene->snapshot->steady - health->xid_time) : 0;
}
