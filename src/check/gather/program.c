/* The command, the Python that it would use, and what is installed there. */
#include "check/gather/gather.h"

#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "model/lookup.h"
#include "model/mask.h"
#include "probe/hardware/sysfs.h"
#include "probe/imports.h"
#include "remote/program.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum { SCRIPT_LIMIT = 64 * 1024 };

/* A site's own start-up code may print too. */
#define ANSWER_MARK "\nunstall\n"
static const char question[] = "import sys; sys.stdout.write('\\nunstall\\n%s\\n%s\\n' % "
                               "(sys.version.split()[0], '\\n'.join(sys.path)))";

static const char *find_program(struct arena *arena, const char *name) {
    const char *path;
    return spawn_find(arena, name, &path) < 0 ? NULL : path;
}

/* Only such a program is ever run: "python", "python3.12", "python3.13t". */
static bool is_python(const char *path) {
    const char *name = text_basename(path);
    return text_starts(name, "python") &&
           strspn(name + strlen("python"), "0123456789.t") == strlen(name) - strlen("python");
}

static char *read_script(struct arena *arena, const char *path) {
    SCOPED_BUF struct buf text = {0};
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        (void)file_read(AT_FDCWD, path, SCRIPT_LIMIT, &text);
    return arena_strdup(arena, buf_text(&text));
}

static const char *find_python(struct arena *arena, const char *program) {
    if (is_python(program))
        return program;
    char *line = program ? read_script(arena, program) : NULL;
    if (line && text_starts(line, "#!")) {
        line[strcspn(line, "\r\n")] = '\0';
        for (const char *word; (word = strtok_r(line, "#! \t", &line));)
            if (is_python(word))
                return find_program(arena, word);
    }
    const char *python = find_program(arena, "python3");
    return python ? python : find_program(arena, "python");
}

/* Its version and then its search path, a line each; or NULL. */
static char *ask_python(struct arena *arena, const char *python, double seconds) {
    SCOPED_ANSWER struct program_answer answer = {0};
    (void)program_ask((const char *[]){python, "-B", "-c", question, NULL}, seconds, &answer);
    const char *mark = strstr(buf_text(&answer.out), ANSWER_MARK);
    return mark ? arena_strdup(arena, mark + strlen(ANSWER_MARK)) : NULL;
}

static release_list read_releases(struct arena *arena, char *folders) {
    SCOPED(imports_release) struct imports imports = {0};
    SCOPED(packages_release) struct packages packages = {0};
    string_list environment = {0};
    for (char **entry = environ; *entry; entry++)
        *LIST_PUSH(arena, environment) = *entry;
    imports_see_environment(&imports, &environment);
    /* Each package is seen where an import would find it first. */
    for (const char *folder; (folder = strtok_r(folders, "\n", &folders));) {
        release_list found = packages_in(&packages, 0, folder);
        FOR_EACH (release, found) {
            const struct table_row *row = packages_row(release->name);
            if (row)
                imports_see(&imports, arena_printf(arena, "%s/%s/", folder, row->cells.at[1]));
        }
    }
    return imports_resolve(arena, &imports, &packages, 0);
}

static void add_drivers(struct arena *arena, release_list *releases) {
    FOR_EACH_ROW (row, "driver-module", 2) {
        const char *module = arena_printf(arena, "/sys/module/%s", row->cells.at[0]),
                   *version = sysfs_text(arena, module, "version");
        if (version && !releases_find(releases, row->cells.at[1]))
            *LIST_PUSH(arena, *releases) =
                (struct release){.name = row->cells.at[1], .version = version};
    }
}

static void note_frameworks(struct arena *arena, const char *text, string_list *named) {
    while (*text) {
        size_t length = 0;
        while (isalnum((unsigned char)text[length]) || text[length] == '_')
            length++;
        const char *framework =
            length ? lookup_label("framework-word", arena_strndup(arena, text, length)) : NULL;
        if (framework && !string_list_has(named, framework))
            *LIST_PUSH(arena, *named) = framework;
        text += MAX(length, 1);
    }
}

static void read_command(struct arena *arena, const string_list *command, string_list *named) {
    FOR_EACH (word, *command) {
        note_frameworks(arena, text_basename(*word), named);
        if (text_ends(*word, ".py") || text_ends(*word, ".sh"))
            note_frameworks(arena, read_script(arena, *word), named);
    }
}

void gather_program(struct arena *arena, const struct order *order, void *record) {
    struct program_facts *facts = record;
    const string_list *command = &order->plan.command;
    facts->known = true;
    if (!order->plan.container) {
        const char *program = command->len ? find_program(arena, command->at[0]) : NULL,
                   *python = find_python(arena, program);
        char *answer =
            python ? ask_python(arena, python, HELPER_SHARE * order->plan.patience) : NULL;
        facts->python = mask_path(arena, python);
        facts->python_version = text_clean_name(arena, strsep(&answer, "\n"));
        if (answer)
            facts->releases = read_releases(arena, answer);
    }
    add_drivers(arena, &facts->releases);
    read_command(arena, command, &facts->named);
}
