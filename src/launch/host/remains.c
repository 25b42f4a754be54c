#include "launch/host/remains.h"

#include "base/text.h"

enum { NAMED = 5 };

const char *remains_mark(struct arena *arena, const struct job_state *state) {
    return arena_printf(arena, "UNSTALL_LAUNCH=%s-%d", state->job, state->rank);
}

static bool has_mark(int pid, const char *mark) {
    SCOPED_ARENA struct arena arena = {0};
    if (proc_status(pid, "Uid:", -1) != getuid())
        return false;
    string_list environment = proc_environment(&arena, pid);
    return string_list_has(&environment, mark);
}

static enum kinship kinship_by(const void *mark, const struct relative *process) {
    if (process->pid == getpid())
        return mark ? KIN_BETWEEN : KIN_ROOT;
    /* A hook that tells of the job's end may outlast it, and has a time limit of its own. */
    if (text_equal(process->stat.name, "unstall-hook"))
        return KIN_NONE;
    return mark && has_mark(process->pid, mark) ? KIN_MEMBER : KIN_BY_PARENT;
}

relative_list remains_find(struct arena *arena, const char *mark) {
    return family_find(arena, &(struct family_search){.kinship = kinship_by, .context = mark})
        .members;
}

bool remnant_is_ours(const struct relative *remnant) {
    return text_starts(remnant->stat.name, "unstall");
}

void remains_describe(struct arena *arena, const relative_list *remains, struct job_state *state) {
    bool undying = state->phase == PHASE_UNDYING;
    state->left = 0;
    state->left_names = (string_list){0};
    FOR_EACH (remnant, *remains)
        if ((undying || !remnant_is_ours(remnant)) && state->left++ < NAMED)
            *LIST_PUSH(arena, state->left_names) = relative_text(arena, remnant, undying);
}
