#include "steward/crier.h"

#include "base/clock.h"
#include "base/text.h"
#include "recovery/phrases.h"
#include "recovery/telling.h"
#include "report/report.h"

struct change {
    const struct crier *crier;
    const struct ruling *before, *after;
    bool own;
    struct arena arena;
    struct buf words;
};

void crier_remark(const struct crier *crier, const char *text) {
    SCOPED_BUF struct buf lines = {0};
    put_headline(&lines, "%s", text);
    steward_say(crier->post, buf_text(&lines));
}

void crier_record_relaunch(const struct crier *crier, const struct ledger *ledger) {
    SCOPED_BUF struct buf line = {0};
    const struct attempt *last = ledger_last(ledger);
    if (!last || (!last->unrecorded && !last->recreated))
        return;
    struct judgement judgement = ledger_judge(ledger, crier->terms);
    judgement.conclusion = last->recreated ? CONCLUSION_RECREATE : CONCLUSION_NONE;
    tell_judgement_event(&line, last->ended, ledger, &judgement);
    scribe_add(crier->scribe, &line);
}

static void fire(const struct change *change, enum hook_event event, const char *text) {
    const struct ruling *ruling = change->after;
    struct verdict verdict = ruling->verdict;
    verdict.time = verdict.time ?: clock_wall();
    if (event != HOOK_FINISHED && !verdict.findings.len && verdict.state == STATE_HEALTHY)
        verdict.state = STATE_FAILED;
    if (change->own)
        hooks_fire(change->crier->hooks,
                   &(struct hook_news){event, ruling->attempt.number, text, &verdict});
}

static void fire_stuck(struct change *change) {
    const struct verdict *verdict = &change->after->verdict;
    const char *why = verdict->findings.len ? verdict->findings.at[0].summary : verdict->summary;
    fire(change, HOOK_STUCK,
         arena_printf(&change->arena, "The job is stuck%s%s.", why ? ": " : "", why ?: ""));
}

static bool says_stuck(const struct ruling *ruling) {
    enum state state = ruling->verdict.state;
    return ruling->attempt.setback == SETBACK_STUCK ||
           (ruling->concern && !ruling->attempt.setback &&
            (state == STATE_STUCK || state == STATE_UNKNOWN));
}

static void tell_ending(struct change *change, const struct ledger *ledger) {
    const struct crier *crier = change->crier;
    const struct ruling *ruling = change->after;
    SCOPED_BUF struct buf line = {0};
    if (!ledger_last(ledger) || !terms_may_end_job(crier->terms))
        return;
    if (ruling->decree == DECREE_END) {
        tell_judgement_event(&line, ruling->attempt.ended, ledger, &ruling->judgement);
        scribe_add(crier->scribe, &line);
    }
    if (!ruling->hopeless)
        tell_judgement(&change->words, ledger, crier->terms, &ruling->judgement);
}

/* A failure that leaves the rest of the job hanging is a stuck job too, if nothing ends it. */
static void tell_left_alone(struct change *change) {
    struct ledger ledger = ruling_ledger(&change->arena, change->after, &change->after->left_alone);
    ledger.conclusion = change->after->judgement.conclusion;
    tell_ending(change, &ledger);
    if (!says_stuck(change->after))
        fire_stuck(change);
    if (change->crier->terms->restarts && ledger.conclusion != CONCLUSION_INTERRUPTED)
        fire(change, HOOK_GAVE_UP, tell_concluded(&change->arena, &ledger));
}

static void tell_running(struct change *change) {
    const struct ruling *before = change->before, *after = change->after;
    const struct terms *terms = change->crier->terms;
    if (after->starts_over && !before->starts_over)
        tell_start_over(&change->words, &after->ledger, &after->attempt.tally);
    if (after->concern == CONCERN_TROUBLE && before->concern < CONCERN_TROUBLE &&
        terms_may_end_job(terms) && after->grace > 0)
        tell_prospect(&change->words, terms, &after->judgement, after->grace, !says_stuck(after));
    if (after->concern == CONCERN_RIPE && before->concern != CONCERN_RIPE)
        tell_left_alone(change);
}

static void tell_conclusion(struct change *change) {
    const struct ledger *ledger = &change->after->ledger;
    SCOPED_BUF struct buf line = {0};
    if (!ledger_last(ledger) || ledger_is_for_launcher(ledger, change->crier->terms))
        return;
    tell_summary_event(&line, clock_wall(), ledger);
    scribe_add(change->crier->scribe, &line);
    /* A command that cannot be run has said all that there is to say. */
    if (terms_may_end_job(change->crier->terms) &&
        !(change->after->hopeless && ledger_count(ledger) == 1))
        tell_summary(&change->words, ledger);
    if (ledger->conclusion != CONCLUSION_INTERRUPTED)
        fire(change, ledger->conclusion == CONCLUSION_FINISHED ? HOOK_FINISHED : HOOK_GAVE_UP,
             tell_concluded(&change->arena, ledger));
}

static void tell_obstacle(struct change *change) {
    const struct ruling *ruling = change->after;
    const char *wait = text_duration(&change->arena, change->crier->terms->host_wait);
    const char *sequel =
        ruling_is_final(ruling) ? ""
        : ruling->decree == DECREE_RUN
            ? " The job goes on, but could not be restarted as things are. Is it running there, "
              "and are the agents' ports open?"
            : arena_printf(&change->arena,
                           " The restart waits for that, for up to %s (--host-wait).", wait);
    put_headline(&change->words, "%s%s", ruling->awaited, sequel);
}

static void tell(struct change *change) {
    static const struct ruling nothing;
    const struct ruling *before = change->before, *after = change->after;
    if (after->discord && !before->discord)
        put_headline(&change->words,
                     "Give every host the same options, since any may come to act for the "
                     "whole job. %s",
                     after->discord);
    if (before->attempt.number != after->attempt.number) {
        if (before->decree == DECREE_END && after->decree == DECREE_RUN)
            fire(change, HOOK_RESTARTED, tell_restarted(&change->arena, &after->ledger));
        before = change->before = &nothing;
    }
    if (after->decree <= DECREE_END && before->decree <= DECREE_RUN && says_stuck(after) &&
        !says_stuck(before))
        fire_stuck(change);
    if (after->decree == DECREE_RUN)
        tell_running(change);
    if (after->decree == DECREE_END && before->decree < DECREE_END)
        tell_ending(change, &after->ledger);
    /* A host that comes back is first told what the others said of it. */
    if (after->awaited && !text_equal(after->awaited, before->awaited) &&
        (change->own || !before->awaited))
        tell_obstacle(change);
    if (after->decree == DECREE_LEAVE && before->decree != DECREE_LEAVE)
        tell_conclusion(change);
}

void crier_tell(const struct crier *crier, const struct ruling *before, const struct ruling *after,
                bool own) {
    struct change change = {crier, before, after, own, {0}, {0}};
    tell(&change);
    if (change.words.len && (own || crier->own_audience))
        steward_say(crier->post, change.words.data);
    buf_release(&change.words);
    arena_release(&change.arena);
}
