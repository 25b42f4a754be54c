/* Points `why`, `stacks` and `top` at a pod. */
#include "cli/cli.h"

#include "base/signals.h"
#include "cli/own_rows.h"

#include <sys/signalfd.h>

int with_inquest(int argc, char **argv, struct inquest_options options, inquest_user *use,
                 const void *settings) {
    SCOPED_ARENA struct arena arena = {0};
    sigset_t held = signals_heeded((int[]){SIGINT, SIGTERM, SIGHUP, 0}), before;
    sigprocmask(SIG_BLOCK, &held, &before);
    SCOPED_FD int signals = signalfd(-1, &held, SFD_CLOEXEC);
    options.pod.wake_fd = &signals;
    options.catalogs = own_rows_files();
    for (int i = optind; i < argc; i++)
        *LIST_PUSH(&arena, options.named) = argv[i];

    struct inquest *inquest = NULL;
    string_list problems = {0};
    int error = inquest_open(&arena, &options, &inquest, &problems);
    if (error != -EINTR)
        FOR_EACH (problem, problems)
            complain("%s", *problem);
    int status = error ? EXIT_UNSURE : use(inquest, settings);
    inquest_close(&inquest);
    /* A signal that has come takes its course here, with nothing left running. */
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

int complain_of_inquest(const struct inquest *inquest, int error, const char *problem) {
    if (error == -EINTR)
        return EXIT_UNSURE;
    complain("%s", problem);
    FOR_EACH (note, inquest_seen(inquest)->analysis.verdict.notes)
        complain("%s", *note);
    return EXIT_UNSURE;
}
