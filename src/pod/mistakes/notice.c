#include "pod/mistakes.h"

#include "base/file.h"
#include "base/text.h"
#include "pod/mistakes/batch.h"
#include "pod/mistakes/client.h"
#include "pod/mistakes/quote.h"

#include <limits.h>
#include <string.h>

struct mistake {
    struct arena *arena;
    string_list ours;   /* `unstall run OPTION... --` */
    string_list theirs; /* The job's command. */
    struct client client;
    string_list fixed;
};

static void add(struct mistake *mistake, const char *word) {
    *LIST_PUSH(mistake->arena, mistake->fixed) = word;
}

static void add_theirs(struct mistake *mistake, size_t from, size_t to) {
    for (size_t i = from; i < to; i++)
        add(mistake, mistake->theirs.at[i]);
}

static void add_ours(struct mistake *mistake) {
    FOR_EACH (word, mistake->ours)
        add(mistake, *word);
}

static void add_watched(struct mistake *mistake, size_t from, size_t to) {
    add_ours(mistake);
    add_theirs(mistake, from, to);
    if (from == to)
        add(mistake, "COMMAND");
}

/* srun and mpirun take several programs, with a colon between each and the next one's options. */
static const char *fix_tasks(struct mistake *mistake) {
    const string_list *words = &mistake->theirs;
    for (size_t from = 0, command = mistake->client.command; from < words->len;) {
        size_t end = command;
        while (end < words->len && !text_equal(words->at[end], ":"))
            end++;
        add_theirs(mistake, from, command);
        if (end > command)
            add_watched(mistake, command, end);
        from = end;
        command = client_skip_options(&mistake->client, words, end + 1);
    }
    return "";
}

static const char *fix_there(struct mistake *mistake) {
    mistake->ours.at[0] = "unstall";
    add_theirs(mistake, 0, mistake->client.command);
    add_watched(mistake, mistake->client.command, mistake->theirs.len);
    return "\n  unstall must be installed there.";
}

static const char *fix_driver(struct mistake *mistake) {
    fix_there(mistake);
    return "\n  unstall must be installed there, and then watches the driver. For a stall in its "
           "workers, use `unstall why --hosts`.";
}

static const char *fix_image(struct mistake *mistake) {
    char self[PATH_MAX] = "";
    file_read_link(AT_FDCWD, "/proc/self/exe", self, sizeof self);
    mistake->ours.at[0] = "unstall";
    add_theirs(mistake, 0, mistake->client.options);
    add(mistake, "-v");
    add(mistake, arena_printf(mistake->arena, "%s:/usr/local/bin/unstall:ro", self));
    add_theirs(mistake, mistake->client.options, mistake->client.command);
    add_watched(mistake, mistake->client.command, mistake->theirs.len);
    return "";
}

static bool needs_shell(const char *line) {
    return strpbrk(line, ";&|<>()\n") || line[strcspn(line, "= ")] == '=';
}

/* A line for a remote shell that watches all that `line` does. */
static const char *watched_line(struct mistake *mistake, const char *line) {
    struct arena *arena = mistake->arena;
    mistake->ours.at[0] = "unstall";
    if (needs_shell(line))
        line =
            quote_line(arena, &(string_list){.at = (const char *[]){"bash", "-c", line}, .len = 3});
    return arena_printf(arena, "%s %s", quote_line(arena, &mistake->ours), line);
}

static const char *fix_shell(struct mistake *mistake) {
    SCOPED_BUF struct buf line = {0};
    for (size_t i = mistake->client.command; i < mistake->theirs.len; i++)
        buf_printf(&line, "%s%s", line.len ? " " : "", mistake->theirs.at[i]);
    add_theirs(mistake, 0, mistake->client.command);
    add(mistake, watched_line(mistake, line.len ? line.data : "COMMAND"));
    return "\n  unstall must be installed there; `unstall launch --hosts` takes it along.";
}

static const char *fix_option(struct mistake *mistake) {
    static const char joined[] = "--command=";
    bool found = false;
    FOR_EACH (word, mistake->theirs) {
        bool apart = word > mistake->theirs.at && text_equal(word[-1], "--command"),
             together = text_starts(*word, joined);
        found |= apart || together;
        add(mistake, apart      ? watched_line(mistake, *word)
                     : together ? arena_printf(mistake->arena, "%s%s", joined,
                                               watched_line(mistake, *word + strlen(joined)))
                                : *word);
    }
    return found ? "\n  unstall must be installed there; `unstall launch --tpu` takes it along."
                 : NULL;
}

static const char *fix_batch(struct mistake *mistake) {
    add(mistake, "srun");
    add_watched(mistake, 0, 0);
    return "\n  That line goes in the batch script.";
}

static const char *fix_mpi(struct mistake *mistake) {
    return client_has_other_hosts(&mistake->client, &mistake->theirs) ? fix_tasks(mistake) : NULL;
}

static const char *fix_nodes(struct mistake *mistake) {
    if (string_list_has(&mistake->theirs, "--no_ssh") ||
        !client_has_other_hosts(&mistake->client, &mistake->theirs))
        return NULL;
    add_watched(mistake, 0, mistake->client.options);
    add(mistake, "--no_ssh");
    add(mistake, "--node_rank=N");
    add_theirs(mistake, mistake->client.options, mistake->theirs.len);
    return "\n  Run that on each node, with its number for N.";
}

/* Each fills `fixed`, and gives what is to be said after it; or NULL if there is no mistake. */
static const struct {
    const char *style;
    const char *(*fix)(struct mistake *mistake);
} fixes[] = {
    {"tasks", fix_tasks},   {"mpi", fix_mpi},       {"image", fix_image},
    {"there", fix_there},   {"driver", fix_driver}, {"shell", fix_shell},
    {"option", fix_option}, {"batch", fix_batch},   {"nodes", fix_nodes},
};

static bool is_watched_already(const struct mistake *mistake) {
    const string_list *words = &mistake->theirs;
    for (size_t i = 0; i < words->len; i++)
        if (text_has(words->at[i], "unstall run ") ||
            (i && text_equal(text_basename(words->at[i - 1]), "unstall") &&
             text_equal(words->at[i], "run")))
            return true;
    return false;
}

static const char *client_notice(struct mistake *mistake) {
    const char *after = NULL, *name = mistake->client.name;
    for (size_t i = 0; i < COUNT_OF(fixes); i++)
        if (text_equal(fixes[i].style, mistake->client.style))
            after = fixes[i].fix(mistake);
    if (!after || is_watched_already(mistake))
        return NULL;
    const char *sight =
        text_equal(mistake->client.style, "mpi")
            ? arena_printf(mistake->arena, "only %s and this host's ranks are watched", name)
            : "only the client is watched";
    return arena_printf(mistake->arena,
                        "%s starts the job elsewhere, so %s. To watch the job, put unstall "
                        "inside:\n    %s%s",
                        name, sight, quote_line(mistake->arena, &mistake->fixed), after);
}

const char *mistake_notice(struct arena *arena, char *const *argv, int first) {
    struct mistake mistake = {.arena = arena};
    for (int i = 0; argv[i]; i++)
        if (i >= first)
            *LIST_PUSH(arena, mistake.theirs) = argv[i];
        else if (i < first - 1 || !text_equal(argv[i], "--"))
            *LIST_PUSH(arena, mistake.ours) = argv[i];
    *LIST_PUSH(arena, mistake.ours) = "--";

    if (client_find(arena, &mistake.theirs, &mistake.client))
        return client_notice(&mistake);
    if (!batch_forgot_srun(argv + first))
        return NULL;
    add(&mistake, "srun");
    add_watched(&mistake, 0, mistake.theirs.len);
    return arena_printf(arena,
                        "this batch job has %s, but without srun the command runs only once, on "
                        "the first node. To run it in every task:\n    %s",
                        batch_allocation(arena), quote_line(arena, &mistake.fixed));
}
