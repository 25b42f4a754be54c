/* The host's accelerators and fabrics. The rules of snapshot.h hold here too. */
#pragma once

#include "base/list.h"
#include "model/schema.h"

/* libtpu locks this file for as long as a process has the host's chips. */
#define TPU_LOCK_PATH "/tmp/libtpu_lockfile"

enum accelerator_kind { ACCELERATOR_NVIDIA, ACCELERATOR_AMD, ACCELERATOR_TPU };

/* Whether the job could open a device. */
enum device_access {
    ACCESS_OPEN,
    ACCESS_DENIED,    /* The node's permissions forbid it. */
    ACCESS_WITHHELD,  /* Its container or cgroup was not given the device. */
    ACCESS_NO_DRIVER, /* The card is there, and no driver has taken it. */
};

/* What a device says that it is doing. It is asked only at DEPTH_NATIVE, or with `load_wanted`. */
struct device_load {
    bool known;
    int busy;                  /* Percent of the time in which anything ran, a wait included. */
    int memory_busy;           /* Percent of the time in which memory was used; -1 if unknown. */
    double power, power_limit; /* Watts; 0 if unknown. */
    int64_t memory_used, memory_total;
    int64_t link_bytes;    /* Over NVLink, in all. */
    const char *throttled; /* Why its clocks are held down: "it is too hot". */
};

/* What a device says is wrong with it. */
struct device_health {
    bool lost; /* It has fallen off the bus. */
    bool needs_reset;
    bool remap_pending, remap_failed; /* Of rows of its memory. */
    int64_t uncorrected;              /* Memory errors since the driver was loaded. */
    int xid;                          /* The gravest that it has raised since the job began... */
    double xid_time;                  /* ...last at this time or later, on the steady clock. */
};

struct device_user {
    int pid; /* As the driver knows it, which in a container may be the host's. */
    int64_t memory;
};

struct accelerator {
    enum accelerator_kind kind;
    int index;           /* Among its kind, in order of address. */
    const char *model;   /* "TPU v4" */
    const char *address; /* "0000:3b:00.0"; NULL if only its node shows that it is there. */
    const char *node;    /* "/dev/nvidia0" */
    enum device_access access;
    bool display;     /* It drives a screen, so it may never have been meant for computing. */
    int_list holders; /* The processes that have it open, in the job or not. */
    /* Those that compute on it, where the driver says. CUDA opens every GPU that it can see. */
    LIST(struct device_user) users;
    struct device_load load;
    struct device_health health;
};

/* A process outside the job that has a device or the libtpu lock. */
struct device_holder {
    int pid, parent, state;
    double age;
    const char *command;
};

struct tpu_lock {
    bool exists;
    bool denied; /* The job may not open the file. */
    int holder;  /* In the job or not; 0 if there is none in sight. */
};

/* One port of InfiniBand, RoCE or EFA. Its counters are the whole host's. */
struct fabric {
    const char *name; /* "mlx5_0" */
    const char *kind; /* "InfiniBand", "RoCE", "EFA" */
    bool active;
    double rate;   /* Bits a second. */
    int64_t bytes; /* Sent and received, in all. */
};

struct hardware {
    LIST(struct accelerator) accelerators;
    LIST(struct device_holder) outsiders;
    struct tpu_lock tpu_lock;
    const char *tpu_log; /* The last line of libtpu's logs for this job that tells of a fault. */
    bool driver_hangs;   /* NVIDIA's has not answered a question of ours. */
    LIST(struct fabric) fabrics;
    string_list problems; /* What could not be read, for the verdict's notes. */
};

enum framework { FRAMEWORK_NONE, FRAMEWORK_JAX, FRAMEWORK_TORCH, FRAMEWORK_XLA, FRAMEWORK_TF };

/* The platform that a process's framework computes on. */
struct backend {
    enum framework framework;
    const char *platform;  /* "cpu", "cuda", "rocm", "gpu", "tpu"; NULL if it is not known. */
    int_list visible_gpus; /* CUDA_VISIBLE_DEVICES, if that is set to numbers. */
    /* Where the platform is the CPU: */
    bool chosen;                       /* The user asked for it. */
    bool gpus_hidden;                  /* The user or a scheduler has left it no GPU. */
    bool for_gpu, for_tpu;             /* The installed build could use one. */
    const char *gpu_error, *tpu_error; /* What the framework met when it tried to. */
};

extern const struct schema hardware_schema, backend_schema;
extern const char *const accelerator_names[];

/* What frameworks call a kind: "cuda", "rocm", "tpu". */
extern const char *const platform_names[];

/* Whether a path, which may be NULL, names a node of an accelerator's driver. */
bool path_is_accelerator(const char *path);
/* The same, or it is the libtpu lock. */
bool path_claims_accelerator(const char *path);
/* NULL if there is none. */
const struct device_holder *hardware_outsider(const struct hardware *hardware, int pid);
/* What an Xid means, or NULL. */
const char *xid_meaning(int xid);
/* Whether work on the GPU cannot go on after it. */
bool xid_is_fatal(int xid);
/* Keeps the new one, unless the old one is graver, or as grave and of the same incident. */
void health_note_xid(struct device_health *health, int xid, double time);
