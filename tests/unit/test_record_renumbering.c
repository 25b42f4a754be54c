/* A property: renumbering a job's ranks renumbers its verdicts, and changes nothing else. Each of
 * tests/recordings is judged beside a renumbered copy, sample by sample. */
#include "analysis/pod/pod.h"
#include "base/file.h"
#include "base/text.h"
#include "chance.h"
#include "fields.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <zstd.h>

#include <cmocka.h>

enum { MOST_RANKS = 64, MOST_TEXT = 64 << 20 };

struct line {
    struct history history;
    struct snapshot snapshot;
    struct round round;
};

static SCHEMA(line, RECORD(line, history, history), RECORD(line, snapshot, snapshot),
              RECORD(line, round, round));

typedef LIST(struct line) line_list;

struct numbering {
    int world;
    bool meets;    /* Some process is seen joining, and so rank 0 is the coordinator. */
    bool by_nodes; /* Launchers' agents are, whose ranks follow from their own numbers. */
    int to[MOST_RANKS];
};

typedef void visitor(struct numbering *numbering, const struct schema *schema, void *record);

static void walk(visitor *visit, struct numbering *numbering, const struct schema *schema,
                 void *record) {
    visit(numbering, schema, record);
    for (const struct field *field = schema->fields; field->name; field++) {
        item_list items = items_of(field, record);
        for (size_t i = 0; field->type == FIELD_RECORD && i < items.len; i++)
            walk(visit, numbering, field->record, items.at + i * item_size(field));
    }
}

static void survey(struct numbering *numbering, const struct schema *schema, void *record) {
    const struct beliefs *beliefs = record;
    if (schema == &beliefs_schema) {
        numbering->meets |= beliefs->joining;
        numbering->by_nodes |= beliefs->joining && beliefs->part == PART_AGENT;
    }
}

static int renumbered(const struct numbering *numbering, int rank) {
    return rank >= 0 && rank < numbering->world ? numbering->to[rank] : rank;
}

static void renumber_set(const struct numbering *numbering, int_list *ranks) {
    FOR_EACH (rank, *ranks)
        *rank = renumbered(numbering, *rank);
    int_list_settle(ranks);
}

static void renumber(struct numbering *numbering, const struct schema *schema, void *record) {
    const struct beliefs *beliefs = record;
    if (schema == &beliefs_schema && (beliefs->part != PART_RANK || !beliefs->numbered))
        return;
    for (const struct field *field = schema->fields; field->name; field++) {
        void *place = (char *)record + field->offset;
        if (field->type == FIELD_INT && text_equal(field->name, "rank"))
            *(int *)place = renumbered(numbering, *(int *)place);
        else if (field->type == FIELD_INT && field->list && text_equal(field->name, "ranks"))
            renumber_set(numbering, place);
    }
}

static line_list read_lines(struct arena *arena, const char *path) {
    static char text[MOST_TEXT];
    SCOPED_BUF struct buf packed = {0};
    assert_int_equal(file_read(AT_FDCWD, path, MOST_TEXT, &packed), 0);
    size_t size = ZSTD_decompress(text, sizeof text, packed.data, packed.len);
    assert_false(ZSTD_isError(size));
    line_list lines = {0};
    for (const char *at = text, *end; (end = memchr(at, '\n', size - (size_t)(at - text)));
         at = end + 1) {
        const char *problem;
        assert_int_equal(schema_read(arena, &line_schema, at, (size_t)(end - at),
                                     LIST_PUSH(arena, lines), &problem),
                         0);
    }
    return lines;
}

struct judged {
    LIST(struct verdict) verdicts;
    int ranks; /* The most that the job had, or should have had. */
};

/* As a replay does. The lines stay as they are. */
static struct judged judge_lines(struct arena *arena, const line_list *lines,
                                 struct numbering *numbering) {
    SCOPED(analysis_release) struct analysis analysis = {0};
    struct judged judged = {0};
    FOR_EACH (given, *lines) {
        struct line line = *given;
        schema_own(arena, &line_schema, &line);
        walk(renumber, numbering, &line_schema, &line);
        if (line.snapshot.time) {
            snapshot_finish(&line.snapshot);
            analysis_step(&analysis, &line.snapshot);
        } else if (line.round.time) {
            pod_step(&analysis, &line.round, &line.snapshot);
        } else {
            if (!judged.verdicts.len)
                analysis.history = line.history;
            continue;
        }
        struct verdict *verdict = LIST_PUSH(arena, judged.verdicts);
        *verdict = analysis.verdict;
        schema_own(arena, &verdict_schema, verdict);
        judged.ranks =
            MAX(judged.ranks, MAX(analysis.history.world, history_ranks(&analysis.history)));
    }
    return judged;
}

/* Never the old one. False if there is no other. */
static bool choose_numbering(struct numbering *numbering) {
    int first = numbering->meets, count = numbering->world - first;
    if (count < 2 || numbering->by_nodes)
        return false;
    for (bool moved = false; !moved;) {
        for (int rank = 0; rank < numbering->world; rank++) {
            int other = rank < first ? rank : first + any_below((size_t)(rank - first) + 1);
            numbering->to[rank] = numbering->to[other];
            numbering->to[other] = rank;
            moved |= other != rank;
        }
    }
    return true;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Where no one rank in sight is at fault and the ranks are at different lines, the line is that of
 * whichever comes first. Gives -1 then. */
static int line_of(const struct verdict *verdict, const struct finding *finding) {
    bool of_one = finding->ranks.len == 1 && finding->pids.len;
    FOR_EACH (row, verdict->rows)
        if (!of_one && finding->where.line && row->place.line &&
            row->place.line != finding->where.line)
            return -1;
    return finding->where.line;
}

/* All that must not change, with its ranks renumbered. */
static const char *gist(struct arena *arena, struct verdict *verdict,
                        const struct numbering *numbering) {
    string_list findings = {0};
    FOR_EACH (finding, verdict->findings) {
        renumber_set(numbering, &finding->ranks);
        *LIST_PUSH(arena, findings) =
            arena_printf(arena, "%s (%s) of %s at line %d", cause_names[finding->cause],
                         confidence_names[finding->confidence], ranks_text(arena, &finding->ranks),
                         line_of(verdict, finding));
    }
    LIST_SORT(findings, by_text);
    const char *text = verdict->settled ? state_names[verdict->state] : "not settled";
    FOR_EACH (finding, findings)
        text = verdict->settled ? arena_printf(arena, "%s; %s", text, *finding) : text;
    return text;
}

struct tally {
    int renumbered, blaming, differing;
};

static void try_recording(const char *path, struct tally *tally) {
    SCOPED_ARENA struct arena arena = {0};
    line_list lines = read_lines(&arena, path);
    struct numbering same = {0}, other = {0};
    struct judged before = judge_lines(&arena, &lines, &same);
    other.world = MIN(before.ranks, (int)MOST_RANKS);
    FOR_EACH (line, lines)
        walk(survey, &other, &line_schema, line);
    chance_case(hash_text(0, path));
    if (!choose_numbering(&other))
        return;
    struct judged after = judge_lines(&arena, &lines, &other);
    bool blames = false;
    for (size_t i = 0; i < before.verdicts.len; i++) {
        struct verdict *verdict = &before.verdicts.at[i];
        const char *wanted = gist(&arena, verdict, &other),
                   *got = gist(&arena, &after.verdicts.at[i], &same);
        blames |= verdict->settled && verdict->findings.len && verdict->findings.at[0].ranks.len;
        if (!text_equal(wanted, got)) {
            print_error("%s, sample %zu:\n  wanted %s\n  got    %s\n", path, i, wanted, got);
            tally->differing++;
            break;
        }
    }
    tally->renumbered++;
    tally->blaming += blames;
}

static void renumbering_ranks_renumbers_the_verdict(void **state) {
    (void)state;
    SCOPED(globfree) glob_t found = {0};
    struct tally tally = {0};
    assert_int_equal(glob("tests/recordings/*.unstall", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        try_recording(found.gl_pathv[i], &tally);
    print_message("%d of %zu recordings were renumbered, and %d of those blame a rank\n",
                  tally.renumbered, found.gl_pathc, tally.blaming);
    assert_int_equal(tally.differing, 0);
    assert_true(tally.blaming >= 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(renumbering_ranks_renumbers_the_verdict)};
    chance_begin();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
