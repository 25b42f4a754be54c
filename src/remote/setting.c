#include "remote/setting.h"

#include "base/spawn.h"
#include "base/text.h"
#include "remote/program.h"

#include <string.h>

static const double SHELL_PATIENCE = 120; /* conda is slow on a cold network file system. */

/* Start-up files may print anything, so the environment follows a mark. */
#define MARK "unstall-environment"
#define PRINT_ENVIRONMENT "printf '\\0" MARK "\\0'; exec /usr/bin/env -0"

/* data/activation */
extern const char data_activation[];

const char *setting_expand(struct arena *arena, const char *path) {
    bool at_home = text_equal(path, "~") || text_starts(path, "~/");
    return at_home ? arena_printf(arena, "%s%s", getenv("HOME") ?: "", path + 1) : path;
}

static void export_one(const char *assignment) {
    const char *equals = strchr(assignment, '=');
    SCOPED_FREE char *name = equals ? strndup(assignment, (size_t)(equals - assignment)) : NULL;
    if (name)
        setenv(name, equals + 1, true);
}

void setting_export(const string_list *environment) {
    FOR_EACH (assignment, *environment)
        export_one(*assignment);
}

/* Takes over the environment that bash has after its start-up files, or conda's, or both. */
static int adopt_from_shell(const char *conda_env, bool login) {
    static const char mark[] = "\0" MARK;
    SCOPED_BUF struct buf script = {0};
    buf_printf(&script, "%s\n%s", conda_env ? data_activation : "", PRINT_ENVIRONMENT);
    const char *arguments[] = {"/bin/bash", login ? "-lc" : "-c", script.data, "bash", conda_env,
                               NULL};
    SCOPED_ANSWER struct program_answer answer = {0};
    int status = program_ask(arguments, SHELL_PATIENCE, &answer);
    const char *at = memmem(buf_text(&answer.out), answer.out.len, mark, sizeof mark);
    if (status || !at)
        return status < 0 ? status : -ESRCH;
    clearenv();
    for (at += sizeof mark; at < answer.out.data + answer.out.len; at += strlen(at) + 1)
        export_one(at);
    return 0;
}

static int find_command(struct arena *arena, const struct setting *setting) {
    const char *path;
    setting_export(&setting->environment);
    return setting->command.len ? spawn_find(arena, setting->command.at[0], &path) : 0;
}

static int activate(struct arena *arena, const struct setting *setting, const char **ret_problem) {
    const char *wanted = setting_expand(arena, setting->conda_env);
    int error = adopt_from_shell(wanted, false);
    if (error == -ESRCH)
        error = adopt_from_shell(wanted, true);
    if (error == -ESRCH)
        *ret_problem = arena_printf(arena, "there is no conda environment %s", setting->conda_env);
    else if (error)
        *ret_problem = arena_printf(arena, "cannot activate %s with /bin/bash: %s",
                                    setting->conda_env, strerror(-error));
    return error ? -EINVAL : 0;
}

int setting_enter(struct arena *arena, const struct setting *setting, const char **ret_problem) {
    if (setting->container)
        return 0;
    if (setting->directory && chdir(setting_expand(arena, setting->directory)) < 0) {
        *ret_problem = arena_printf(arena, "cannot work in %s: %s", setting->directory,
                                    strerror(-last_error()));
        return -EINVAL;
    }
    if (setting->conda_env && activate(arena, setting, ret_problem) < 0)
        return -EINVAL;

    int error = find_command(arena, setting);
    if (error == -ENOENT && !setting->conda_env && adopt_from_shell(NULL, true) == 0)
        error = find_command(arena, setting);
    if (error)
        *ret_problem = arena_printf(arena, "cannot run '%s': %s", setting->command.at[0],
                                    error == -ENOENT ? "command not found" : strerror(-error));
    SCOPED_FREE char *directory = getcwd(NULL, 0);
    if (directory)
        setenv("PWD", directory, true);
    return error;
}
