/* Both forms are written by NCCL's src/ras/client_support.cc. */
#include "logs/ras_report.h"

#include "base/text.h"

#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COMMUNICATORS = 4096, MAX_TALLIES = 16, MAX_LISTED = 1024, NAME_LIMIT = 64 };

/* By ncclResult_t. Neither success nor "in progress", which follows these, is an error. */
static const char *const error_names[] = {NULL,
                                          "Unhandled CUDA error",
                                          "System error",
                                          "Internal error",
                                          "Invalid argument",
                                          "Invalid usage",
                                          "Remote process error"};
enum { IN_PROGRESS = 7 };

static const char *clean(struct arena *arena, const char *text, size_t size) {
    return text ? text_clean(arena, text, MIN(size, 4 * (size_t)NAME_LIMIT), NAME_LIMIT) : NULL;
}

static int narrow(long long number) {
    return (int)MIN(MAX(number, 0), INT_MAX / 2);
}

static void add_tally(struct arena *arena, struct communicator_rank *rank, const char *operation,
                      long long count) {
    if (count > 0 && rank->tallies.len < MAX_TALLIES)
        *LIST_PUSH(arena, rank->tallies) = (struct call_tally){operation, count};
}

static const char *text_in(struct arena *arena, const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return clean(arena, json_string_value(value), json_string_length(value));
}

static int number_in(const json_t *object, const char *key) {
    return narrow(json_integer_value(json_object_get(object, key)));
}

static bool flag_in(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static const char *error_name(int result) {
    return result < IN_PROGRESS   ? error_names[result]
           : result > IN_PROGRESS ? "Unexpected error"
                                  : NULL;
}

static struct communicator_rank rank_from_json(struct arena *arena, json_t *from, bool missing) {
    const json_t *status = json_object_get(from, "status");
    int set_up = number_in(status, "init_state");
    bool changing = missing || set_up || flag_in(status, "finalize_called") ||
                    flag_in(status, "destroy_flag") || flag_in(status, "abort_flag");
    struct communicator_rank rank = {
        .rank = number_in(from, "rank"),
        .reported_pid = number_in(from, "pid"),
        .host = text_in(arena, from, "host"),
        .presence = flag_in(status, "considered_dead") ? PRESENCE_DEAD
                    : flag_in(status, "unresponsive")  ? PRESENCE_SILENT
                    : changing                         ? PRESENCE_CHANGING
                                                       : PRESENCE_RUNNING,
        .error = error_name(error_name(set_up) ? set_up : number_in(status, "async_error")),
    };
    const char *operation;
    json_t *count;
    json_object_foreach (json_object_get(from, "collective_counts"), operation, count)
        add_tally(arena, &rank, clean(arena, operation, strlen(operation)),
                  json_integer_value(count));
    return rank;
}

static int parse_json(struct arena *arena, const char *text, struct ras_report *report) {
    json_auto_t *root = json_loads(text, 0, NULL);
    const json_t *all = json_object_get(root, "communicators");
    if (!json_is_array(all))
        return -EBADMSG;
    for (size_t i = 0; i < MIN(json_array_size(all), (size_t)MAX_COMMUNICATORS); i++) {
        const json_t *from = json_array_get(all, i);
        struct communicator *communicator = LIST_PUSH(arena, report->communicators);
        communicator->hash = text_in(arena, from, "hash");
        communicator->size = number_in(from, "size");
        for (int missing = 0; missing < 2; missing++) {
            const json_t *ranks = json_object_get(from, missing ? "missing_ranks" : "ranks");
            for (size_t k = 0; k < json_array_size(ranks); k++)
                if (json_is_object(json_array_get(ranks, k)))
                    *LIST_PUSH(arena, communicator->ranks) =
                        rank_from_json(arena, json_array_get(ranks, k), missing);
        }
    }
    return 0;
}

/* The text is a series of headings, each followed by lines that give a fact about "N ranks" and
 * then name them, or that give it about one rank. A large set of ranks is never named. */
struct text_reader {
    struct arena *arena;
    struct ras_report *report;
    int sizes[MAX_LISTED]; /* Of the communicators in each group of the summary table. */
    struct communicator *current;
    enum presence section;
    const char *operation;
    struct fact {
        enum presence presence;
        const char *error;
        long long count; /* Negative if the fact is of another kind. */
    } fact;
    int unnamed; /* Ranks of which the fact holds, and that have not been named yet. */
};

/* The number that directly follows `marker`, or -1. */
static long long number_after(const char *line, const char *marker) {
    const char *at = strstr(line, marker);
    char *end = NULL;
    long long number = at ? strtoll(at += strlen(marker), &end, 10) : -1;
    return end == at ? -1 : number;
}

static struct communicator_rank *find_rank(struct text_reader *r, int number, int pid) {
    FOR_EACH (rank, r->current->ranks)
        if (number >= 0 && rank->rank == number)
            return rank;
    if (r->current->ranks.len == MAX_LISTED)
        return NULL;
    struct communicator_rank *rank = LIST_PUSH(r->arena, r->current->ranks);
    *rank = (struct communicator_rank){.rank = number, .reported_pid = pid};
    return rank;
}

static void apply_fact(struct text_reader *r, struct communicator_rank *rank) {
    rank->presence = MAX(rank->presence, r->fact.presence);
    rank->error = r->fact.error ? r->fact.error : rank->error;
    /* Here a count of 0 is kept: a rank without a count has that of the unnamed ones. */
    if (r->fact.count >= 0 && rank->tallies.len < MAX_TALLIES)
        *LIST_PUSH(r->arena, rank->tallies) = (struct call_tally){r->operation, r->fact.count};
}

static void close_fact(struct text_reader *r) {
    bool tells = r->fact.presence || r->fact.error || r->fact.count >= 0;
    struct communicator_rank *rest =
        r->current && r->unnamed > 0 && tells ? find_rank(r, -1, 0) : NULL;
    if (rest) {
        rest->more = r->unnamed - 1;
        apply_fact(r, rest);
    }
    r->unnamed = 0;
}

static void open_fact(struct text_reader *r, const char *line, long long ranks) {
    const char *error = strstr(line, " reported ");
    close_fact(r);
    r->unnamed = narrow(ranks);
    r->fact = (struct fact){r->section, NULL, number_after(line, "launched up to operation ")};
    if (text_has(line, "not launched any"))
        r->fact.count = 0;
    if (text_has(line, " status ") && !text_has(line, " status RUNNING"))
        r->fact.presence = PRESENCE_CHANGING;
    if (error) {
        const char *name = error + strlen(" reported "), *end = strstr(name, " --");
        r->fact.error = clean(r->arena, name, end ? (size_t)(end - name) : strlen(name));
    }
}

/* With a NULL `hash`, it holds the processes that are missing from the job as a whole. */
static void open_section(struct text_reader *r, const char *hash, long long group,
                         const char *line) {
    close_fact(r);
    r->section = text_ends(line, "DEAD")         ? PRESENCE_DEAD
                 : text_ends(line, "INCOMPLETE") ? PRESENCE_SILENT
                                                 : PRESENCE_RUNNING;
    r->operation = NULL;
    r->current = NULL;
    FOR_EACH (known, r->report->communicators)
        if (text_equal(known->hash, hash))
            r->current = known;
    if (r->current || r->report->communicators.len == MAX_LISTED)
        return;
    r->current = LIST_PUSH(r->arena, r->report->communicators);
    *r->current =
        (struct communicator){.hash = hash,
                              .size = group >= 0 && group < MAX_LISTED ? r->sizes[group] : 0,
                              .abridged = true};
}

static void read_rank(struct text_reader *r, const char *line) {
    long long number = text_starts(line, "  Rank ") ? narrow(number_after(line, "Rank ")) : -1;
    const char *node = strstr(line, " on node ");
    if (text_has(line, " has ") || text_has(line, " reported "))
        open_fact(r, line, 1);
    int pid = narrow(number_after(line, number < 0 ? "Process " : " by process "));
    struct communicator_rank *rank = find_rank(r, (int)number, pid);
    r->unnamed = MAX(r->unnamed - 1, 0);
    if (!rank)
        return;
    node = node ? node + strlen(" on node ") : NULL;
    rank->host = clean(r->arena, node, node ? strcspn(node, " ") : 0);
    apply_fact(r, rank);
}

/* "    0         1        32         8       256       256   RUNNING      OK" */
static void read_table_row(struct text_reader *r, char *line) {
    enum { GROUP, SIZE = 4, STATUS = 6 };
    char *cells[STATUS + 1], *position;
    int64_t group, size;
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        if (!(cells[i] = strtok_r(i ? NULL : line, " ", &position)))
            return;
    if (text_to_int(cells[GROUP], &group) == 0 && text_to_int(cells[SIZE], &size) == 0 &&
        group >= 0 && group < MAX_LISTED)
        r->sizes[group] = narrow(size);
}

static void read_line(struct text_reader *r, char *line) {
    static const char different[] = "  Communicator ranks have different ";
    const char *bracket = strchr(line, '(');
    if (line[0] == '#' && bracket) {
        int digits = (int)MIN(strspn(bracket + 1, "0123456789abcdef"), 16);
        open_section(r, arena_printf(r->arena, "0x%.*s", digits, bracket + 1),
                     number_after(line, "#"), line);
    } else if (text_equal(line, "DEAD") || text_equal(line, "INCOMPLETE")) {
        open_section(r, NULL, -1, line);
    } else if (line[0] != ' ') {
        close_fact(r);
        r->current = NULL;
    } else if (!r->current) {
        read_table_row(r, line);
    } else if (text_starts(line, different)) {
        /* Before 2.26 it is "different collective operation counts". */
        const char *name = line + strlen(different);
        close_fact(r);
        r->operation =
            text_starts(name, "collective") ? NULL : clean(r->arena, name, strcspn(name, " "));
    } else if (text_starts(line, "  Rank ") || text_starts(line, "  Process ")) {
        read_rank(r, line);
    } else {
        open_fact(r, line, number_after(line, text_starts(line, "  Missing") ? " from " : " "));
    }
}

static int parse_text(struct arena *arena, const char *text, struct ras_report *report) {
    if (!text_has(text, "\nCommunicators...") || !text_has(text, "\nWarnings\n") ||
        !text_ends(text, "\n\n"))
        return -EBADMSG;
    SCOPED_ARENA struct arena scratch = {0};
    struct text_reader reader = {.arena = arena, .report = report};
    char *position, *line = strtok_r(arena_strdup(&scratch, text), "\n", &position);
    for (; line; line = strtok_r(NULL, "\n", &position))
        read_line(&reader, line);
    close_fact(&reader);
    return 0;
}

int ras_report_parse(struct arena *arena, const char *text, struct ras_report *ret) {
    struct ras_report report = {0};
    int error = text[strspn(text, " \r\n")] == '{' ? parse_json(arena, text, &report)
                                                   : parse_text(arena, text, &report);
    if (!error)
        *ret = report;
    return error;
}
