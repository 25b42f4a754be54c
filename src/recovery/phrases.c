#include "recovery/phrases.h"

#include "base/text.h"
#include "recovery/standing.h"
#include "recovery/steps.h"
#include "recovery/totals.h"
#include "recovery/trouble.h"
#include "report/report.h"

#include <string.h>

void put_headline(struct buf *out, const char *format, ...) {
    SCOPED_ARENA struct arena arena = {0};
    va_list args;
    va_start(args, format);
    report_paragraph(out, "unstall: ", "  ", arena_vprintf(&arena, format, args));
    va_end(args);
}

void put_indented(struct buf *out, const char *format, ...) {
    SCOPED_ARENA struct arena arena = {0};
    va_list args;
    va_start(args, format);
    report_paragraph(out, "  ", "  ", arena_vprintf(&arena, format, args));
    va_end(args);
}

static const char *phrase_count(struct arena *arena, int count, const char *noun) {
    return arena_printf(arena, "%d %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *phrase_hosts(struct arena *arena, const struct attempt *attempt) {
    const string_list *hosts = &attempt->finding.hosts;
    if (attempt->host_count > (int)hosts->len)
        return phrase_count(arena, attempt->host_count, "host");
    return hosts->len ? hosts_text(arena, hosts) : NULL;
}

static const char *phrase_ranks(struct arena *arena, const struct attempt *attempt) {
    const int_list *ranks = &attempt->finding.ranks;
    if (attempt->rank_count > (int)ranks->len)
        return phrase_count(arena, attempt->rank_count, "rank");
    return ranks->len ? ranks_text(arena, ranks) : NULL;
}

/* Whether the finding says what ended the attempt, and not only what followed from that. */
static bool is_explained(const struct attempt *attempt) {
    return attempt->diagnosed &&
           (attempt->setback == SETBACK_STUCK || attempt->setback == SETBACK_CRASH);
}

const char *phrase_fault(struct arena *arena, const struct attempt *attempt) {
    SCOPED_BUF struct buf text = {0};
    bool explained = is_explained(attempt);
    const char *ranks = explained ? phrase_ranks(arena, attempt) : NULL,
               *hosts = phrase_hosts(arena, attempt), *cause = attempt_cause(attempt);
    if (attempt->setback == SETBACK_CRASH && !explained && attempt->status)
        buf_printf(&text, "exit status %d", attempt->status);
    else if (explained && attempt->limit && attempt->finding.cause == CAUSE_UNKNOWN)
        buf_printf(&text, "past %s", attempt->limit);
    else if (explained && trouble_is_overrun(attempt->limit))
        buf_printf(&text, "%s past %s", cause, attempt->limit);
    else
        buf_puts(&text, cause ? cause : "");
    if (ranks)
        buf_printf(&text, ", %s", ranks);
    if (hosts)
        buf_printf(&text, "%s%s", ranks ? " on " : ", ", hosts);
    if (explained && attempt->finding.where.file)
        buf_printf(&text, ", %s", place_text(arena, &attempt->finding.where));
    return arena_strdup(arena, buf_text(&text));
}

const char *phrase_setback(struct arena *arena, const struct attempt *attempt) {
    static const char *const verbs[] = {[SETBACK_NONE] = "ended",
                                        [SETBACK_STUCK] = "got stuck",
                                        [SETBACK_CRASH] = "failed",
                                        [SETBACK_PREEMPTION] = "was preempted",
                                        [SETBACK_HOST_LOST] = "lost"};
    SCOPED_BUF struct buf text = {0};
    const struct tally *tally = &attempt->tally;
    const char *hosts = phrase_hosts(arena, attempt);
    buf_printf(&text, "attempt %d %s", attempt->number, verbs[attempt->setback]);
    if (attempt->setback == SETBACK_HOST_LOST)
        buf_printf(&text, " %s", hosts ? hosts : "a host");
    if (attempt->setback == SETBACK_PREEMPTION && hosts)
        buf_printf(&text, " on %s", hosts);
    const char *when = tally->epochs ? "in" : attempt->setback == SETBACK_STUCK ? "at" : "after";
    if (tally->has_step)
        buf_printf(&text, " %s %s %lld", when, steps_unit(tally), (long long)tally->last_step);
    if (is_explained(attempt) || (attempt->setback == SETBACK_CRASH && attempt->status))
        buf_printf(&text, " (%s)", phrase_fault(arena, attempt));
    return arena_strdup(arena, buf_text(&text));
}

static const char *phrase_spent(struct arena *arena, const struct attempt *last) {
    const struct standing *standing = &last->standing;
    if (standing->recreated && standing->ailments)
        return "new machines have not cured it";
    if (last->setback == SETBACK_PREEMPTION && standing->preemptions > FREE_PREEMPTIONS)
        return arena_printf(arena, "%d preemptions came with no real progress between them",
                            standing->preemptions);
    if (standing->spent <= 1)
        return "no restart was asked for";
    return arena_printf(arena, "%s brought no real progress, and none is left",
                        phrase_count(arena, standing->spent - 1, "restart"));
}

const char *phrase_reason(struct arena *arena, const struct ledger *ledger,
                          enum conclusion conclusion) {
    const struct attempt *last = ledger_last(ledger);
    if (conclusion == CONCLUSION_BLOCKED || !last) {
        const char *obstacle = ledger->obstacle ? ledger->obstacle : "a host is not ready";
        return arena_strndup(arena, obstacle, strlen(obstacle) - text_ends(obstacle, "."));
    }
    if (conclusion == CONCLUSION_BUG)
        return arena_printf(arena,
                            "attempt %d failed in the same way at the same place, with no progress "
                            "between, so this is a bug that a restart will not cure",
                            last->standing.repeats);
    if (conclusion == CONCLUSION_RECREATE)
        return last->setback == SETBACK_PREEMPTION ? "the machines have been taken away"
                                                   : "a restart has not cured it";
    return phrase_spent(arena, last);
}

const char *phrase_outcome(struct arena *arena, const struct ledger *ledger) {
    struct totals totals = ledger_totals(arena, ledger);
    const char *whole = text_duration(arena, totals_whole(&totals)),
               *attempts = phrase_count(arena, totals.number, "attempt");
    if (ledger->conclusion == CONCLUSION_FINISHED && totals.number <= 1)
        return arena_printf(arena, "finished in %s, with no restart", whole);
    if (ledger->conclusion == CONCLUSION_INTERRUPTED && totals.number <= 1)
        return arena_printf(arena, "interrupted after %s, with no restart", whole);
    const char *verb = ledger->conclusion == CONCLUSION_FINISHED      ? "finished"
                       : ledger->conclusion == CONCLUSION_INTERRUPTED ? "interrupted"
                       : ledger->conclusion == CONCLUSION_RECREATE    ? "needs new machines"
                                                                      : "gave up";
    return arena_printf(arena, "%s after %s in %s", verb, attempts, whole);
}

void put_suspects(struct arena *arena, struct buf *out, const struct ledger *ledger) {
    enum { MOST_SUSPECTS = 3 };
    string_list suspects = ledger_suspects(arena, ledger);
    if (suspects.len > MOST_SUSPECTS) {
        put_indented(out, "Each of %s has been at fault repeatedly.", hosts_text(arena, &suspects));
        return;
    }
    FOR_EACH (host, suspects) {
        SCOPED_BUF struct buf numbers = {0};
        FOR_EACH (attempt, ledger->attempts) {
            if (attempt_blames(attempt, *host))
                buf_printf(&numbers, numbers.len ? ", %d" : "%d", attempt->number);
            if (attempt->recreated)
                buf_truncate(&numbers, 0);
        }
        put_indented(out, "%s has been at fault repeatedly (attempts %s): check or replace it.",
                     *host, buf_text(&numbers));
    }
}
