#include "base/text.h"
#include "logs/inquiry/digest.h"
#include "model/catalog.h"

#include <ctype.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define BEGIN "Traceback (most recent call last):\n"
#define FRAME(line) "  File \"/src/train.py\", line " #line ", in main\n"
#define LIBRARY "  File \"/env/lib/python3.11/site-packages/torch/nn/x.py\", line 70, in call\n"
#define SCOPED_DIGESTER SCOPED(digester_close) struct digester

/* Each entry says its own name. */
static const char entries[] = "cause out-of-memory\n  match the widget is full\n  says full\n"
                              "echo rank-crashed\n  match my friend has left\n  says left\n"
                              "echo rank-crashed\n  match gizmo {rank} gave up on {seq} after "
                              "{seconds} s\n  says gave-up\n"
                              "hint - launcher\n  match overseer lost {rank} today\n  says lost\n"
                              "cause port-in-use raised\n  match the hatch is taken\n  says taken\n"
                              "noise - progress\n  match another lap is done\n";

/* A line may begin with "R3 ", "L3 " and "P3 " for its rank, local rank and pid, and with a
 * carriage return if it has been drawn over. */
static void take(struct digester *digester, const char *text, int64_t number) {
    struct log_line line = {.number = number, .rank = -1, .local_rank = -1};
    while (*text && strchr("RLP", *text) && isdigit((unsigned char)text[1])) {
        int *field = *text == 'R' ? &line.rank : *text == 'L' ? &line.local_rank : &line.pid;
        *field = (int)strtol(text + 1, NULL, 10);
        text = strchr(text, ' ') + 1;
    }
    line.redrawn = *text == '\r';
    text += line.redrawn;
    line.text = text;
    line.len = strlen(text);
    digester_take(digester, &line);
}

static void feed(struct digester *digester, const char *text) {
    SCOPED_FREE char *copy = strdup(text);
    int64_t number = 0;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && rest;)
        take(digester, line, ++number);
}

static void read_file(struct digester *digester, const char *name, const char *text) {
    digester_begin(digester, name);
    feed(digester, text);
    digester_end(digester);
}

static void describe(struct buf *out, const struct digest *digest, const struct remark *remark) {
    const struct {
        bool set;
        const char *name;
    } flags[] = {{remark->raised, "raised"},   {remark->alone, "alone"},
                 {remark->chained, "chained"}, {remark->in_thread, "thread"},
                 {remark->wraps, "wraps"},     {remark->relayed, "relayed"},
                 {remark->mixed, "mixed"},     {remark->stack, "stack"},
                 {remark->cut_off, "cut"},     {remark->quoted, "quoted"}};
    buf_printf(out, "%d %s", digest->speakers.at[remark->speaker].rank,
               remark->entry   ? remark->entry->says
               : remark->error ? remark->error
                               : "-");
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].set)
            buf_printf(out, " %s", flags[i].name);
    if (remark->count > 1)
        buf_printf(out, " x%d", (int)remark->count);
    FOR_EACH (frame, remark->frames)
        buf_printf(out, " [%s%s %d%s%s]", frame->user ? "*" : "", frame->function, frame->line,
                   frame->text ? " " : "", frame->text ? frame->text : "");
    buf_putc(out, '\n');
}

static void check(const char *const cases[][2], size_t count) {
    int wrong = 0;
    for (size_t i = 0; i < count; i++) {
        SCOPED_DIGESTER *digester = digester_open();
        SCOPED_BUF struct buf out = {0};
        read_file(digester, "job.log", cases[i][0]);
        const struct digest *digest = digester_finish(digester);
        FOR_EACH (remark, digest->remarks)
            if (!remark->entry || text_starts(remark->entry->origin, "own.txt"))
                describe(&out, digest, remark);
        if (!text_equal(buf_text(&out), cases[i][1])) {
            print_error("%s--- gave\n%s--- and not\n%s\n", cases[i][0], buf_text(&out),
                        cases[i][1]);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void tracebacks_are_read_in_every_form(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {BEGIN FRAME(20) "    run()\n    ^^^^^\n" LIBRARY "    raise E('the widget is full')\n"
                         "KeyError: 7\n",
         "-1 KeyError: 7 raised [call 70] [*main 20 run()]\n"},
        {BEGIN FRAME(5) "KeyError: 1\n\nDuring handling of the above exception, another exception "
                        "occurred:\n\n" BEGIN FRAME(7) "OSError: the hatch is taken\n",
         "-1 KeyError: 1 raised [*main 5]\n-1 taken raised chained [*main 7]\n"},
        {"Exception in thread T:\n" BEGIN FRAME(
             5) "KeyError: 1\n\nThe above exception was the direct "
                "cause of the following exception:\n\n" BEGIN FRAME(7) "Oops\n",
         "-1 KeyError: 1 raised thread [*main 5]\n-1 Oops raised chained thread [*main 7]\n"},
        {"Process Process-2:\n" BEGIN FRAME(5) "KeyboardInterrupt\n",
         "-1 KeyboardInterrupt raised thread [*main 5]\n"},
        {"  + Exception Group " BEGIN
         "  | " FRAME(5) "  | ExceptionGroup: two\n"
                         "  +-+---------------- 1 ----------------\n    | " BEGIN
                         "    | " FRAME(8) "    |     f()\n    | KeyError: 1\n    "
                                           "+------------------------------------\n",
         "-1 ExceptionGroup: two raised wraps [*main 5]\n-1 KeyError: 1 raised relayed [*main 8 "
         "f()]\n"},
        {BEGIN FRAME(5) "a.b.GraphError: it went wrong:\n\nDetected at node n defined at (most "
                        "recent call last):\n" FRAME(99) "\nthe widget is full\n",
         "-1 full raised [*main 5]\n"},
        /* Another rank's echo does not explain a bug. */
        {BEGIN FRAME(5) "KeyError: 1\nmy friend has left\n",
         "-1 KeyError: 1 raised [*main 5]\n-1 left\n"},
        {BEGIN FRAME(5) "KeyError: Caught KeyError in a worker.\nOriginal " BEGIN FRAME(
             8) "KeyError: 1\n",
         "-1 KeyError: Caught KeyError in a worker. raised wraps [*main 5]\n"
         "-1 KeyError: 1 raised relayed [*main 8]\n"},
        {BEGIN LIBRARY "a.ChildError: \n=====\n  rank      : 11 (local_rank: 3)\n  exitcode  : 1\n"
                       "  traceback : " BEGIN "  " FRAME(8) "      f()\n  KeyError: 1\n",
         "-1 a.ChildError: raised wraps [call 70]\n11 KeyError: 1 raised relayed [*main 8 f()]\n"},
        {BEGIN LIBRARY
         "a.SpawnError: \n\n-- Process 2 terminated with the following error:\n" BEGIN FRAME(
             8) "KeyError: 1\n",
         "-1 a.SpawnError: raised wraps [call 70]\n2 KeyError: 1 raised relayed [*main 8]\n"},
        {BEGIN
         "File \"/src/a.py\", line 3, in f\nGo\nFile \"/src/a.py\", line 4, in g\nKeyError: 1\n",
         "-1 KeyError: 1 raised [*g 4] [*f 3 Go]\n"},
        {FRAME(5) "    f()\nKeyError: 1\n", "-1 KeyError: 1 raised [*main 5 f()]\n"},
        {BEGIN FRAME(5) "    f()\n...\n\n" BEGIN FRAME(6),
         "-1 - stack cut [*main 5 f()]\n-1 - stack cut [*main 6]\n"},
        {"KeyError: 1\nOSError: the hatch is taken\n",
         "-1 KeyError: 1 raised alone\n-1 taken raised alone\n"},
        {"the hatch is taken\nError: none\n", ""},
        {"KeyError      Traceback (most recent call last)\nCell In[3], line 2\n      1 a = 1\n"
         "----> 2 f(a)\n\nFile /src/a.py:8, in f(x)\n      7 # the widget is full\n----> 8 x[1]\n\n"
         "KeyError: 1\n",
         "-1 KeyError: 1 raised [*f 8 x[1]] [*<module> 2 f(a)]\n"},
        {"╭─── Traceback (most recent call last) ───╮\n│ /src/a.py:8 in f     │\n│          │\n"
         "│   7 │   a = 1  │\n│ ❱ 8 │   g(a)   │\n│ /env/lib/python3.11/site-packages/tor │\n"
         "│ ch/x.py:70 in g │\n╰───────╯\nKeyError: 1\n",
         "-1 KeyError: 1 raised [g 70] [*f 8 g(a)]\n"},
        {"terminate called after throwing an instance of 'E'\n  what():  my friend has left\n"
         "Exception raised from f at a.cpp:1 (most recent call first):\n"
         "frame #0: a::f(int) + 0x57 (0x7f01 in /usr/lib/liba.so)\n",
         "-1 left raised [a::f 0]\n"},
    };
    check(cases, COUNT_OF(cases));
}

static void dumps_are_stacks(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"Fatal Python error: Oddity\n\nThread 0x01 (most recent call first):\n"
         "  File \"/src/a.py\", line 3 in beat\n\nCurrent thread 0x02 (most recent call first):\n"
         "  File \"/src/a.py\", line 5 in f\n  File \"/src/a.py\", line 9 in main\n",
         "-1 Fatal Python error: Oddity raised [*f 5] [*main 9]\n"},
        {"Thread 0x01 (most recent call first):\n  File \"/usr/lib/python3.11/threading.py\", line "
         "3 "
         "in _bootstrap\n\nThread 0x02 (most recent call first):\n  File \"/src/a.py\", line 5 in "
         "f\n",
         "-1 - thread stack [_bootstrap 3]\n-1 - stack [*f 5]\n"},
        {"Thread 77 (idle): \"MainThread\"\n    Event.wait (threading.py:3)\n        Locals:\n     "
         "       a: f (b.py:1)\n    go (torch/x.py:4)\n"
         "    main (train.py:9)\nThread 78 (active): \"other\"\n    f (train.py:2)\n",
         "-1 - stack [wait 3] [go 4] [*main 9]\n-1 - thread stack [*f 2]\n"},
        {"#0  0x00007f01 in a::b<int (*)()>::wait(int) () from /usr/lib/liba.so\n"
         "#1  go (n=1) at a.c:9\n#0  0x00007f02 in clone3 () from /lib/libc.so.6\n",
         "-1 - stack [a::b<int (*)()>::wait 0] [go 9]\n-1 - thread stack [clone3 0]\n"},
        {"    @     0x7f01        976  a::f()\n[ 1] /lib/libc.so.6(abort+0x12)[0x7f02]\n",
         "-1 - stack [a::f 0] [abort 0]\n"},
    };
    check(cases, COUNT_OF(cases));
}

static void lines_go_to_their_speakers(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"R0 " BEGIN "R1 " BEGIN "R1 " FRAME(2) "R0 " FRAME(1) "R0 KeyError: 1\nR1 OSError: 2\n",
         "0 KeyError: 1 raised [*main 1]\n1 OSError: 2 raised [*main 2]\n"},
        {BEGIN BEGIN FRAME(1)
             FRAME(1) "    f()\n" FRAME(2) "    f()\n" FRAME(2) "KeyError: 1\nKeyError: 1\n",
         "-1 KeyError: 1 raised mixed x2 [*main 2] [*main 1]\n"},
        {"R3 " BEGIN FRAME(1) "a.NetError: it broke\nthe widget is full\noverseer lost 3 today\n",
         "3 full raised [*main 1]\n-1 lost\n"},
        {"terminate called after throwing an instance of 'E'\nR7   what():  my friend has left\n",
         "7 left raised\n"},
        {BEGIN FRAME(1) "R7 KeyError: 1\n", "7 KeyError: 1 raised [*main 1]\n"},
        {"R3 " BEGIN "\r 2%|  | 1/50 [00:01<00:49]\n\r\n" FRAME(
             1) "\r 4%|  | 2/50 [00:01<00:49]\nKeyError: 1\n",
         "3 KeyError: 1 raised [*main 1]\n"},
        {"R3 hello\nthe widget is full\n", "-1 full\n"},
        {"P70 the widget is full\nL1 my friend has left\nR5 P70 hello\nR9 L1 hello\n",
         "5 full\n9 left\n"},
        /* A task that holds several ranks is none of them. */
        {"L1 my friend has left\nR8 L1 hello\nR9 L1 hello\n", "-1 left\n"},
        {"gizmo 4 gave up on 7 after 1 s\ngizmo 4 gave up on 7 after 2 s\n"
         "gizmo 4 gave up on 8 after 2 s\nR6 gizmo 0 gave up on 7 after 1 s\n",
         "4 gave-up x2\n4 gave-up\n6 gave-up\n"},
    };
    check(cases, COUNT_OF(cases));
}

static void samples_and_code_are_marked(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"prompt: why is it that the widget is full?\n", "-1 full quoted\n"},
        {"{\"step\": 3, \"completion\": \"It's that \\\"the widget is full\\\"\"}\n",
         "-1 full quoted\n"},
        {"{\"text\": \"hi\", \"note\": \"the widget is full\"}\n", "-1 full\n"},
        {"Generated text:\nOnce,\nthe widget is full\n\nmy friend has left\n",
         "-1 full quoted\n-1 left\n"},
        {"    raise OSError(\"the widget is full\")\n# my friend has left\n",
         "-1 full quoted\n-1 left quoted\n"},
        {"The call failed with response: the widget is full\n", "-1 full\n"},
        {"Prompt:\nhello\n" BEGIN FRAME(1) "KeyError: 1\n", "-1 KeyError: 1 raised [*main 1]\n"},
        {"Prompt:\n" BEGIN FRAME(1) "KeyError: 1\nstep 4\n",
         "-1 KeyError: 1 raised quoted [*main 1]\n"},
    };
    check(cases, COUNT_OF(cases));
}

static void training_is_told_from_idling(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int count, step;
    } cases[] = {
        {"step 9 loss 0.5\nstep 10 loss 0.4\n", 2, 10},
        {"epoch 1 | global_step=12,345 | data wait 0.1\n", 1, 12345},
        {"loss=0.5, global_step=3.1e+4]\nloss=0.5, global_step=3.2e+4]\n", 2, 32000},
        {"global_step=1e+3\n", 1, 1000},
        {"step: 1.2345E+04\n", 1, 12345},
        {"step 7.\nstep 8.5e-3\nstep 9e5f\n", 3, 9},
        {"step 1e+99\nstep 18446744073709551621\n", 0, -1},
        {" iteration      20/    500 | elapsed time per iteration (ms): 9.1 | lm loss: 2.1E+00\n",
         1, 20},
        {"{'loss': 2.5, 'epoch': 0.1}\n{'loss': 2.4, 'epoch': 0.1}\n", 2, -1},
        {"  0%|  | 0/50 [00:00<?, ?it/s]\n  2%|  | 1/50 [00:01<00:49]\n  2%|  | 1/50 "
         "[00:09<00:49]\n",
         1, 1},
        {"| 1/5 [00:01]\n| 9/50 [00:01]\n| 1/5 [00:02]\n| 9/50 [00:02]\n", 2, 9},
        {"7/50 [=>....] - ETA: 3s\n", 1, 7},
        {"another lap is done\nanother lap is done\n", 2, -1},
        {"step 4\nstep 4\nstep 4\n", 1, 4},
        {"heartbeat 1 step=7\nretry 3, iteration 3\nstill waiting at step 8\n", 0, -1},
        {"max_step=100\nbatch_size: 32\nsave_steps 10\nreading /ckpt/step-100\n", 0, -1},
        {"Loading shards:  50%|#| 1/2 [00:01<00:01]\n", 0, -1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_DIGESTER *digester = digester_open();
        digester_begin(digester, "job.log");
        feed(digester, "the widget is full\n");
        feed(digester, cases[i].text);
        digester_end(digester);
        const struct digest *digest = digester_finish(digester);
        const struct speaker *speaker = digest->speakers.at;
        if (digest->remarks.at[0].progress_after != cases[i].count ||
            (speaker->has_step ? speaker->step : -1) != cases[i].step)
            fail_msg("%s", cases[i].text);
    }
}

static void every_sample_is_found_however_often_its_shape_came(void **state) {
    (void)state;
    struct message_match match;
    for (size_t i = 0; i < messages_count(); i++)
        FOR_EACH (sample, messages_entry(i)->samples)
            if (messages_match(*sample, strlen(*sample), true, &match) &&
                !messages_fit_shape(*sample, strlen(*sample)))
                fail_msg("%s", *sample);
    /* These have one shape, and only the last is a message. */
    static const char *const cases[][2] = {
        {"th3 widget is full\nth4 widget is full\nth5 widget is full\nthe widget is full\n",
         "-1 full\n"}};
    check(cases, COUNT_OF(cases));
    assert_false(messages_fit_shape("step 12: loss 0.5", 17));
}

static void two_streams_are_one_speaker(void **state) {
    (void)state;
    SCOPED_DIGESTER *digester = digester_open();
    read_file(digester, "logs/3/stderr.log", "R11 L3 the widget is full, token=sesame\n");
    read_file(digester, "logs/3/stdout.log", "L3 step 1\nL3 bye \033\n\n");
    const struct digest *digest = digester_finish(digester);
    assert_int_equal(digest->speakers.len, 1);
    assert_int_equal(digest->speakers.at[0].rank, 11);
    assert_int_equal(digest->speakers.at[0].step, 1);
    assert_string_equal(digest->speakers.at[0].last.text, "bye \\x1b");
    assert_string_equal(digest->remarks.at[0].first.text, "the widget is full, token=***");
    /* Which file was read first says nothing of what came first. */
    assert_int_equal(digest->remarks.at[0].progress_after, 0);
}

static void assert_small(void) {
    struct mallinfo2 heap = mallinfo2();
    assert_in_range(heap.uordblks + heap.hblkhd, 0, 40 << 20);
}

static const struct remark *find_full(const struct digest *digest) {
    FOR_EACH (remark, digest->remarks)
        if (remark->entry && text_equal(remark->entry->says, "full"))
            return remark;
    fail_msg("the cause is lost");
    return digest->remarks.at;
}

static void every_rank_of_thousands_is_kept(void **state) {
    (void)state;
    enum { RANKS = 16000, DEPTH = 12 };
    SCOPED_DIGESTER *digester = digester_open();
    char line[300];
    digester_begin(digester, "job.log");
    for (int depth = 0; depth <= DEPTH; depth++) {
        for (int rank = 0; rank < RANKS; rank++) {
            /* No two have a frame in common. */
            if (depth < DEPTH)
                snprintf(line, sizeof line, "R%d   File \"/%s/%d/a.py\", line %d, in f", rank,
                         depth == 3 ? "src" : "usr/lib/python3.11", rank, depth + 1);
            else
                snprintf(line, sizeof line, "R%d OSError: %s %0150d", rank,
                         rank == 9000 ? "the widget is full" : "my friend has left", rank);
            take(digester, line, 1);
        }
    }
    assert_small();
    digester_end(digester);
    const struct digest *digest = digester_finish(digester);
    assert_small();
    const struct remark *cause = find_full(digest);
    assert_int_equal(digest->speakers.len, RANKS);
    assert_int_equal(digest->remarks.len, RANKS);
    assert_int_equal(digest->speakers.at[cause->speaker].rank, 9000);
    assert_int_equal(cause->frames.at[0].line, DEPTH);
    assert_int_equal(frames_innermost_user(&cause->frames)->line, 4);
}

static void a_flood_loses_only_its_middle(void **state) {
    (void)state;
    enum { COUNT = 150000 };
    SCOPED_DIGESTER *digester = digester_open();
    char line[300];
    digester_begin(digester, "job.log");
    for (int i = 0; i < COUNT; i++) {
        snprintf(line, sizeof line, "gizmo %d gave up on %d after 1 s %0200d", i % 4, i, i);
        take(digester, i == COUNT / 2 ? "the widget is full" : line, i);
    }
    digester_end(digester);
    const struct digest *digest = digester_finish(digester);
    assert_small();
    assert_int_equal(find_full(digest)->first.line, COUNT / 2);
    assert_int_equal(digest->remarks.at[0].first.line, 0);
    assert_int_equal(digest->remarks.at[digest->remarks.len - 1].first.line, COUNT - 1);
    assert_true(digest->dropped > 0);
    assert_int_equal(digest->dropped + (int64_t)digest->remarks.len, COUNT);
}

int main(void) {
    struct catalog_file file = {"own.txt", entries};
    if (catalog_begin(&(catalog_file_list){&file, 1, 1}).len)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracebacks_are_read_in_every_form),
        cmocka_unit_test(dumps_are_stacks),
        cmocka_unit_test(lines_go_to_their_speakers),
        cmocka_unit_test(samples_and_code_are_marked),
        cmocka_unit_test(training_is_told_from_idling),
        cmocka_unit_test(every_sample_is_found_however_often_its_shape_came),
        cmocka_unit_test(two_streams_are_one_speaker),
        cmocka_unit_test(every_rank_of_thousands_is_kept),
        cmocka_unit_test(a_flood_loses_only_its_middle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
