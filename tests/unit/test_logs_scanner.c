#include "base/text.h"
#include "logs/scanner.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define BEGIN "Traceback (most recent call last):\n"
#define FRAME(line) "  File \"/src/train.py\", line " #line ", in main\n"

/* Each incident is a line: kind, rank, message and frames, innermost first. */
static const char *const cases[][2] = {
    {"step 1\nValueError: only logged\n3: loss 0.5\n", ""},
    {BEGIN FRAME(20) "    run()\n" FRAME(9) "    1 / 0\n    ~~^~~\n"
                                            "ZeroDivisionError: by zero\n",
     "error -1 ZeroDivisionError: by zero [9 1 / 0] [20 run()]\n"},
    {"[rank3]: " BEGIN "[rank3]: " FRAME(9) "[rank3]: KeyError: 7\n", "error 3 KeyError: 7 [9]\n"},
    {"[default2]:" BEGIN "[default2]:" FRAME(9) "[default2]:MemoryError\n",
     "memory 2 MemoryError [9]\n"},
    {"[1,4]<stderr>:" BEGIN "[1,4]<stderr>:" FRAME(9) "[1,4]<stderr>:EOFError\n",
     "echo 4 EOFError [9]\n"},
    {" 0: [rank5]: " BEGIN " 0: [rank5]: " FRAME(9) " 0: [rank5]: a.b.error: c\n",
     "error 5 a.b.error: c [9]\n"},
    /* Two ranks at once, and a third that still prints. */
    {"0: " BEGIN "1: " BEGIN
     "1: " FRAME(11) "2: Epoch: 3\n0: " FRAME(10) "0: OSError: disk\n1: EOFError\n",
     "error 0 OSError: disk [10]\necho 1 EOFError [11]\n"},
    {BEGIN FRAME(9) "step 7 loss 0.5\nKeyboardInterrupt\n", "interrupt -1 KeyboardInterrupt [9]\n"},
    {BEGIN FRAME(5) "KeyError: 'lr'\n\nDuring handling of the above exception, another exception "
                    "occurred:\n\n" BEGIN FRAME(7) "ValueError: bad config\n",
     "error -1 KeyError: 'lr' [5]\nerror -1 ValueError: bad config [7]\n"},
    {"Exception in thread Thread-1:\n" BEGIN FRAME(9) "OSError: token=sesame\n",
     "error -1 (thread) OSError: token=*** [9]\n"},
    {"\r 8%|#  |\r 9%|#  |" BEGIN FRAME(9) "\033[1;35mOSError\033[0m: x\r\n",
     "error -1 OSError: x [9]\n"},
    {"Fatal Python error: Segmentation fault\n\nThread 0x01 (most recent call first):\n"
     "  File \"/src/train.py\", line 3 in beat\n\nCurrent thread 0x02 (most recent call first):\n"
     "  File \"/usr/lib/python3.11/ctypes/__init__.py\", line 519 in string_at\n"
     "  File \"/src/train.py\", line 9 in main\n",
     "error -1 Fatal Python error: Segmentation fault [519] [9]\n"},
    {"terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\n",
     "memory -1 what():  std::bad_alloc\n"},
    {"ERROR: insufficient shared memory (shm).\n",
     "shm -1 ERROR: insufficient shared memory (shm).\n"},
};

static const char *describe(struct scan_output *output) {
    SCOPED_BUF struct buf out = {0};
    FOR_EACH (incident, output->incidents) {
        buf_printf(&out, "%s %d %s%s", incident_names[incident->kind], incident->rank,
                   incident->in_thread ? "(thread) " : "", incident->message);
        FOR_EACH (frame, incident->frames)
            buf_printf(&out, frame->text ? " [%d %s]" : " [%d]", frame->line, frame->text);
        buf_putc(&out, '\n');
    }
    return arena_strdup(output->arena, buf_text(&out));
}

static void feed(struct scanner *scanner, const char *text, struct scan_output *output) {
    scanner_feed(scanner, text, strlen(text), output);
}

static void release_output(struct scan_output *output) {
    buf_release(&output->text);
}

static void incidents_are_found_however_the_stream_is_cut(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t size = strlen(cases[i][0]);
        for (size_t chunk = size; chunk > 0; chunk--) {
            SCOPED_ARENA struct arena arena = {0};
            SCOPED(scanner_release) struct scanner scanner = {0};
            SCOPED(release_output) struct scan_output output = {.arena = &arena};
            for (size_t at = 0; at < size; at += chunk)
                scanner_feed(&scanner, cases[i][0] + at, MIN(chunk, size - at), &output);
            assert_string_equal(describe(&output), cases[i][1]);
        }
    }
}

static void a_gap_joins_no_two_tracebacks(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(scanner_release) struct scanner scanner = {0};
    SCOPED(release_output) struct scan_output output = {.arena = &arena};
    feed(&scanner, BEGIN FRAME(9), &output);
    scanner_skip(&scanner);
    feed(&scanner, FRAME(10) "OSError: another\n", &output);
    assert_string_equal(describe(&output), "");
}

static void a_flood_is_bounded_and_hides_neither_first_nor_last(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(scanner_release) struct scanner scanner = {0};
    SCOPED(release_output) struct scan_output output = {.arena = &arena};
    for (int i = 0; i < 100000; i++)
        feed(&scanner, "no end of line ", &output);
    assert_true(scanner.line.cap < 8192);
    for (int i = 0; i < 1000; i++)
        feed(&scanner, arena_printf(&arena, "\n" BEGIN FRAME(9) "OSError: %d\n", i), &output);
    assert_int_equal(output.incidents.len, 64);
    assert_string_equal(output.incidents.at[0].message, "OSError: 0");
    assert_string_equal(output.incidents.at[63].message, "OSError: 999");
    assert_in_range(output.text.len, SCAN_TEXT_LIMIT, 2 * SCAN_TEXT_LIMIT);
    assert_true(text_ends(output.text.data, "OSError: 999\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(incidents_are_found_however_the_stream_is_cut),
        cmocka_unit_test(a_gap_joins_no_two_tracebacks),
        cmocka_unit_test(a_flood_is_bounded_and_hides_neither_first_nor_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
