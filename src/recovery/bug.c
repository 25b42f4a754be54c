#include "recovery/bug.h"

#include "base/text.h"
#include "model/catalog.h"
#include "recovery/steps.h"

#include <math.h>
#include <signal.h>

/* A process that dies was last read up to a sample before. One that hangs stays to be read.
 * Where the gap was not measured: samples of a large job are further apart, which is allowed for
 * once that is a small share. */
static const double USUAL_GAP = 1.5, LONGEST_GAP = 6, GAP_SHARE = 0.05;

static bool is_setting(const struct finding *finding) {
    return finding_is_proven(finding) &&
           (finding->cause == CAUSE_CONFIG_MISMATCH || finding->cause == CAUSE_VERSION_MISMATCH ||
            finding->cause == CAUSE_WRONG_COORDINATOR);
}

/* The other causes lie outside the job, and strike whichever line it spends its time on. */
static bool is_code(const struct attempt *attempt) {
    const struct finding *finding = &attempt->finding;
    switch (finding->cause) {
    case CAUSE_UNKNOWN:
        return attempt->tally.has_step;
    case CAUSE_RANK_CRASHED:
        return !catalog_mentions(WORDS_TRANSIENT, finding->error);
    case CAUSE_COLLECTIVE_MISMATCH:
    case CAUSE_RANK_EXITED:
    case CAUSE_OUT_OF_MEMORY:
    case CAUSE_INPUT_STALL:
    case CAUSE_LOCK_WAIT:
    case CAUSE_WAITING_FOR_INPUT:
    case CAUSE_ENDLESS_LOOP:
    case CAUSE_SHM_EXHAUSTED:
    case CAUSE_SHUTDOWN_HANG:
        return true;
    default:
        return false;
    }
}

/* By a signal that a program brings on itself. */
static bool faulted(const struct attempt *attempt) {
    enum { SHELL_OFFSET = 128 };
    int signal = attempt->status - SHELL_OFFSET;
    return attempt->setback == SETBACK_CRASH &&
           (signal == SIGSEGV || signal == SIGABRT || signal == SIGILL || signal == SIGFPE);
}

static bool may_be_bug(const struct attempt *attempt) {
    if (attempt->setback != SETBACK_STUCK && attempt->setback != SETBACK_CRASH)
        return false;
    const struct finding *finding = &attempt->finding;
    return attempt->diagnosed ? !finding->hardware && (is_code(attempt) || is_setting(finding))
                              : faulted(attempt);
}

static bool same_place(const struct attempt *a, const struct attempt *b) {
    const struct place *first = &a->finding.where, *second = &b->finding.where;
    if (first->file || second->file)
        return text_equal(first->file, second->file) && first->line == second->line &&
               (first->line || text_equal(first->function, second->function));
    /* With no line to go by, the step is the place. */
    return is_setting(&a->finding) || (faulted(a) && a->status == b->status && a->tally.has_step);
}

/* How far it may have got beyond its last known step. A short attempt has no pace of its own. */
static double uncertain_steps(const struct attempt *attempt, const struct attempt *other) {
    bool died = attempt->setback == SETBACK_CRASH || attempt->finding.cause == CAUSE_RANK_CRASHED ||
                attempt->finding.cause == CAUSE_RANK_EXITED;
    const struct tally *own = &attempt->tally, *others = &other->tally;
    if (!died)
        return 0;
    if (own->unseen_after > 0) {
        double gap = fmin(own->unseen_after, LONGEST_GAP);
        return 1 + fmax(steps_at_most(own, gap), steps_at_most(others, gap));
    }
    double longer = fmax(steps_seconds(own), steps_seconds(others));
    double gap = fmin(fmax(GAP_SHARE * longer, USUAL_GAP), LONGEST_GAP);
    return 1 + fmax(steps_within(own, gap), steps_within(others, gap));
}

/* Positive if `b` certainly got further than `a`, negative if it certainly fell short. */
static int compare_steps(const struct attempt *a, const struct attempt *b) {
    double gain = steps_from(a->tally.last_step, b->tally.last_step);
    return gain > uncertain_steps(a, b) ? 1 : -gain > uncertain_steps(b, a) ? -1 : 0;
}

static bool are_comparable(const struct attempt *a, const struct attempt *b) {
    return steps_known(&a->tally) && steps_known(&b->tally) && a->tally.epochs == b->tally.epochs;
}

/* A job that resumes near its bug meets it sooner than the first time. One that has trained for
 * long may have got on, unless it fails like clockwork; and so does one that gets on, but leaks. */
static bool same_time(const struct attempt *a, const struct attempt *b) {
    static const double SLACK = 0.25, SLACK_SECONDS = 5, CLOCKWORK = 0.02;
    double first = steps_seconds(&a->tally), second = steps_seconds(&b->tally);
    if (!steps_lasted(&b->tally))
        return second <= first + SLACK * first + SLACK_SECONDS;
    bool leaks = b->finding.cause == CAUSE_OUT_OF_MEMORY || b->finding.cause == CAUSE_SHM_EXHAUSTED;
    return !leaks && fabs(second - first) <= CLOCKWORK * first;
}

static bool same_step(const struct attempt *a, const struct attempt *b) {
    if (!are_comparable(a, b))
        return same_time(a, b);
    return compare_steps(a, b) == 0 && (!a->tally.epochs || same_time(a, b));
}

bool bug_same_failure(const struct attempt *earlier, const struct attempt *later) {
    return may_be_bug(earlier) && may_be_bug(later) &&
           earlier->finding.cause == later->finding.cause && same_place(earlier, later) &&
           same_step(earlier, later);
}

static bool has_passed(const struct attempt *attempt, const struct attempt *failure) {
    if (are_comparable(failure, attempt))
        return compare_steps(failure, attempt) > 0;
    return attempt->tally.has_step && steps_seconds(&failure->tally) <= 0;
}

int bug_repeated(const struct attempt *before, size_t count, const struct attempt *attempt) {
    int alike = 0;
    for (size_t i = count; i-- > 0;) {
        const struct attempt *earlier = &before[i];
        if (bug_same_failure(earlier, attempt)) {
            /* Other words from the same line may be another error, and so it takes a third. */
            if (++alike > 1 || text_equal(earlier->finding.error, attempt->finding.error))
                return earlier->number;
        } else if (has_passed(earlier, attempt)) {
            break;
        }
        if (earlier->standing.progressed)
            break;
    }
    return 0;
}
