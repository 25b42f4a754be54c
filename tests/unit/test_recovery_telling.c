#include "recovery/telling.h"

#include "base/text.h"
#include "recovery_story.h"

#include <jansson.h>

/* Checks the width, and gives the lines as they are. */
static const char *lines_of(struct story *story, const struct buf *out) {
    assert_true(text_starts(buf_text(out), "unstall: "));
    assert_true(text_ends(buf_text(out), "\n"));
    for (const char *line = buf_text(out); *line; line += strcspn(line, "\n") + 1)
        assert_in_range(text_width(line, strcspn(line, "\n")), 0, 80);
    return arena_strdup(story->arena, buf_text(out));
}

static const char *judgement_of(struct story *story) {
    SCOPED_BUF struct buf out = {0};
    tell_judgement(&out, &story->ledger, &story->terms, &story->judgement);
    return lines_of(story, &out);
}

static const char *summary_of(struct story *story) {
    SCOPED_BUF struct buf out = {0};
    tell_summary(&out, &story->ledger);
    return lines_of(story, &out);
}

static const char *warning_of(struct story *story, double seconds) {
    SCOPED_BUF struct buf out = {0};
    tell_prospect(&out, &story->terms, &story->judgement, seconds, false);
    return lines_of(story, &out);
}

/* Wherever the lines were broken. */
static void assert_says(const char *lines, const char *words) {
    SCOPED_BUF struct buf flat = {0};
    for (const char *at = lines; *at; at++)
        if (!strchr(" \n", *at) || !text_ends(buf_text(&flat), " "))
            buf_putc(&flat, *at == '\n' ? ' ' : *at);
    if (!text_has(buf_text(&flat), words))
        fail_msg("\"%s\" is not in:\n%s", words, lines);
}

static struct attempt frozen(struct story *story, struct tally tally) {
    return on_host(story, "host1", 2, stuck(CAUSE_RANK_STOPPED, 21, tally));
}

static void tell_weekend(struct story *story) {
    struct tally first = steps(1, 7400, 1), second = steps(7001, 9000, 1);
    first.compiling = second.compiling = 90;
    second.redoing = 399;
    second.training -= 399;
    RESTARTS(*story, frozen(story, first));
    RESTARTS(*story, undiagnosed(SETBACK_PREEMPTION, 0, second));
    RESTARTS(*story, frozen(story, steps(9001, 12000, 1)));
}

TEST(a_warning_says_what_will_happen) {
    STORY(job, .restarts = 1, .on_stuck = ON_STUCK_KILL);
    assert_string_equal(warning_of(&job, 30),
                        "unstall: restarting the job in 30 s, unless it moves again\n");
    assert_string_equal(warning_of(&job, 0), "unstall: restarting the job now\n");
    job.judgement.conclusion = CONCLUSION_BUG;
    assert_says(warning_of(&job, 30), "ending the job in 30 s");
    STORY(once, .on_stuck = ON_STUCK_REQUEUE);
    CONCLUDES(once, frozen(&once, uncounted(0)), SPENT);
    assert_says(warning_of(&once, 300), "requeueing the job in 5 min");
}

TEST(a_restart_is_explained) {
    STORY(job, .restarts = 3);
    tell_weekend(&job);
    assert_string_equal(
        judgement_of(&job),
        "unstall: attempt 3 got stuck at step 12000 (rank-stopped, rank 2 on host1,\n"
        "  train.py:21)\n"
        "  Restarting now as attempt 4 (restart 1 of 3 since progress).\n"
        "  host1 has been at fault repeatedly (attempts 1, 3): check or replace it.\n");
    assert_string_equal(tell_restarted(job.arena, &job.ledger),
                        "Restarted as attempt 4: attempt 3 got stuck at step 12000 (rank-stopped, "
                        "rank 2 on host1, train.py:21).");
    RESTARTS(job, undiagnosed(SETBACK_PREEMPTION, 0, uncounted(0)));
    assert_says(judgement_of(&job), "in 3 s as attempt 5 (this costs no restart)");
}

TEST(each_way_to_give_up_on_a_stuck_job_is_told) {
    static const char *const endings[] = {[ON_STUCK_REPORT] = "left running",
                                          [ON_STUCK_KILL] = "exit status 124",
                                          [ON_STUCK_REQUEUE] = "requeue"};
    for (enum on_stuck way = ON_STUCK_REPORT; way <= ON_STUCK_REQUEUE; way++) {
        STORY(once, .on_stuck = way);
        CONCLUDES(once, frozen(&once, uncounted(0)), SPENT);
        assert_says(judgement_of(&once), endings[way]);
        assert_false(text_has(judgement_of(&once), "estart"));
        STORY(twice, .restarts = 1, .on_stuck = way);
        RESTARTS(twice, frozen(&twice, uncounted(0)));
        CONCLUDES(twice, frozen(&twice, uncounted(0)), SPENT);
        assert_says(judgement_of(&twice), "Giving up: 1 restart brought no real progress");
        assert_says(judgement_of(&twice), endings[way]);
    }
}

TEST(a_launcher_that_outlives_its_rank_is_told_as_stuck) {
    STORY(job, .on_stuck = ON_STUCK_KILL);
    CONCLUDES(job, undiagnosed(SETBACK_CRASH, 0, uncounted(0)), SPENT);
    assert_says(judgement_of(&job), "exit status 124");
    job.terms.on_stuck = ON_STUCK_REPORT;
    assert_says(judgement_of(&job), "left running");
}

TEST(a_bug_is_called_one_and_keeps_its_status) {
    STORY(job, .restarts = 3, .on_stuck = ON_STUCK_KILL);
    RESTARTS(job, on_host(&job, "host1", 2, raised("KeyError", 9, steps(1, 80, 1))));
    CONCLUDES(job, on_host(&job, "host1", 2, raised("KeyError", 9, steps(51, 80, 1))), BUG);
    assert_says(judgement_of(&job), "attempt 1 failed in the same way at the same place");
    assert_says(judgement_of(&job), "its own status, 1.");
    assert_false(text_has(judgement_of(&job), "replace"));
    assert_says(summary_of(&job), "this is a bug");
    assert_says(tell_concluded(job.arena, &job.ledger), "train.py:9");
}

TEST(an_obstacle_and_new_machines_are_told) {
    STORY(job, .restarts = 3, .recreatable = true);
    struct attempt lost =
        on_host(&job, "host2", 0, undiagnosed(SETBACK_HOST_LOST, 0, uncounted(0)));
    RESTARTS(job, lost);
    assert_says(judgement_of(&job), "attempt 1 lost host2");
    CONCLUDES(job, lost, RECREATE);
    assert_says(judgement_of(&job), "needs new machines: a restart has not cured it");
    ledger_note_recreation(&job.ledger);
    assert_says(tell_restarted(job.arena, &job.ledger), "on new machines");
    CONCLUDES(job, lost, SPENT);
    assert_says(summary_of(&job), "new machines have not cured it");
    job.ledger.conclusion = CONCLUSION_BLOCKED;
    job.ledger.obstacle = "host2 has not come back.";
    assert_says(summary_of(&job), "Why it gave up: host2 has not come back. ");
}

TEST(a_start_over_is_worded_for_both_readings) {
    STORY(job, .restarts = 3);
    SCOPED_BUF struct buf out = {0};
    struct tally running = steps(2, 3, 1);
    RESTARTS(job, frozen(&job, steps(1, 80, 1)));
    tell_start_over(&out, &job.ledger, &running);
    assert_says(lines_of(&job, &out), "from step 0 again, after step 80");
    assert_says(out.data, "Either no checkpoint had been saved yet, or");
}

TEST(an_uneventful_job_gets_one_line) {
    STORY(job, .restarts = 3);
    CONCLUDES(job, undiagnosed(SETBACK_NONE, 0, steps(0, 7480, 1)), FINISHED);
    assert_string_equal(summary_of(&job), "unstall: finished in 2 h 5 min, with no restart\n");
    job.ledger.conclusion = CONCLUSION_INTERRUPTED;
    assert_string_equal(summary_of(&job),
                        "unstall: interrupted after 2 h 5 min, with no restart\n");
}

TEST(a_weekend_is_read_at_a_glance) {
    STORY(job, .restarts = 3);
    tell_weekend(&job);
    CONCLUDES(job, undiagnosed(SETBACK_NONE, 0, steps(12001, 20000, 1)), FINISHED);
    assert_string_equal(
        summary_of(&job),
        "unstall: finished after 4 attempts in 5 h 46 min\n"
        "\n"
        "  attempt       lasted  steps seen   ended\n"
        "        1    2 h 5 min  1-7400       rank-stopped, rank 2 on host1, train.py:21\n"
        "        2   35 min 9 s  7001-9000    preempted\n"
        "        3  50 min 59 s  9001-12000   rank-stopped, rank 2 on host1, train.py:21\n"
        "        4   2 h 13 min  12001-20000  finished\n"
        "\n"
        "  training            5 h 33 min   96%\n"
        "  redoing steps       6 min 39 s    2%\n"
        "  starting                  80 s   <1%\n"
        "  compiling                3 min    1%\n"
        "  stuck                     80 s   <1%\n"
        "  between attempts          30 s   <1%\n"
        "\n"
        "  host1 has been at fault repeatedly (attempts 1, 3): check or replace it.\n");
}

TEST(a_long_story_has_a_short_summary) {
    STORY(job, .restarts = 1);
    for (int i = 0; i < 500; i++) {
        const char *host = arena_printf(job.arena, "t1v-n-0a1b2c3d-w-%d", i % 7);
        RESTARTS(job, on_host(&job, host, i, stuck((enum cause)(i % 25), 9, uncounted(HOUR))));
    }
    CONCLUDES(job, undiagnosed(SETBACK_NONE, 0, steps(INT64_MAX - 9, INT64_MAX, 1)), FINISHED);
    int lines = 0;
    for (const char *at = summary_of(&job); *at; at++)
        lines += *at == '\n';
    assert_in_range(lines, 10, 45);
    assert_says(summary_of(&job), "finished after 501 attempts");
    assert_says(summary_of(&job), "(493 earlier)");
    assert_says(summary_of(&job), "config-mismatch (20)");
}

static json_t *parse_event(const struct buf *out) {
    assert_ptr_equal(strchr(buf_text(out), '\n'), out->data + out->len - 1);
    json_t *event = json_loads(out->data, JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(event);
    return event;
}

TEST(the_end_of_an_attempt_is_an_event) {
    STORY(job, .restarts = 3);
    SCOPED_BUF struct buf out = {0};
    RESTARTS(job, on_host(&job, "a\"b", 2, raised("KeyError", 9, steps(1, 80, 1))));
    tell_judgement_event(&out, 5, &job.ledger, &job.judgement);
    json_auto_t *event = parse_event(&out);
    const char *name, *cause, *host, *next;
    int line, left, status;
    assert_int_equal(json_unpack(event, "{ss ss s[s] ss s{si} si si}", "event", &name, "cause",
                                 &cause, "hosts", &host, "next", &next, "where", "line", &line,
                                 "restarts_left", &left, "status", &status),
                     0);
    assert_string_equal(arena_printf(job.arena, "%s %s %s %s %d %d %d", name, cause, host, next,
                                     line, left, status),
                        "attempt-ended rank-crashed a\"b restart 9 2 1");
}

TEST(so_is_the_summary_whose_seconds_add_up) {
    STORY(job, .restarts = 3);
    SCOPED_BUF struct buf out = {0};
    tell_weekend(&job);
    job.ledger.conclusion = CONCLUSION_INTERRUPTED;
    tell_summary_event(&out, 5, &job.ledger);
    json_auto_t *event = parse_event(&out);
    json_t *seconds = json_object_get(event, "seconds"), *value;
    const char *phase;
    double sum = 0, whole = ledger_last(&job.ledger)->ended - STORY_BEGINS;
    json_object_foreach (seconds, phase, value) {
        sum += text_equal(phase, "total") ? 0 : json_number_value(value);
    }
    assert_int_equal(sum, whole);
    assert_int_equal(json_number_value(json_object_get(seconds, "total")), whole);
    assert_says(out.data, "\"causes\":{\"rank-stopped\":2,\"preempted\":1}");
    assert_says(out.data, "\"suspects\":[\"host1\"]");
}

TEST(a_job_that_never_began_can_be_summed_up) {
    STORY(job, .restarts = 3);
    SCOPED_BUF struct buf out = {0};
    job.ledger.conclusion = CONCLUSION_INTERRUPTED;
    assert_says(summary_of(&job), "interrupted");
    tell_summary_event(&out, 5, &job.ledger);
    json_auto_t *event = parse_event(&out);
    assert_int_equal(json_integer_value(json_object_get(event, "attempts")), 0);
}

TEST(a_limit_is_named_where_it_alone_ended_the_attempt) {
    STORY(job, .restarts = 3);
    struct attempt attempt = stuck(CAUSE_UNKNOWN, 9, steps(1, 80, 1));
    attempt.limit = "--stall-timeout";
    RESTARTS(job, attempt);
    attempt.finding.cause = CAUSE_LOCK_WAIT;
    RESTARTS(job, attempt);
    attempt.finding.cause = CAUSE_SLOW_COMPILE;
    attempt.limit = "--max-startup";
    RESTARTS(job, attempt);
    assert_says(summary_of(&job), "80 past --stall-timeout, train.py:9");
    assert_says(summary_of(&job), "80 lock-wait, train.py:9");
    assert_says(summary_of(&job), "80 slow-compile past --max-startup, train.py:9");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warning_says_what_will_happen),
        cmocka_unit_test(a_restart_is_explained),
        cmocka_unit_test(each_way_to_give_up_on_a_stuck_job_is_told),
        cmocka_unit_test(a_launcher_that_outlives_its_rank_is_told_as_stuck),
        cmocka_unit_test(a_bug_is_called_one_and_keeps_its_status),
        cmocka_unit_test(an_obstacle_and_new_machines_are_told),
        cmocka_unit_test(a_start_over_is_worded_for_both_readings),
        cmocka_unit_test(an_uneventful_job_gets_one_line),
        cmocka_unit_test(a_weekend_is_read_at_a_glance),
        cmocka_unit_test(a_long_story_has_a_short_summary),
        cmocka_unit_test(the_end_of_an_attempt_is_an_event),
        cmocka_unit_test(so_is_the_summary_whose_seconds_add_up),
        cmocka_unit_test(a_job_that_never_began_can_be_summed_up),
        cmocka_unit_test(a_limit_is_named_where_it_alone_ended_the_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
