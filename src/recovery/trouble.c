#include "recovery/trouble.h"

#include "base/text.h"

static const double PROVEN_GRACE = 30, UNPROVEN_GRACE = 5 * 60;

bool trouble_in(const struct verdict *verdict) {
    /* A failure is a fact, and a plain exit status is never marked as settled. */
    if (verdict->state == STATE_FAILED)
        return verdict->settled || verdict->ended;
    if (!verdict->settled || (verdict->state != STATE_STUCK && verdict->state != STATE_UNKNOWN))
        return false;
    const struct finding *root = verdict->findings.len ? verdict->findings.at : NULL;
    bool doubtful = verdict->state == STATE_UNKNOWN ||
                    (root && root->cause == CAUSE_DEVICE_HANG && !root->hardware);
    return !doubtful || verdict->limit;
}

bool trouble_is_overrun(const char *limit) {
    return text_starts(limit, "--max-");
}

bool trouble_is_passing(const struct reading *reading) {
    return reading->advancing && !trouble_is_overrun(reading->verdict.limit);
}

double trouble_proven_grace(const struct terms *terms) {
    return terms->grace >= 0 ? terms->grace : PROVEN_GRACE;
}

double trouble_grace(const struct terms *terms, const struct verdict *verdict) {
    bool proven = verdict->findings.len ? finding_is_proven(verdict->findings.at)
                                        : verdict->state == STATE_FAILED;
    return proven || terms->grace >= 0 ? trouble_proven_grace(terms) : UNPROVEN_GRACE;
}
