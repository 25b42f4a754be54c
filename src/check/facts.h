/* What the check asks of a host, and what the host answers. Both ends are the same binary. */
#pragma once

#include "check/check.h"
#include "model/hardware.h"
#include "model/network.h"
#include "model/software.h"

/* One address of an interface. They are kept in the order of getifaddrs, which libraries go by. */
struct interface {
    const char *name, *address;
    bool running;
    int mtu;
};

enum { OWN_NAME = -1 };

struct lookup {
    int host; /* Whose name it is: a place in the fleet, or OWN_NAME for that of gethostname. */
    const char *name;
    bool answered; /* Even if only to say that there is no such name. */
    string_list addresses;
};

enum door_role {
    DOOR_COORDINATOR,
    DOOR_AGENT,
    DOOR_EPHEMERAL, /* One that the kernel picks, as for Gloo and NCCL. */
};

/* A port on which the errand listens, as the job or its agent would. */
struct door {
    enum door_role role;
    int port;
    bool usual; /* Nobody has asked for this port. */
    int error;  /* The errno that kept it from listening. */
};

struct variable {
    const char *name, *value;
};

typedef LIST(struct variable) variable_list;

struct program_facts {
    bool known;
    const char *python, *python_version;
    release_list releases; /* Of frameworks and drivers. */
    string_list named;     /* The frameworks that the command or its script speaks of. */
};

#define TPU_LOG_FOLDER "/tmp/tpu_logs"

struct chip_facts {
    bool known;
    struct hardware hardware;
    bool driver_differs; /* NVIDIA's, from its libraries. */
    bool logs_denied;    /* libtpu's folder of logs is there, and closed to this user. */
};

/* UNLIMITED, or 0 where it is not known. */
struct limits {
    int64_t locked_memory, files, processes;
};

#define UNLIMITED INT64_MAX

enum disk_role { DISK_WORK, DISK_TEMPORARY, DISK_HOME, DISK_SHARED_MEMORY };

struct disk {
    enum disk_role role;
    const char *path;
    bool answered;
    int error;
    uint64_t device;
    int64_t size, free;          /* The size is 0 if it cannot fill up, or cannot be written. */
    int64_t inodes, free_inodes; /* Likewise. */
};

struct facts {
    const char *name;
    uint64_t machine;    /* Equal for errands that share a network. */
    const char *arrival; /* The address at which ssh came in, or NULL. */
    const char *unready; /* Why the job could not be given its directory, environment or command. */
    LIST(struct interface) interfaces;
    LIST(struct lookup) lookups;
    LIST(struct door) doors;
    LIST(struct listener) listeners; /* Other programs', on the doors' ports. */
    variable_list variables;         /* Masked; a proxy is only its host and port. */
    bool variables_known;
    struct program_facts program;
    struct chip_facts chips;
    struct limits limits;
    LIST(struct disk) disks;
    string_list unread; /* What did not answer in time: "the accelerators". */
};

enum dial_outcome {
    DIAL_UNTRIED,
    DIAL_REACHED,
    DIAL_MUTE,       /* It connected, and nothing more could be learned. */
    DIAL_SMALL_ONLY, /* It reached the errand, and a full packet did not. */
    DIAL_SILENT,     /* From here on, it did not get through at all. */
    DIAL_REFUSED,
    DIAL_NO_ROUTE,
    DIAL_ASTRAY, /* Something else is at that address. */
};

struct dial {
    enum door_role role;
    const char *address;
    int port;
    bool aside; /* The address is a library's choice, and not the one that the host's name gives. */
    enum dial_outcome outcome;
    int packet; /* The payload of a full one. */
};

/* The connections that one host tries to make to another. */
struct path {
    int from, to;
    LIST(struct dial) dials;
};

typedef LIST(struct path) path_list;

enum order_kind {
    ORDER_LOOK, /* Answered with facts. The doors are open from then on. */
    ORDER_DIAL, /* Answered with the same order, and the dials' outcomes. */
    ORDER_END,
};

struct order {
    enum order_kind kind;
    /* Each errand greets a caller with this plus its place, so that it is known from a stranger. */
    uint64_t badge;
    int place;
    struct check_plan plan;
    LIST(struct lookup) lookups;
    path_list paths;
};

extern const struct schema facts_schema, order_schema;

/* -EBADMSG for anything but facts that can be judged. */
int facts_read(struct arena *arena, const char *json, size_t size, struct facts *ret);
/* NULL if it is not set. */
const char *facts_variable(const struct facts *facts, const char *name);
/* These give NULL if there is none. */
const struct interface *facts_interface(const struct facts *facts, const char *address);
const struct lookup *facts_lookup(const struct facts *facts, int host);
const struct release *facts_release(const struct facts *facts, const char *pattern);
/* Whether the command or its script speaks of the framework. */
bool facts_names(const struct facts *facts, const char *framework);
/* Those that the job has been given. */
int facts_count_chips(const struct facts *facts, enum accelerator_kind kind);
int facts_count_gpus(const struct facts *facts);
/* Of InfiniBand, RoCE and EFA. */
int facts_count_active_ports(const struct facts *facts);
