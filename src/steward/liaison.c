#include "steward/liaison.h"

#include "base/clock.h"
#include "handover/handover.h"

static const double REPORT_SPACING = 5;

struct ledger liaison_ledger(struct arena *arena, const struct liaison *liaison) {
    struct handover handover = {0};
    if (!liaison->file || handover_load(arena, liaison->file, &handover) < 0)
        return (struct ledger){0};
    return handover.ledger;
}

void liaison_report(struct liaison *liaison, const struct ruling *ruling, const struct stance *own,
                    bool urgent) {
    SCOPED_ARENA struct arena arena = {0};
    if (!liaison->file || (!urgent && clock_steady() < liaison->reported + REPORT_SPACING))
        return;
    liaison->reported = clock_steady();
    liaison->relieved |= liaison_ledger(&arena, liaison).conclusion == CONCLUSION_RECREATE;
    struct handover handover = {
        ruling->ledger, {.number = ruling->attempt.number, .started = ruling->attempt.started}};
    if (own->attempt == ruling->attempt.number)
        handover.running.tally = own->tally;
    if (!liaison->relieved)
        (void)handover_save(liaison->file, &handover);
}
