#include "remote/inquest/candidates.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/mask.h"
#include "probe/claims.h"
#include "probe/proc.h"

/* A launch gives all of its ranks the same values, and another launch gives others. */
static const char *const meeting_variables[] = {
    "SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE",          "OMPI_MCA_ess_base_jobid",
    "MASTER_ADDR",  "MASTER_PORT",   "JAX_COORDINATOR_ADDRESS", "TORCHELASTIC_RUN_ID",
};

/* What is made only of these, as a batch script that waits for its srun is, trains nothing. It has
 * a rank all the same, and so may the command that sent us. */
static const char *const bystanders[] = {
    "sh",     "bash",   "dash", "zsh",          "ksh",      "csh",  "tcsh",    "fish",    "sleep",
    "tee",    "tail",   "cat",  "slurm_script", "srun",     "ssh",  "sshd*",   "tmux*",   "salloc",
    "squeue", "gcloud", "exe",  "slurmstepd",   "unstall*", "time", "timeout", "kubectl",
};

struct entry {
    int pid;
    struct proc_stat stat;
};

typedef LIST(struct entry) entry_list;

static entry_list read_processes(struct arena *arena) {
    entry_list entries = {0};
    int_list pids = {0};
    (void)proc_processes(arena, &pids);
    FOR_EACH (pid, pids) {
        struct entry entry = {.pid = *pid};
        if (proc_stat(*pid, &entry.stat) == 0 && entry.stat.state != 'Z')
            *LIST_PUSH(arena, entries) = entry;
    }
    return entries;
}

static bool stands_by(const struct entry *entry) {
    for (size_t i = 0; i < COUNT_OF(bystanders); i++)
        if (text_glob(bystanders[i], entry->stat.name))
            return true;
    return false;
}

/* The roots and their descendants, each after its parent. */
static entry_list family_of(struct arena *arena, const entry_list *all, const int_list *roots) {
    entry_list family = {0};
    FOR_EACH (entry, *all)
        if (int_list_has(roots, entry->pid))
            *LIST_PUSH(arena, family) = *entry;
    for (size_t i = 0; i < family.len; i++)
        FOR_EACH (entry, *all)
            if (entry->stat.parent == family.at[i].pid && !int_list_has(roots, entry->pid))
                *LIST_PUSH(arena, family) = *entry;
    return family;
}

static bool only_awaits_a_step(const entry_list *all, const struct subject *subject) {
    SCOPED_ARENA struct arena scratch = {0};
    entry_list family = family_of(&scratch, all, &subject->job.roots);
    bool has_step = false;
    FOR_EACH (entry, family) {
        if (!stands_by(entry))
            return false;
        has_step |= text_equal(entry->stat.name, "srun");
    }
    return has_step && !subject->agents.len;
}

void candidates_drop_batch_scripts(subject_list *subjects) {
    SCOPED_ARENA struct arena scratch = {0};
    entry_list all = read_processes(&scratch);
    bool any_works = false;
    FOR_EACH (subject, *subjects)
        any_works |= !only_awaits_a_step(&all, subject);
    if (any_works)
        LIST_FILTER(subject, *subjects, !only_awaits_a_step(&all, subject));
}

static uint64_t meeting_of(const string_list *environment) {
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(meeting_variables); i++) {
        const char *value = proc_getenv(environment, meeting_variables[i]);
        hash = value ? hash_text(hash_number(hash, i), value) | 1 : hash;
    }
    return hash;
}

static const char *script_of(const string_list *arguments) {
    FOR_EACH (argument, *arguments)
        if (text_ends(*argument, ".py"))
            return text_basename(*argument);
    for (size_t i = 1; i + 1 < arguments->len; i++)
        if (text_equal(arguments->at[i], "-m"))
            return arguments->at[i + 1];
    return NULL;
}

/* A job is known by its first process with a rank, or else by its first that is no bystander. Gives
 * false if it has none, or is not that Slurm job's. */
static bool describe(struct arena *arena, const entry_list *family, const char *slurm_job,
                     struct candidate *candidate) {
    SCOPED_ARENA struct arena scratch = {0};
    FOR_EACH (entry, *family) {
        if (stands_by(entry))
            continue;
        /* Reading the memory of a process that is stuck in the kernel could block us too. */
        bool readable = entry->stat.state != 'D';
        string_list arguments = readable ? proc_arguments(&scratch, entry->pid) : (string_list){0};
        string_list variables =
            readable ? proc_environment(&scratch, entry->pid) : (string_list){0};
        if (slurm_job && variables.len &&
            !text_equal(proc_getenv(&variables, "SLURM_JOB_ID"), slurm_job))
            continue;
        struct process process = {0};
        claims_from_environment(&scratch, &variables, &process);
        if (candidate->program && !process.claims.len)
            continue;
        const char *script = script_of(&arguments), *command = proc_command(arena, &arguments);
        candidate->program = mask_path(arena, script ? script : entry->stat.name);
        candidate->command = command ? command : candidate->command;
        candidate->meeting = meeting_of(&variables);
        candidate->ranked = process.claims.len > 0;
        if (candidate->ranked)
            break;
    }
    return candidate->program != NULL;
}

const char *candidates_find(struct arena *arena, const struct scout_order *order,
                            candidate_list *candidates, subject_list *subjects) {
    subject_list found;
    int bad = 0, error = subjects_find(arena, &order->pids, order->stall_timeout, &found, &bad);
    if (error)
        return arena_printf(
            arena, error == -EPERM ? "process %d is another user's" : "there is no process %d",
            bad);
    SCOPED_ARENA struct arena scratch = {0};
    entry_list all = read_processes(&scratch);
    FOR_EACH (whole, found) {
        subject_list parts = subject_parts(arena, whole);
        FOR_EACH (part, parts) {
            struct candidate candidate = {.pid = part->job.roots.at[0],
                                          .command = part->job.command,
                                          .named = order->pids.len > 0};
            entry_list family = family_of(&scratch, &all, &part->job.roots);
            if (!describe(arena, &family, order->slurm_job, &candidate) && !candidate.named)
                continue;
            *LIST_PUSH(arena, *candidates) = candidate;
            *LIST_PUSH(arena, *subjects) = *part;
        }
    }
    return NULL;
}
