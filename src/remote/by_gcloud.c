/* A Cloud TPU's workers. `gcloud compute tpus tpu-vm ssh` hands its standard streams to ssh when it
 * is given one worker. But it takes seconds and several API calls to start, and stays in memory, so
 * for a large pod it is only asked which ssh commands it would run. */
#include "remote/answer.h"

#include "base/text.h"
#include "pod/self.h"
#include "remote/tool.h"

#include <string.h>

enum { FEW_WORKERS = 8, GCLOUD_FAN_OUT = 16 };
static const double GCLOUD_PATIENCE = 180;

static string_list gcloud(struct arena *arena, const struct fleet_options *options,
                          const char *verb, const char *name) {
    string_list words = {0};
    WORDS_ADD(arena, &words, "gcloud", "compute", "tpus", "tpu-vm", verb, name,
              word_flag(arena, "--zone", options->zone),
              word_flag(arena, "--project", options->project), "--quiet");
    return words;
}

static string_list gcloud_ssh(struct arena *arena, const struct fleet_options *options,
                              const char *worker, const char *command) {
    string_list words = gcloud(arena, options, "ssh", options->tpu);
    WORDS_ADD(arena, &words, word_flag(arena, "--worker", worker),
              word_flag(arena, "--command", command), options->internal_ip ? "--internal-ip" : NULL,
              word_flag(arena, "--ssh-key-file", options->ssh_key));
    /* gcloud splits an --ssh-flag at its spaces, and leaves alone what follows `--`. */
    string_list settings = ssh_settings(arena, options), whole = {0};
    if (options->ssh_config)
        WORDS_ADD(arena, &settings, arena_printf(arena, "-F%s", options->ssh_config));
    FOR_EACH (setting, settings)
        if (strchr(*setting, ' '))
            WORDS_ADD(arena, &whole, whole.len ? NULL : "--", *setting);
        else
            WORDS_ADD(arena, &words, word_flag(arena, "--ssh-flag", *setting));
    words_add(arena, &words, whole.at, whole.len);
    return words;
}

/* A worker has one endpoint for each of its networks, and the first is its own. */
static int read_workers(struct arena *arena, const char *name, const json_t *node,
                        struct routes *routes, const char **ret_problem) {
    const char *state = answer_text(arena, node, "state");
    if (state && !text_equal(state, "READY")) {
        *ret_problem =
            arena_printf(arena, "the TPU %s is %s, so its workers cannot be reached", name, state);
        return -EHOSTDOWN;
    }
    const json_t *endpoints = json_object_get(node, "networkEndpoints");
    size_t networks = MAX(json_array_size(json_object_get(node, "networkConfigs")), 1);
    for (size_t i = 0; i < json_array_size(endpoints); i += networks) {
        const char *address = answer_text(arena, json_array_get(endpoints, i), "ipAddress");
        if (!address) {
            *ret_problem =
                arena_printf(arena, "worker %zu of %s has no address", i / networks, name);
            return -EBADMSG;
        }
        LIST_PUSH(arena, routes->list)->host =
            (struct fleet_host){arena_printf(arena, "worker-%zu", i / networks), address,
                                !text_starts(address, "127.") && self_has_address(address, false)};
    }
    return 0;
}

/* gcloud prints the words of each command with only spaces between, so this fails where a path has
 * one: a word is then left over that is neither an option nor the host. */
static bool read_command(struct arena *arena, char *line, string_list *ret) {
    string_list words = {0};
    size_t plain = 0;
    for (const char *word; (word = strsep(&line, " ")) && !text_equal(word, "--");) {
        const char *before = words.len ? words.at[words.len - 1] : NULL;
        plain += *word != '-' && !text_equal(before, "-o") && !text_equal(before, "-i");
        WORDS_ADD(arena, &words, word);
    }
    if (plain != 2 || !text_equal(text_basename(words.at[0]), "ssh") ||
        !text_equal(line, "exec sh"))
        return false;
    WORDS_ADD(arena, &words, "--", line);
    *ret = words;
    return true;
}

static bool use_plain_ssh(struct arena *arena, const struct fleet_options *options,
                          struct routes *routes) {
    SCOPED_BUF struct buf output = {0};
    string_list query = gcloud_ssh(arena, options, "all", "exec sh");
    if (string_list_has(&query, "--"))
        return false;
    WORDS_ADD(arena, &query, "--dry-run");
    const char *problem;
    if (tool_capture(arena, &query, routes->environment, routes->wake_fd, &output, &problem) < 0)
        return false;
    char *lines = arena_strdup(arena, buf_text(&output));
    FOR_EACH (route, routes->list)
        if (!read_command(arena, strsep(&lines, "\n"), &route->command))
            return false;
    return true;
}

/* The first login makes gcloud's key and sends it to every worker, which many must not do at once,
 * and a dry run does not do at all. If it fails, each worker's own connection will say why. */
static void log_in_once(struct arena *arena, const struct fleet_options *options,
                        const struct routes *routes) {
    SCOPED_BUF struct buf output = {0};
    string_list command = gcloud_ssh(arena, options, "0", "true");
    const char *problem;
    (void)tool_capture(arena, &command, routes->environment, routes->wake_fd, &output, &problem);
}

static bool has_key(struct arena *arena, const struct fleet_options *options) {
    const char *home = getenv("HOME");
    return options->ssh_key ||
           (home && access(arena_printf(arena, "%s/.ssh/google_compute_engine", home), F_OK) == 0);
}

const char *fleet_tpu_name(const char *tpu) {
    const char *at = strchr(tpu, '@');
    return at ? at + 1 : tpu;
}

int routes_by_gcloud(struct arena *arena, const struct fleet_options *given, struct routes *routes,
                     const char **ret_problem) {
    const char *name = fleet_tpu_name(given->tpu);
    if (!*name || *name == '-') {
        *ret_problem = arena_printf(arena, "\"%s\" is not the name of a TPU", given->tpu);
        return -EINVAL;
    }
    json_auto_t *node = NULL;
    string_list describe = gcloud(arena, given, "describe", name);
    WORDS_ADD(arena, &describe, "--format=json");
    int error = answer_get(arena, routes, &describe, &node, ret_problem);
    if (error || (error = read_workers(arena, name, node, routes, ret_problem)))
        return error;

    struct fleet_options options = *given;
    size_t others = 0;
    FOR_EACH (route, routes->list) {
        options.internal_ip |= route->host.local;
        route->host.local &= name == given->tpu;
        others += !route->host.local;
    }
    if (others > FEW_WORKERS || (others > 1 && !has_key(arena, &options)))
        log_in_once(arena, &options, routes);
    if (others > FEW_WORKERS && use_plain_ssh(arena, &options, routes))
        return 0;
    routes->fan_out = GCLOUD_FAN_OUT;
    routes->patience = GCLOUD_PATIENCE;
    for (size_t i = 0; i < routes->list.len; i++)
        routes->list.at[i].command =
            gcloud_ssh(arena, &options, arena_printf(arena, "%zu", i), "exec sh");
    return 0;
}
