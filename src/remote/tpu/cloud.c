#include "remote/tpu/cloud.h"

#include "base/text.h"
#include "remote/tool.h"
#include "remote/tpu/complaint.h"

#include <string.h>

/* gcloud itself waits 30 minutes for an operation. */
static const double QUESTION_SECONDS = 90, CHANGE_SECONDS = 35 * 60;

/* They become words of commands and parts of a file's name. A project may be DOMAIN:NAME. */
static bool is_name(const char *text) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:";
    return *text && *text != '-' && *text != '.' && !text[strspn(text, allowed)];
}

static int check_names(struct cloud *cloud) {
    const char *names[] = {cloud->name, cloud->zone, cloud->project};
    const char *kinds[] = {"TPU", "zone", "project"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && !is_name(names[i]))
            return cloud_fail(cloud, -EINVAL, "\"%s\" is not the name of a %s",
                              text_clean_name(cloud->arena, names[i]), kinds[i]);
    return 0;
}

int cloud_open(struct arena *arena, const struct fleet_options *pod,
               const struct node_company *company, struct cloud *ret) {
    const char *name = fleet_tpu_name(pod->tpu ? pod->tpu : "");
    *ret = (struct cloud){arena, name, pod->zone, pod->project, company, NULL};
    return check_names(ret);
}

int cloud_fail(struct cloud *cloud, int error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    cloud->problem = arena_vprintf(cloud->arena, format, args);
    va_end(args);
    return error;
}

static int call(struct cloud *cloud, const string_list *command, double seconds,
                struct buf *output) {
    SCOPED_BUF struct buf said = {0};
    int error =
        tool_capture_within(cloud->arena, command, tool_environment(cloud->arena, NULL),
                            cloud->company->cancel_fd, seconds, output, &said, &cloud->problem);
    if (!error || error == -EINTR)
        return error;
    if (error != -EIO)
        return error == -ENOENT || error == -EACCES ? -EPERM : -EAGAIN;
    const char *words = complaint_words(cloud->arena, buf_text(&said));
    if (words)
        cloud->problem = words;
    return complaint_kind(buf_text(&said));
}

static int read_default(struct cloud *cloud, const char *property, const char **value) {
    if (*value)
        return 0;
    SCOPED_BUF struct buf output = {0};
    string_list command = {0};
    WORDS_ADD(cloud->arena, &command, "gcloud", "config", "get-value", property, "--quiet");
    int error = call(cloud, &command, QUESTION_SECONDS, &output);
    if (!error)
        *value = arena_strndup(cloud->arena, buf_text(&output), strcspn(buf_text(&output), "\n"));
    return error;
}

int cloud_pin(struct cloud *cloud, const char *full_name) {
    /* projects/PROJECT/locations/ZONE/nodes/NAME */
    char *rest = arena_strdup(cloud->arena, full_name);
    const char *parts[4];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = strsep(&rest, "/");
    cloud->project = cloud->project ? cloud->project : parts[1];
    cloud->zone = cloud->zone ? cloud->zone : parts[3];
    int error = read_default(cloud, "core/project", &cloud->project);
    if (error || (error = read_default(cloud, "compute/zone", &cloud->zone)))
        return error;
    return check_names(cloud);
}

static string_list command_for(const struct cloud *cloud, bool alpha, const char *group,
                               const char *verb, const char *name) {
    string_list words = {0};
    WORDS_ADD(cloud->arena, &words, "gcloud", alpha ? "alpha" : NULL, "compute", "tpus", group,
              verb, name, word_flag(cloud->arena, "--zone", cloud->zone),
              word_flag(cloud->arena, "--project", cloud->project), "--quiet");
    return words;
}

string_list cloud_command(const struct cloud *cloud, bool alpha, const char *queue,
                          const char *verb) {
    return command_for(cloud, alpha, queue ? "queued-resources" : "tpu-vm", verb,
                       queue ? queue : cloud->name);
}

int cloud_change(struct cloud *cloud, const string_list *command) {
    SCOPED_BUF struct buf output = {0};
    return call(cloud, command, CHANGE_SECONDS, &output);
}

static int ask(struct cloud *cloud, string_list command, json_type type, json_t **ret) {
    SCOPED_BUF struct buf output = {0};
    WORDS_ADD(cloud->arena, &command, "--format=json");
    int error = call(cloud, &command, QUESTION_SECONDS, &output);
    /* What a question runs out of is the quota of requests for this minute. */
    if (error)
        return error == -ENOSPC ? -EAGAIN : error;
    json_auto_t *answer = json_loadb(buf_text(&output), output.len, 0, NULL);
    if (!answer || json_typeof(answer) != type)
        return cloud_fail(cloud, -EIO, "gcloud did not answer in JSON");
    *ret = TAKE(answer);
    return 0;
}

int cloud_describe(struct cloud *cloud, bool alpha, const char *queue, json_t **ret) {
    if (queue && !is_name(queue))
        return cloud_fail(cloud, -EPERM, "\"%s\" is not the name of a queued resource",
                          text_clean_name(cloud->arena, queue));
    int error = ask(cloud, cloud_command(cloud, alpha, queue, "describe"), JSON_OBJECT, ret);
    if (error != -ENOENT)
        return error;
    *ret = NULL;
    return 0;
}

int cloud_list_queues(struct cloud *cloud, json_t **ret) {
    return ask(cloud, command_for(cloud, false, "queued-resources", "list", NULL), JSON_ARRAY, ret);
}
