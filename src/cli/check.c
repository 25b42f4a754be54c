#include "cli/cli.h"

#include "base/text.h"
#include "check/check.h"
#include "pod/tpu_slice.h"
#include "report/report.h"

// clang-format off
static const char help[] =
    "Usage: unstall check [OPTION]... [-- COMMAND [ARG]...]\n"
    "\n"
    "Finds what would make a launch hang: names, ports, interfaces, versions,\n"
    "settings, chips, InfiniBand, limits and disks. With no hosts it checks this one.\n"
    "COMMAND is not run: it says which Python and framework the job would use.\n"
    "\n"
    POD_HELP
    "\n"
    "  --env NAME[=VALUE]    a variable that the job will be given; may be repeated\n"
    "  --conda-env NAME      the conda environment that it will run in\n"
    "  --workdir DIR         the directory that it will start in\n"
    "  --port N              where it will meet (default: MASTER_PORT, or 29500)\n"
    "  --timeout TIME        how long a host, or a read there, may take (default: 4s)\n"
    "  --json                print the result as one line of JSON\n"
    "  -h, --help            show this\n"
    "\n"
    "Exit status: 0 if nothing is wrong, 1 for a finding, 2 if it could not tell.\n";
// clang-format on

enum { MOST_PORTS = 16, LONGEST_TIMEOUT = 3600 };

struct settings {
    struct fleet_options pod;
    struct check_plan plan;
    bool json;
};

static int take_port(struct arena *arena, int_list *ports) {
    int port;
    if (parse_port(optarg, &port) < 0)
        return -EINVAL;
    if (ports->len == MOST_PORTS) {
        complain("--port may be given at most %d times", MOST_PORTS);
        return -EINVAL;
    }
    int_list_add(arena, ports, port);
    return 0;
}

static int take_option(struct arena *arena, int option, struct settings *settings) {
    struct check_plan *plan = &settings->plan;
    switch (option) {
    case 'e':
        return parse_variable(arena, optarg, &plan->environment);
    case 'c':
        plan->conda_env = optarg;
        return 0;
    case 'w':
        plan->directory = optarg;
        return 0;
    case 'p':
        return take_port(arena, &plan->ports);
    case 't':
        return parse_duration("--timeout", optarg, &plan->patience);
    case 'j':
        settings->json = true;
        return 0;
    default:
        return option == '?' ? -EINVAL : take_pod_option(option, &settings->pod);
    }
}

/* Where this host is one of several, says how to check them all. */
static void put_hint(struct arena *arena, struct buf *out) {
    const char *job = getenv("SLURM_JOB_ID"), *hint = NULL;
    int64_t nodes;
    struct tpu_slice slice;
    if (job && text_to_int(getenv("SLURM_JOB_NUM_NODES"), &nodes) == 0 && nodes > 1)
        hint = arena_printf(arena,
                            "of the allocation's %lld; for all, and the network between them: "
                            "`unstall check --slurm %s`",
                            (long long)nodes, text_clean_name(arena, job));
    else if (tpu_slice_find(arena, &slice) == 0 && slice.hosts.len > 1)
        hint = arena_printf(
            arena, "of the slice's %zu; for all, and the network between them: `unstall check %s`",
            slice.hosts.len,
            slice.name ? arena_printf(arena, "--tpu %s", text_clean_name(arena, slice.name))
            : getenv("KUBERNETES_SERVICE_HOST") ? "--kube JOB"
                                                : "--tpu NAME");
    buf_putc(out, '\n');
    report_paragraph(out, "  ", "  ",
                     hint ? arena_printf(arena, "This is only one host %s.", hint)
                          : "This is one host alone. For a pod and its network, give --hosts, "
                            "--tpu, --slurm or --kube.");
}

static int check(struct arena *arena, struct settings *settings, bool pod) {
    static const int statuses[] = {[CHECK_CLEAN] = EXIT_FINE,
                                   [CHECK_WARNS] = EXIT_FINDING,
                                   [CHECK_UNSURE] = EXIT_UNSURE,
                                   [CHECK_FAILS] = EXIT_FINDING};
    SCOPED(fleet_close) struct fleet *fleet = NULL;
    SCOPED_BUF struct buf out = {0};
    const char *problem;
    settings->plan.patience = MIN(settings->plan.patience, LONGEST_TIMEOUT);
    settings->pod.connect_seconds = check_connect_seconds(&settings->plan);
    if (pod && fleet_open(arena, &settings->pod, &fleet, &problem) < 0) {
        complain("%s", problem);
        return EXIT_UNSURE;
    }
    enum check_outcome outcome =
        check_run(fleet, &settings->plan, settings->json ? CHECK_JSON : CHECK_TABLE,
                  report_colour_wanted(isatty(STDOUT_FILENO)), &out);
    if (!pod && !settings->json)
        put_hint(arena, &out);
    return print_result(&out, statuses[outcome]);
}

int command_check(int argc, char **argv) {
    static const struct option options[] = {
        POD_OPTIONS,
        {"env", required_argument, NULL, 'e'},
        {"conda-env", required_argument, NULL, 'c'},
        {"workdir", required_argument, NULL, 'w'},
        {"port", required_argument, NULL, 'p'},
        {"timeout", required_argument, NULL, 't'},
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    SCOPED_ARENA struct arena arena = {0};
    struct settings settings = {0};
    for (int option; (option = next_option(argc, argv, options, true)) != -1;) {
        if (option == 'h')
            return print_text(help);
        if (take_option(&arena, option, &settings) < 0)
            return EXIT_UNSURE;
    }
    if (optind < argc && !text_equal(argv[optind - 1], "--")) {
        complain("check takes hosts after --hosts, and a command after --; what is \"%s\"?",
                 argv[optind]);
        return EXIT_UNSURE;
    }
    settings.plan.command = operands_of(&arena, argc, argv);
    int pod = names_a_pod(&settings.pod);
    return pod < 0 ? EXIT_UNSURE : check(&arena, &settings, pod);
}
