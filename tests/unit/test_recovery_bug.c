/* Which failures are bugs. */
#include "recovery_story.h"

static const char BAD_VALUE[] = "ValueError: the loss is nan";

TEST(a_hang_at_one_step_is_a_bug_despite_a_checkpoint) {
    STORY(job, .restarts = 5);
    RESTARTS(job, stuck(CAUSE_COLLECTIVE_MISMATCH, 9, steps(1, 80, 1)));
    CONCLUDES(job, stuck(CAUSE_COLLECTIVE_MISMATCH, 9, steps(51, 80, 1)), BUG);
    assert_int_equal(ledger_last(&job.ledger)->standing.repeats, 1);
}

TEST(so_is_a_crash_that_was_last_seen_at_other_steps) {
    STORY(job, .restarts = 5);
    RESTARTS(job, raised(BAD_VALUE, 9, steps(10, 782, 0.05)));
    CONCLUDES(job, raised(BAD_VALUE, 9, steps(510, 799, 0.05)), BUG);
}

TEST(even_if_it_was_sampled_rarely) {
    STORY(job, .restarts = 5);
    RESTARTS(job, raised(BAD_VALUE, 9, steps(10, 7955, 0.1)));
    CONCLUDES(job, raised(BAD_VALUE, 9, steps(5010, 7999, 0.1)), BUG);
}

TEST(and_one_that_takes_hours_to_reach) {
    STORY(job, .restarts = 5);
    RESTARTS(job, raised(BAD_VALUE, 9, steps(1, 9000, 2)));
    CONCLUDES(job, raised(BAD_VALUE, 9, steps(1, 9000, 2)), BUG);
}

TEST(and_one_before_any_step) {
    STORY(job, .restarts = 1);
    RESTARTS(job, raised("ModuleNotFoundError: No module named 'flax'", 2, uncounted(0)));
    CONCLUDES(job, raised("ModuleNotFoundError: No module named 'flax'", 2, uncounted(0)), BUG);
}

TEST(a_preemption_between_does_not_hide_it) {
    STORY(job, .restarts = 5);
    RESTARTS(job, raised(BAD_VALUE, 9, steps(1, 80, 1)));
    RESTARTS(job, undiagnosed(SETBACK_PREEMPTION, 0, steps(51, 60, 1)));
    CONCLUDES(job, raised(BAD_VALUE, 9, steps(51, 80, 1)), BUG);
}

TEST(but_an_attempt_that_passed_the_step_clears_it) {
    STORY(job, .restarts = 5);
    RESTARTS(job, raised(BAD_VALUE, 9, steps(1, 80, 1)));
    RESTARTS(job, stuck(CAUSE_RANK_STOPPED, 21, steps(1, 95, 1)));
    RESTARTS(job, raised(BAD_VALUE, 9, steps(1, 80, 1)));
}

TEST(one_line_at_other_steps_is_chance) {
    STORY(job, .restarts = 5);
    RESTARTS(job, stuck(CAUSE_LOCK_WAIT, 9, steps(1, 80, 1)));
    RESTARTS(job, stuck(CAUSE_LOCK_WAIT, 9, steps(1, 81, 1)));
    RESTARTS(job, stuck(CAUSE_LOCK_WAIT, 9, steps(1, 60, 1)));
}

TEST(another_line_or_cause_is_another_failure) {
    STORY(job, .restarts = 5);
    RESTARTS(job, stuck(CAUSE_LOCK_WAIT, 9, steps(1, 80, 1)));
    RESTARTS(job, stuck(CAUSE_LOCK_WAIT, 10, steps(1, 80, 1)));
    RESTARTS(job, stuck(CAUSE_INPUT_STALL, 10, steps(1, 80, 1)));
}

TEST(other_words_from_one_line_take_a_third_time) {
    STORY(job, .restarts = 5);
    RESTARTS(job, raised("KeyError: 0x7f01", 9, uncounted(0)));
    RESTARTS(job, raised("KeyError: 0x7f02", 9, uncounted(0)));
    CONCLUDES(job, raised("KeyError: 0x7f03", 9, uncounted(0)), BUG);
}

TEST(without_a_counter_lasting_longer_is_getting_further) {
    STORY(job, .restarts = 5);
    RESTARTS(job, raised(BAD_VALUE, 9, uncounted(MINUTE)));
    RESTARTS(job, raised(BAD_VALUE, 9, uncounted(3 * MINUTE)));
    CONCLUDES(job, raised(BAD_VALUE, 9, uncounted(3 * MINUTE + 4)), BUG);
}

TEST(after_long_training_it_must_fail_like_clockwork) {
    STORY(job, .restarts = 1);
    RESTARTS(job, raised(BAD_VALUE, 9, epochs(0, 3, 4 * HOUR)));
    RESTARTS(job, raised(BAD_VALUE, 9, epochs(3, 3, HOUR)));
    CONCLUDES(job, raised(BAD_VALUE, 9, epochs(3, 3, HOUR + 20)), BUG);
    STORY(leaky, .restarts = 1);
    for (int i = 0; i < 5; i++)
        RESTARTS(leaky, stuck(CAUSE_OUT_OF_MEMORY, 9, uncounted(HOUR)));
}

static void assert_uses_budget(struct attempt attempt) {
    STORY(job, .restarts = 3);
    for (int i = 0; i < 3; i++)
        RESTARTS(job, attempt);
    CONCLUDES(job, attempt, SPENT);
}

TEST(what_strikes_from_outside_is_no_bug) {
    static const enum cause causes[] = {
        CAUSE_RANK_STOPPED, CAUSE_CONNECTION_LOST, CAUSE_PORT_IN_USE,   CAUSE_UNREACHABLE,
        CAUSE_REMOTE_WAIT,  CAUSE_MISSING_RANK,    CAUSE_STORAGE_STALL, CAUSE_DEVICE_BUSY};
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        assert_uses_budget(stuck(causes[i], 9, steps(1, 80, 1)));
    struct attempt attempt = raised(BAD_VALUE, 9, steps(1, 80, 1));
    attempt.finding.hardware = true;
    assert_uses_budget(attempt);
    attempt = raised(BAD_VALUE, 9, steps(1, 80, 1));
    attempt.setback = SETBACK_HOST_LOST;
    assert_uses_budget(attempt);
}

TEST(nor_is_an_error_that_may_pass) {
    static const char *const errors[] = {
        "ConnectionRefusedError: [Errno 111] Connection refused",
        "OSError: [Errno 98] Address already in use",
        "urllib.error.HTTPError: HTTP Error 503: Service Unavailable",
        "RuntimeError: Unable to initialize backend 'tpu'",
        "RuntimeError: DataLoader worker (pid 7) is killed by signal: Killed."};
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        assert_uses_budget(raised(errors[i], 9, uncounted(0)));
}

TEST(with_no_place_only_a_fault_at_one_step_is_a_bug) {
    assert_uses_budget(undiagnosed(SETBACK_CRASH, 1, steps(1, 80, 1)));
    assert_uses_budget(undiagnosed(SETBACK_CRASH, 137, steps(1, 80, 1)));
    assert_uses_budget(undiagnosed(SETBACK_CRASH, 139, uncounted(0)));
    assert_uses_budget(raised(NULL, 0, steps(1, 80, 1)));
    STORY(job, .restarts = 3);
    RESTARTS(job, undiagnosed(SETBACK_CRASH, 139, steps(1, 80, 1)));
    CONCLUDES(job, undiagnosed(SETBACK_CRASH, 139, steps(51, 79, 1)), BUG);
}

TEST(a_proven_mistake_in_the_settings_needs_no_place) {
    STORY(job, .restarts = 3);
    RESTARTS(job, stuck(CAUSE_CONFIG_MISMATCH, 0, uncounted(0)));
    CONCLUDES(job, stuck(CAUSE_CONFIG_MISMATCH, 0, uncounted(0)), BUG);
}

TEST(a_mistake_in_the_settings_is_proven_even_if_its_rank_is_not) {
    struct attempt attempt = stuck(CAUSE_VERSION_MISMATCH, 0, uncounted(0));
    attempt.finding.confidence = CONFIDENCE_MEDIUM;
    attempt.finding.rank_unsure = true;
    STORY(job, .restarts = 3);
    RESTARTS(job, attempt);
    CONCLUDES(job, attempt, BUG);
}

static struct attempt read_until(int64_t last, double unseen) {
    struct attempt attempt = raised(BAD_VALUE, 9, steps(1, last, 0.1));
    attempt.tally.unseen_after = unseen;
    return attempt;
}

TEST(a_crash_is_placed_as_closely_as_it_was_read) {
    STORY(job, .restarts = 5);
    RESTARTS(job, read_until(11, 0.1));
    RESTARTS(job, read_until(20, 0.9));
    CONCLUDES(job, read_until(29, 0.1), BUG);
    STORY(other, .restarts = 5);
    RESTARTS(other, read_until(20, 0.9));
    RESTARTS(other, read_until(11, 0.1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hang_at_one_step_is_a_bug_despite_a_checkpoint),
        cmocka_unit_test(so_is_a_crash_that_was_last_seen_at_other_steps),
        cmocka_unit_test(even_if_it_was_sampled_rarely),
        cmocka_unit_test(and_one_that_takes_hours_to_reach),
        cmocka_unit_test(and_one_before_any_step),
        cmocka_unit_test(a_preemption_between_does_not_hide_it),
        cmocka_unit_test(but_an_attempt_that_passed_the_step_clears_it),
        cmocka_unit_test(one_line_at_other_steps_is_chance),
        cmocka_unit_test(another_line_or_cause_is_another_failure),
        cmocka_unit_test(other_words_from_one_line_take_a_third_time),
        cmocka_unit_test(without_a_counter_lasting_longer_is_getting_further),
        cmocka_unit_test(after_long_training_it_must_fail_like_clockwork),
        cmocka_unit_test(what_strikes_from_outside_is_no_bug),
        cmocka_unit_test(nor_is_an_error_that_may_pass),
        cmocka_unit_test(with_no_place_only_a_fault_at_one_step_is_a_bug),
        cmocka_unit_test(a_proven_mistake_in_the_settings_needs_no_place),
        cmocka_unit_test(a_mistake_in_the_settings_is_proven_even_if_its_rank_is_not),
        cmocka_unit_test(a_crash_is_placed_as_closely_as_it_was_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
