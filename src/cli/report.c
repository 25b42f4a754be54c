#include "cli/cli.h"

#include "base/chars.h"
#include "base/file.h"
#include "base/text.h"
#include "job/run_dir.h"
#include "model/signature.h"
#include "page/page.h"

#include <string.h>
#include <sys/stat.h>

static const char help[] =
    "Usage: unstall report [OPTION]... [PATH]...\n"
    "\n"
    "Writes what is known of a run as one HTML file, to show to a colleague. PATH is\n"
    "a run directory, a recording, or a job's logs; with none, it is the newest\n"
    "`unstall run`. The file needs no network, and secrets in it are masked.\n"
    "\n"
    "  -o, --output FILE  the file, or - for stdout (default: unstall-NAME.html)\n"
    "  --markdown         write text for an issue tracker; a FILE.md implies it\n"
    "  --catalog FILE     more rows on frameworks, before the built-in ones\n"
    "  -h, --help         show this\n"
    "\n"
    "It replaces an earlier report, and no other file. It exits 0 once the report is\n"
    "written, whatever the verdict, and else 2.\n"
    "\n"
    "Example: unstall report --markdown -o - slurm-4711.out\n";

/* One that needs no quoting in a shell. */
static const char *default_name(struct arena *arena, const char *name, bool markdown) {
    enum { LONGEST = 80 };
    char *stem = arena_printf(arena, "%.*s", LONGEST, name ? name : "");
    if (text_ends(stem, ".unstall"))
        *strrchr(stem, '.') = '\0';
    for (char *c = stem; *c; c++)
        if (!is_alnum(*c) && !strchr("._", *c))
            *c = '-';
    stem += strspn(stem, ".-");
    return arena_printf(arena, "unstall-%s.%s", *stem ? stem : "report", markdown ? "md" : "html");
}

/* -EEXIST if the file holds something else than a report. */
static int check_replaceable(int dir, const char *path) {
    char beginning[sizeof REPORT_SIGNATURE_STEM];
    ssize_t size = file_read_small(dir, path, beginning, sizeof beginning);
    if (size < 0)
        return (int)size;
    return !size || text_equal(beginning, REPORT_SIGNATURE_STEM) ? 0 : -EEXIST;
}

static int replace_report(int dir, const char *path, const void *bytes, size_t size) {
    struct stat status;
    bool exists = fstatat(dir, path, &status, 0) == 0;
    int error = exists ? check_replaceable(dir, path) : 0;
    if (error || (error = file_replace(dir, path, bytes, size)))
        return error;
    /* It is made to be shared. A file system without modes still has the report. */
    mode_t mask = umask(0);
    umask(mask);
    (void)fchmodat(dir, path, exists ? status.st_mode & ACCESSPERMS : DEFFILEMODE & ~mask, 0);
    return 0;
}

static int report(const string_list *paths, const char *output, bool markdown) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf text = {0};
    SCOPED(casefile_release) struct casefile casefile = {0};
    if (casefile_open(paths, &casefile, &text) < 0) {
        complain("%s", buf_text(&text));
        return EXIT_UNSURE;
    }
    FOR_EACH (problem, casefile.problems)
        complain("%s", *problem);
    buf_truncate(&text, 0);
    (markdown ? page_markdown : page_html)(&text, &casefile, UNSTALL_VERSION);
    if (text_equal(output, "-"))
        return print_result(&text, EXIT_FINE);

    output = output ? output : default_name(&arena, casefile.name, markdown);
    int error = save_result(output, &text, replace_report);
    if (error == -EEXIST)
        complain("%s is there already, and is not a report; choose another name with -o", output);
    else if (error)
        complain("cannot write %s: %s", output, strerror(-error));
    else
        complain("wrote %s (%s)", output, text_size(&arena, (double)text.len));
    return error ? EXIT_UNSURE : EXIT_FINE;
}

int command_report(int argc, char **argv) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"markdown", no_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *output = NULL;
    bool markdown = false;
    for (int option; (option = next_option(argc, argv, options, false)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? print_text(help) : EXIT_UNSURE;
        output = option == 'o' ? optarg : output;
        markdown |= option == 'm';
    }
    if (output && !*output) {
        complain("--output needs a file's name, or - for stdout");
        return EXIT_UNSURE;
    }
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = operands_of(&arena, argc, argv);
    if (!paths.len && run_dir_newest(&arena, LIST_PUSH(&arena, paths)) < 0) {
        complain("no run is kept in %s; name a run directory, a recording or logs", *paths.at);
        return EXIT_UNSURE;
    }
    return report(&paths, output, markdown || text_ends(output, ".md"));
}
