#include "base/file.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/cause.h"

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static string_list parse(struct arena *arena, const char *text, struct catalog *catalog) {
    string_list problems = {0};
    catalog_parse(arena, (struct catalog_file){"f", text}, catalog, &problems);
    catalog_check_tables(arena, catalog, &problems);
    return problems;
}

static void a_mistake_names_its_line_and_spoils_no_other(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"# A comment.\n\npyhton lock a.py f", "f:3: there is no kind of row \"pyhton\""},
        {"package torch\npython dozing a.py f", "f:2: there is no activity \"dozing\""},
        {"native", "f:1: the activity is missing"},
        {"python lock a.py", "f:1: a pattern is missing"},
        {"python lock a.py f||g", "f:1: an alternative is empty"},
        {"python lock a.py Lock.take",
         "f:1: a Python function is named without its class or module"},
        {"words step Tick", "f:1: words are written in lower case"},
        {"python lock a.py f colour=red", "f:1: there is no option \"colour\""},
        {"python lock a.py f lock=", "f:1: lock= needs a variable"},
        {"python lock a.py f step=n", "f:1: only trainer rows have a step"},
        {"native send * f peer=dst", "f:1: only python rows have options"},
        {"python lock a.py f big lock", "f:1: there are two labels; one with spaces needs quotes"},
        {"python lock a.py f \"big lock", "f:1: a quote is not closed"},
        {"python lock \"a.py\"f", "f:1: a space must follow a closing quote"},
        {"python lock a.py f \033[31m", "f:1: there is a control character"},
        {"package", "f:1: the row lists nothing"},
        {"rank mpi", "f:1: it takes the rank's variable, and perhaps the world size's"},
        {"message gossip text", "f:1: there is no kind of message \"gossip\""},
        {"message shm \"\"", "f:1: an empty text would fit every line"},
        {"words rude x", "f:1: there is no list of words \"rude\""},
        {"table chairs 4", "f:1: nothing reads a table \"chairs\""},
        {"columns t A B [C]\ntable t a", "f:2: too few cells for `table t A B [C]`"},
    };
    SCOPED_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct catalog catalog = {0};
        string_list problems =
            parse(&arena, arena_printf(&arena, "%s\nnative lock * sound", cases[i][0]), &catalog);
        assert_int_equal(problems.len, 1);
        assert_string_equal(problems.at[0], cases[i][1]);
        assert_int_equal(catalog.rows.len, 1);
        assert_string_equal(catalog.rows.at[0].function, "sound");
        assert_int_equal(catalog.tables.len + catalog.entries.len, 0);
    }
}

/* Held against a later pattern as if that were text, a pattern fits only if it covers it. */
static void find_covered(struct arena *arena, const string_list *patterns, string_list *found) {
    FOR_EACH (later, *patterns)
        FOR_EACH (earlier, *patterns)
            if (earlier < later && text_glob(*earlier, *later))
                *LIST_PUSH(arena, *found) = *later;
}

static const char *joined(struct arena *arena, const struct table_row *row) {
    const char *text = row->table;
    FOR_EACH (cell, row->cells)
        text = arena_printf(arena, "%s %s", text, *cell);
    return text;
}

/* The rows that can never apply, since an earlier one always does. */
static string_list find_shadowed(struct arena *arena, const struct catalog *catalog) {
    string_list found = {0}, variables = {0};
    FOR_EACH (later, catalog->rows)
        FOR_EACH (earlier, catalog->rows)
            if (earlier < later && earlier->kind == later->kind &&
                text_glob(earlier->place, later->place) &&
                text_glob(earlier->function, later->function))
                *LIST_PUSH(arena, found) =
                    arena_printf(arena, "%s %s", later->place, later->function);
    FOR_EACH (later, catalog->tables)
        FOR_EACH (earlier, catalog->tables)
            if (earlier < later && text_equal(earlier->table, later->table) &&
                text_equal(joined(arena, earlier), joined(arena, later)))
                *LIST_PUSH(arena, found) = joined(arena, later);
    FOR_EACH (variable, catalog->rank_variables)
        *LIST_PUSH(arena, variables) = variable->rank;
    const string_list *lists[] = {&variables, &catalog->packages, &catalog->sources,
                                  &catalog->libraries, &catalog->runtimes};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        find_covered(arena, lists[i], &found);
    for (size_t i = 0; i < WORD_LISTS; i++)
        find_covered(arena, &catalog->words[i], &found);
    return found;
}

static void a_shadowed_row_is_found(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"python lock net/*.py get*\npython queue net/a.py put|get_*", "*/net/a.py get_*"},
        {"native lock libx.so f\nnative lock * f\nnative join liby.so f", "liby.so f"},
        {"package torch* jax torch_xla", "torch_xla"},
        {"columns t A\ntable t a\ntable t b\ntable t a", "t a"},
    };
    SCOPED_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct catalog catalog = {0};
        assert_int_equal(parse(&arena, cases[i][0], &catalog).len, 0);
        string_list found = find_shadowed(&arena, &catalog);
        assert_true(found.len > 0);
        FOR_EACH (row, found)
            assert_string_equal(*row, cases[i][1]);
    }
}

static void every_built_in_row_is_sound_and_can_apply(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(globfree) glob_t files = {0};
    struct catalog catalog = {0};
    string_list problems = {0};
    assert_int_equal(glob("data/catalog/*.txt", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        SCOPED_BUF struct buf text = {0};
        assert_int_equal(file_read(AT_FDCWD, files.gl_pathv[i], SIZE_MAX, &text), 0);
        /* The build joins the files end to end. */
        assert_true(text_ends(buf_text(&text), "\n"));
        catalog_parse(&arena, (struct catalog_file){files.gl_pathv[i], buf_text(&text)}, &catalog,
                      &problems);
    }
    catalog_check_tables(&arena, &catalog, &problems);
    string_list shadowed = find_shadowed(&arena, &catalog);
    FOR_EACH (problem, problems)
        print_error("%s\n", *problem);
    FOR_EACH (row, shadowed)
        print_error("shadowed by an earlier row: %s\n", *row);
    assert_int_equal(problems.len + shadowed.len, 0);
    assert_int_equal(catalog.rows.len, catalog_get()->rows.len);

    /* Tables are parsed one by one, as they are asked for. */
    size_t served = 0;
    FOR_EACH (heading, catalog.columns) {
        const struct table_row *row = NULL;
        FOR_EACH (expected, catalog.tables)
            if (text_equal(expected->table, heading->table)) {
                assert_non_null(row = catalog_table(heading->table, 0, row));
                assert_string_equal(joined(&arena, row), joined(&arena, expected));
                served++;
            }
        assert_null(catalog_table(heading->table, 0, row));
    }
    assert_int_equal(served, catalog.tables.len);
}

/* There are more frames here than answers are remembered. */
static void remembered_answers_are_the_right_ones(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    for (int i = 0; i < 40000; i++) {
        const char *home = arena_printf(&arena, "/home/%d", i / 2 % 10000);
        struct frame frames[] = {
            {.file = arena_printf(&arena, "%s/lib/python3.12/queue.py", home), .function = "get"},
            {.file = arena_printf(&arena, "%s/lib/python3.12/queue.py", home), .function = "full"},
            {.file = arena_printf(&arena, "%s/train.py", home), .function = "get"},
        };
        catalog_label(&(frame_list){frames, COUNT_OF(frames), COUNT_OF(frames)});
        assert_true(frames[0].row && frames[0].row->activity == ACT_QUEUE && !frames[0].user);
        assert_true(!frames[1].row && !frames[1].user);
        assert_true(!frames[2].row && frames[2].user);
    }
}

static bool is_users(const char *file) {
    struct frame frame = {.file = file, .function = "helper"};
    catalog_label(&(frame_list){&frame, 1, 1});
    return frame.user;
}

static void frameworks_are_known_outside_site_packages(void **state) {
    (void)state;
    assert_false(is_users("/deps/jax/_src/pjit.py"));
    assert_false(is_users("/src/pytorch/torch/nn/modules/module.py"));
    assert_false(is_users("/src/transformers/src/transformers/modeling_utils.py"));
    assert_true(is_users("/src/examples/jax/model.py"));
    assert_true(is_users("/home/me/torch/train.py"));
    assert_true(is_users("/home/ray/train/train.py"));
    assert_true(is_users("/src/examples/pytorch_lightning/train.py"));
    assert_true(is_users("/src/examples/torch/distributed/train.py"));
    assert_true(is_users("/home/me/transformers/examples/pytorch/run_clm.py"));
}

static void each_alternative_becomes_a_row(void **state) {
    (void)state;
    static const char text[] = "python send net/*.py put|post \"a message\" peer=dst # Why.\r\n";
    SCOPED_ARENA struct arena arena = {0};
    struct catalog catalog = {0};
    assert_int_equal(parse(&arena, text, &catalog).len, 0);
    assert_int_equal(catalog.rows.len, 2);
    const struct catalog_row *row = &catalog.rows.at[1];
    assert_int_equal(row->activity, ACT_SEND);
    assert_string_equal(row->place, "*/net/*.py");
    assert_string_equal(row->function, "post");
    assert_string_equal(row->label, "a message");
    assert_string_equal(row->peer, "dst");
}

static void names_are_split_into_words(void **state) {
    (void)state;
    assert_true(catalog_mentions(WORDS_STEP, "self.global_step"));
    assert_true(catalog_mentions(WORDS_STEP, "numStepsDone"));
    assert_false(catalog_mentions(WORDS_STEP, "footstep"));
    assert_false(catalog_mentions(WORDS_STEP, NULL));
}

static void every_cause_has_a_page_that_fits_80_columns(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    for (enum cause cause = 0; cause < CAUSES; cause++) {
        struct cause_page page = cause_page(&arena, cause);
        if (!*page.title || !text_ends(page.body, "\n"))
            fail_msg("%s has no page", cause_names[cause]);
        char *rest = arena_printf(&arena, "%s: %s\n%s", cause_names[cause], page.title, page.body);
        for (const char *line; (line = strsep(&rest, "\n"));)
            if (text_width(line, strlen(line)) > 80)
                fail_msg("too wide: %s", line);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistake_names_its_line_and_spoils_no_other),
        cmocka_unit_test(a_shadowed_row_is_found),
        cmocka_unit_test(every_built_in_row_is_sound_and_can_apply),
        cmocka_unit_test(remembered_answers_are_the_right_ones),
        cmocka_unit_test(frameworks_are_known_outside_site_packages),
        cmocka_unit_test(each_alternative_becomes_a_row),
        cmocka_unit_test(names_are_split_into_words),
        cmocka_unit_test(every_cause_has_a_page_that_fits_80_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
