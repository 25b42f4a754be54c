#include "base/clock.h"
#include "base/file.h"
#include "base/list.h"
#include "base/name_lock.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>
#include <sys/socket.h>

static void globs_match_whole_texts(void **state) {
    (void)state;
    static const struct {
        const char *pattern, *text;
        bool fits;
    } cases[] = {
        {"", NULL, true},
        {"*", "", true},
        {"a", "", false},
        {"", "a", false},
        {"lib*.so*", "libtorch.so.2", true},
        {"*.py", "a.py.py", true},
        {"*.py", "a.pyc", false},
        {"*aab", "aaab", true},
        {"a**b", "ab", true},
        {"a*b*c", "acb", false},
        {"a*a", "a", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (text_glob(cases[i].pattern, cases[i].text) != cases[i].fits)
            fail_msg("%s against %s", cases[i].pattern, cases[i].text);
}

static void null_is_the_empty_string(void **state) {
    (void)state;
    assert_true(text_equal(NULL, ""));
    assert_true(text_starts("a", NULL) && text_ends("a", NULL) && text_has("a", NULL));
    assert_false(text_starts(NULL, "a") || text_ends(NULL, "a") || text_has(NULL, "a"));
    assert_string_equal(text_last_name(NULL), "");
    assert_string_equal(text_last_name("self.state.step"), "step");
    assert_true(text_has_word("for _step, step in steps", SIZE_MAX, "step"));
    assert_false(text_has_word("for i in range(step)", 5, "step"));
    assert_false(text_has_word("steps", 4, "step"));
    assert_false(text_has_word(NULL, SIZE_MAX, "step") || text_has_word("a b", SIZE_MAX, ""));
    assert_string_equal(text_basename(NULL), "");
    assert_string_equal(text_basename("/src/train.py"), "train.py");
}

static void only_whole_numbers_are_parsed(void **state) {
    (void)state;
    static const char *const bad[] = {NULL, "",   "-",   " 1",
                                      "+1", "1 ", "0x1", "9223372036854775808"};
    int64_t value = 7;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(text_to_int(bad[i], &value), -EINVAL);
    assert_int_equal(value, 7);
    assert_int_equal(text_to_int("-9223372036854775808", &value), 0);
    assert_true(value == INT64_MIN);
}

static void fields_start_a_line(void **state) {
    (void)state;
    static const char status[] = "Tgid:\t4\nPPid:\t1\n\nPid:\t5\n";
    assert_int_equal(text_field(status, "Tgid:", -1), 4);
    assert_int_equal(text_field(status, "Pid:", -1), 5);
    assert_int_equal(text_field(status, "Uid:", -1), -1);
}

static void cleaning_leaves_only_harmless_text(void **state) {
    (void)state;
    static const struct {
        const char *bytes;
        size_t limit;
        const char *clean;
    } cases[] = {
        {"plain", 5, "plain"},
        {"too long", 3, "too..."},
        {"é訓😀", 99, "é訓😀"},
        {"ééé", 3, "éé..."},
        {"a\tb\n\033[m\x7f", 99, "a b\\x0a\\x1b[m\\x7f"},
        {"\xc2\x9b", 99, "\\xc2\\x9b"},                   /* A C1 control. */
        {"\xe2\x80\xa8", 99, "\\xe2\\x80\\xa8"},          /* A line separator. */
        {"\xc0\xaf", 99, "\\xc0\\xaf"},                   /* Overlong. */
        {"\xed\xa0\x80", 99, "\\xed\\xa0\\x80"},          /* A surrogate. */
        {"\xf4\x90\x80\x80", 99, "\\xf4\\x90\\x80\\x80"}, /* Beyond Unicode. */
        {"\xff\xe8\xa8", 99, "\\xff\\xe8\\xa8"},          /* Cut short. */
    };
    SCOPED_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            text_clean(&arena, cases[i].bytes, strlen(cases[i].bytes), cases[i].limit),
            cases[i].clean);
    assert_string_equal(text_clean(&arena, "a\0b", 3, 99), "a\\x00b");
    assert_null(text_clean_name(&arena, NULL));
    assert_int_equal(text_width("aé訓", 6), 3);
}

static void amounts_read_as_people_write_them(void **state) {
    (void)state;
    static const struct {
        char *(*format)(struct arena *, double);
        double amount;
        const char *text;
    } cases[] = {
        {text_duration, -3, "0 s"},         {text_duration, 119.4, "119 s"},
        {text_duration, 119.6, "2 min"},    {text_duration, 250, "4 min 10 s"},
        {text_duration, 7500, "2 h 5 min"}, {text_size, 512, "512 B"},
        {text_size, 65536, "64 KiB"},       {text_size, 0x1.8p30, "1.5 GiB"},
        {text_size, 0x1p51, "2048 TiB"},
    };
    SCOPED_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(cases[i].format(&arena, cases[i].amount), cases[i].text);
}

static void an_int_list_is_a_sorted_set(void **state) {
    (void)state;
    static const int added[] = {5, -1, 9, 5, 0, 9, 7}, sorted[] = {-1, 0, 5, 7, 9};
    SCOPED_ARENA struct arena arena = {0};
    int_list list = {0};
    assert_false(int_list_has(&list, 0));
    for (size_t i = 0; i < COUNT_OF(added); i++)
        int_list_add(&arena, &list, added[i]);
    assert_true(int_list_has(&list, 7) && !int_list_has(&list, 6));
    int_list copy = int_list_copy(&arena, &list);
    LIST_FILTER(value, list, *value > 5);
    assert_int_equal(list.len, 2);
    assert_memory_equal(list.at, sorted + 3, 2 * sizeof(int));
    assert_int_equal(*LIST_PUSH(&arena, list), 0); /* Where a 5 was. */
    assert_int_equal(copy.len, COUNT_OF(sorted));
    assert_memory_equal(copy.at, sorted, sizeof sorted);
}

static void a_buffer_is_always_terminated(void **state) {
    (void)state;
    SCOPED_BUF struct buf buf = {0};
    buf_drop(&buf, 1);
    assert_string_equal(buf_text(&buf), "");
    for (int width = 1; width < 300; width++) {
        buf_truncate(&buf, 0);
        buf_printf(&buf, "%*d", width, 7);
        assert_int_equal(buf.len, width);
        assert_string_equal(buf.data + width - 1, "7");
    }
    buf_puts(&buf, " steps");
    buf_putc(&buf, '!');
    buf_drop(&buf, 298);
    assert_string_equal(buf.data, "7 steps!");
    buf_truncate(&buf, 6);
    buf_truncate(&buf, 99);
    assert_string_equal(buf.data, "7 step");
    buf_drop(&buf, 99);
    assert_string_equal(buf.data, "");
}

static void a_string_list_is_searched_for_whole_texts(void **state) {
    (void)state;
    string_list list = {(const char *[]){"node2", "node10"}, 2, 2};
    assert_true(string_list_has(&list, "node10"));
    assert_false(string_list_has(&list, "node1"));
    assert_false(string_list_has(&list, NULL));
    assert_false(string_list_has(&(string_list){0}, "node2"));
}

static void only_ascii_letters_are_lowered(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    assert_string_equal(text_lower(&arena, "@AZ[_9 \xc3\x89"), "@az[_9 \xc3\x89");
    assert_null(text_lower(&arena, NULL));
}

static void a_name_has_one_holder_at_a_time(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    const char *name = arena_printf(&arena, "unstall-test/%d/%f", getpid(), clock_wall());
    SCOPED_FD int held = name_lock(SOCK_STREAM, name);
    assert_true(held >= 0);
    assert_int_equal(name_lock(SOCK_STREAM, name), -EADDRINUSE);
    close_fd(&held);
    held = name_lock(SOCK_STREAM, name);
    assert_true(held >= 0);
    assert_int_equal(name_lock(SOCK_STREAM, arena_printf(&arena, "%108s", "")), -ENAMETOOLONG);
}

static void a_draft_that_a_crash_has_left_is_not_in_the_way(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    char folder[] = "/tmp/unstall-test-XXXXXX", text[8];
    assert_non_null(mkdtemp(folder));
    SCOPED_FD int dir = open(folder, O_DIRECTORY | O_CLOEXEC);
    const char *left = arena_printf(&arena, "f.%d.tmp", getpid());
    assert_int_equal(file_replace(dir, left, "old", 3), 0);
    assert_int_equal(file_replace(dir, "f", "new", 3), 0);
    assert_int_equal(file_read_small(dir, "f", text, sizeof text), 3);
    assert_string_equal(text, "new");
    assert_int_equal(unlinkat(dir, "f", 0) | unlinkat(dir, left, 0), 0);
    assert_int_equal(rmdir(folder), 0); /* No draft of ours is left. */
}

static void a_formatted_text_of_any_length_is_whole(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    for (int length = 1; length < 20000; length += length < 600 ? 1 : 997) {
        const char *text = arena_printf(&arena, "%*s", length, "x");
        assert_int_equal(strlen(text), length);
        assert_int_equal(text[length - 1], 'x');
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globs_match_whole_texts),
        cmocka_unit_test(null_is_the_empty_string),
        cmocka_unit_test(only_whole_numbers_are_parsed),
        cmocka_unit_test(fields_start_a_line),
        cmocka_unit_test(cleaning_leaves_only_harmless_text),
        cmocka_unit_test(amounts_read_as_people_write_them),
        cmocka_unit_test(an_int_list_is_a_sorted_set),
        cmocka_unit_test(a_buffer_is_always_terminated),
        cmocka_unit_test(a_string_list_is_searched_for_whole_texts),
        cmocka_unit_test(only_ascii_letters_are_lowered),
        cmocka_unit_test(a_name_has_one_holder_at_a_time),
        cmocka_unit_test(a_draft_that_a_crash_has_left_is_not_in_the_way),
        cmocka_unit_test(a_formatted_text_of_any_length_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
