#include "cli/appointment.h"

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/option_variables.h"
#include "handover/handover.h"
#include "hooks/requeue.h"
#include "pod/command.h"
#include "pod/self.h"
#include "probe/proc.h"
#include "report/report.h"
#include "steward/refusal.h"

#include <stdio.h>
#include <string.h>

static int refuse(struct arena *arena, const struct terms *terms, const char *why) {
    SCOPED_BUF struct buf lines = {0};
    const char *text = arena_printf(arena, "%s cannot be used here. %s",
                                    terms->restarts ? "--restart" : "--on-stuck", why);
    report_paragraph(&lines, "unstall: ", "  ", option_variables_credit(arena, text));
    fputs(buf_text(&lines), stderr);
    return -EINVAL;
}

static int check_engine(struct arena *arena, const struct terms *terms, char *const *argv) {
    const char *refusal = terms->restarts ? refusal_of_restart(arena, argv, optind) : NULL;
    if (refusal) {
        fprintf(stderr, "unstall: %s", option_variables_credit(arena, refusal));
        return -EINVAL;
    }
    const char *problem = terms->on_stuck == ON_STUCK_REQUEUE ? requeue_check(arena) : NULL;
    if (problem)
        complain("--on-stuck requeue: %s", problem);
    return problem ? -EINVAL : 0;
}

/* Whoever can join the agents can have the job ended. */
static const char *flaw_in_pod(struct arena *arena, const struct roster *roster) {
    if (!roster->secret)
        return arena_printf(arena,
                            "The job's hosts have to act together, and cannot be joined. %s To "
                            "treat this host as a job of its own, give --no-pod.",
                            roster->advice);
    return roster->guessable
               ? arena_printf(arena, "Another user could have the job ended. %s", roster->advice)
               : NULL;
}

int appoint_steward(struct arena *arena, const struct recovery_choices *choices,
                    const struct watcher_settings *watcher, char *const *argv,
                    struct stewardship_settings *ret) {
    const struct terms *terms = &choices->terms;
    int error = check_engine(arena, terms, argv);
    if (error)
        return error;
    struct roster *roster = ARENA_NEW(arena, struct roster);
    struct roster_request request = {.hosts = watcher->hosts,
                                     .port = watcher->port,
                                     .command = argv + optind,
                                     .circle = "stewards"};
    const char *problem = NULL;
    if (watcher->pod && (error = roster_find(arena, &request, roster, &problem)) < 0) {
        complain("%s", problem ?: strerror(-error));
        return error;
    }
    const char *flaw =
        roster->engine && terms_may_end_job(terms) ? flaw_in_pod(arena, roster) : NULL;
    if (flaw)
        return refuse(arena, terms, flaw);
    roster->since = clock_steady();

    string_list words = {0};
    for (char *const *word = argv + optind; *word; word++)
        *LIST_PUSH(arena, words) = *word;
    *ret =
        (struct stewardship_settings){.terms = *terms,
                                      .exec = choices->exec,
                                      .notify = choices->notify,
                                      .asked = recovery_gist(arena, choices),
                                      .job = proc_command(arena, &words),
                                      .host = roster->host ?: self_name(arena),
                                      .roster = roster->engine && roster->secret ? roster : NULL};
    ret->terms.recreatable = variable_text(RECREATABLE_VARIABLE) != NULL;
    return 0;
}
