#include "probe/hardware/hardware.h"

#include "base/clock.h"
#include "base/text.h"
#include "probe/hardware/amd.h"
#include "probe/hardware/fabrics.h"
#include "probe/hardware/holders.h"
#include "probe/hardware/inventory.h"
#include "probe/hardware/nvidia.h"
#include "probe/hardware/tpu.h"
#include "probe/hardware/xids.h"
#include "probe/proc.h"

#include <sys/stat.h>

/* Nodes appear when a driver is first used, and permissions get mended. */
static const double INVENTORY_SECONDS = 300;

struct hardware_reader {
    struct arena arena;
    struct hardware inventory; /* It also keeps the Xids, each of which is told only once. */
    double listed;
    struct stat nodes; /* Of the job's /dev, at that time. */
    struct holders holders;
    struct nvidia_reader nvidia;
    struct xid_reader xids;
    struct tpu_reader tpu;
};

struct hardware_reader *hardware_open(void) {
    return must_alloc(sizeof(struct hardware_reader));
}

void hardware_close(struct hardware_reader **pointer) {
    struct hardware_reader *reader = TAKE(*pointer);
    if (!reader)
        return;
    nvidia_release(&reader->nvidia);
    xids_release(&reader->xids);
    holders_release(&reader->holders);
    arena_release(&reader->arena);
    free(reader);
}

int hardware_child(const struct hardware_reader *reader) {
    return reader->nvidia.child.pid;
}

/* Where a job is partly in a container, its largest process is inside. */
static const char *job_root(struct arena *arena, const struct snapshot *snapshot) {
    const struct process *largest = NULL;
    FOR_EACH (process, snapshot->processes)
        if (process->resident > (largest ? largest->resident : 0))
            largest = process;
    if (!largest || access(proc_path(largest->pid, "root/dev").text, F_OK) < 0)
        return "";
    return arena_strdup(arena, proc_path(largest->pid, "root").text);
}

static void keep_xids(const struct hardware *from, struct hardware *to) {
    FOR_EACH (old, from->accelerators)
        FOR_EACH (device, to->accelerators)
            if (device->kind == old->kind && device->index == old->index) {
                device->health.xid = old->health.xid;
                device->health.xid_time = old->health.xid_time;
            }
}

static void refresh_inventory(struct hardware_reader *reader, const char *root) {
    struct arena arena = {0};
    struct stat nodes = {0};
    (void)stat(arena_printf(&arena, "%s/dev", root), &nodes);
    bool same = nodes.st_dev == reader->nodes.st_dev &&
                nodes.st_mtim.tv_sec == reader->nodes.st_mtim.tv_sec &&
                nodes.st_mtim.tv_nsec == reader->nodes.st_mtim.tv_nsec;
    if (same && reader->listed && clock_steady() < reader->listed + INVENTORY_SECONDS) {
        arena_release(&arena);
        return;
    }
    struct hardware inventory = {0};
    inventory_read(&arena, root, &inventory);
    keep_xids(&reader->inventory, &inventory);
    arena_release(&reader->arena);
    reader->arena = arena;
    reader->inventory = inventory;
    reader->nodes = nodes;
    reader->listed = clock_steady();
}

/* Starting NVML wakes every GPU of the host, which a job that has none open is no reason to do. */
static bool uses_nvidia(const struct snapshot *snapshot) {
    FOR_EACH (process, snapshot->processes) {
        FOR_EACH (file, process->files)
            if (text_starts(file->path, "/dev/nvidia"))
                return true;
        FOR_EACH (thread, process->threads)
            if (text_starts(thread->call.path, "/dev/nvidia"))
                return true;
    }
    return false;
}

static void read_loads(struct hardware_reader *reader, struct arena *arena,
                       struct snapshot *snapshot) {
    FOR_EACH (device, snapshot->hardware.accelerators)
        if (device->kind == ACCELERATOR_AMD && device->holders.len)
            amd_read(device);
    tpu_read_load(&reader->tpu, arena, snapshot);
    tpu_read_logs(&reader->tpu, arena, snapshot);
}

void hardware_read(struct hardware_reader *reader, struct arena *arena, struct snapshot *snapshot) {
    struct hardware *hardware = &snapshot->hardware;
    const char *root = job_root(arena, snapshot);
    refresh_inventory(reader, root);
    *hardware = reader->inventory;
    schema_own(arena, &hardware_schema, hardware);
    holders_read(&reader->holders, arena, root, hardware_child(reader), snapshot);
    fabrics_read(arena, hardware);

    bool wanted = snapshot->depth == DEPTH_NATIVE || snapshot->load_wanted,
         nvidia = uses_nvidia(snapshot);
    if (nvidia || reader->xids.tried)
        xids_read(&reader->xids, snapshot_age(snapshot), hardware);
    if (nvidia && wanted)
        nvidia_read(&reader->nvidia, arena, hardware);
    else
        nvidia_rest(&reader->nvidia);
    keep_xids(hardware, &reader->inventory);
    if (wanted)
        read_loads(reader, arena, snapshot);
}
