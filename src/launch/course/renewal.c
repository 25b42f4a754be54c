#include "launch/course/renewal.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "launch/course/minding.h"
#include "launch/course/rescue.h"
#include "launch/course/round.h"
#include "launch/state_dir.h"
#include "remote/tool.h"

#include <inttypes.h>
#include <string.h>

/* A TPU that is READY does not show whether its setup has been cut off. */
static const char *debt_path(struct arena *arena, const struct fleet_options *pod) {
    const char *name = fleet_tpu_name(pod->tpu);
    const char *whole = arena_printf(arena, "%s/%s/%s", pod->project ?: "", pod->zone ?: "", name);
    return arena_printf(arena, "%s/%016" PRIx64, state_dir_path(arena, "setups"),
                        hash_text(0, whole));
}

bool renewal_owes_setup(const struct fleet_options *pod) {
    SCOPED_ARENA struct arena arena = {0};
    return access(debt_path(&arena, pod), F_OK) == 0;
}

static void say_how_to_finish(const struct course *course) {
    console_say(
        course->session->console,
        "TPU %s is not ready for the job yet. The same `unstall launch` command goes on from here.",
        course->pod.tpu);
}

static enum step stop_short(struct course *course, const char *problem) {
    bool interrupted = course_is_interrupted(course);
    return interrupted ? course_abandon(course) : course_give_up(course, problem);
}

enum step renewal_begin(struct course *course) {
    session_hear_signals(course->session, course->mission->fold);
    struct node_company company = course_company(course);
    const char *problem = node_check_recreatable(course->arena, &course->pod, &company);
    if (problem)
        return stop_short(course, problem);
    course->mission->record.pod.zone = course->pod.zone;
    course->mission->record.pod.project = course->pod.project;
    console_say(course->session->console,
                "TPU %s will be recreated if it is preempted or a restart does not cure "
                "it; " RENEWAL_WARNING,
                course->pod.tpu);
    if (node_recreation_pending(course->arena, &course->pod)) {
        course->rescued = true;
        return STEP_RECREATE;
    }
    course_ask_after_node(course);
    if (course->lookout.latest.fate == NODE_MAINTENANCE) {
        int error = node_await(course->arena, &course->pod, &company, &problem);
        course_ask_after_node(course);
        if (error && !course_node_is_gone(course))
            return stop_short(course, problem);
        course->renewed = true;
    }
    if (course_node_is_gone(course))
        return course_after_node(course);
    if (!renewal_owes_setup(&course->pod))
        return STEP_START;
    course->renewed = true;
    return STEP_SET_UP;
}

/* The reason has passed while the run directories were being copied. */
static enum step spare(struct course *course, const char *why) {
    console_say(course->session->console, "%s", why);
    course->maintained_at = clock_steady();
    course_ask_after_node(course);
    if (renewal_owes_setup(&course->pod))
        return STEP_SET_UP;
    if (!course->links.len)
        return STEP_START;
    links_reconnect(&course->links);
    return STEP_CLEAR;
}

enum step renewal_recreate(struct course *course) {
    SCOPED_ARENA struct arena arena = {0};
    session_hold_fast(course->session, true);
    rescue_run_dirs(course);
    if (course_is_interrupted(course))
        return course_abandon(course);
    bool dead = course->lookout.latest.fate == NODE_PREEMPTED;
    if (course->unkept && !dead)
        return course_give_up(course, "the run directories cannot be kept on this machine, so the "
                                      "TPU is not recreated");
    lookout_reset(&course->lookout);
    course->told = NODE_WELL;
    course->maintained_at = 0;
    bool owed = renewal_owes_setup(&course->pod);
    if (course->mission->setup.len && state_dir_make(state_dir_path(&arena, "setups")) == 0)
        (void)file_replace(AT_FDCWD, debt_path(&arena, &course->pod), "", 0);

    struct node_company company = course_company(course);
    const char *problem = NULL;
    uint64_t birth = course->pod.tpu_birth;
    int error = node_recreate(course->arena, &course->pod, dead, &company, &problem);
    bool pending = error && node_recreation_pending(&arena, &course->pod);
    if (error && error != -ESTALE && !pending && !owed && birth == course->pod.tpu_birth)
        unlink(debt_path(&arena, &course->pod));
    if (error == -EALREADY)
        return spare(course, problem);
    links_release(&course->links);
    course->outcome.over = true;
    if (error) {
        enum step step = stop_short(course, problem);
        if (pending)
            say_how_to_finish(course);
        return step;
    }
    if (ledger_count(&course->ledger))
        ledger_note_recreation(&course->ledger);
    course->renewed = true;
    return STEP_SET_UP;
}

/* Says on which hosts it has failed, and gives their number. */
static size_t count_failures(struct course *course) {
    SCOPED_ARENA struct arena arena = {0};
    const char **notes = ARENA_ARRAY(&arena, const char *, course->links.len);
    FOR_EACH (link, course->links) {
        const struct job_state *state = &link->state;
        const char **note = &notes[link - course->links.at];
        if (state->phase == PHASE_RUNNING || state->phase == PHASE_MISSING || state->lost)
            *note = arena_printf(&arena, "--setup has not finished: %s",
                                 link->loss ?: state->problem ?: "the host has lost it");
        else if (state->status)
            *note = arena_printf(&arena, "--setup failed with status %d", state->status);
    }
    return session_say_each(course->session, notes);
}

/* A command for the setup is a round of the job, so it outlasts a lost connection, and `stop` ends
 * it. Its ledger tells `attach` that more is to come. */
static struct start plan_setup(struct course *course, const char *command) {
    SCOPED_BUF struct buf handover = {0};
    const struct start *job = &course->mission->start;
    handover_write(&handover, &(struct handover){.ledger.conclusion = CONCLUSION_RECREATE});
    struct start start = {.order = {.environment = job->order.environment,
                                    .handover = arena_strdup(course->arena, handover.data)},
                          .state = {.command = "--setup",
                                    .setup = true,
                                    .keep_going = true, /* An installer is best not cut short. */
                                    .kill_after = job->state.kill_after}};
    WORDS_ADD(course->arena, &start.order.command, "bash", "-c", command);
    return start;
}

/* Gives STEP_SET_UP if all is well. */
static enum step run_setup(struct course *course, const char *command) {
    struct start start = plan_setup(course, command);
    enum step instead;
    if (!round_start(course, &start, &instead))
        return instead;
    console_say(course->session->console, "running --setup on %s",
                session_label(course->arena, course->session));
    struct follow_options follow = course->mission->follow;
    follow.purpose = PURPOSE_SETUP;
    follow.minder = (struct minder){minding_node, course};
    course->outcome = follow_job_with(course->session, &follow, &course->links);
    if (course_is_interrupted(course))
        return course_abandon(course);
    if (course->outcome.taken)
        return course_after_node(course);
    return count_failures(course) ? course_give_up(course, "the new workers could not be set up")
                                  : STEP_SET_UP;
}

enum step renewal_set_up(struct course *course) {
    SCOPED_ARENA struct arena arena = {0};
    session_hold_fast(course->session, true);
    course->rescued = true; /* No job has run on these workers. */
    FOR_EACH (command, course->mission->setup) {
        enum step step = run_setup(course, *command);
        if (step == STEP_DONE && !course_node_is_gone(course))
            say_how_to_finish(course);
        if (step != STEP_SET_UP)
            return step;
    }
    unlink(debt_path(&arena, &course->pod));
    return STEP_START;
}
