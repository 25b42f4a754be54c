#include "probe/claims.h"
#include "probe/proc.h"
#include "probe/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char program[] =
    /*  1 */ "def train(self):\n"
             /*  2 */ "    '''Goes on\n"
             /*  3 */ "while True: for a while.'''\n"
             /*  4 */ "    for epoch in range(9):\n"
             /*  5 */ "        for batch in loader:  # (until it's empty\n"
             /*  6 */ "            with self.lock, timer(), other:\n"
             /*  7 */ "                if rank == 0:\n"
             /*  8 */ "                    save(batch,\n"
             /*  9 */ "                         '#)')\n"
             /* 10 */ "\n"
             /* 11 */ "            step()\r\n"
             /* 12 */ "    while not os.path.exists(\"done\"):\n"
             /* 13 */ "        time.sleep(1)\n"
             /* 14 */ "    while time.time() < end:\n"
             /* 15 */ "        self.gate.acquire()\n"
             /* 16 */ "    while True:\n"
             /* 17 */ "        try:\n"
             /* 18 */ "            return urlopen(address, token='sesame')\n"
             /* 19 */ "        except OSError:\n"
             /* 20 */ "            pause()\n"
             /* 21 */ "if __name__ == '__main__':\n"
             /* 22 */ "    while not marker.exists(): \\\n"
             /* 23 */ "        pause()\n"
             /* 24 */ "    train()\n"
             /* 25 */ "    while True: time.sleep(1)";

static const char *describe(struct arena *arena, const struct source_site *site) {
    if (!site)
        return "nothing";
    const struct loop *loop = &site->loop;
    SCOPED_BUF struct buf out = {0};
    buf_printf(&out, "%s |", site->text);
    if (loop->first)
        buf_printf(&out, " loop %d-%d depth %d", loop->first, loop->last, loop->depth);
    buf_printf(&out, "%s%s%s%s%s", loop->open_ended ? " open" : "", loop->polls ? " polls" : "",
               loop->connects ? " connects" : "", loop->catches ? " catches" : "",
               site->in_branch ? " branch" : "");
    FOR_EACH (name, site->held)
        buf_printf(&out, " holds %s", *name);
    if (site->awaited)
        buf_printf(&out, " awaits %s", site->awaited);
    if (site->path || site->path_name)
        buf_printf(&out, site->path ? " for '%s'" : " for %s",
                   site->path ? site->path : site->path_name);
    return arena_strdup(arena, out.data);
}

static void a_site_knows_the_blocks_around_it(void **state) {
    (void)state;
    static const struct {
        int line;
        const char *site;
    } cases[] = {
        {0, "nothing"},
        {3, "\"...\" |"},
        {6, "with self.lock, timer(), other: | loop 5-11 depth 2 holds self.lock awaits other"},
        {9, "save(batch, '#)') | loop 5-11 depth 2 branch holds self.lock holds other"},
        {10, "nothing"},
        {11, "step() | loop 5-11 depth 2"},
        {13, "time.sleep(1) | loop 12-13 depth 1 open polls for 'done'"},
        {15, "self.gate.acquire() | loop 14-15 depth 1 awaits self.gate"},
        {18, "return urlopen(address, token='***') | loop 16-20 depth 1 open connects catches"},
        {20, "pause() | loop 16-20 depth 1 open connects catches branch"},
        {23, "while not marker.exists(): pause() | loop 22-23 depth 1 open polls for marker"},
        {24, "train() |"},
        {25, "while True: time.sleep(1) | loop 25-25 depth 1 open"},
        {26, "nothing"},
    };
    SCOPED_ARENA struct arena arena = {0};
    struct source *source = source_parse(&arena, program);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(describe(&arena, source_site(source, cases[i].line)), cases[i].site);
}

static void source_that_is_cut_anywhere_is_still_parsed(void **state) {
    (void)state;
    for (size_t size = 1; size < sizeof program; size++) {
        SCOPED_ARENA struct arena arena = {0};
        SCOPED_FREE char *text = strndup(program, size);
        struct source *source = source_parse(&arena, text);
        assert_non_null(source_site(source, 1));
        for (int line = 2; line < 25; line++) {
            const struct source_site *site = source_site(source, line);
            assert_true(!site || site->loop.first <= line);
        }
    }
}

static void stat_is_parsed_whatever_the_name(void **state) {
    (void)state;
    static const char text[] = "42 (a) R (b\n) Z 7 8 9 34816 -1 0 1 2 3 4 500 100 20 30 20 0 6 0 "
                               "12345 4096 10 18446744073709551615 1 2 777 0 0 0 0 0 0 0 0 0 17 5 "
                               "0 0 0 0 0 0 0 0 0 0 0 0 256\n";
    struct proc_stat stat;
    assert_int_equal(proc_parse_stat(text, &stat), 0);
    assert_string_equal(stat.name, "a) R (b\n");
    assert_int_equal(stat.state, 'Z');
    assert_true(stat.parent == 7 && stat.group == 8 && stat.session == 9 && stat.terminal == 34816);
    assert_true(stat.major_faults == 3 && stat.threads == 6 && stat.started == 12345);
    assert_true(stat.cpu == 6 && stat.children_cpu == 0.5);
    assert_int_equal(stat.resident, 10 * getpagesize());
    assert_true(stat.stack == 777 && stat.processor == 5 && stat.status == 256);
}

static void a_stat_that_is_cut_short_is_refused(void **state) {
    (void)state;
    static const char *const cases[] = {"", "42 (a", "42 )a(", "42 (a)", "42 (a) ", "42 (a) S 7 8"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(proc_parse_stat(cases[i], &(struct proc_stat){0}), -EBADMSG);
}

static string_list split(struct arena *arena, const char *line) {
    string_list words = {0};
    for (char *rest = arena_strdup(arena, line); rest;)
        *LIST_PUSH(arena, words) = strsep(&rest, " ");
    return words;
}

static void siblings_differ_in_their_rank(void **state) {
    (void)state;
    static const struct {
        const char *own, *sibling;
        int rank;
    } cases[] = {
        {"py x 2", "py x 0", 2},
        {"py x 0 4", "py x 1 4", 0},
        {"py x --local_rank=3", "py x --local_rank=1", 3},
        {"py --seed 8 --rank 1 --port 91", "py --seed 7 --rank 0 --port 90", 1},
        {"py --seed 8 --port 91", "py --seed 7 --port 90", -1},
        {"py x 1", "py x 1", -1},
        {"py x 1", "py y 0", -1},
        {"py x 1", "sh x 0", -1},
        {"py x 1", "py x 0 -v", -1},
        {"py x -1", "py x 0", -1},
        {"py x 0.1", "py x 0.2", -1},
        {"py x --seed=1", "py x --fold=0", -1},
    };
    SCOPED_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        string_list own = split(&arena, cases[i].own), sibling = split(&arena, cases[i].sibling);
        int rank = claims_differing_number(&own, &sibling);
        if (rank != cases[i].rank)
            fail_msg("%s beside %s gives %d", cases[i].own, cases[i].sibling, rank);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_site_knows_the_blocks_around_it),
        cmocka_unit_test(source_that_is_cut_anywhere_is_still_parsed),
        cmocka_unit_test(stat_is_parsed_whatever_the_name),
        cmocka_unit_test(a_stat_that_is_cut_short_is_refused),
        cmocka_unit_test(siblings_differ_in_their_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
