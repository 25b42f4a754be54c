#include "cli/launch_recovery.h"

#include "cli/launched.h"
#include "hooks/hooks.h"

#include <string.h>

enum { RESTARTS_BEFORE_RECREATING = 3 };
static const double USUAL_TPU_POLL = 30;

static int take_setup(struct arena *arena, struct mission *mission) {
    if (!*optarg) {
        complain("--setup needs a value");
        return -EINVAL;
    }
    *LIST_PUSH(arena, mission->setup) = optarg;
    return 0;
}

int take_launch_recovery_option(struct arena *arena, int option, struct recovery_choices *choices,
                                struct mission *mission) {
    if (option == OPTION_SETUP)
        return take_setup(arena, mission);
    if (option == OPTION_TPU_POLL)
        return parse_duration("--tpu-poll", optarg, &mission->tpu_poll);
    choices->terms.recreatable |= option == OPTION_RECREATE;
    int error = take_recovery_option(option, choices);
    if (optarg && choices->notify == optarg) { /* Any user can read our command line. */
        choices->notify = arena_strdup(arena, optarg);
        memset(optarg, '*', strlen(optarg));
    }
    return error;
}

static const char *find_tpu_conflict(const struct terms *terms, const struct mission *mission) {
    if (!mission->record.pod.tpu && (terms->recreatable || mission->tpu_poll))
        return "--recreate and --tpu-poll go with --tpu, and not with --hosts or --vm";
    if (!terms->recreatable)
        return mission->setup.len ? "--setup goes with --recreate: it prepares the new workers"
                                  : NULL;
    if (!terms->restarts)
        return "--recreate restarts the job first, so it cannot go with --restart 0";
    if (mission->start.detach)
        return "--recreate needs launch to stay, so it cannot go with --detach; run it in tmux, or "
               "with nohup, on a machine that stays up";
    return NULL;
}

static const char *find_conflict(const struct terms *terms, bool no_pod,
                                 const struct mission *mission) {
    bool together = terms->restarts && mission->record.hosts.len != 1;
    if (terms->on_stuck == ON_STUCK_REQUEUE)
        return "--on-stuck requeue is for a job that Slurm has started: use `srun unstall run "
               "--on-stuck requeue`, or here --on-stuck kill";
    if (together && no_pod)
        return "the hosts must agree on a restart, so --restart cannot go with --no-pod";
    if (together && mission->start.state.keep_going)
        return "a restart ends the job on every host, so --restart cannot go with --keep-going";
    return find_tpu_conflict(terms, mission);
}

static void pass_on(struct arena *arena, const struct recovery_choices *choices,
                    struct start *start) {
    string_list words = recovery_arguments(arena, choices);
    FOR_EACH (word, words)
        *LIST_PUSH(arena, start->order.run_options) = *word;
    if (choices->notify)
        *LIST_PUSH(arena, start->for_run) =
            arena_printf(arena, NOTIFY_VARIABLE "=%s", choices->notify);
    if (choices->terms.recreatable)
        *LIST_PUSH(arena, start->for_run) = RECREATABLE_VARIABLE "=1";
    start->state.kill_after = choices->terms.kill_after;
    start->state.stewarded = wants_steward(choices);
}

int complete_launch_recovery(struct arena *arena, struct recovery_choices *choices, bool no_pod,
                             struct mission *mission) {
    const struct terms *terms = &choices->terms;
    if (terms->recreatable)
        assume_restarts(choices, RESTARTS_BEFORE_RECREATING);
    const char *problem = find_conflict(terms, no_pod, mission);
    if (problem)
        complain("%s", problem);
    if (problem || complete_recovery_choices(choices) < 0)
        return -EINVAL;
    pass_on(arena, choices, &mission->start);
    mission->terms = *terms;
    mission->exec = choices->exec;
    mission->notify = choices->notify;
    mission->tpu_poll = mission->tpu_poll ?: USUAL_TPU_POLL;
    /* A host that starts again is away for minutes, and only we can then restart the job. */
    if (!mission->follow.reconnect)
        mission->follow.reconnect = MAX(terms->restarts ? terms->host_wait : 0, USUAL_RECONNECT);
    return 0;
}
