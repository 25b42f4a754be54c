#include "cli/cli.h"

#include "base/signals.h"
#include "cli/metrics_options.h"
#include "job/follower.h"
#include "job/run_dir.h"

#include <string.h>

// clang-format off
static const char help[] =
    "Usage: unstall watch [OPTION]... [PID]...\n"
    "\n"
    "Watches a job that is already running, as `run` would have, until it ends. PID\n"
    "is any process of the job, or its launcher; with none, your one job on this host\n"
    "is found. Verdicts go to stdout. Ctrl-C ends the watch, and never the job.\n"
    "\n"
    "  --json                print every event as one line of JSON\n"
    "  --quiet               print only alarms, and their end\n"
    "  --exact               the job is these processes and their descendants; do not\n"
    "                        look for their launcher or their peers\n"
    "  --run-dir DIR         where to keep events, output and recordings (default: a\n"
    "                        new directory in $XDG_STATE_HOME/unstall/runs)\n"
    "  --stall-timeout TIME  how long a wait may last when nothing proves it hopeless\n"
    "                        (default: learned from the job, 45s at least)\n"
    "  --max-step-time TIME  a step that takes longer is stuck, even if it works\n"
    "  --max-startup TIME    so is a job that has not begun its steps by then\n"
    METRICS_HELP
    "  --catalog FILE        more rows on frameworks, before the built-in ones\n"
    "  -h, --help            show this\n"
    "\n"
    "Exit status: 0 if the job ended with nothing wrong in sight, 1 if it failed or\n"
    "ended under a finding, 2 if that could not be told or it could not be watched.\n";
// clang-format on

struct settings {
    bool json, quiet, exact;
    const char *directory;
    struct time_limits limits;
    struct metrics_options metrics;
};

/* Complains and gives NULL unless there is exactly one. */
static const struct subject *find_job(struct arena *arena, int argc, char **argv, bool exact) {
    subject_list subjects = {0};
    if (exact && optind == argc) {
        complain("--exact needs a process id");
        return NULL;
    }
    int error = exact ? find_exact_subject(arena, argc, argv, &subjects)
                      : find_subjects(arena, argc, argv, 0, &subjects);
    return error || !is_one_job("watch", &subjects) ? NULL : subjects.at;
}

/* Only a directory that the user has named is worth failing for. */
static int make_directory(struct arena *arena, const char *wanted, const char **ret) {
    const char *path;
    int error = run_dir_create(arena, wanted, &path);
    if (error && wanted) {
        complain("cannot use %s as the run directory: %s", path, strerror(-error));
        return error;
    }
    if (error)
        complain("cannot make %s: %s. The job is watched, but nothing is kept.", path,
                 strerror(-error));
    *ret = error ? NULL : path;
    return 0;
}

static int follow(int argc, char **argv, const struct settings *settings) {
    SCOPED_ARENA struct arena arena = {0};
    struct follower_options options = {.exact = settings->exact,
                                       .limits = settings->limits,
                                       .metrics = settings->metrics,
                                       .style = settings->json    ? JOURNAL_JSON
                                                : settings->quiet ? JOURNAL_ALARMS
                                                                  : JOURNAL_STATES};
    const struct subject *subject = find_job(&arena, argc, argv, settings->exact);
    if (!subject || make_directory(&arena, settings->directory, &options.directory) < 0)
        return EXIT_UNSURE;
    options.roots = subject->job.roots;
    options.command = subject->job.command;
    options.serve = !subject->watcher; /* The older watcher has the longer history. */
    if (options.style == JOURNAL_STATES)
        complain("watching job %d: %s", options.roots.at[0], subject->job.command);

    struct follower_outcome outcome;
    int error = follower_follow(&options, &outcome);
    if (error)
        complain("cannot watch: %s", strerror(-error));
    else if (outcome.signal)
        signals_die_of(outcome.signal);
    return error || outcome.signal ? EXIT_UNSURE : exit_status_of(outcome.state);
}

static int take_limit(int option, struct time_limits *limits) {
    switch (option) {
    case 't':
        return parse_duration("--stall-timeout", optarg, &limits->stall_timeout);
    case 's':
        return parse_duration("--max-step-time", optarg, &limits->max_step_time);
    case 'u':
        return parse_duration("--max-startup", optarg, &limits->max_startup);
    default:
        return 0;
    }
}

int command_watch(int argc, char **argv) {
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"quiet", no_argument, NULL, 'q'},
        {"exact", no_argument, NULL, 'e'},
        {"run-dir", required_argument, NULL, 'd'},
        {"stall-timeout", required_argument, NULL, 't'},
        {"max-step-time", required_argument, NULL, 's'},
        {"max-startup", required_argument, NULL, 'u'},
        METRICS_OPTIONS,
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct settings settings = {0};
    for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
        if (option == 'h')
            return print_text(help);
        if (option == '?' || take_limit(option, &settings.limits) < 0 ||
            take_metrics_option(option, &settings.metrics) < 0)
            return EXIT_UNSURE;
        settings.json |= option == 'j';
        settings.quiet |= option == 'q';
        settings.exact |= option == 'e';
        settings.directory = option == 'd' ? optarg : settings.directory;
    }
    return follow(argc, argv, &settings);
}
