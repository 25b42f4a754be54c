#include "cli/cli.h"

#include "base/linkage.h"
#include "base/text.h"
#include "check/check.h"
#include "cli/suggest.h"
#include "launch/host/errand.h"
#include "launch/message.h"
#include "probe/hardware/hardware.h"
#include "probe/native/native.h"
#include "remote/image.h"

#include <malloc.h>
#include <stdio.h>
#include <string.h>

extern const char data_licenses[];

static const char help[] =
    "Usage: unstall COMMAND [OPTION]...\n"
    "\n"
    "Says whether a distributed training job is stuck or only slow, which rank, which\n"
    "line, why, and what to do. It watches from outside; the job does not change.\n"
    "\n"
    "  run -- COMMAND...  run a job, and speak up if it hangs or fails\n"
    "  why [PID]...       diagnose a job that is already running\n"
    "  watch [PID]...     as run, for a job that is already running\n"
    "  top [PID]...       a live view of the ranks, and where their time goes\n"
    "  stacks [PID]...    show where every rank is\n"
    "  logs PATH...       diagnose a job that is gone, from its logs\n"
    "  report [PATH]...   write a run up as one HTML file, or as Markdown\n"
    "  compare A B        say why one run is slower than another, and what changed\n"
    "  check              find what would make a launch hang, on one host or a pod\n"
    "  launch -- COMMAND  run a job on every host of a pod\n"
    "  attach [JOB]       follow a launched job again\n"
    "  stop [JOB]         end a launched job on every host\n"
    "  explain [CAUSE]    read about a cause\n"
    "\n"
    "`unstall COMMAND --help` has each command's options.\n"
    "Any option but --recreate can be a variable: --run-dir is UNSTALL_RUN_DIR.\n"
    "--version prints the version, and --licenses the terms of what it contains.\n";

static const char *const names[] = {"run",     "why",     "watch",  "stacks", "logs",
                                    "report",  "check",   "launch", "attach", "stop",
                                    "explain", "compare", "top",    NULL};
static int (*const commands[])(int, char **) = {
    command_run,     command_why,     command_watch,  command_stacks, command_logs,
    command_report,  command_check,   command_launch, command_attach, command_stop,
    command_explain, command_compare, command_top};

/* What other tools call these things. */
static const struct {
    const char *word, *command;
} synonyms[] = {{"status", "why"},        {"diagnose", "why"}, {"dump", "stacks"},
                {"kill", "stop"},         {"cancel", "stop"},  {"start", "run"},
                {"monitor", "watch"},     {"diff", "compare"}, {"v", "--version"},
                {"version", "--version"}, {"help", "--help"}};

string_list commands_with_option(struct arena *arena, const char *name) {
    string_list found = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (enum_parse(option_names_of(arena, commands[i]).at, name) >= 0)
            *LIST_PUSH(arena, found) = names[i];
    return found;
}

static string_list guess_commands(struct arena *arena, const char *word) {
    string_list known = {0};
    for (const char *const *name = names; *name; name++)
        *LIST_PUSH(arena, known) = *name;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        *LIST_PUSH(arena, known) = synonyms[i].word;
    *LIST_PUSH(arena, known) = NULL;
    string_list close = closest_words(arena, word, known.at), guesses = {0};
    FOR_EACH (name, close)
        if (enum_parse(names, *name) >= 0)
            *LIST_PUSH(arena, guesses) = *name;
    for (size_t i = 0; close.len && !guesses.len && i < COUNT_OF(synonyms); i++)
        if (text_equal(synonyms[i].word, close.at[0]))
            *LIST_PUSH(arena, guesses) = synonyms[i].command;
    return guesses;
}

static int complain_of_command(const char *given) {
    SCOPED_ARENA struct arena arena = {0};
    const char *bare = given + strspn(given, "-");
    const char *word = arena_strndup(&arena, bare, strcspn(bare, "="));
    string_list owners = bare != given ? commands_with_option(&arena, word) : (string_list){0};
    string_list guesses = guess_commands(&arena, word);
    if (owners.len && !text_equal(word, "help"))
        complain("the command comes first, as in `unstall %s --%s`", owners.at[0], word);
    else if (guesses.len)
        complain("there is no command \"%s\"; did you mean %s?", given,
                 join_words(&arena, &guesses, "", "or"));
    else
        complain("there is no command \"%s\"; see `unstall --help`, or run a job with `unstall run "
                 "-- COMMAND`",
                 given);
    return EXIT_UNSURE;
}

/* Threads share one heap, since each of its own would keep its peak for good. Large buffers come
 * from there too: mapping and unmapping one for each process that is read costs more. */
static void tune_allocator(void) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    mallopt(M_TOP_PAD, 2 << 20);
}

int main(int argc, char **argv) {
    tune_allocator();
    const char *name = argc > 1 ? argv[1] : NULL;
    if (text_equal(name, IMAGE_HASH_ARGUMENT))
        return image_hash_main();
    if (text_equal(name, ERRAND_ARGUMENT) && argc == 4) {
        errand_begin(argv[2]);
        name = argv[3];
    }
    if (text_equal(name, SCOUT_ARGUMENT))
        return scout_main();
    if (text_equal(name, NATIVE_CHILD_ARGUMENT))
        return native_child_main();
    if (text_equal(name, HARDWARE_CHILD_ARGUMENT))
        return hardware_child_main();
    if (text_equal(name, CHECK_ERRAND_ARGUMENT))
        return check_errand_main();
    if (text_equal(name, LAUNCH_ERRAND_ARGUMENT))
        return launch_errand_main();
    if (text_equal(name, "--version"))
        return print_text(linked_statically() ? "unstall " UNSTALL_VERSION " (static)\n"
                                              : "unstall " UNSTALL_VERSION "\n");
    if (text_equal(name, "--licenses"))
        return print_text(data_licenses);
    if (text_equal(name, "help") && argc > 2) {
        argv[1] = argv[2];
        argv[2] = "--help";
        name = argv[1];
    }
    if (!name) {
        fputs(help, stderr);
        return EXIT_UNSURE;
    }
    if (text_equal(name, "--help") || text_equal(name, "-h") || text_equal(name, "help"))
        return print_text(help);

    int command = enum_parse(names, name);
    if (command >= 0) {
        optind = 2;
        return commands[command](argc, argv);
    }
    return complain_of_command(name);
}
