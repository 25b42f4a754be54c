#include "cli/launched.h"

#include "base/text.h"
#include "cli/launch_recovery.h"
#include "cli/metrics_options.h"
#include "cli/own_rows.h"
#include "probe/proc.h"
#include "wrap/wrap.h"

#include <string.h>

// clang-format off
static const char help[] =
    "Usage: unstall launch --hosts LIST|--tpu NAME [OPTION]... [--] COMMAND [ARG]...\n"
    "\n"
    "Checks the hosts, and starts `unstall run -- COMMAND` on all of them or on none,\n"
    "with MASTER_ADDR, NODE_RANK and JAX's coordinator set. Ctrl-C ends the job on\n"
    "every host. A lost connection does not: see `unstall attach` and `unstall stop`.\n"
    "\n"
    SSH_POD_HELP
    "\n"
    "  --env NAME[=VALUE]    set a variable, by default to its value here; repeatable\n"
    "  --conda-env NAME      activate this conda environment, or this prefix\n"
    "  --workdir DIR         start there (default: this directory's path, or else ~)\n"
    "  --docker-image IMAGE  run in a container of this image\n"
    "  --docker-container NAME\n"
    "                        give the container this name\n"
    "  --docker-run-flag FLAG\n"
    "                        one more word for `docker run`; repeatable\n"
    "\n"
    "  --detach              print the job's name and return, once it has started\n"
    "  --no-check            do not run `unstall check` first\n"
    "  --keep-going          when one host fails, leave the others running\n"
    "  --dry-run             print what would be done, and change nothing\n"
    FOLLOW_HELP
    "\n"
    LAUNCH_RECOVERY_HELP
    "  -h, --help            show this\n"
    "\n"
    "It passes on run's --run-dir, --port, --no-pod, --no-capture, --catalog,\n"
    "--no-flight-recorder, --metrics and --metrics-file, and accepts all of\n"
    "xla_dist's options.\n"
    "\n"
    "It ends with the status of the host that failed first; 124 is a stuck job that\n"
    "was ended, 125 a failure of its own, 126 a command that cannot be run, and 127\n"
    "one that is not found.\n"
    "\n"
    "Example: unstall launch --hosts 'node[1-4]' -- torchrun --nproc-per-node 8 a.py\n";
// clang-format on

static const struct option options[] = {
    {"env", required_argument, NULL, 'e'},
    {"conda-env", required_argument, NULL, 'c'},
    {"workdir", required_argument, NULL, 'w'},
    {"docker-image", required_argument, NULL, 'i'},
    {"docker-container", required_argument, NULL, 'o'},
    {"docker-run-flag", required_argument, NULL, 'g'},
    {"detach", no_argument, NULL, 'd'},
    {"no-check", no_argument, NULL, 'n'},
    {"keep-going", no_argument, NULL, 'K'},
    {"dry-run", no_argument, NULL, 'y'},
    {"no-fold", no_argument, NULL, 'f'},
    {"reconnect", required_argument, NULL, 'r'},
    {"help", no_argument, NULL, 'h'},
    POD_OPTIONS,
    LAUNCH_RECOVERY_OPTIONS,
    /* run's */
    {"run-dir", required_argument, NULL, 'D'},
    {"port", required_argument, NULL, 'p'},
    {"no-pod", no_argument, NULL, 'P'},
    {"no-capture", no_argument, NULL, 'N'},
    {"no-flight-recorder", no_argument, NULL, 'F'},
    METRICS_OPTIONS,
    /* xla_dist's */
    {"vm", required_argument, NULL, 'v'},
    {"restart-tpuvm-pod-server", no_argument, NULL, 'x'},
    {"tpuvm-server-port", required_argument, NULL, 'X'},
    /* Abbreviations that would otherwise be ambiguous */
    {"e", required_argument, NULL, 'e'},
    {"rec", required_argument, NULL, 'r'},
    POD_OPTION(0, "host"),
    POD_OPTION(0, "hos"),
    POD_OPTION(0, "ho"),
    {0},
};

struct launch_request {
    struct arena *arena;
    struct fleet_options pod;
    struct mission mission;
    struct recovery_choices recovery;
    const char *vms;
    bool no_pod, dry_run;
};

static const char *name_of(int option) {
    const struct option *entry = options;
    while (entry->val != option)
        entry++;
    return entry->name;
}

static int take_text(int option, const char **text) {
    if (!*optarg || *optarg == '-') {
        complain("--%s needs a value that does not begin with a hyphen", name_of(option));
        return -EINVAL;
    }
    *text = optarg;
    return 0;
}

static int take_run_option(struct launch_request *request, int option) {
    request->no_pod |= option == 'P';
    *LIST_PUSH(request->arena, request->mission.start.order.run_options) =
        arena_printf(request->arena, "--%s", name_of(option));
    return 0;
}

static int take_metrics(struct launch_request *request, int option) {
    *LIST_PUSH(request->arena, request->mission.start.order.run_options) =
        arena_printf(request->arena, "--%s=%s", name_of(option), optarg);
    return take_metrics_option(option, &(struct metrics_options){0});
}

static int take_docker_flag(struct launch_request *request) {
    bool switches = *optarg == '-' && !optarg[1 + strspn(optarg + 1, "dit")];
    if (text_equal(optarg, "--detach") || text_equal(optarg, "--detach=true") ||
        (switches && strchr(optarg, 'd'))) {
        complain("with --docker-run-flag=%s nothing could end the container; give --detach instead",
                 optarg);
        return -EINVAL;
    }
    *LIST_PUSH(request->arena, request->mission.start.order.docker_flags) = optarg;
    return 0;
}

static int take_port(struct launch_request *request) {
    int port;
    if (parse_port(optarg, &port) < 0)
        return -EINVAL;
    *LIST_PUSH(request->arena, request->mission.start.order.environment) =
        arena_printf(request->arena, "UNSTALL_PORT=%d", port);
    return 0;
}

static int take_option(struct launch_request *request, int option) {
    struct start *start = &request->mission.start;
    struct order *order = &start->order;
    switch (option) {
    case 'e':
        return parse_variable(request->arena, optarg, &order->environment);
    case 'c':
        return take_text(option, &order->conda_env);
    case 'w':
        return take_text(option, &order->directory);
    case 'i':
        return take_text(option, &order->docker_image);
    case 'o':
        return take_text(option, &order->docker_container);
    case 'g':
        return take_docker_flag(request);
    case 'd':
        request->mission.follow.purpose = PURPOSE_DETACH;
        start->detach = true;
        return 0;
    case 'n':
        start->check = false;
        return 0;
    case 'K':
        start->state.keep_going = true;
        return 0;
    case 'y':
        request->dry_run = true;
        return 0;
    case 'f':
        request->mission.fold = false;
        return 0;
    case 'r':
        return parse_duration("--reconnect", optarg, &request->mission.follow.reconnect);
    case 'D':
        order->run_dir = optarg;
        return 0;
    case 'N':
    case 'P':
    case 'F':
        return take_run_option(request, option);
    case OPTION_METRICS:
    case OPTION_METRICS_FILE:
        return take_metrics(request, option);
    case 'p':
        return take_port(request);
    case 'v':
        request->vms = arena_printf(request->arena, "%s%s,", request->vms ?: "", optarg);
        return 0;
    case 'x':
    case 'X':
        complain("--%s has no effect: it was for the XRT server, which PJRT does without",
                 name_of(option));
        return 0;
    default:
        if (option == '?' || take_pod_option(option, &request->pod) < 0)
            return -EINVAL;
        return take_launch_recovery_option(request->arena, option, &request->recovery,
                                           &request->mission);
    }
}

/* xla_dist's --vm names the machines that run the job, beside a TPU that runs none. */
static const char *take_vms(struct launch_request *request) {
    struct fleet_options *pod = &request->pod;
    if (pod->hosts)
        return "give only one of --hosts and --vm";
    if (pod->tpu && !environment_value(&request->mission.start.order.environment, "TPU_NAME"))
        *LIST_PUSH(request->arena, request->mission.start.order.environment) =
            arena_printf(request->arena, "TPU_NAME=%s", pod->tpu);
    pod->hosts = request->vms;
    pod->tpu = pod->zone = pod->project = NULL;
    return NULL;
}

static const char *find_conflict(const struct order *order) {
    if (!order->command.len)
        return "launch needs a command, as in `unstall launch --hosts a,b -- python train.py`";
    if (!order->docker_image && (order->docker_container || order->docker_flags.len))
        return "--docker-container and --docker-run-flag go with --docker-image";
    if (order->docker_image && order->conda_env)
        return "give only one of --docker-image and --conda-env";
    return NULL;
}

/* This directory by the name under which the user knows it, and then the same under each home. */
static string_list preferred_directories(struct arena *arena) {
    string_list paths = {0};
    SCOPED_FREE char *here = get_current_dir_name();
    const char *home = getenv("HOME");
    if (!here)
        return paths;
    *LIST_PUSH(arena, paths) = arena_strdup(arena, here);
    if (home && *home && text_starts(here, home) && here[strlen(home)] == '/')
        *LIST_PUSH(arena, paths) = arena_printf(arena, "~%s", here + strlen(home));
    return paths;
}

static int complete(struct launch_request *request) {
    struct arena *arena = request->arena;
    struct launch_record *record = &request->mission.record;
    struct order *order = &request->mission.start.order;
    const char *problem = find_conflict(order) ?: request->vms ? take_vms(request) : NULL;
    int named = problem ? 0 : names_a_launched_pod(&request->pod);
    if (named < 0)
        return named;
    if (!problem)
        problem = named ? launch_record_hosts(arena, record, &request->pod)
                        : "launch needs --hosts or --tpu; for this host alone, use `unstall run`";
    if (problem) {
        complain("%s", problem);
        return -EINVAL;
    }
    if (!order->directory && !order->docker_image)
        order->preferred = preferred_directories(arena);
    request->mission.follow.containers = order->docker_image != NULL;
    catalog_file_list catalogs = own_rows_files();
    FOR_EACH (file, catalogs)
        *LIST_PUSH(arena, order->catalogs) = file->text;
    record->command = request->mission.start.state.command = proc_command(arena, &order->command);
    return complete_launch_recovery(arena, &request->recovery, request->no_pod, &request->mission);
}

static int launch(struct arena *arena, struct mission *mission) {
    SCOPED_SESSION struct session session = {0};
    struct outcome outcome = mission_carry_out(arena, mission, &session);
    close_launched(&session, &mission->record, &outcome);
    if (mission->start.detach && !outcome.status)
        (void)print_text(arena_printf(arena, "%s\n", mission->record.job));
    return outcome.status;
}

static int rehearse(struct arena *arena, const struct mission *mission) {
    SCOPED_BUF struct buf text = {0};
    const char *problem = mission_rehearse(arena, mission, &text);
    if (problem)
        complain("%s", problem);
    return problem || print_result(&text, 0) ? WRAP_EXIT_FAILED : 0;
}

int command_launch(int argc, char **argv) {
    SCOPED_ARENA struct arena arena = {0};
    struct launch_request request = {
        &arena,
        .mission = {.start.check = true, .follow = {PURPOSE_LAUNCH, .grace = -1}, .fold = true}};
    for (int option; (option = next_option(argc, argv, options, true)) != -1;) {
        if (option == 'h')
            return print_text(help) == EXIT_FINE ? 0 : WRAP_EXIT_FAILED;
        if (take_option(&request, option) < 0)
            return WRAP_EXIT_FAILED;
    }
    request.mission.start.order.command = operands_of(&arena, argc, argv);
    if (complete(&request) < 0)
        return WRAP_EXIT_FAILED;
    return request.dry_run ? rehearse(&arena, &request.mission) : launch(&arena, &request.mission);
}
