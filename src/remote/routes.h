/* A pod's hosts, each with a command that runs `sh` there on our standard streams. */
#pragma once

#include "remote/fleet.h"

struct route {
    struct fleet_host host;
    string_list command;
    string_list retry;   /* For further attempts, if that differs. */
    const char *problem; /* Why there is no command. */
    bool may_be_local;   /* Should ssh fail, its name is worth looking up. */
};

struct routes {
    LIST(struct route) list;
    char **environment; /* For the commands. */
    int wake_fd;
    int fan_out;     /* The usual number. */
    double patience; /* With a command that has got no further. */
    bool prompt;     /* The commands have nothing to do before they log in. */
    const char *slurm_job;
};

/* Each adds to routes that hold the usual settings, and may change those. */
typedef int routes_finder(struct arena *arena, const struct fleet_options *options,
                          struct routes *routes, const char **ret_problem);
routes_finder routes_by_ssh, routes_by_gcloud, routes_by_srun, routes_by_kubectl;

/* What every ssh is told, each as -oKEY=VALUE. */
string_list ssh_settings(struct arena *arena, const struct fleet_options *options);
