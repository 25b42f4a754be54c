#include "record/recording.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SAMPLES = 400, FAULT = 150 };

/* Two ranks take a step each second, until rank 1 is stopped at FAULT. */
static struct snapshot sample(struct arena *arena, int second) {
    struct snapshot snapshot = {
        .time = 1766655600 + second, .steady = 500 + second, .host = "host1", .depth = DEPTH_WAITS};
    int step = MIN(second, FAULT);
    for (int rank = 0; rank < 2; rank++) {
        int letter = rank == 1 && second > FAULT ? 'T' : 'S';
        struct frame frame = {.function = "main", .file = "/src/train.py", .line = 9};
        *LIST_PUSH(arena, frame.counters) = (struct counter){.name = "step", .value = step};
        struct thread thread = {.tid = 100 + rank,
                                .state = letter,
                                .cpu = step / 2.0,
                                .sleeps = step,
                                .call = {.kind = CALL_FUTEX, .name = "futex"}};
        *LIST_PUSH(arena, thread.python) =
            (struct frame){.function = "all_reduce",
                           .file = "/env/site-packages/torch/distributed/distributed_c10d.py",
                           .line = 2900};
        *LIST_PUSH(arena, thread.python) = frame;
        struct process process = {.pid = thread.tid,
                                  .parent = 99,
                                  .started = 1000,
                                  .age = 10 + second,
                                  .state = letter,
                                  .cpu = thread.cpu,
                                  .python = "CPython 3.12"};
        *LIST_PUSH(arena, process.claims) = (struct claim){RANK_FROM_ENVIRONMENT, rank, 2};
        *LIST_PUSH(arena, process.threads) = thread;
        *LIST_PUSH(arena, snapshot.processes) = process;
    }
    snapshot_finish(&snapshot);
    return snapshot;
}

static void assert_replays_as(const struct buf *recording, const struct analysis *live) {
    SCOPED(replay_release) struct replay replay = {0};
    SCOPED_BUF struct buf problem = {0};
    SCOPED_BUF struct buf expected = {0};
    SCOPED_BUF struct buf got = {0};
    if (recording_play(recording, 0, &replay, &problem) < 0)
        fail_msg("%s", problem.data);
    schema_write(&expected, &history_schema, &live->history);
    schema_write(&got, &history_schema, &replay.analysis.history);
    assert_string_equal(got.data, expected.data);
    assert_int_equal(verdict_identity(&replay.analysis.verdict), verdict_identity(&live->verdict));
    assert_true(replay.analysis.verdict.stalled == live->verdict.stalled);
}

static void a_long_run_replays_to_the_same_verdict_and_stays_small(void **state) {
    (void)state;
    SCOPED_ARENA struct arena arena = {0};
    SCOPED(analysis_release) struct analysis live = {0};
    SCOPED(recorder_close) struct recorder *recorder = recorder_open();
    size_t sizes[SAMPLES] = {0};
    for (int second = 0; second < SAMPLES; second++) {
        SCOPED_BUF struct buf one = {0};
        SCOPED_BUF struct buf all = {0};
        struct snapshot snapshot = sample(&arena, second);
        recording_of_one(&live.history, &snapshot, &one);
        recorder_add(recorder, &live.history, &snapshot);
        analysis_step(&live, &snapshot);
        assert_replays_as(&one, &live);
        if (second <= FAULT)
            assert_int_equal(live.verdict.state, STATE_HEALTHY);
        /* Segments change every 64 snapshots: export on either side of that, and in between. */
        if ((second + 1) % 32 < 2) {
            recorder_export(recorder, &all);
            assert_replays_as(&all, &live);
            sizes[second] = all.len;
        }
    }
    assert_true(sizes[383] < 2 * sizes[127]);
    assert_int_equal(live.verdict.state, STATE_STUCK);
    assert_int_equal(live.verdict.findings.at[0].cause, CAUSE_RANK_STOPPED);
    assert_int_equal(live.verdict.step, FAULT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_replays_to_the_same_verdict_and_stays_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
