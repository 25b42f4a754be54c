#include "recovery/ruling.h"

static const char *const phase_names[] = {"clear", "running", "ended", "ending", "blocked", NULL};
static const char *const concern_names[] = {"none", "alarm", "trouble", "ripe", NULL};
static const char *const decree_names[] = {"wait", "run", "end", "leave", NULL};

SCHEMA(stance, SCALAR(stance, self), SCALAR(stance, host), SCALAR(stance, asked),
       SCALAR(stance, attempt), SCALAR(stance, past), ENUM(stance, phase, phase_names),
       SCALAR(stance, status), SCALAR(stance, interrupted), SCALAR(stance, unrun),
       SCALAR(stance, notice), SCALAR(stance, obstacle), SCALAR(stance, emptied),
       ENUM(stance, concern, concern_names), SCALAR(stance, grace),
       RECORD(stance, verdict, verdict), RECORD(stance, tally, tally));

static SCHEMA(judgement, ENUM(judgement, conclusion, conclusion_names), SCALAR(judgement, delay),
              SCALAR(judgement, left));

SCHEMA(ruling, RECORD(ruling, attempt, attempt), ENUM(ruling, decree, decree_names),
       SCALAR(ruling, seats), SCALAR(ruling, whole), SCALAR(ruling, interrupted),
       SCALAR(ruling, hopeless), SCALAR(ruling, thinning), SCALAR(ruling, straggler),
       SCALAR(ruling, discord), ENUM(ruling, concern, concern_names), SCALAR(ruling, grace),
       SCALAR(ruling, starts_over), RECORD(ruling, verdict, verdict),
       RECORD(ruling, judgement, judgement), RECORD(ruling, left_alone, attempt),
       SCALAR(ruling, awaited), RECORD(ruling, ledger, ledger));

bool stance_is_whole(const struct stance *stance) {
    return stance->host && (stance->phase != PART_BLOCKED || stance->obstacle);
}

int ruling_compare(const struct ruling *a, const struct ruling *b) {
    return a->attempt.number != b->attempt.number ? ORDER(a->attempt.number, b->attempt.number)
                                                  : ORDER(a->decree, b->decree);
}

/* The steward that brought these to light may have left. */
static bool learn(struct ruling *ruling, const struct ruling *other) {
    bool failed = ruling->decree == DECREE_RUN && !ruling_compare(ruling, other) &&
                  other->attempt.setback && !ruling->attempt.setback;
    bool news = failed || other->interrupted > ruling->interrupted || other->seats > ruling->seats;
    if (failed) {
        ruling->attempt = other->attempt;
        ruling->verdict = other->verdict;
    }
    ruling->interrupted |= other->interrupted;
    ruling->seats = MAX(ruling->seats, other->seats);
    return news;
}

bool ruling_merge(struct ruling *own, const struct ruling *heard, bool by_chair) {
    int lead = ruling_compare(heard, own);
    if (lead < 0 || (!lead && !by_chair))
        return learn(own, heard);
    struct ruling before = *own;
    *own = *heard;
    learn(own, &before);
    return true;
}

int ruling_past(const struct ruling *ruling) {
    return ruling->attempt.number - (ruling->decree == DECREE_RUN);
}

bool ruling_is_final(const struct ruling *ruling) {
    return ruling->interrupted || ruling->hopeless || ruling->decree == DECREE_LEAVE ||
           (ruling->decree == DECREE_END && ruling->judgement.conclusion);
}

struct ledger ruling_ledger(struct arena *arena, const struct ruling *ruling,
                            const struct attempt *attempt) {
    struct ledger ledger = ruling->ledger;
    schema_own(arena, &ledger_schema, &ledger);
    ledger_add(arena, &ledger, attempt);
    return ledger;
}
