#include "cli/cli.h"

#include "cli/appointment.h"
#include "cli/metrics_options.h"
#include "handover/handover.h"
#include "job/flight_setup.h"
#include "job/run_dir.h"
#include "job/watcher.h"
#include "pod/host_list.h"
#include "pod/mistakes.h"

#include <stdio.h>
#include <string.h>

// clang-format off
static const char help[] =
    "Usage: unstall run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "\n"
    "Runs a job unchanged and watches it. If it hangs or fails, a verdict goes to\n"
    "stderr: which rank, which line, why, and what to do. The job is ended only if\n"
    "you ask. Start one on each host of a pod, or for each task, and they act as one.\n"
    "\n"
    "  --run-dir DIR         where to keep events, output and recordings (default: a\n"
    "                        new directory in $XDG_STATE_HOME/unstall/runs)\n"
    "  --hosts LIST|FILE     the job's hosts, where its environment names neither\n"
    "                        them nor a coordinator (default: $UNSTALL_HOSTS)\n"
    "  --port PORT           where the hosts' watchers meet (default: $UNSTALL_PORT,\n"
    "                        or 29411); their secret is $UNSTALL_TOKEN, if set\n"
    "  --no-pod              watch only this host's part of the job\n"
    "  --no-capture          leave stdout and stderr alone, for full-screen programs\n"
    "  --no-flight-recorder  do not set the variables that switch PyTorch's Flight\n"
    "                        Recorder on\n"
    METRICS_HELP
    "  --catalog FILE        more rows on frameworks, before the built-in ones\n"
    "  -h, --help            show this\n"
    "\n"
    RECOVERY_HELP
    "\n"
    "It ends as the job does, with its status or by its signal; 124 is a stuck job\n"
    "that it has ended, 125 a failure of its own, 126 a command that cannot be run,\n"
    "and 127 one that is not found.\n"
    "\n"
    "Example: unstall run --restart 3 -- torchrun --nproc-per-node 8 train.py\n";
// clang-format on

/* As the user gave them. */
struct choices {
    const char *directory, *hosts, *port;
    struct recovery_choices recovery;
    bool no_capture, no_flight_recorder, no_pod;
};

static struct stewardship_settings stewardship;
static struct metrics_options metrics;
static char *const *command;

static void watch(struct wrap_link *link) {
    watcher_watch(link, command, &metrics);
    flight_setup_tidy(wrap_keeper(link));
}

static void serve(struct wrap_post *post) {
    stewardship_serve(post, &stewardship);
}

/* The list is read here and once, since it may be a pipe, or a file that the job replaces. */
static int read_hosts(struct arena *arena, const char *value, const char **ret) {
    SCOPED_BUF struct buf names = {0};
    const char *problem;
    host_list hosts = {0};
    if (value && host_list_load(arena, value, &hosts, &problem) < 0) {
        complain("--hosts: %s", problem);
        return -EINVAL;
    }
    FOR_EACH (host, hosts)
        buf_printf(&names, "%s,", host->name);
    *ret = arena_strdup(arena, names.data);
    return 0;
}

static int choose_pod(struct arena *arena, const struct choices *choices,
                      struct watcher_settings *settings) {
    if (choices->no_pod && (choices->hosts || choices->port)) {
        complain("--no-pod leaves no use for %s", choices->hosts ? "--hosts" : "--port");
        return -EINVAL;
    }
    settings->pod = !choices->no_pod;
    if (!settings->pod)
        return 0;
    int error = read_hosts(arena, choices->hosts, &settings->hosts);
    return error || !choices->port ? error : parse_port(choices->port, &settings->port);
}

int command_run(int argc, char **argv) {
    static const struct option options[] = {
        {"run-dir", required_argument, NULL, 'd'},
        RECOVERY_OPTIONS,
        METRICS_OPTIONS,
        {"hosts", required_argument, NULL, 'H'},
        {"port", required_argument, NULL, 'p'},
        {"no-pod", no_argument, NULL, 'P'},
        {"no-capture", no_argument, NULL, 'n'},
        {"no-flight-recorder", no_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct choices choices = {0};
    for (int option; (option = next_option(argc, argv, options, true)) != -1;) {
        if (option == 'h')
            return print_text(help) == EXIT_FINE ? 0 : WRAP_EXIT_FAILED;
        if (option == '?' || take_recovery_option(option, &choices.recovery) < 0 ||
            take_metrics_option(option, &metrics) < 0)
            return WRAP_EXIT_FAILED;
        choices.directory = option == 'd' ? optarg : choices.directory;
        choices.hosts = option == 'H' ? optarg : choices.hosts;
        choices.port = option == 'p' ? optarg : choices.port;
        choices.no_pod |= option == 'P';
        choices.no_capture |= option == 'n';
        choices.no_flight_recorder |= option == 'f';
    }
    command = argv + optind;
    /* After the options, so that a watcher that starts again has the user's catalog rows. */
    wrap_resume(argv, watch);
    if (optind == argc) {
        complain("run needs a command, as in `unstall run -- python train.py`");
        return WRAP_EXIT_FAILED;
    }

    static struct arena arena; /* wrap_run never returns. */
    struct watcher_settings settings = {.limits = choices.recovery.limits};
    if (complete_recovery_choices(&choices.recovery) < 0 ||
        choose_pod(&arena, &choices, &settings) < 0)
        return WRAP_EXIT_FAILED;
    bool stewarded = wants_steward(&choices.recovery);
    if (stewarded && appoint_steward(&arena, &choices.recovery, &settings, argv, &stewardship) < 0)
        return WRAP_EXIT_FAILED;
    const char *directory;
    int error = run_dir_create(&arena, choices.directory, &directory);
    bool disk_full = error == -ENOSPC || error == -EDQUOT;
    if (error && choices.directory && !disk_full) {
        complain("cannot use %s as the run directory: %s", directory, strerror(-error));
        return WRAP_EXIT_FAILED;
    }
    if (error)
        complain("cannot make %s: %s. The job is watched, but nothing is kept.", directory,
                 strerror(-error));
    const char *notice = mistake_notice(&arena, argv, optind);
    if (notice)
        fprintf(stderr, "unstall: %s\n", notice);
    stewardship.directory = settings.directory = error ? NULL : directory;
    if (!choices.no_flight_recorder)
        flight_setup(settings.directory, command);
    /* Jobs print their environment, and send it to experiment trackers. And an unstall within the
     * job must not write where we do. */
    static const char *const withheld[] = {"UNSTALL_TOKEN",
                                           "UNSTALL_RUN_DIR",
                                           "UNSTALL_METRICS",
                                           "UNSTALL_METRICS_FILE",
                                           LEDGER_FILE_VARIABLE,
                                           RECREATABLE_VARIABLE,
                                           NULL};
    struct wrap_options wrap = {.argv = argv,
                                .command = command,
                                .capture = !choices.no_capture,
                                .withheld = withheld,
                                .note = watcher_note(&arena, &settings),
                                .watch = watch,
                                .steward = stewarded ? serve : NULL,
                                .once =
                                    !stewardship.terms.restarts && !stewardship.terms.recreatable};
    wrap_run(&wrap);
}
