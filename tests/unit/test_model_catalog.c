#include "base/text.h"
#include "model/catalog.h"
#include "model/cause.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void a_mistake_names_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"# A comment.\n\npyhton lock a.py f\n", "line 3: no such kind of row"},
        {"package torch\npython dozing a.py f", "line 2: no such activity"},
        {"native", "line 1: no such activity"},
        {"python lock a.py", "line 1: a pattern is missing"},
        {"python lock a.py f colour=red", "line 1: no such option"},
        {"rank mpi", "line 1: a source and a variable are needed"},
        {"message gossip text", "line 1: no such kind of message"},
        {"words rude x", "line 1: no such list of words"},
    };
    SCOPED_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *problem = "";
        assert_int_equal(catalog_parse(&arena, cases[i][0], &(struct catalog){0}, &problem),
                         -EINVAL);
        assert_string_equal(problem, cases[i][1]);
    }
}

static void each_alternative_becomes_a_row(void **state) {
    (void)state;
    static const char text[] = "python send net/*.py put|post \"a message\" peer=dst # Why.\r\n";
    SCOPED_ARENA struct arena arena = {0};
    struct catalog catalog = {0};
    const char *problem;
    assert_int_equal(catalog_parse(&arena, text, &catalog, &problem), 0);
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
        cmocka_unit_test(a_mistake_names_its_line),
        cmocka_unit_test(each_alternative_becomes_a_row),
        cmocka_unit_test(names_are_split_into_words),
        cmocka_unit_test(every_cause_has_a_page_that_fits_80_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
