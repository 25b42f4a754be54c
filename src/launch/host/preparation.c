#include "launch/host/preparation.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "handover/handover.h"
#include "launch/host/container.h"
#include "launch/host/surroundings.h"
#include "remote/program.h"
#include "remote/setting.h"
#include "wrap/wrap.h"

#include <string.h>
#include <sys/stat.h>

static const char *choose_directory(struct arena *arena, const struct order *order) {
    FOR_EACH (path, order->preferred)
        if (access(arena_printf(arena, "%s/.", setting_expand(arena, *path)), X_OK) == 0)
            return *path;
    return order->directory;
}

static const char *missing_script(const struct order *order) {
    FOR_EACH (word, order->command)
        if (text_ends(*word, ".py"))
            return access(*word, F_OK) < 0 ? *word : NULL;
    return NULL;
}

static int save_catalogs(struct arena *arena, struct preparation *preparation) {
    FOR_EACH (text, preparation->order.catalogs) {
        const char *path = arena_printf(arena, "%s/catalog%zu.txt", preparation->charge.dir.path,
                                        preparation->catalogs.len + 1);
        int error = file_replace(AT_FDCWD, path, *text, strlen(*text));
        if (error)
            return error;
        chmod(path, 0644); /* For a container's user. */
        *LIST_PUSH(arena, preparation->catalogs) = path;
    }
    return 0;
}

static int save_ledger(struct arena *arena, struct preparation *preparation) {
    const char *text = preparation->order.handover;
    if (!text)
        return 0;
    preparation->ledger = arena_printf(arena, "%s/" JOB_DIR_LEDGER, preparation->charge.dir.path);
    int error = file_replace(AT_FDCWD, preparation->ledger, text, strlen(text));
    chmod(preparation->ledger, 0666); /* For a container's user; no other can enter its folder. */
    return error;
}

static void link_run_dir(struct arena *arena, const struct preparation *preparation) {
    const char *path = preparation->order.run_dir;
    SCOPED_FREE char *here = getcwd(NULL, 0);
    if (path && *path != '/' && here)
        path = arena_printf(arena, "%s/%s", here, path);
    if (path && symlinkat(path, preparation->charge.dir.lock, JOB_DIR_RUN_LINK) < 0)
        return; /* Only a rescue would miss it. */
}

/* Gives what is wrong, or NULL. */
static const char *make_ready(struct arena *arena, struct preparation *preparation,
                              struct readiness *readiness) {
    const struct order *order = &preparation->order;
    struct charge *charge = &preparation->charge;
    /* First, while $HOME and $TMPDIR are those that a later errand will have. */
    int error = job_dir_make(arena, &charge->state, &charge->dir, &charge->spool);
    error = error ?: save_catalogs(arena, preparation) ?: save_ledger(arena, preparation);
    if (error)
        return arena_printf(arena, "cannot write to %s: %s", charge->dir.path, strerror(-error));
    if (order->docker_image)
        return container_prepare(arena, order, &charge->dir, &charge->state);

    const char *problem = NULL, *directory = choose_directory(arena, order);
    struct setting setting = {.environment = order->environment,
                              .conda_env = order->conda_env,
                              .directory = directory,
                              .command = order->command};
    error = setting_enter(arena, &setting, &problem);
    if (error == -ENOENT || error == -EACCES)
        readiness->status = error == -ENOENT ? WRAP_EXIT_NOT_FOUND : WRAP_EXIT_CANNOT_RUN;
    link_run_dir(arena, preparation);
    readiness->directory = text_clean_name(arena, directory);
    readiness->script = text_clean_name(arena, missing_script(order));
    return problem;
}

void preparation_make(struct arena *arena, const struct message *request,
                      struct preparation *preparation, struct readiness *ret) {
    *ret = (struct readiness){.status = WRAP_EXIT_FAILED};
    *preparation = (struct preparation){.charge = {.dir = JOB_DIR_CLOSED, .state = request->state}};
    struct job_state *state = &preparation->charge.state;
    state->schema = JOB_STATE_SCHEMA;
    state->phase = PHASE_MISSING;
    state->started = clock_wall();
    if (order_read(arena, request->payload, request->size, &preparation->order) < 0 ||
        !preparation->order.command.len || !job_name_valid(state->job)) {
        ret->problem = "the order is garbled";
        return;
    }
    ret->called_off = state->round && job_dir_any_called_off(state->job);
    ret->problem = text_clean_name(arena, make_ready(arena, preparation, ret));
    if (!ret->problem)
        surroundings_read(arena, request->first, request->next, ret);
}

static void append(struct arena *arena, string_list *list, const string_list *more) {
    FOR_EACH (item, *more)
        *LIST_PUSH(arena, *list) = *item;
}

static void compose_command(struct arena *arena, struct preparation *preparation) {
    const struct order *order = &preparation->order;
    struct charge *charge = &preparation->charge;
    string_list *words = &charge->arguments;
    SCOPED_FREE char *own = realpath("/proc/self/exe", NULL);
    const char *binary = "unstall";
    /* By its own name if it can, which is what ps then shows. */
    charge->program = own ? arena_strdup(arena, own) : "/proc/self/exe";
    if (order->docker_image) {
        string_list files = {0};
        *LIST_PUSH(arena, files) = binary = container_binary(arena, &charge->dir) ?: binary;
        append(arena, &files, &preparation->catalogs);
        *words = container_command(arena, order, &charge->dir, &charge->state, &charge->environment,
                                   &files, preparation->ledger);
        charge->program = words->at[0];
        charge->container = true;
    }
    *LIST_PUSH(arena, *words) = binary;
    *LIST_PUSH(arena, *words) = "run";
    append(arena, words, &order->run_options);
    if (order->run_dir)
        *LIST_PUSH(arena, *words) = arena_printf(arena, "--run-dir=%s", order->run_dir);
    FOR_EACH (path, preparation->catalogs)
        *LIST_PUSH(arena, *words) = arena_printf(arena, "--catalog=%s", *path);
    *LIST_PUSH(arena, *words) = "--";
    append(arena, words, &order->command);
}

int preparation_start(struct arena *arena, const struct message *request,
                      struct preparation *preparation) {
    struct charge *charge = &preparation->charge;
    struct order placed = {0};
    int error = order_read(arena, request->payload, request->size, &placed);
    if (error)
        return error;
    /* Python holds back what it prints to a pipe, and a job that hangs would never show it. */
    *LIST_PUSH(arena, charge->environment) =
        arena_printf(arena, "PYTHONUNBUFFERED=%s", getenv("PYTHONUNBUFFERED") ?: "1");
    append(arena, &charge->environment, &placed.environment);
    append(arena, &charge->environment, &preparation->order.environment);
    if (charge->state.setup) {
        charge->arguments = preparation->order.command;
        if ((error = spawn_find(arena, charge->arguments.at[0], &charge->program)))
            return error;
    } else {
        if (preparation->ledger)
            *LIST_PUSH(arena, charge->environment) =
                arena_printf(arena, LEDGER_FILE_VARIABLE "=%s", preparation->ledger);
        compose_command(arena, preparation);
    }

    FOR_EACH (port, request->ports) {
        int claim = surroundings_claim(*port);
        if (claim >= 0)
            *LIST_PUSH(arena, charge->claims) = claim;
    }
    error = supervisor_start(arena, charge);
    FOR_EACH (claim, charge->claims)
        close_fd(claim);
    return error;
}
