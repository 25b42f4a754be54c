#include "cli/launched.h"

#include "base/signals.h"
#include "launch/find.h"

int names_a_launched_pod(const struct fleet_options *pod) {
    if (pod->slurm)
        complain("Slurm starts and ends its own jobs: use `srun unstall run -- COMMAND`");
    else if (pod->kube)
        complain("Kubernetes starts and ends its own jobs: put `unstall run --` before the "
                 "container's command");
    return pod->slurm || pod->kube ? -EINVAL : names_a_pod(pod);
}

int open_launched(struct arena *arena, int argc, char **argv, const struct fleet_options *pod,
                  struct session *session, struct launch_record *ret_record) {
    if (argc - optind > 1) {
        complain("%s takes one job", argv[1]);
        return -EINVAL;
    }
    int named = names_a_launched_pod(pod);
    if (named < 0)
        return named;
    string_list problems = {0};
    int error = find_job(arena, session, argv[optind], named ? pod : NULL, ret_record, &problems);
    FOR_EACH (problem, problems)
        complain("%s", *problem);
    return error;
}

void close_launched(struct session *session, struct launch_record *record,
                    const struct outcome *outcome) {
    if (record->job && outcome->over && !record->over) {
        record->over = true;
        (void)launch_record_save(record);
    }
    session_close(session);
    if (!outcome->signal)
        return;
    signals_die_of(outcome->signal);
    _exit(128 + outcome->signal);
}
