#include "recovery/trouble.h"

#include "recovery_story.h"

static struct verdict verdict_of(enum state state, struct finding *finding) {
    return (struct verdict){.state = state, .settled = true, .findings = {finding, 1, 1}};
}

TEST(a_working_job_is_no_trouble_whatever_the_limit) {
    struct finding finding = {.cause = CAUSE_STRAGGLER, .confidence = CONFIDENCE_HIGH};
    for (enum state fine = STATE_HEALTHY; fine <= STATE_SLOW; fine++) {
        struct verdict verdict = verdict_of(fine, &finding);
        verdict.limit = "--stall-timeout";
        assert_false(trouble_in(&verdict));
    }
}

TEST(stuck_and_failed_are_trouble_once_settled) {
    struct finding finding = {.cause = CAUSE_LOCK_WAIT};
    for (enum state bad = STATE_STUCK; bad <= STATE_FAILED; bad++) {
        struct verdict verdict = verdict_of(bad, &finding);
        assert_true(trouble_in(&verdict));
        verdict.settled = false;
        assert_false(trouble_in(&verdict));
    }
}

TEST(doubt_is_trouble_only_past_a_limit) {
    struct finding hang = {.cause = CAUSE_DEVICE_HANG}, mystery = {0};
    struct verdict device = verdict_of(STATE_STUCK, &hang),
                   unknown = verdict_of(STATE_UNKNOWN, &mystery);
    assert_false(trouble_in(&device));
    assert_false(trouble_in(&unknown));
    device.limit = unknown.limit = "--stall-timeout";
    assert_true(trouble_in(&device));
    assert_true(trouble_in(&unknown));
}

TEST(a_device_that_confirms_its_hang_needs_no_limit) {
    struct finding hang = {.cause = CAUSE_DEVICE_HANG, .hardware = true};
    struct verdict verdict = verdict_of(STATE_STUCK, &hang);
    assert_true(trouble_in(&verdict));
}

TEST(grace_is_short_after_proof_unless_the_user_chose) {
    struct finding finding = {.confidence = CONFIDENCE_HIGH};
    struct verdict verdict = verdict_of(STATE_STUCK, &finding);
    struct terms usual = {.grace = -1}, none = {.grace = 0}, long_one = {.grace = 900};
    assert_int_equal(trouble_grace(&usual, &verdict), 30);
    assert_int_equal(trouble_grace(&long_one, &verdict), 900);
    finding.confidence = CONFIDENCE_MEDIUM;
    assert_int_equal(trouble_grace(&usual, &verdict), 300);
    assert_int_equal(trouble_grace(&none, &verdict), 0);
    assert_int_equal(trouble_proven_grace(&usual), 30);
    assert_int_equal(trouble_proven_grace(&none), 0);
}

TEST(a_doubt_about_the_rank_alone_keeps_the_grace_short) {
    struct finding finding = {.confidence = CONFIDENCE_MEDIUM, .rank_unsure = true};
    struct verdict verdict = verdict_of(STATE_FAILED, &finding);
    assert_int_equal(trouble_grace(&(struct terms){.grace = -1}, &verdict), 30);
}

TEST(work_is_no_moving_past_a_limit_on_steps) {
    struct reading reading = {.advancing = true, .verdict.limit = "--stall-timeout"};
    assert_true(trouble_is_passing(&reading));
    reading.verdict.limit = "--max-step-time";
    assert_false(trouble_is_passing(&reading));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_working_job_is_no_trouble_whatever_the_limit),
        cmocka_unit_test(stuck_and_failed_are_trouble_once_settled),
        cmocka_unit_test(doubt_is_trouble_only_past_a_limit),
        cmocka_unit_test(a_device_that_confirms_its_hang_needs_no_limit),
        cmocka_unit_test(grace_is_short_after_proof_unless_the_user_chose),
        cmocka_unit_test(a_doubt_about_the_rank_alone_keeps_the_grace_short),
        cmocka_unit_test(work_is_no_moving_past_a_limit_on_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
