#include "model/hardware.h"

#include "base/text.h"
#include "model/catalog.h"
#include "model/lookup.h"

const char *const accelerator_names[] = {"nvidia", "amd", "tpu", NULL};
const char *const platform_names[] = {"cuda", "rocm", "tpu", NULL};
static const char *const access_names[] = {"open", "denied", "withheld", "no-driver", NULL};
static const char *const framework_names[] = {"none", "jax", "torch", "xla", "tensorflow", NULL};

static SCHEMA(device_load, SCALAR(device_load, known), SCALAR(device_load, busy),
              SCALAR(device_load, memory_busy), SCALAR(device_load, power),
              SCALAR(device_load, power_limit), SCALAR(device_load, memory_used),
              SCALAR(device_load, memory_total), SCALAR(device_load, link_bytes),
              SCALAR(device_load, throttled));

static SCHEMA(device_health, SCALAR(device_health, lost), SCALAR(device_health, needs_reset),
              SCALAR(device_health, remap_pending), SCALAR(device_health, remap_failed),
              SCALAR(device_health, uncorrected), SCALAR(device_health, xid),
              SCALAR(device_health, xid_time));

static SCHEMA(device_user, PID(device_user, pid), SCALAR(device_user, memory));

static SCHEMA(accelerator, ENUM(accelerator, kind, accelerator_names), SCALAR(accelerator, index),
              SCALAR(accelerator, model), SCALAR(accelerator, address), SCALAR(accelerator, node),
              ENUM(accelerator, access, access_names), SCALAR(accelerator, display),
              PIDS(accelerator, holders), RECORDS(accelerator, users, device_user),
              RECORD(accelerator, load, device_load), RECORD(accelerator, health, device_health));

static SCHEMA(device_holder, PID(device_holder, pid), PID(device_holder, parent),
              SCALAR(device_holder, state), SCALAR(device_holder, age),
              SCALAR(device_holder, command));

static SCHEMA(tpu_lock, SCALAR(tpu_lock, exists), SCALAR(tpu_lock, denied), PID(tpu_lock, holder));

static SCHEMA(fabric, SCALAR(fabric, name), SCALAR(fabric, kind), SCALAR(fabric, active),
              SCALAR(fabric, rate), SCALAR(fabric, bytes));

SCHEMA(hardware, RECORDS(hardware, accelerators, accelerator),
       RECORDS(hardware, outsiders, device_holder), RECORD(hardware, tpu_lock, tpu_lock),
       SCALAR(hardware, tpu_log), SCALAR(hardware, driver_hangs),
       RECORDS(hardware, fabrics, fabric), SCALARS(hardware, problems));

SCHEMA(backend, ENUM(backend, framework, framework_names), SCALAR(backend, platform),
       SCALARS(backend, visible_gpus), SCALAR(backend, chosen), SCALAR(backend, gpus_hidden),
       SCALAR(backend, for_gpu), SCALAR(backend, for_tpu), SCALAR(backend, gpu_error),
       SCALAR(backend, tpu_error));

bool path_is_accelerator(const char *path) {
    return text_starts(path, "/dev/") && lookup_fits("device-node", path);
}

bool path_claims_accelerator(const char *path) {
    return path_is_accelerator(path) || text_equal(path, TPU_LOCK_PATH);
}

const struct device_holder *hardware_outsider(const struct hardware *hardware, int pid) {
    FOR_EACH (holder, hardware->outsiders)
        if (holder->pid == pid)
            return holder;
    return NULL;
}

static const string_list *find_xid(int xid) {
    FOR_EACH_ROW (row, "xid", 3) {
        int64_t number;
        if (text_to_int(row->cells.at[0], &number) == 0 && number == xid)
            return &row->cells;
    }
    return NULL;
}

const char *xid_meaning(int xid) {
    const string_list *cells = find_xid(xid);
    return cells ? cells->at[2] : NULL;
}

bool xid_is_fatal(int xid) {
    const string_list *cells = find_xid(xid);
    return cells && text_equal(cells->at[1], "fatal");
}

void health_note_xid(struct device_health *health, int xid, double time) {
    static const double incident_seconds = 2;
    /* Clean-up follows a fault with Xids of its own, which have no row. */
    bool replaces = xid_is_fatal(health->xid)
                        ? xid_is_fatal(xid) && time > health->xid_time + incident_seconds
                        : xid && (xid_meaning(xid) || !health->xid);
    if (replaces) {
        health->xid = xid;
        health->xid_time = time;
    }
}
