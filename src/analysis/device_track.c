#include "analysis/device_track.h"

#include "analysis/wait.h"
#include "base/text.h"
#include "model/lookup.h"

/* A device pauses between kernels, and not every sample asks it. */
static const double ACTIVITY_SECONDS = 8;
/* A kernel that never ends draws as much as one that will, so work is believed for only so long. */
static const double LONGEST_KERNEL = 600, KERNEL_PATIENCES = 3;
/* A GPU that waits in a kernel draws a fifth to two fifths of its limit, and leaves memory alone.
 */
static const double WORKING_POWER = 0.5;
static const double BUSY_LINK_RATE = 64 << 20;
enum { BUSY_PERCENT = 5, WORKING_MEMORY_PERCENT = 3 };

static const char *const activity_names[] = {"unseen", "idle", "spins", "busy", "computes", NULL};

static SCHEMA(accelerator_track, ENUM(accelerator_track, activity, activity_names),
              MOMENT(accelerator_track, seen), SCALAR(accelerator_track, counted),
              SCALAR(accelerator_track, uncorrected), SCALAR(accelerator_track, remap_failed),
              MOMENT(accelerator_track, read), MOMENT(accelerator_track, error_after),
              MOMENT(accelerator_track, remap_after));

SCHEMA(device_track, RECORD(device_track, hardware, hardware),
       RECORDS(device_track, accelerators, accelerator_track), PID(device_track, lock_holder),
       SCALAR(device_track, link_bytes), SCALAR(device_track, link_rate),
       MOMENT(device_track, links_busy), RECORDS(device_track, on_cpu, cpu_track));

static bool is_user(const struct accelerator *device, int pid) {
    FOR_EACH (user, device->users)
        if (user->pid == pid)
            return true;
    return false;
}

static bool driver_knows(const struct hardware *hardware, int pid) {
    FOR_EACH (device, hardware->accelerators)
        if (is_user(device, pid))
            return true;
    return false;
}

bool device_serves(const struct hardware *hardware, const struct accelerator *device, int pid) {
    return driver_knows(hardware, pid) ? is_user(device, pid) : int_list_has(&device->holders, pid);
}

/* How many of the job's processes may compute on it. A forked worker has its parent's descriptors,
 * and cannot use them. */
static size_t count_own(const struct history *history, const struct accelerator *device) {
    size_t count = 0;
    FOR_EACH (pid, device->holders) {
        const struct process_track *track = history_process(history, *pid);
        count += track && !track->launcher &&
                 (track->ranked || !int_list_has(&device->holders, track->parent));
    }
    return count;
}

bool device_is_certain(const struct history *history, int pid) {
    const struct hardware *hardware = &history->devices.hardware;
    size_t held = 0, own = SIZE_MAX;
    FOR_EACH (device, hardware->accelerators) {
        if (int_list_has(&device->holders, pid)) {
            held++;
            own = MIN(own, count_own(history, device));
        }
    }
    return driver_knows(hardware, pid) || held <= MAX(own, 1);
}

/* In a container the driver's pids are not ours, but their number still tells: if the devices that
 * a process has open serve no more processes than the job has on them, all of those are its own. */
static bool users_are_own(const struct history *history, int pid) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list users = {0};
    size_t own = 0;
    FOR_EACH (device, history->devices.hardware.accelerators) {
        if (!int_list_has(&device->holders, pid))
            continue;
        own = MAX(own, count_own(history, device));
        FOR_EACH (user, device->users)
            int_list_add(&scratch, &users, user->pid);
    }
    return users.len && users.len <= own;
}

bool device_links_busy(const struct history *history) {
    return history->devices.links_busy &&
           history->now < history->devices.links_busy + ACTIVITY_SECONDS;
}

bool device_held_by(const struct hardware *hardware, int pid) {
    FOR_EACH (device, hardware->accelerators)
        if (int_list_has(&device->holders, pid))
            return true;
    return false;
}

enum device_activity device_activity_of(const struct history *history, int pid,
                                        const struct accelerator **ret_device) {
    const struct device_track *devices = &history->devices;
    const struct hardware *hardware = &devices->hardware;
    enum device_activity best = DEVICE_UNSEEN;
    const struct accelerator *shown = NULL;
    bool disagree = false;
    for (size_t i = 0; i < MIN(devices->accelerators.len, hardware->accelerators.len); i++) {
        const struct accelerator *device = &hardware->accelerators.at[i];
        enum device_activity activity = devices->accelerators.at[i].activity;
        if (!device_serves(hardware, device, pid))
            continue;
        disagree |= shown && activity != best;
        if (!shown || activity > best) {
            best = activity;
            shown = device;
        }
    }
    if (ret_device)
        *ret_device = shown;
    bool in_doubt = disagree && !driver_knows(hardware, pid) && !users_are_own(history, pid) &&
                    (shown->users.len || !device_is_certain(history, pid));
    return in_doubt ? DEVICE_BUSY : best;
}

/* By number, since in a container the driver's pids are not ours. */
static bool is_shared(const struct history *history, const struct snapshot *snapshot,
                      const struct accelerator *device) {
    FOR_EACH (user, device->users)
        if (hardware_outsider(&snapshot->hardware, user->pid))
            return true;
    return device->users.len > count_own(history, device);
}

static enum device_activity judge_load(const struct history *history,
                                       const struct snapshot *snapshot,
                                       const struct accelerator *device) {
    const struct device_load *load = &device->load;
    if (!load->known)
        return DEVICE_UNSEEN;
    if (load->busy < BUSY_PERCENT)
        return DEVICE_IDLE;
    /* Nothing says that a TPU's duty cycle leaves out its waits for other chips. */
    if (device->kind == ACCELERATOR_TPU)
        return history->world > 1 || history_ranks(history) > 1 ? DEVICE_BUSY : DEVICE_COMPUTES;
    if (load->memory_busy >= WORKING_MEMORY_PERCENT ||
        (load->power_limit && load->power >= WORKING_POWER * load->power_limit))
        return is_shared(history, snapshot, device) ? DEVICE_BUSY : DEVICE_COMPUTES;
    return load->power && load->power_limit ? DEVICE_SPINS : DEVICE_BUSY;
}

static void update_health(const struct history *history, const struct device_health *health,
                          struct accelerator_track *track) {
    double before = track->read ? track->read : history->began;
    if (track->counted && health->uncorrected > track->uncorrected)
        track->error_after = before;
    if (health->remap_failed && !track->remap_failed)
        track->remap_after = before;
    track->counted = true;
    track->uncorrected = health->uncorrected;
    track->remap_failed = health->remap_failed;
    track->read = history->now;
}

static void update_accelerators(struct arena *arena, struct history *history,
                                const struct snapshot *snapshot) {
    struct device_track *devices = &history->devices;
    const struct hardware *hardware = &snapshot->hardware;
    if (devices->accelerators.len != hardware->accelerators.len) {
        size_t count = hardware->accelerators.len;
        devices->accelerators.at = ARENA_ARRAY(arena, struct accelerator_track, count);
        devices->accelerators.len = devices->accelerators.cap = count;
    }
    FOR_EACH (device, hardware->accelerators) {
        struct accelerator_track *track =
            &devices->accelerators.at[device - hardware->accelerators.at];
        enum device_activity activity = judge_load(history, snapshot, device);
        if (activity >= track->activity || history->now > track->seen + ACTIVITY_SECONDS) {
            track->activity = activity;
            track->seen = history->now;
        }
        if (device->load.known)
            update_health(history, &device->health, track);
    }
}

static void update_links(struct history *history, const struct hardware *hardware) {
    struct device_track *devices = &history->devices;
    uint64_t bytes = 0;
    bool comparable = devices->link_bytes && history->looks;
    FOR_EACH (fabric, hardware->fabrics)
        bytes += (uint64_t)fabric->bytes;
    FOR_EACH (device, hardware->accelerators) {
        size_t index = (size_t)(device - hardware->accelerators.at);
        bytes += (uint64_t)device->load.link_bytes;
        comparable &= index < devices->hardware.accelerators.len &&
                      devices->hardware.accelerators.at[index].load.known == device->load.known;
    }
    double moved = (double)bytes - (double)devices->link_bytes;
    devices->link_rate = comparable && moved > 0 ? moved / history->interval : 0;
    if (devices->link_rate >= BUSY_LINK_RATE)
        devices->links_busy = history->now;
    devices->link_bytes = (int64_t)(bytes & INT64_MAX);
}

void device_update(struct arena *arena, struct history *history, const struct snapshot *snapshot) {
    struct device_track *devices = &history->devices;
    if (snapshot->depth > DEPTH_STEPS) {
        update_accelerators(arena, history, snapshot);
        update_links(history, &snapshot->hardware);
        devices->hardware = snapshot->hardware;
        if (snapshot->hardware.tpu_lock.holder)
            devices->lock_holder = snapshot->hardware.tpu_lock.holder;
    }
    cpu_update(arena, history, snapshot);
}

const char *device_call(const struct process *process, const struct thread *thread) {
    const struct call *call = &thread->call;
    if (call->kind == CALL_FILE_LOCK)
        return NULL;
    if (path_is_accelerator(call->path))
        return call->path;
    for (int writing = 0; writing < 2; writing++) {
        FOR_EACH (fd, *(writing ? &call->writing : &call->reading)) {
            const struct descriptor *file = process_file(process, *fd);
            if (file && path_is_accelerator(file->path))
                return file->path;
        }
    }
    return NULL;
}

/* Runtimes keep threads that listen for a device's events all day. Those poll, or have a row. */
const struct thread *device_caller(const struct node *node) {
    if (device_call(node->process, node->thread))
        return node->thread;
    FOR_EACH (thread, node->process->threads)
        if (!thread->python.len && thread->call.kind != CALL_POLL &&
            device_call(node->process, thread) &&
            !(stack_read(thread).native & DOING(ACT_BACKGROUND)))
            return thread;
    return NULL;
}

bool device_starting(const frame_list *python) {
    /* The CPU's back-end has no device to wait for, only peers. */
    FOR_EACH (frame, *python)
        if (text_equal(frame->function, "make_cpu_client"))
            return false;
    return lookup_frames("device-start", python);
}

static bool is_device_wait(const struct node *node) {
    if (node->kind == WAIT_NOTHING || node->kind == WAIT_WAKING || node->kind == WAIT_STOPPED ||
        node->kind == WAIT_IDLE || node->kind == WAIT_SERVE || node->kind == WAIT_PEERS)
        return false;
    if (device_call(node->process, node->thread))
        return node_is_main(node) || node->reading.own_code;
    return node->kind == WAIT_OTHER && node->reading.own_code &&
           (device_caller(node) || device_starting(&node->thread->python));
}

void device_recognise(const struct history *history, struct node *node) {
    if (is_device_wait(node))
        node->kind = WAIT_DEVICE;
    bool on_device = node->kind == WAIT_DEVICE ||
                     (node->kind == WAIT_PEERS && node->reading.native & DOING(ACT_DEVICE));
    double believed = history->limits.stall_timeout
                          ? KERNEL_PATIENCES * history->limits.stall_timeout
                          : LONGEST_KERNEL;
    if (on_device && history->now - node->track->since < believed &&
        device_activity_of(history, node->process->pid, NULL) == DEVICE_COMPUTES)
        node->kind = WAIT_NOTHING;
}
