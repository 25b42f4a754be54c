/* A busy loop on a machine that gives it little of a processor, on made-up samples a second apart.
 */
#include "analysis/analysis.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { PID = 100, STEPS = 20, PATIENCE = 45, LONG_ENOUGH = 2000 };

enum change { CHANGES_NOTHING, CHANGES_A_COUNTER, CHANGES_A_VARIABLE };

struct moment {
    int second;
    double cpu;
    int step;
    bool loops; /* It is in a `while` within that step. */
    enum change change;
};

static struct snapshot sample(struct arena *arena, struct moment now) {
    int second = now.second;
    enum change change = now.change;
    struct thread thread = {
        .tid = PID, .state = 'R', .cpu = now.cpu, .sleeps = 1, .call.kind = CALL_NONE};
    struct frame inner = {
        .function = "pack",
        .file = "/src/train.py",
        .line = 10 + second % 2,
        .text = second % 2 ? "sorted(pieces).pop()" : "while True:",
        .loop = {.first = 10, .last = 11, .depth = 1, .header = "while True:", .open_ended = true},
        .state = change == CHANGES_A_VARIABLE ? (uint64_t)second : 1};
    *LIST_PUSH(arena, inner.counters) =
        (struct counter){.name = "n", .value = change == CHANGES_A_COUNTER ? second : 0};
    struct frame outer = {
        .function = "<module>",
        .file = "/src/train.py",
        .line = 21,
        .text = "pack()",
        .loop = {.first = 20, .depth = 1, .outermost = 20, .header = "for step in range(n):"}};
    *LIST_PUSH(arena, outer.counters) = (struct counter){.name = "step", .value = now.step};
    if (now.loops)
        *LIST_PUSH(arena, thread.python) = inner;
    *LIST_PUSH(arena, thread.python) = outer;

    struct process process = {.pid = PID,
                              .parent = 1,
                              .started = 1,
                              .age = second,
                              .state = 'R',
                              .cpu = thread.cpu,
                              .name = "python",
                              .python = "CPython 3.12"};
    *LIST_PUSH(arena, process.threads) = thread;
    struct snapshot snapshot = {
        .time = 1766655600 + second, .steady = 500 + second, .depth = DEPTH_WAITS};
    *LIST_PUSH(arena, snapshot.processes) = process;
    snapshot_finish(&snapshot);
    return snapshot;
}

static void assert_says_how_long(const struct finding *finding, int seconds) {
    SCOPED_ARENA struct arena arena = {0};
    bool said = false;
    FOR_EACH (line, finding->evidence)
        for (int early = 0; early <= 3; early++)
            said |= text_has(*line, arena_printf(&arena, "changed for %s.",
                                                 text_duration(&arena, seconds - early)));
    assert_true(said);
}

static bool is_stuck_at(struct analysis *analysis, struct moment now) {
    SCOPED_ARENA struct arena arena = {0};
    struct snapshot snapshot = sample(&arena, now);
    analysis_step(analysis, &snapshot);
    return analysis->verdict.state == STATE_STUCK;
}

/* The program steps, and then stays in a `while`. LONG_ENOUGH if there is no alarm. */
static int seconds_to_alarm(double share, enum change change) {
    SCOPED(analysis_release) struct analysis analysis = {0};
    for (int second = 1; second < STEPS + LONG_ENOUGH; second++) {
        struct moment now = {second, share * second, MIN(second, STEPS), second >= STEPS, change};
        if (is_stuck_at(&analysis, now)) {
            assert_int_equal(analysis.verdict.findings.at[0].cause, CAUSE_ENDLESS_LOOP);
            assert_says_how_long(analysis.verdict.findings.at, second - STEPS);
            return second - STEPS;
        }
    }
    return LONG_ENOUGH;
}

static void the_patience_stretches_as_the_share_falls_below_a_tenth(void **state) {
    (void)state;
    assert_in_range(seconds_to_alarm(1, CHANGES_NOTHING), PATIENCE, PATIENCE + 3);
    assert_in_range(seconds_to_alarm(0.05, CHANGES_NOTHING), 2 * PATIENCE, 2 * PATIENCE + 6);
    assert_in_range(seconds_to_alarm(0.01, CHANGES_NOTHING), 10 * PATIENCE, 10 * PATIENCE + 30);
    assert_int_equal(seconds_to_alarm(0.0001, CHANGES_NOTHING), LONG_ENOUGH);
}

static void a_starved_loop_that_gets_on_is_never_stuck(void **state) {
    (void)state;
    static const double shares[] = {0.09, 0.05, 0.02, 0.005};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        assert_int_equal(seconds_to_alarm(shares[i], CHANGES_A_COUNTER), LONG_ENOUGH);
        assert_int_equal(seconds_to_alarm(shares[i], CHANGES_A_VARIABLE), LONG_ENOUGH);
    }
}

static void long_steps_that_overload_makes_longer_are_never_stuck(void **state) {
    (void)state;
    enum { STEP_CPU = 6, FREE_SECONDS = 60 };
    static const double shares[] = {0.3, 0.12, 0.05, 0.01};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        SCOPED(analysis_release) struct analysis analysis = {0};
        struct moment now = {.loops = true};
        for (now.second = 1; now.second < LONG_ENOUGH; now.second++) {
            now.cpu += now.second < FREE_SECONDS ? 1 : shares[i];
            now.step = (int)(now.cpu / STEP_CPU);
            assert_false(is_stuck_at(&analysis, now));
        }
    }
}

static void overload_leaves_no_patience_behind(void **state) {
    (void)state;
    enum { STARVED_UNTIL = STEPS + 300, HANGS_AT = STARVED_UNTIL + 60 };
    SCOPED(analysis_release) struct analysis analysis = {0};
    struct moment now = {0};
    do {
        bool starved = ++now.second >= STEPS && now.second < STARVED_UNTIL;
        now.cpu += starved ? 0.01 : 1;
        now.loops = starved || now.second >= HANGS_AT;
        now.step += !now.loops;
    } while (!is_stuck_at(&analysis, now) && now.second < LONG_ENOUGH);
    assert_in_range(now.second - HANGS_AT, PATIENCE - 1, PATIENCE + 3);
}

static void the_evidence_counts_an_overload_that_is_over(void **state) {
    (void)state;
    SCOPED(analysis_release) struct analysis analysis = {0};
    struct moment now = {0};
    do {
        now.loops = ++now.second >= STEPS;
        now.cpu += now.loops && now.second < STEPS + 300 ? 0.01 : 1;
        now.step = MIN(now.second, STEPS);
    } while (!is_stuck_at(&analysis, now) && now.second < LONG_ENOUGH);
    assert_in_range(now.second - STEPS, 300, 300 + PATIENCE);
    assert_says_how_long(analysis.verdict.findings.at, now.second - STEPS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_patience_stretches_as_the_share_falls_below_a_tenth),
        cmocka_unit_test(a_starved_loop_that_gets_on_is_never_stuck),
        cmocka_unit_test(long_steps_that_overload_makes_longer_are_never_stuck),
        cmocka_unit_test(overload_leaves_no_patience_behind),
        cmocka_unit_test(the_evidence_counts_an_overload_that_is_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
