#include "steward/part.h"

#include "base/clock.h"
#include "base/spawn.h"
#include "probe/preemption.h"
#include "recovery/trouble.h"
#include "wrap/wrap.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>

enum { MAX_HELPERS = 16 };
static const double EVIDENCE_PATIENCE = 1;
/* A reading that is older says nothing of the job: its watcher hangs, or is gone. */
static const double READING_LIFE = 30;
/* The job must have been seen not to move this shortly before the end of its grace. */
static const double LAST_LOOK = 1;
/* After a failure, most jobs end by themselves within this, and then their status tells more. */
static const double AFTERMATH = 1;
static const double BLOCKED_STEP = 0.5;

SCHEMA(part_notes, SCALAR(part_notes, self), SCALAR(part_notes, attempt),
       SCALAR(part_notes, ended_itself), SCALAR(part_notes, told_to_end),
       SCALAR(part_notes, warned), SCALAR(part_notes, notice), SCALAR(part_notes, cleared));

void part_release(struct own_part *part) {
    sweep_close(&part->sweep);
    arena_release(&part->lasting);
    arena_release(&part->latest);
}

static void look(struct own_part *part) {
    SCOPED_BUF struct buf text = {0};
    part->state = steward_state(part->post);
    if (part->state.number != part->notes.attempt) {
        part->notes = (struct part_notes){.self = part->notes.self, .attempt = part->state.number};
        part->troubled_at = part->condemned_at = 0;
        part->ports = (int_list){0};
        sweep_close(&part->sweep);
        arena_release(&part->lasting);
    }
    arena_release(&part->latest);
    steward_reading(part->post, &text);
    if (reading_read(&part->latest, &text, &part->reading) < 0 ||
        part->reading.attempt != part->state.number)
        part->reading = (struct reading){0};
    FOR_EACH (port, part->reading.ports)
        int_list_add(&part->lasting, &part->ports, *port);
}

static void weigh_sigterm(struct own_part *part) {
    const char *notice = part->state.interruption == SIGTERM && !part->stance.interrupted
                             ? preemption_notice(&part->lasting)
                             : NULL;
    if (!notice)
        return;
    part->notes.notice = notice;
    part->notes.warned = true;
    steward_pardon(part->post);
    part->state = steward_state(part->post);
}

/* Nobody but the user sends these to the job's first process. */
static bool is_dismissal(int status) {
    int signo = shell_status(status) - 128;
    return signo == SIGTERM || signo == SIGINT || signo == SIGHUP;
}

static void weigh_ending(struct own_part *part) {
    struct part_notes *notes = &part->notes;
    const struct attempt_state *state = &part->state;
    if (state->ended && !state->condemned && !notes->ended_itself) {
        notes->ended_itself = true;
        if (state->status && !notes->notice && !state->interruption)
            notes->notice = preemption_notice(&part->lasting);
    }
    notes->told_to_end = notes->ended_itself && state->status && !notes->notice &&
                         (is_dismissal(state->status) || part->reading.terminated);
}

/* Gives the time at which the concern will grow. */
static double weigh_trouble(struct own_part *part, const struct ruling *ruling, double now) {
    const struct reading *reading = &part->reading;
    struct stance *stance = &part->stance;
    bool fresh = reading->attempt && now < reading->sampled + READING_LIFE;
    /* On a preemption the job goes on to its next checkpoint, and then has nowhere to go. */
    bool doomed = part->notes.notice, proven = doomed || ruling->attempt.setback;
    bool excused = stance->interrupted ||
                   (fresh && (reading->suspended || (trouble_is_passing(reading) && !doomed)));
    if (excused || !(proven || (fresh && trouble_in(&reading->verdict)))) {
        part->troubled_at = 0;
        if (fresh && !excused && reading->verdict.state == STATE_STUCK)
            stance->concern = CONCERN_ALARM;
        return INFINITY;
    }
    part->troubled_at = part->troubled_at ?: now;
    if ((proven || reading->verdict.state == STATE_FAILED) && now < part->troubled_at + AFTERMATH)
        return part->troubled_at + AFTERMATH;
    stance->grace =
        proven ? trouble_proven_grace(part->terms) : trouble_grace(part->terms, &reading->verdict);
    double due = part->troubled_at + stance->grace;
    bool checked = proven || !stance->grace || reading->sampled > due - LAST_LOOK;
    stance->concern = now >= due && checked ? CONCERN_RIPE : CONCERN_TROUBLE;
    return now < due ? due : INFINITY;
}

static struct sweep_report step_sweep(struct own_part *part) {
    struct sweep_scope scope = {.reaper = steward_keeper(part->post), .ports = part->ports};
    pid_t helpers[MAX_HELPERS];
    for (size_t i = steward_helpers(part->post, helpers, MAX_HELPERS); i-- > 0;)
        int_list_add(&part->latest, &scope.spared, helpers[i]);
    int_list_add(&part->latest, &scope.apart, getpid());
    part->sweep = part->sweep ?: sweep_begin(part->terms->kill_after, part->notes.warned);
    return sweep_step(&part->latest, part->sweep, &scope);
}

static double end_attempt(struct own_part *part, double now) {
    struct stance *stance = &part->stance;
    stance->phase = PART_ENDING;
    if (!part->condemned_at) {
        part->condemned_at = now;
        steward_condemn(part->post);
    }
    double latest = part->condemned_at + EVIDENCE_PATIENCE;
    if (!part->reading.saved && !part->state.settled && now < latest)
        return latest;
    struct sweep_report report = step_sweep(part);
    if (report.phase == SWEEP_BLOCKED) {
        stance->phase = PART_BLOCKED;
        stance->obstacle = report.obstacle;
        stance->emptied = report.emptied;
        return now + BLOCKED_STEP;
    }
    part->notes.cleared = report.phase == SWEEP_CLEAR && part->state.settled;
    stance->phase = part->notes.cleared ? PART_CLEAR : PART_ENDING;
    return now + SWEEP_STEP_MS / 1000.0;
}

/* From the moment that the keeper is asked, this host is no longer clear. */
static void begin_attempt(struct own_part *part, const struct ruling *ruling) {
    if (ruling->decree == DECREE_RUN && !ruling->whole && !ruling_is_final(ruling) &&
        !part->stance.interrupted) {
        part->ordered = ruling->attempt.number;
        steward_begin(part->post, part->ordered, ledger_furthest_step(&ruling->ledger));
    }
    if (part->ordered > part->state.number && !part->stance.interrupted)
        part->stance = (struct stance){.self = part->notes.self,
                                       .host = part->host,
                                       .attempt = part->ordered,
                                       .phase = PART_RUNNING};
}

static void describe(struct own_part *part) {
    const struct attempt_state *state = &part->state;
    const struct part_notes *notes = &part->notes;
    bool over = notes->ended_itself && state->settled;
    part->stance = (struct stance){.self = notes->self,
                                   .host = part->host,
                                   .attempt = state->number,
                                   .phase = !state->number || notes->cleared ? PART_CLEAR
                                            : over                           ? PART_ENDED
                                                                             : PART_RUNNING,
                                   .status = over ? shell_status(state->status) : 0,
                                   .interrupted = state->interruption || notes->told_to_end,
                                   .unrun = state->unrun && over,
                                   .notice = notes->notice,
                                   .verdict = part->reading.verdict,
                                   .tally = part->reading.tally};
}

double part_attend(struct own_part *part, const struct ruling *ruling) {
    look(part);
    weigh_sigterm(part);
    weigh_ending(part);
    describe(part);
    double now = clock_steady();
    bool behind = part->state.number < ruling->attempt.number;
    if (part->stance.phase == PART_CLEAR) {
        if (behind)
            begin_attempt(part, ruling);
        return INFINITY;
    }
    bool missed_end = ruling->decree == DECREE_LEAVE && ruling->attempt.setback &&
                      terms_may_end_job(part->terms) && part->stance.phase == PART_RUNNING;
    if (behind || ruling->decree == DECREE_END || missed_end || part->state.condemned)
        return end_attempt(part, now);
    return part->stance.phase == PART_RUNNING && !part->state.ended && !part->reading.ended
               ? weigh_trouble(part, ruling, now)
               : INFINITY;
}

int part_final_status(const struct own_part *part, const struct ruling *ruling) {
    const struct attempt_state *state = &part->state;
    bool own = part->notes.ended_itself;
    if (state->interruption && (!own || state->condemned))
        return state->interruption;
    if (!own || ruling->attempt.setback == SETBACK_STUCK)
        return W_EXITCODE(state->number ? WRAP_EXIT_STUCK : WRAP_EXIT_FAILED, 0);
    /* A job that has saved itself and left has not finished. */
    return !state->status && part->notes.warned && !state->interruption
               ? W_EXITCODE(128 + SIGTERM, 0)
               : state->status;
}
