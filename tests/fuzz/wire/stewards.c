/* Stances and rulings, as the stewards' chair takes them. */
#include "moments.h"
#include "recovery/council.h"
#include "wire/parsers.h"

struct sitting {
    LIST(struct stance) stances;
    LIST(struct ruling) rulings;
};

SCHEMA(sitting, RECORDS(sitting, stances, stance), RECORDS(sitting, rulings, ruling));

bool run_stewards(const char *bytes, size_t size) {
    static const struct stance own = {.self = 1, .host = "a", .attempt = 1, .phase = PART_RUNNING};
    SCOPED_ARENA struct arena arena = {0};
    const struct terms terms = {.restarts = (int)(size % 3), .grace = -1, .host_wait = 60};
    struct council council = {&terms, .expected = 2, .time = 1.8e9};
    struct ruling ruling = {0};
    struct sitting sitting;
    if (!take_line(&arena, &(struct slice){bytes, size}, &sitting_schema, &sitting))
        return false;
    *LIST_PUSH(&arena, council.present) = &own;
    FOR_EACH (stance, sitting.stances)
        if (stance_is_whole(stance))
            *LIST_PUSH(&arena, council.present) = stance;
    FOR_EACH (heard, sitting.rulings)
        ruling_merge(&ruling, heard, true);
    for (int turn = 0; turn < 4; turn++) {
        council.in_force = council.sitting = council.quiet_for = council.short_for = 30.0 * turn;
        council_rule(&arena, &council, &ruling);
    }
    show_verdict(&ruling.verdict);
    show_ledger(&ruling.ledger, &ruling.attempt.tally);
    return ruling.decree > DECREE_RUN;
}

static bool seed_sitting(const struct moment *moment) {
    SCOPED_ARENA struct arena arena = {0};
    struct ruling ruling = {.attempt.number = 1, .seats = 2, .whole = true};
    struct stance stance = {.self = 2,
                            .host = "b",
                            .attempt = 1,
                            .status = 1,
                            .concern = CONCERN_RIPE,
                            .verdict = moment->replay->analysis.verdict};
    bool more = true;
    for (int way = 0; way < 6 && more; way++) {
        SCOPED_BUF struct buf line = {0};
        stance.phase = way % 2 ? PART_ENDED : PART_RUNNING;
        ruling.decree = way < 4 ? DECREE_RUN : DECREE_END;
        ruling.ledger = made_up_ledger(&arena, way / 2);
        put_line(&line, &sitting_schema, &(struct sitting){{&stance, 1, 1}, {&ruling, 1, 1}});
        more = seed_buf(&line);
    }
    return more;
}

void sow_stewards(void) {
    moments_of("{stopped_sole,oom_rank}_*", seed_sitting);
}
