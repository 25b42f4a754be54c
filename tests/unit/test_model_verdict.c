#include "model/verdict.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t identity_with(enum state state, enum cause second) {
    struct finding findings[] = {{.cause = CAUSE_CPU_FALLBACK}, {.cause = second}};
    return verdict_identity(
        &(struct verdict){.state = state, .settled = true, .findings = {findings, 2, 2}});
}

static void a_second_cause_is_news_only_in_a_slow_job(void **state) {
    (void)state;
    assert_true(identity_with(STATE_SLOW, CAUSE_STRAGGLER) !=
                identity_with(STATE_SLOW, CAUSE_INPUT_STALL));
    assert_true(identity_with(STATE_STUCK, CAUSE_STRAGGLER) ==
                identity_with(STATE_STUCK, CAUSE_INPUT_STALL));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_second_cause_is_news_only_in_a_slow_job)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
