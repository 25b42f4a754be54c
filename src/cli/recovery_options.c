#include "cli/recovery_options.h"

#include "cli/cli.h"
#include "hooks/hooks.h"

enum {
    RESTART,
    ON_STUCK,
    GRACE,
    KILL_AFTER,
    HOST_WAIT,
    EXEC,
    NOTIFY,
    STALL_TIMEOUT,
    MAX_STEP_TIME,
    MAX_STARTUP,
    OPTION_COUNT,
};

enum { MOST_RESTARTS = 1000000 };
static const double USUAL_KILL_AFTER = 10, USUAL_HOST_WAIT = 30 * 60;

static const struct option options[OPTION_COUNT] = {RECOVERY_OPTIONS};
static const char *const actions[] = {"report", "kill", "requeue", NULL};

static bool is_given(const struct recovery_choices *choices, int number) {
    return choices->given & 1U << number;
}

static int take_action(struct terms *terms) {
    int action = enum_parse(actions, optarg);
    if (action < 0) {
        complain("--on-stuck takes report, kill or requeue, not \"%s\"", optarg);
        return -EINVAL;
    }
    terms->on_stuck = action;
    return 0;
}

static int take_text(int number, const char **text) {
    if (!*optarg) {
        complain("--%s needs a value", options[number].name);
        return -EINVAL;
    }
    *text = optarg;
    return 0;
}

int take_recovery_option(int option, struct recovery_choices *choices) {
    int number = option - FIRST_RECOVERY_OPTION;
    if (number < 0 || number >= OPTION_COUNT)
        return 0;
    choices->given |= 1U << number;
    switch (number) {
    case RESTART:
        return parse_number("--restart", optarg, 0, MOST_RESTARTS, &choices->terms.restarts);
    case ON_STUCK:
        return take_action(&choices->terms);
    case GRACE:
        return parse_delay("--grace", optarg, &choices->terms.grace);
    case KILL_AFTER:
        return parse_delay("--kill-after", optarg, &choices->terms.kill_after);
    case HOST_WAIT:
        return parse_duration("--host-wait", optarg, &choices->terms.host_wait);
    case EXEC:
        return take_text(number, &choices->exec);
    case NOTIFY:
        return take_text(number, &choices->notify);
    case STALL_TIMEOUT:
        return parse_duration("--stall-timeout", optarg, &choices->limits.stall_timeout);
    case MAX_STEP_TIME:
        return parse_duration("--max-step-time", optarg, &choices->limits.max_step_time);
    default:
        return parse_duration("--max-startup", optarg, &choices->limits.max_startup);
    }
}

void assume_restarts(struct recovery_choices *choices, int count) {
    if (!is_given(choices, RESTART))
        choices->terms.restarts = count;
    choices->given |= 1U << RESTART;
}

int complete_recovery_choices(struct recovery_choices *choices) {
    SCOPED_ARENA struct arena arena = {0};
    struct terms *terms = &choices->terms;
    if (!is_given(choices, ON_STUCK) && terms->restarts)
        terms->on_stuck = ON_STUCK_KILL;
    if (!is_given(choices, GRACE))
        terms->grace = -1;
    if (!is_given(choices, KILL_AFTER))
        terms->kill_after = USUAL_KILL_AFTER;
    if (!is_given(choices, HOST_WAIT))
        terms->host_wait = USUAL_HOST_WAIT;
    const char *problem = choices->notify ? hooks_check_url(&arena, choices->notify) : NULL;
    if (problem)
        complain("--notify: %s", problem);
    return problem ? -EINVAL : 0;
}

bool wants_steward(const struct recovery_choices *choices) {
    return terms_may_end_job(&choices->terms) || choices->exec || choices->notify;
}

const char *recovery_gist(struct arena *arena, const struct recovery_choices *choices) {
    return arena_printf(arena, "`--restart %d --on-stuck %s%s%s`", choices->terms.restarts,
                        actions[choices->terms.on_stuck], choices->exec ? " --exec ..." : "",
                        choices->notify ? " --notify ..." : "");
}

static const char *value_of(struct arena *arena, const struct recovery_choices *choices,
                            int number) {
    const double times[OPTION_COUNT] = {
        [GRACE] = choices->terms.grace,
        [KILL_AFTER] = choices->terms.kill_after,
        [HOST_WAIT] = choices->terms.host_wait,
        [STALL_TIMEOUT] = choices->limits.stall_timeout,
        [MAX_STEP_TIME] = choices->limits.max_step_time,
        [MAX_STARTUP] = choices->limits.max_startup,
    };
    if (number == RESTART)
        return arena_printf(arena, "%d", choices->terms.restarts);
    if (number == ON_STUCK)
        return actions[choices->terms.on_stuck];
    return number == EXEC ? choices->exec : arena_printf(arena, "%f", times[number]);
}

string_list recovery_arguments(struct arena *arena, const struct recovery_choices *choices) {
    string_list words = {0};
    for (int number = 0; number < OPTION_COUNT; number++)
        if (is_given(choices, number) && number != NOTIFY)
            *LIST_PUSH(arena, words) = arena_printf(arena, "--%s=%s", options[number].name,
                                                    value_of(arena, choices, number));
    return words;
}
