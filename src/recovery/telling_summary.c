/* The closing summary. */
#include "base/text.h"
#include "recovery/phrases.h"
#include "recovery/telling.h"
#include "recovery/totals.h"
#include "report/report.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 8 };

static const char *const phase_labels[PHASES] = {[PHASE_TRAINING] = "training",
                                                 [PHASE_REDOING] = "redoing steps",
                                                 [PHASE_STARTING] = "starting",
                                                 [PHASE_COMPILING] = "compiling",
                                                 [PHASE_IDLE] = "idle",
                                                 [PHASE_STUCK] = "stuck",
                                                 [PHASE_BETWEEN] = "between attempts",
                                                 [PHASE_UNWATCHED] = "not watched"};

/* Rounds the running sum and not each phase, so that the whole seconds still add up. */
static void put_phases(struct arena *arena, struct buf *out, const struct totals *totals) {
    double whole = round(totals_whole(totals)), sum = 0;
    if (whole <= 0)
        return;
    buf_putc(out, '\n');
    for (size_t i = 0; i < PHASES; i++) {
        double seconds = round(sum + totals->seconds.at[i]) - round(sum),
               percent = round(100 * seconds / whole);
        sum += totals->seconds.at[i];
        if (seconds > 0 || i == PHASE_TRAINING)
            buf_printf(out, "  %-16s  %12s  %3s%%\n", phase_labels[i],
                       text_duration(arena, seconds),
                       seconds > 0 && percent < 1 ? "<1" : arena_printf(arena, "%.0f", percent));
    }
}

static const char *steps_cell(struct arena *arena, const struct tally *tally) {
    static const int64_t WILD = 1000000000000;
    if (!tally->has_step || MIN(tally->first_step, tally->last_step) < 0 ||
        MAX(tally->first_step, tally->last_step) >= WILD)
        return "-";
    return arena_printf(arena, "%s%lld-%lld", tally->epochs ? "epochs " : "",
                        (long long)tally->first_step, (long long)tally->last_step);
}

static const char *ending_cell(struct arena *arena, const struct ledger *ledger,
                               const struct attempt *attempt) {
    if (attempt->setback == SETBACK_NONE)
        return ledger->conclusion == CONCLUSION_FINISHED ? "finished" : "interrupted";
    return arena_printf(arena, "%s%s", phrase_fault(arena, attempt),
                        attempt->recreated ? "; machines recreated" : "");
}

static void put_attempts(struct arena *arena, struct buf *out, const struct ledger *ledger) {
    size_t rows = MIN(ledger->attempts.len, (size_t)MOST_ROWS);
    if (!rows)
        return;
    const struct attempt *shown = &ledger->attempts.at[ledger->attempts.len - rows];
    int lasted = strlen("lasted"), steps = strlen("steps seen");
    for (size_t i = 0; i < rows; i++) {
        lasted = MAX(lasted, (int)strlen(text_duration(arena, attempt_seconds(&shown[i]))));
        steps = MAX(steps, (int)strlen(steps_cell(arena, &shown[i].tally)));
    }
    buf_printf(out, "\n  attempt  %*s  %-*s  ended\n", lasted, "lasted", steps, "steps seen");
    if (shown->number > 1)
        buf_printf(out, "  %7s  (%d earlier)\n", "...", shown->number - 1);
    for (size_t i = 0; i < rows; i++) {
        const char *lead = arena_printf(arena, "  %7d  %*s  %-*s  ", shown[i].number, lasted,
                                        text_duration(arena, attempt_seconds(&shown[i])), steps,
                                        steps_cell(arena, &shown[i].tally));
        report_paragraph(out, lead, arena_printf(arena, "%*s", (int)strlen(lead), ""),
                         ending_cell(arena, ledger, &shown[i]));
    }
}

static void put_causes(struct buf *out, const struct totals *totals) {
    SCOPED_BUF struct buf text = {0};
    FOR_EACH (count, totals->causes)
        buf_printf(&text, "%s%s (%d)", text.len ? ", " : "", count->cause, count->attempts);
    put_indented(out, "All causes: %s.", buf_text(&text));
}

static void put_notes(struct arena *arena, struct buf *out, const struct ledger *ledger,
                      const struct totals *totals) {
    SCOPED_BUF struct buf notes = {0};
    enum conclusion conclusion = ledger->conclusion;
    if (totals->number > (int)MIN(ledger->attempts.len, (size_t)MOST_ROWS))
        put_causes(&notes, totals);
    if (conclusion != CONCLUSION_BUG)
        put_suspects(arena, &notes, ledger);
    if (conclusion == CONCLUSION_BUG || conclusion == CONCLUSION_BLOCKED ||
        (conclusion == CONCLUSION_SPENT && totals->number > 1))
        put_indented(&notes, "Why it gave up: %s.", phrase_reason(arena, ledger, conclusion));
    if (notes.len)
        buf_printf(out, "\n%s", buf_text(&notes));
}

void tell_summary(struct buf *out, const struct ledger *ledger) {
    SCOPED_ARENA struct arena arena = {0};
    const struct attempt *last = ledger_last(ledger);
    struct totals totals = ledger_totals(&arena, ledger);
    put_headline(out, "%s", phrase_outcome(&arena, ledger));
    if (last && (last->number > 1 || last->setback != SETBACK_NONE)) {
        put_attempts(&arena, out, ledger);
        put_phases(&arena, out, &totals);
    }
    put_notes(&arena, out, ledger, &totals);
}
