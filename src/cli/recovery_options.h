/* The options that `run` and `launch` share for a job that goes wrong. */
#pragma once

#include "model/time_limits.h"
#include "recovery/terms.h"

#include "base/list.h"

enum { FIRST_RECOVERY_OPTION = 0x300 };
// clang-format off
#define RECOVERY_OPTION(number, name) {name, required_argument, NULL, FIRST_RECOVERY_OPTION + (number)}
#define RECOVERY_OPTIONS                                                                           \
    RECOVERY_OPTION(0, "restart"), RECOVERY_OPTION(1, "on-stuck"), RECOVERY_OPTION(2, "grace"),    \
    RECOVERY_OPTION(3, "kill-after"), RECOVERY_OPTION(4, "host-wait"), RECOVERY_OPTION(5, "exec"), \
    RECOVERY_OPTION(6, "notify"), RECOVERY_OPTION(7, "stall-timeout"),                             \
    RECOVERY_OPTION(8, "max-step-time"), RECOVERY_OPTION(9, "max-startup")
// clang-format on
#define RECOVERY_HELP                                                                              \
    "  --restart N           start the job again when it is stuck, crashes or is\n"                \
    "                        preempted: up to N times without real progress\n"                     \
    "  --on-stuck ACTION     report, kill (exit 124) or requeue (Slurm), once no\n"                \
    "                        restart is left (default: kill with --restart)\n"                     \
    "  --grace TIME          from the verdict to SIGTERM, unless the job moves again\n"            \
    "                        (default: 30s after a proven cause, else 5m)\n"                       \
    "  --kill-after TIME     from SIGTERM to SIGKILL (default: 10s)\n"                             \
    "  --host-wait TIME      how long a restart waits for a host (default: 30m)\n"                 \
    "  --exec COMMAND        run this when the job is stuck, restarted, given up or\n"             \
    "                        finished ($UNSTALL_EVENT), with the verdict as input\n"               \
    "  --notify URL          post the same to a webhook (default: $UNSTALL_NOTIFY)\n"              \
    "  --stall-timeout TIME  how long a wait may last when nothing proves it hopeless\n"           \
    "                        (default: learned from the job, 45s at least)\n"                      \
    "  --max-step-time TIME  a step that takes longer is stuck, even if it works\n"                \
    "  --max-startup TIME    so is a job that has not begun its steps by then\n"

struct recovery_choices {
    struct terms terms;
    struct time_limits limits;
    const char *exec, *notify;
    unsigned given; /* A bit for each option's number. */
};

/* Takes what next_option gave, if it is one of those. Complains and gives -EINVAL for a bad value.
 */
int take_recovery_option(int option, struct recovery_choices *choices);
/* As if --restart had been given with that count, unless it was with another. */
void assume_restarts(struct recovery_choices *choices, int count);
/* Once all are taken: fills in the defaults. Complains and gives -EINVAL if they do not go
 * together. */
int complete_recovery_choices(struct recovery_choices *choices);
/* Whether the job needs a steward. */
bool wants_steward(const struct recovery_choices *choices);
/* Those that have to be the same on every host, to compare and to show. */
const char *recovery_gist(struct arena *arena, const struct recovery_choices *choices);
/* The same choices as words for `run`, but for --notify. */
string_list recovery_arguments(struct arena *arena, const struct recovery_choices *choices);
