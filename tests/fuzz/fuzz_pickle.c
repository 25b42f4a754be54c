/* Pickles, and the dumps of PyTorch's Flight Recorder that they hold. */
#include "fuzz.h"

#include "logs/pickle.h"
#include "report/logs.h"

static bool run_dump(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    struct flight_file file;
    const char *problem = NULL;
    if (flight_dump_parse(&arena, bytes, size, 1.8e9, NULL, &file, &problem) < 0) {
        REQUIRE(problem);
        return false;
    }
    require_round_trip(&flight_dump_schema, &file.dump);
    return true;
}

static void sow_dump(void) {
    seed_files("tests/fuzz/seeds/*.pickle");
    literals_of("tests/unit/test_logs_pickle.c", seed);
}

/* One for each rank, set against each other as `unstall logs` does. */
static bool run_dumps(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf out = {0};
    flight_rosters rosters = {0};
    found_dump_list dumps = {0};
    slice_list files = slices_of(&arena, bytes, size, 4);
    FOR_EACH (file, files) {
        struct found_dump found = {.file = "trace"};
        const char *problem;
        if (flight_dump_parse(&arena, file->bytes, file->size, 0, &rosters, &found.flight,
                              &problem) < 0)
            continue;
        found.flight.dump.rank = (int)(file - files.at);
        *LIST_PUSH(&arena, dumps) = found;
    }
    struct log_verdict verdict = inquiry_judge(&arena, &(struct digest){0}, &dumps);
    report_logs_text(&out, &verdict, false);
    return dumps.len > 1;
}

static void sow_dumps(void) {
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = files_like(&arena, "tests/fuzz/seeds/*.pickle");
    FOR_EACH (first, paths)
        FOR_EACH (second, paths) {
            SCOPED_BUF struct buf both = {0};
            must_read(*first, &both);
            buf_puts(&both, SLICE_BREAK);
            must_read(*second, &both);
            seed_buf(&both);
        }
}

const struct parser parsers[] = {
    {"a dump", run_dump, sow_dump, .key = 'd', .form = INPUT_BYTES},
    {"a job's dumps", run_dumps, sow_dumps, .key = 'j', .form = INPUT_BYTES},
    {0},
};
