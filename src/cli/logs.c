#include "cli/cli.h"

#include "base/clock.h"
#include "base/text.h"
#include "logs/gather.h"
#include "report/logs.h"
#include "report/report.h"

static const char help[] =
    "Usage: unstall logs [OPTION]... PATH...\n"
    "\n"
    "Names the first cause of a job's failure from its logs alone, or says that they\n"
    "cannot show it. A PATH is a file, a folder, or - for standard input. gzip, zstd\n"
    "and tar are unpacked. Give the logs of all ranks and hosts of one job together.\n"
    "\n"
    "  --json          print the verdict as one line of JSON\n"
    "  --catalog FILE  more messages, before the built-in ones\n"
    "  -h, --help      show this\n"
    "\n"
    "It exits 0 if nothing is wrong, 1 with a finding, and 2 if it cannot tell.\n"
    "\n"
    "Example: unstall logs slurm-4711.out\n";

static int judge(const string_list *paths, bool json) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf out = {0};
    SCOPED(logs_release) struct logs logs = {0};
    logs_gather(&logs, paths);
    FOR_EACH (trouble, logs.troubles)
        complain("%s", *trouble);
    if (!logs.count)
        complain("there is no log to judge");
    if (!logs.count && !json)
        return EXIT_UNSURE;

    struct log_verdict result = inquiry_judge(&arena, digester_finish(logs.digester), &logs.dumps);
    result.verdict.time = clock_wall();
    if (json) {
        FOR_EACH (trouble, logs.troubles)
            *LIST_PUSH(&arena, result.verdict.notes) = *trouble;
        report_logs_json(&out, &result);
    } else {
        report_logs_text(&out, &result, report_colour_wanted(isatty(STDOUT_FILENO)));
    }
    return print_result(&out, exit_status_of(result.verdict.state));
}

int command_logs(int argc, char **argv) {
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false;
    for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
        if (option != 'j')
            return option == 'h' ? print_text(help) : EXIT_UNSURE;
        json = true;
    }
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = operands_of(&arena, argc, argv);
    if (!paths.len && isatty(STDIN_FILENO)) {
        complain("logs needs a file or a folder; to paste a log, give - and end with Ctrl-D");
        return EXIT_UNSURE;
    }
    if (!paths.len)
        *LIST_PUSH(&arena, paths) = "-";
    return judge(&paths, json);
}
