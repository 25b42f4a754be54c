/* Reads a command's options, and says what is wrong with one that it does not have. */
#include "cli/cli.h"

#include "base/text.h"
#include "cli/option_variables.h"
#include "cli/own_rows.h"
#include "cli/suggest.h"

#include <string.h>

enum { CATALOG = 0x100 }; /* Every command has this option, and it is dealt with here. */

/* Where next_option puts a command's options instead of reading any, or NULL. */
static struct survey {
    struct arena *arena;
    string_list names;
} * survey;

string_list option_names_of(struct arena *arena, int (*command)(int, char **)) {
    struct survey own = {arena, {0}};
    survey = &own;
    command(2, (char *[]){"unstall", "", NULL});
    survey = NULL;
    return own.names;
}

/* A later row with the same value is only another spelling. */
static const struct option *true_option(const struct option *options, int value) {
    while (options->val != value)
        options++;
    return options;
}

static void complain_of_option(const char *command, const char *given,
                               const struct option *options) {
    SCOPED_ARENA struct arena arena = {0};
    const char *bare = given + strspn(given, "-");
    const char *name = arena_strndup(&arena, bare, strcspn(bare, "="));
    bool two_dashes = bare == given + 2 && *name;
    given = arena_strndup(&arena, given, strcspn(given, "=")); /* Its value may be a secret. */
    string_list names = {0}, begun = {0};
    do {
        *LIST_PUSH(&arena, names) = options->name;
        if (options->name && two_dashes && text_starts(options->name, name))
            *LIST_PUSH(&arena, begun) = options->name;
    } while (options++->name);
    if (begun.len == 1) {
        complain("--%s takes no value", begun.at[0]);
        return;
    }
    if (begun.len) {
        complain("--%s could be %s", name, join_words(&arena, &begun, "--", "or"));
        return;
    }
    const char *usual = usual_spelling(&arena, name);
    string_list guesses = closest_words(&arena, name, names.at), owners = {0};
    if (enum_parse(names.at, usual) < 0)
        owners = commands_with_option(&arena, usual);
    const char *advice = "";
    if (owners.len)
        advice = arena_printf(&arena, "; it is for %s", join_words(&arena, &owners, "", "and"));
    if (guesses.len)
        advice = arena_printf(&arena, "%s; did you mean %s?", advice,
                              join_words(&arena, &guesses, "--", "or"));
    if (!*advice)
        advice = arena_printf(&arena, "; see `unstall %s --help`", command);
    complain("%s has no option %s%s", command, given, advice);
}

typedef LIST(struct option) option_list;

/* The command's options with --catalog, and the same without other spellings. */
static void list_options(struct arena *arena, const struct option *options, option_list *ret_all,
                         option_list *ret_true) {
    for (; options->name; options++)
        *LIST_PUSH(arena, *ret_all) = *options;
    *LIST_PUSH(arena, *ret_all) = (struct option){"catalog", required_argument, NULL, CATALOG};
    FOR_EACH (option, *ret_all)
        if (true_option(ret_all->at, option->val) == option)
            *LIST_PUSH(arena, *ret_true) = *option;
    *LIST_PUSH(arena, *ret_all) = *LIST_PUSH(arena, *ret_true) = (struct option){0};
}

/* Only --help and --output have short forms. -output is a slip, and not a file named utput. */
static const char *short_options(const struct option *options, const char *given, bool in_order) {
    while (options->name && !text_equal(options->name, "output"))
        options++;
    return options->name && !text_starts(given, "-output") ? (in_order ? "+:ho:" : ":ho:")
                                                           : (in_order ? "+:h" : ":h");
}

static int read_option(int argc, char **argv, const struct option *all,
                       const struct option *options, bool in_order) {
    /* Within a word such as -xy getopt does not say where it is, so that is found beforehand. */
    const char *given = "";
    for (int i = argc; i-- > optind;)
        if (argv[i][0] == '-' && argv[i][1])
            given = argv[i];
    /* getopt is given the line from the command's name on, so that it never moves that name. */
    optind--;
    opterr = 0;
    int option =
        getopt_long(argc - 1, argv + 1, short_options(options, given, in_order), all, NULL);
    optind++;
    if (option == 'h' && given[1] == 'h' && !text_starts("-help", given)) /* -hosts */
        option = '?';
    if (option == ':')
        complain("%s needs a value", given);
    else if (option == '?')
        complain_of_option(argv[1], given, options);
    return option == ':' ? '?' : option;
}

string_list operands_of(struct arena *arena, int argc, char *const *argv) {
    string_list operands = {0};
    for (int i = optind; i < argc; i++)
        *LIST_PUSH(arena, operands) = argv[i];
    return operands;
}

int next_option(int argc, char **argv, const struct option *options, bool in_order) {
    static struct arena arena; /* A process has one command line. */
    static struct command_line line;
    static bool line_is_read;
    option_list all = {0}, own = {0};
    list_options(&arena, options, &all, &own);
    if (survey) {
        FOR_EACH (option, own)
            *LIST_PUSH(survey->arena, survey->names) = option->name;
        return '?';
    }
    while (!line_is_read) {
        int option = read_option(argc, argv, all.at, own.at, in_order);
        if (option == '?')
            return option;
        if (option == CATALOG) {
            own_rows_add(optarg);
        } else if (option != -1) {
            *LIST_PUSH(&arena, line.given) = true_option(all.at, option)->name;
            return option;
        } else {
            line_is_read = true;
            line.command = argv[1];
            line.options = own.at;
            line.operands = operands_of(&arena, argc, argv);
            own_rows_load();
            if (option_variables_choose(&line) < 0)
                return '?';
        }
    }
    return option_variables_next();
}
