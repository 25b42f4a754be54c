/* What a run leaves on disk, through to the verdict and to every way of showing it. */
#include "fuzz.h"

#include "analysis/view/view.h"
#include "compare/show.h"
#include "handover/handover.h"
#include "model/chronicle.h"
#include "moments.h"
#include "page/page.h"
#include "record/packing.h"
#include "record/timeline_file.h"
#include "recovery/tally.h"
#include "report/report.h"
#include "world.h"

enum { LARGEST_SEED = 40000 };

#define HEADER "{\"format\":\"unstall-recording\",\"version\":2}\n"
#define END_MARK "{\"end\":true}\n"

/* These tell the mutator what a line may hold. */
struct step {
    struct history history;
    struct snapshot snapshot;
    struct round round;
    struct verdict verdict;
};

struct envelope {
    struct timeline timeline;
};

static SCHEMA(step, RECORD(step, history, history), RECORD(step, snapshot, snapshot),
              RECORD(step, round, round), RECORD(step, verdict, verdict));
static SCHEMA(envelope, RECORD(envelope, timeline, timeline));

static void show_casefile(const struct casefile *casefile, const struct casefile *other) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf out = {0};
    page_html(&out, casefile, "1");
    page_markdown(&out, casefile, "1");
    struct comparison comparison = compare_runs(&arena, other, casefile);
    comparison_text(&out, &comparison, (struct comparison_style){0});
    comparison_json(&out, &comparison);
}

static void note_step(struct arena *arena, struct chronicle *chronicle, const struct replay *replay,
                      struct overview *ret) {
    const struct analysis *analysis = &replay->analysis;
    struct makeup makeup = view_makeup(arena, &analysis->history, &replay->snapshot);
    *ret = view_latest(arena, analysis, &replay->snapshot);
    chronicle_add(chronicle, ret, tick_of(ret->time, &analysis->verdict));
    chronicle_note_makeup(chronicle, &makeup);
}

static void show_replay(const struct replay *replay) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf out = {0};
    SCOPED_CHRONICLE struct chronicle *chronicle = chronicle_open(NULL);
    const struct history *history = &replay->analysis.history;
    const struct snapshot *snapshot = &replay->snapshot;
    const struct verdict *verdict = &replay->analysis.verdict;
    struct overview overview;
    struct tallier tallier;
    show_verdict(verdict);
    report_stacks(&out, history, snapshot, &(string_list){0}, (struct stacks_style){.json = true});
    note_step(&arena, chronicle, replay, &overview);
    struct closeup closeup = view_rank(&arena, history, snapshot, verdict, 0);
    show_views(&overview, &closeup);
    tallier_begin(&tallier, 0, -1);
    tallier_take_sample(&tallier, &replay->analysis, snapshot);
    struct casefile casefile = {.source = CASEFILE_RECORDING,
                                .name = "input",
                                .verdict = *verdict,
                                .timeline = chronicle_tell(&arena, chronicle),
                                .waits = view_waits(&arena, history, snapshot, verdict),
                                .history = history,
                                .snapshot = snapshot};
    show_casefile(&casefile, &casefile);
}

static bool run_steps(const char *bytes, size_t size) {
    SCOPED_BUF struct buf recording = {0};
    SCOPED_BUF struct buf problem = {0};
    SCOPED(replay_release) struct replay replay = {0};
    buf_puts(&recording, HEADER);
    buf_add(&recording, bytes, size);
    buf_puts(&recording, END_MARK);
    if (recording_play(&recording, 0, &replay, &problem) < 0)
        return false;
    /* Half of them stand still for a minute more, so that the snapshot is judged by its own trace.
     */
    if (size % 2 && !replay.round.time) {
        replay.snapshot.time += 60;
        replay.snapshot.steady += 60;
        analysis_step(&replay.analysis, &replay.snapshot);
    }
    show_replay(&replay);
    return replay.analysis.verdict.findings.len > 0;
}

static bool seed_steps(const struct moment *moment) {
    SCOPED_BUF struct buf lines = {0};
    buf_printf(&lines, "{\"history\":%s}\n", moment->history->data);
    buf_add(&lines, moment->line.bytes, moment->line.size);
    return lines.len > LARGEST_SEED || seed_buf(&lines);
}

static void sow_steps(void) {
    moments_of("*", seed_steps);
}

/* A whole file, with its header and perhaps compressed. */
static bool run_file(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf file = {0};
    SCOPED_BUF struct buf problem = {0};
    SCOPED(replay_release) struct replay replay = {0};
    buf_add(&file, bytes, size);
    timeline_unpack(&arena, &file, &(struct timeline){0}, &(const char *){NULL});
    return recording_begins(&file) && recording_play(&file, 0, &replay, &problem) == 0;
}

static void sow_file(void) {
    SCOPED_BUF struct buf plain = {0};
    SCOPED_BUF struct buf packed = {0};
    buf_puts(&plain, HEADER "{\"snapshot\":{\"time\":1}}\n" END_MARK);
    pack(&plain, &packed);
    seed_buf(&plain);
    seed_buf(&packed);
}

static bool run_timeline(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf file = {0};
    struct casefile whole = {.name = "input"};
    buf_add(&file, bytes, size);
    if (timeline_unpack(&arena, &file, &whole.timeline, &(const char *){NULL}) < 0)
        return false;
    struct casefile half = whole;
    half.timeline.spells.len /= 2;
    show_casefile(&whole, &half);
    /* The next attempt's watcher carries on from it. */
    SCOPED_CHRONICLE struct chronicle *chronicle = chronicle_open(&whole.timeline);
    struct overview next = {.time = timeline_end(&whole.timeline) + 1};
    chronicle_add(chronicle, &next, tick_of(next.time, &next.verdict));
    chronicle_tell(&arena, chronicle);
    return whole.timeline.spells.len > 0;
}

static bool fold_step(void *chronicle, const struct replay *replay) {
    SCOPED_ARENA struct arena arena = {0};
    note_step(&arena, chronicle, replay, &(struct overview){0});
    return true;
}

static void sow_timeline(void) {
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = files_like(
        &arena, "tests/recordings/{input_bound_generator,hosts_straggler,recompile_*}.unstall");
    FOR_EACH (path, paths) {
        SCOPED_BUF struct buf bytes = {0};
        SCOPED_BUF struct buf packed = {0};
        SCOPED_BUF struct buf plain = {0};
        SCOPED(replay_release) struct replay replay = {0};
        SCOPED_CHRONICLE struct chronicle *chronicle = chronicle_open(NULL);
        must_read(*path, &bytes);
        recording_show(&bytes, (struct onlooker){fold_step, chronicle}, &replay, &plain);
        struct timeline timeline = chronicle_tell(&arena, chronicle);
        timeline_pack(&timeline, &packed);
        if (unpack(&packed, TIMELINE_LIMIT, &plain) < 0 || !seed_buf(&plain))
            return;
    }
}

static bool run_events(const char *bytes, size_t size) {
    SCOPED_BUF struct buf problem = {0};
    SCOPED(casefile_release) struct casefile casefile = {0};
    SCOPED_WORLD struct world *world = world_open("", 0);
    const char *path = "run";
    world_add(world, "run/events.jsonl", (struct slice){bytes, size});
    world_add(world, "run/timeline.json.zst", (struct slice){"", 0});
    if (casefile_open(&(string_list){&path, 1, 1}, &casefile, &problem) < 0)
        return false;
    show_casefile(&casefile, &casefile);
    return casefile.verdict.findings.len > 0;
}

static bool seed_events(const struct moment *moment) {
    SCOPED_BUF struct buf events = {0};
    buf_puts(&events, "{\"schema\":1,\"event\":\"start\",\"time\":1,\"attempt\":1}\n"
                      "{\"event\":\"pod\",\"time\":2,\"role\":\"hub\",\"hub\":\"a\"}\n");
    report_json(&events, &moment->replay->analysis.verdict,
                "\"attempt\":1,\"recording\":\"verdict-1.unstall\"");
    buf_puts(&events,
             "{\"event\":\"exit\",\"time\":2e9,\"attempt\":1,\"status\":1,\"signal\":9}\n"
             "{\"event\":\"attempt-ended\",\"time\":2e9,\"attempt\":1,\"next\":\"restart\"}\n"
             "{\"event\":\"summary\",\"time\":2e9,\"attempts\":2,\"conclusion\":\"finished\","
             "\"summary\":\"done\"}\n");
    return seed_buf(&events);
}

static void sow_events(void) {
    moments_of("{stopped,port}_*", seed_events);
}

static bool run_ledger(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    struct handover handover;
    struct reading reading = {0};
    if (reading_read(&arena, &(struct buf){arena_strndup(&arena, bytes, size), size, size},
                     &reading) == 0)
        show_verdict(&reading.verdict);
    if (handover_read(&arena, bytes, size, &handover) < 0)
        return false;
    show_ledger(&handover.ledger, &handover.running.tally);
    if (handover.running.number) {
        ledger_add(&arena, &handover.ledger, &handover.running);
        show_ledger(&handover.ledger, &handover.running.tally);
    }
    return handover.ledger.attempts.len > 0;
}

static void sow_ledger(void) {
    SCOPED_ARENA struct arena arena = {0};
    for (int attempts = 1; attempts < 100; attempts *= 3) {
        SCOPED_BUF struct buf text = {0};
        struct ledger ledger = made_up_ledger(&arena, attempts);
        handover_write(&text, &(struct handover){ledger, *ledger_last(&ledger)});
        seed_buf(&text);
    }
}

const struct parser parsers[] = {
    {"a recording's steps", run_steps, sow_steps, .key = 's', .form = INPUT_JSON,
     .schema = &step_schema},
    {"a recording's file", run_file, sow_file, .key = 'f', .form = INPUT_BYTES},
    {"a timeline", run_timeline, sow_timeline, .key = 't', .form = INPUT_JSON,
     .schema = &envelope_schema},
    {"a run's events", run_events, sow_events, .key = 'e', .form = INPUT_JSON},
    {"a ledger", run_ledger, sow_ledger, .key = 'l', .form = INPUT_JSON, .schema = &ledger_schema},
    {0},
};
