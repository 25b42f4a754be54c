#include "steward/stewardship.h"

#include "base/clock.h"
#include "handover/handover.h"
#include "hooks/requeue.h"
#include "pod/command.h"
#include "steward/assembly.h"
#include "steward/crier.h"
#include "steward/liaison.h"
#include "steward/part.h"

#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>

/* A steward that no restart needs waits this long for the others' parts to end with its own. */
static const double LINGER_SECONDS = 1.5;
static const double LAST_HOOK_SECONDS = 2, LAST_WRITE_SECONDS = 1;
/* The council's deadlines are looked at this often, while one may be near and otherwise. */
static const double SHORT_TICK = 0.1, LONG_TICK = 5;

/* What a successor starts from. */
struct memory {
    struct ruling ruling;
    double decreed; /* When it got as far as it is, on the steady clock. */
    double over;    /* As mesh_note_over. */
    struct part_notes notes;
};

static SCHEMA(memory, RECORD(memory, ruling, ruling), SCALAR(memory, decreed), SCALAR(memory, over),
              RECORD(memory, notes, part_notes));

struct steward {
    const struct stewardship_settings *settings;
    struct crier crier;
    struct assembly assembly;
    struct own_part part;
    struct liaison liaison;

    struct arena arena; /* The ruling's. */
    struct ruling ruling;
    double decreed, over;
    struct buf remembered;

    double short_since; /* When the chair last had everybody. */
    double leave_at;    /* Without a conclusion; infinite as long as it is needed. */
    bool concluded_here;
    int64_t failed_connects;
};

static void remember(struct steward *steward) {
    SCOPED_BUF struct buf text = {0};
    struct memory memory = {steward->ruling, steward->decreed, steward->over, steward->part.notes};
    memory.ruling.verdict.rows.len = 0;
    schema_write(&text, &memory_schema, &memory);
    if (strcmp(buf_text(&text), buf_text(&steward->remembered)) == 0)
        return;
    buf_truncate(&steward->remembered, 0);
    buf_add(&steward->remembered, text.data, text.len);
    (void)steward_remember(steward->part.post, &text);
}

static void recall(struct steward *steward) {
    SCOPED_BUF struct buf text = {0};
    struct memory memory = {0};
    const char *problem;
    steward_recall(steward->part.post, &text);
    if (schema_read(&steward->arena, &memory_schema, buf_text(&text), text.len, &memory,
                    &problem)) {
        memory = (struct memory){.decreed = clock_steady()};
        memory.ruling.ledger = liaison_ledger(&steward->arena, &steward->liaison);
        crier_record_relaunch(&steward->crier, &memory.ruling.ledger);
        if (getrandom(&memory.notes.self, sizeof memory.notes.self, 0) < 0)
            memory.notes.self = (uint64_t)(clock_wall() * 1e6);
        memory.notes.self |= 1;
    }
    steward->ruling = memory.ruling;
    steward->decreed = memory.decreed;
    steward->over = memory.over;
    steward->part.notes = memory.notes;
    schema_own(&steward->part.lasting, &part_notes_schema, &steward->part.notes);
}

static bool differs(const struct ruling *a, const struct ruling *b) {
    SCOPED_BUF struct buf first = {0}, second = {0};
    schema_write(&first, &ruling_schema, a);
    schema_write(&second, &ruling_schema, b);
    return strcmp(buf_text(&first), buf_text(&second)) != 0;
}

static bool awaits_requeue(const struct steward *steward) {
    const struct ruling *ruling = &steward->ruling;
    enum conclusion conclusion = ruling->ledger.conclusion;
    bool ended_by_us = ruling->attempt.setback == SETBACK_STUCK || !ruling->attempt.status ||
                       ruling->attempt.finding.hardware;
    return steward->concluded_here && steward->settings->terms.on_stuck == ON_STUCK_REQUEUE &&
           !ruling->hopeless &&
           ((conclusion == CONCLUSION_SPENT && ended_by_us) || conclusion == CONCLUSION_BLOCKED);
}

/* Whoever starts once a steward may have left is the user's next job, and no part of this one. */
static void note_over(struct steward *steward) {
    if (!steward->over && ruling_is_final(&steward->ruling))
        steward->over = clock_steady();
    else if (!steward->over && steward->ruling.thinning)
        steward->over = clock_steady() + LINGER_SECONDS / 2;
    if (steward->assembly.mesh)
        mesh_note_over(steward->assembly.mesh, steward->over);
}

static void adopt(struct steward *steward, struct ruling ruling, bool own) {
    SCOPED_ARENA struct arena old = steward->arena;
    struct ruling before = steward->ruling;
    steward->arena = (struct arena){0};
    schema_own(&steward->arena, &ruling_schema, &ruling);
    steward->ruling = ruling;
    if (ruling_compare(&before, &ruling))
        steward->decreed = clock_steady();
    steward->concluded_here = own && ruling.decree == DECREE_LEAVE;
    note_over(steward);
    remember(steward);
    /* Slurm may end the whole job as soon as a member leaves, and then cannot be asked. */
    if ((own || steward->assembly.chairs) && !awaits_requeue(steward))
        assembly_announce(&steward->assembly, &ruling);
    if (ruling_compare(&before, &ruling) || ruling.interrupted)
        liaison_report(&steward->liaison, &ruling, &steward->part.stance, true);
    if (!steward->liaison.relieved)
        crier_tell(&steward->crier, &before, &ruling, own);
}

/* Without leave to end the job, a steward may have a secret that others can guess. */
static bool may_obey(const struct steward *steward, const struct ruling *ruling) {
    const struct terms *terms = &steward->settings->terms;
    int own = steward->ruling.attempt.number;
    return terms_may_end_job(terms) || terms->recreatable ||
           (ruling->decree != DECREE_END && (!own || ruling->attempt.number <= own));
}

static void on_ruling(void *context, const struct ruling *ruling, bool by_chair) {
    struct steward *steward = context;
    struct ruling merged = steward->ruling;
    if (may_obey(steward, ruling) && ruling_merge(&merged, ruling, by_chair))
        adopt(steward, merged, false);
}

static void on_trouble(void *context, const char *text) {
    struct steward *steward = context;
    /* While an attempt runs, its watchers meet with the same, and say so. */
    if (steward->ruling.decree == DECREE_END)
        crier_remark(&steward->crier, text);
}

/* True if that has changed the ruling. */
static bool preside(struct steward *steward, bool leaving) {
    SCOPED_ARENA struct arena arena = {0};
    struct ruling ruling = steward->ruling;
    struct council council = assembly_council(&arena, &steward->assembly, &steward->part.stance);
    double now = clock_steady();
    if (council_is_complete(&council, &ruling))
        steward->short_since = now;
    council.terms = &steward->settings->terms;
    council.time = clock_wall();
    council.in_force = now - steward->decreed;
    council.short_for = MIN(now - steward->short_since, council.sitting);
    council.leaving = leaving;
    council_rule(&arena, &council, &ruling);
    if (!differs(&ruling, &steward->ruling))
        return false;
    adopt(steward, ruling, true);
    return true;
}

static bool is_needed(const struct steward *steward) {
    const struct stance *own = &steward->part.stance;
    if (own->phase == PART_RUNNING || own->phase == PART_ENDING)
        return true;
    if (own->interrupted || own->unrun)
        return false;
    return steward->ruling.decree != DECREE_RUN || own->attempt < steward->ruling.attempt.number ||
           (steward->settings->terms.restarts && !ruling_is_final(&steward->ruling));
}

static void count_connects(struct steward *steward) {
    int64_t count = steward->assembly.mesh ? mesh_failed_connects(steward->assembly.mesh) : 0;
    if (count > steward->failed_connects)
        steward_count_connects(steward->part.post, count - steward->failed_connects);
    steward->failed_connects = MAX(count, steward->failed_connects);
}

static void rest(struct steward *steward, double due) {
    const struct assembly *assembly = &steward->assembly;
    double now = clock_steady();
    bool near = steward->ruling.decree != DECREE_RUN || now < assembly->sat + COUNCIL_GATHERING;
    due = MIN(MIN(due, steward->leave_at), now + (near ? SHORT_TICK : LONG_TICK));
    due = MIN(due, hooks_attend(steward->crier.hooks));
    while (waitpid(-1, NULL, WNOHANG) > 0) /* What the hooks have left. */
        continue;
    struct pollfd fds[] = {{steward_wake_fd(steward->part.post), POLLIN, 0},
                           {assembly_fd(assembly), POLLIN, 0}};
    poll(fds, COUNT_OF(fds), clock_ms_until(due));
}

/* False once it is time to leave. */
static bool attend(struct steward *steward) {
    struct assembly *assembly = &steward->assembly;
    assembly_attend(assembly, &steward->ruling,
                    &(struct assembly_listener){on_ruling, on_trouble, steward});
    double due = part_attend(&steward->part, &steward->ruling), now = clock_steady();
    steward->part.stance.asked = steward->settings->asked;
    steward->part.stance.past = ruling_past(&steward->ruling);
    remember(steward);
    count_connects(steward);
    liaison_report(&steward->liaison, &steward->ruling, &steward->part.stance, false);
    assembly_report(assembly, &steward->part.stance);
    steward->leave_at =
        is_needed(steward) ? INFINITY : MIN(steward->leave_at, now + LINGER_SECONDS);

    bool leaving = now >= steward->leave_at;
    bool unruled = !assembly->chair && (leaving || steward->ruling.decree == DECREE_WAIT);
    if ((assembly->chairs || unruled) && preside(steward, leaving))
        return true;
    enum part_phase phase = steward->part.stance.phase;
    if (leaving ||
        (steward->ruling.decree == DECREE_LEAVE && phase != PART_RUNNING && phase != PART_ENDING))
        return false;
    rest(steward, due);
    return true;
}

static void requeue(struct steward *steward) {
    SCOPED_ARENA struct arena arena = {0};
    string_list broken = ledger_broken_hosts(&arena, &steward->ruling.ledger);
    const char *problem = requeue_ask(&arena, &broken);
    if (problem)
        crier_remark(&steward->crier, problem);
    assembly_announce(&steward->assembly, &steward->ruling);
}

static void leave(struct steward *steward) {
    bool requeues = awaits_requeue(steward);
    steward_conclude(steward->part.post, part_final_status(&steward->part, &steward->ruling));
    if (!requeues)
        assembly_close(&steward->assembly);
    scribe_close(&steward->crier.scribe, LAST_WRITE_SECONDS);
    hooks_close(&steward->crier.hooks, LAST_HOOK_SECONDS);
    if (requeues) {
        requeue(steward);
        assembly_close(&steward->assembly);
    }
    part_release(&steward->part);
    buf_release(&steward->remembered);
    arena_release(&steward->arena);
}

static void say(void *post, const char *lines) {
    steward_say(post, lines);
}

static struct crier open_crier(struct wrap_post *post,
                               const struct stewardship_settings *settings) {
    const struct roster *roster = settings->roster;
    bool launched = variable_text(LEDGER_FILE_VARIABLE);
    struct hook_settings hooks = {.command = settings->exec,
                                  .url = settings->notify,
                                  .job = settings->job,
                                  .directory = settings->directory,
                                  .say = say,
                                  .context = post};
    return (struct crier){.post = post,
                          .terms = &settings->terms,
                          .hooks = hooks_open(&hooks),
                          .scribe = scribe_open(settings->directory),
                          .own_audience =
                              roster && !roster->one_output && !roster->task && !launched};
}

void stewardship_serve(struct wrap_post *post, const struct stewardship_settings *settings) {
    struct steward steward = {
        .settings = settings,
        .crier = open_crier(post, settings),
        .part = {.post = post, .terms = &settings->terms, .host = settings->host},
        .liaison.file = variable_text(LEDGER_FILE_VARIABLE),
        .short_since = clock_steady(),
        .leave_at = INFINITY};
    recall(&steward);
    steward.part.stance.phase = PART_RUNNING; /* Until it has looked. */
    int error = assembly_open(&steward.assembly, settings->roster);
    if (error) {
        SCOPED_ARENA struct arena arena = {0};
        crier_remark(&steward.crier,
                     arena_printf(&arena,
                                  "The other hosts cannot be joined (%s), so the job cannot "
                                  "be restarted.",
                                  strerror(-error)));
        steward.assembly.chairs = true;
    }
    note_over(&steward);
    while (attend(&steward))
        continue;
    leave(&steward);
}
