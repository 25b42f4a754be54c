#include "moments.h"

#include "base/text.h"
#include "recovery/telling.h"
#include "recovery/trouble.h"
#include "report/report.h"
#include "top/viewer.h"

#include <string.h>
#include <zstd.h>

/* Larger ones are too slow to be of use. */
enum { LARGEST_RECORDING = 2 << 20 };

struct search {
    struct buf before, after;
    int steps;
};

static bool see_step(void *context, const struct replay *replay) {
    struct search *search = context;
    buf_release(&search->before);
    *search = (struct search){.before = search->after, .steps = search->steps + 1};
    schema_write(&search->after, &history_schema, &replay->analysis.history);
    return !replay->analysis.verdict.findings.len;
}

static struct slice line_of_step(const char *text, int step) {
    for (;; text = strchr(text, '\n') + 1)
        if ((text_starts(text, "{\"snapshot\"") || text_starts(text, "{\"round\"")) && !--step)
            return (struct slice){text, strcspn(text, "\n") + 1};
}

static bool use_recording(const char *path, bool (*use)(const struct moment *moment)) {
    SCOPED_BUF struct buf packed = {0};
    SCOPED_BUF struct buf text = {0};
    SCOPED_BUF struct buf problem = {0};
    SCOPED(replay_release) struct replay replay = {0};
    struct search search = {0};
    must_read(path, &packed);
    size_t size = ZSTD_decompress(buf_reserve(&text, LARGEST_RECORDING), LARGEST_RECORDING,
                                  packed.data, packed.len);
    if (ZSTD_isError(size))
        return true;
    buf_commit(&text, size);
    REQUIRE(recording_show(&text, (struct onlooker){see_step, &search}, &replay, &problem) == 0);
    buf_puts(&search.before, search.before.len ? "" : "{}");
    bool more =
        use(&(struct moment){&search.before, line_of_step(text.data, search.steps), &replay});
    buf_release(&search.before);
    buf_release(&search.after);
    return more;
}

void moments_of(const char *pattern, bool (*use)(const struct moment *moment)) {
    SCOPED_ARENA struct arena arena = {0};
    string_list paths =
        files_like(&arena, arena_printf(&arena, "tests/recordings/%s.unstall", pattern));
    FOR_EACH (path, paths)
        if (!use_recording(*path, use))
            return;
}

struct gathered {
    struct round round;
};

static SCHEMA(gathered, RECORD(gathered, round, round));

struct round moment_round(struct arena *arena, const struct moment *moment) {
    struct gathered gathered;
    REQUIRE(take_line(arena, &(struct slice){moment->line.bytes, moment->line.size},
                      &gathered_schema, &gathered));
    return gathered.round;
}

void show_verdict(const struct verdict *verdict) {
    SCOPED_BUF struct buf out = {0};
    report_text(&out, verdict, true);
    report_json(&out, verdict, NULL);
    verdict_identity(verdict);
    if (trouble_in(verdict))
        trouble_grace(&(struct terms){.grace = -1}, verdict);
}

void show_views(const struct overview *overview, const struct closeup *closeup) {
    SCOPED_ARENA struct arena arena = {0};
    struct sight sight = {overview, closeup, .age = 1, .columns = 80, .rows = 24};
    struct viewer viewer = {0};
    for (enum pane pane = PANE_GRID; pane <= PANE_VERDICT; pane++) {
        viewer.pane = pane;
        viewer_draw(&arena, &viewer, &sight);
    }
}

void show_ledger(const struct ledger *ledger, const struct tally *running) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf out = {0};
    const struct terms terms = {.restarts = 3, .recreatable = true};
    const struct attempt *last = ledger_last(ledger);
    ledger_furthest_step(ledger);
    ledger_suspects(&arena, ledger);
    ledger_broken_hosts(&arena, ledger);
    ledger_is_for_launcher(ledger, &terms);
    if (ledger_starts_over(ledger, running))
        tell_start_over(&out, ledger, running);
    if (last && last->setback) {
        struct judgement judgement = ledger_judge(ledger, &terms);
        tell_judgement(&out, ledger, &terms, &judgement);
        tell_judgement_event(&out, 1, ledger, &judgement);
        tell_restarted(&arena, ledger);
    }
    if (ledger->conclusion) {
        tell_summary(&out, ledger);
        tell_summary_event(&out, 1, ledger);
        tell_concluded(&arena, ledger);
    }
}

struct ledger made_up_ledger(struct arena *arena, int attempts) {
    static const char *host = "node1";
    struct ledger ledger = {0};
    for (int number = 1; number <= attempts; number++)
        ledger_add(arena, &ledger,
                   &(struct attempt){.number = number,
                                     .started = 1.7e9 + 100 * number,
                                     .ended = 1.7e9 + 100 * number + 90,
                                     .setback = SETBACK_STUCK + number % SETBACK_HOST_LOST,
                                     .diagnosed = number % 2,
                                     .finding = {.cause = CAUSE_DEVICE_HANG,
                                                 .hosts = {&host, 1, 1},
                                                 .where = {"train.py", 9}},
                                     .tally = {.starting = 20,
                                               .training = 70,
                                               .has_step = true,
                                               .first_step = 100,
                                               .last_step = 100 + 70 * (number % 3),
                                               .step_time = 1}});
    return ledger;
}
