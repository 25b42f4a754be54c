#include "launch/host/container.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "remote/program.h"

#include <poll.h>
#include <string.h>
#include <sys/stat.h>

static const double DOCKER_PATIENCE = 20, PULL_PATIENCE = 3600;
static const char id_file[] = "container";

enum { BINARY_LIMIT = 256 << 20, SHORT_ID = 12, LOOK_MS = 500, LOOKS_UP = 3 };

#define DOCKER(...) ((const char *const[]){"docker", __VA_ARGS__, NULL})

/* What Docker calls its state, or "" if there is no such container. */
static const char *state_of(struct arena *arena, const char *container) {
    SCOPED_ANSWER struct program_answer answer = {0};
    int status =
        program_ask(DOCKER("container", "inspect", "--format", "{{.State.Status}}", container),
                    DOCKER_PATIENCE, &answer);
    if (status)
        return strcasestr(buf_text(&answer.err), "no such") ? "" : "unknown";
    const char *text = buf_text(&answer.out);
    return text_clean(arena, text, strcspn(text, "\n"), 32);
}

static const char *fetch_image(struct arena *arena, const char *image) {
    SCOPED_ANSWER struct program_answer answer = {0};
    int status = program_ask(DOCKER("image", "inspect", image), DOCKER_PATIENCE, &answer);
    if (status > 0)
        status = program_ask(DOCKER("pull", "--quiet", image), PULL_PATIENCE, &answer);
    if (status < 0)
        return arena_printf(arena, "cannot run docker: %s",
                            status == -ENOENT ? "command not found" : strerror(-status));
    return status ? arena_printf(arena, "cannot get the image %s: %s", image,
                                 program_complaint(arena, &answer, "docker pull failed"))
                  : NULL;
}

const char *container_prepare(struct arena *arena, const struct order *order,
                              const struct job_dir *dir, struct job_state *state) {
    const char *problem = fetch_image(arena, order->docker_image), *name = order->docker_container;
    if (problem)
        return problem;
    if (!container_binary(arena, dir))
        return arena_printf(arena, "cannot copy unstall to %s", dir->path);
    if (!name) {
        state->container = arena_printf(arena, "unstall-%s-%d", state->job, state->rank);
        return NULL;
    }
    const char *taken = state_of(arena, name);
    return !*taken || text_equal(taken, "unknown")
               ? NULL
               : arena_printf(arena, "there is a container named %s already (%s)", name, taken);
}

const char *container_binary(struct arena *arena, const struct job_dir *dir) {
    SCOPED_FREE char *own = realpath("/proc/self/exe", NULL);
    const char *copy = arena_printf(arena, "%s/unstall", dir->path);
    struct stat status;
    if (own && stat(own, &status) == 0 && status.st_mode & S_IXOTH)
        return arena_strdup(arena, own);
    if (access(copy, F_OK) == 0)
        return copy;
    SCOPED_BUF struct buf bytes = {0};
    bool copied = file_read(AT_FDCWD, "/proc/self/exe", BINARY_LIMIT, &bytes) == 0 &&
                  file_replace(AT_FDCWD, copy, bytes.data, bytes.len) == 0 &&
                  chmod(copy, 0755) == 0;
    return copied ? copy : NULL;
}

static void add_option(struct arena *arena, string_list *words, const char *option,
                       const char *value) {
    *LIST_PUSH(arena, *words) = option;
    *LIST_PUSH(arena, *words) = value;
}

string_list container_command(struct arena *arena, const struct order *order,
                              const struct job_dir *dir, const struct job_state *state,
                              const string_list *environment, const string_list *files,
                              const char *ledger) {
    string_list words = {0};
    const char *docker = "docker";
    (void)spawn_find(arena, docker, &docker); /* Before the job's PATH takes effect. */
    add_option(arena, &words, docker, "run");
    /* Without an init the agent would be process 1, which no signal ends by default. */
    add_option(arena, &words, "--rm", "--init");
    *LIST_PUSH(arena, words) =
        arena_printf(arena, "--name=%s", order->docker_container ?: state->container);
    *LIST_PUSH(arena, words) = arena_printf(arena, "--cidfile=%s/%s", dir->path, id_file);
    bool networked = false;
    FOR_EACH (flag, order->docker_flags)
        networked |= text_equal(*flag, "--net") || text_equal(*flag, "--network") ||
                     text_starts(*flag, "--net=") || text_starts(*flag, "--network=");
    if (!networked)
        *LIST_PUSH(arena, words) = "--network=host";
    if (order->directory)
        *LIST_PUSH(arena, words) = arena_printf(arena, "--workdir=%s", order->directory);
    FOR_EACH (file, *files)
        add_option(arena, &words, "-v", arena_printf(arena, "%s:%s:ro", *file, *file));
    if (ledger)
        add_option(arena, &words, "-v", arena_printf(arena, "%s:%s", ledger, ledger));
    FOR_EACH (assignment, *environment)
        add_option(arena, &words, "-e",
                   arena_strndup(arena, *assignment, strcspn(*assignment, "=")));
    FOR_EACH (flag, order->docker_flags)
        *LIST_PUSH(arena, words) = *flag;
    *LIST_PUSH(arena, words) = order->docker_image;
    return words;
}

void container_await(const struct job_dir *dir, const char *name, int wake_fd) {
    SCOPED_ARENA struct arena arena = {0};
    struct pollfd ends[] = {{wake_fd, POLLIN, 0}, {dir->control, 0, 0}};
    double deadline = clock_steady() + DOCKER_PATIENCE;
    for (int up = 0; up < LOOKS_UP && clock_steady() < deadline;) {
        if (!job_dir_supervised(dir) || poll(ends, COUNT_OF(ends), LOOK_MS) > 0)
            return;
        const char *state = state_of(&arena, name);
        up = text_equal(state, "running") || text_equal(state, "unknown") ? up + 1 : 0;
    }
}

const char *container_remove(struct arena *arena, const struct job_dir *dir,
                             const struct job_state *state) {
    /* A name that the user chose may by now be another container's. */
    char id[128] = "";
    (void)file_read_small(dir->lock, id_file, id, sizeof id);
    id[strspn(id, "0123456789abcdef")] = '\0';
    const char *target = *id ? id : state->container;
    SCOPED_ANSWER struct program_answer answer = {0};
    if (!target || program_ask(DOCKER("rm", "-f", target), DOCKER_PATIENCE, &answer) == 0)
        return NULL;
    const char *now = state_of(arena, target);
    if (!*now || text_equal(now, "exited") || text_equal(now, "removing"))
        return NULL;
    return state->container ?: arena_strndup(arena, id, MIN(strlen(id), (size_t)SHORT_ID));
}
