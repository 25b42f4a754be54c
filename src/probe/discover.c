#include "probe/discover.h"

#include "base/text.h"
#include "model/catalog.h"
#include "probe/claims.h"
#include "probe/memory.h"
#include "probe/proc.h"

#include <sys/stat.h>

struct entry {
    int pid;
    const struct proc_stat *stat;
    bool ours;     /* This program, or one of the processes that it was started from. */
    bool examined; /* The rest has been read. */
    string_list arguments, environment;
    bool has_rank;
};

struct table {
    struct arena *arena;
    proc_census census;
    LIST(struct entry) entries;
    found_job_list jobs;
    int_list watchers;
};

static int by_pid(const void *a, const void *b) {
    return ORDER(((const struct entry *)a)->pid, ((const struct entry *)b)->pid);
}

static struct entry *find(const struct table *table, int pid) {
    return LIST_SEARCH(table->entries, &(struct entry){.pid = pid}, by_pid);
}

/* Under sudo, the user is also the one who typed it. */
static bool is_users(int pid) {
    int64_t owner = proc_status(pid, "Uid:", -1), caller;
    const char *sudo = geteuid() == 0 ? getenv("SUDO_UID") : NULL;
    return owner == geteuid() || (sudo && text_to_int(sudo, &caller) == 0 && owner == caller);
}

static void read_table(struct table *table) {
    table->census = proc_take_census(table->arena);
    table->entries.cap = table->census.len;
    table->entries.at = ARENA_ARRAY(table->arena, struct entry, table->census.len);
    FOR_EACH (seen, table->census)
        *LIST_PUSH(table->arena, table->entries) =
            (struct entry){.pid = seen->pid, .stat = &seen->stat};
    for (struct entry *entry = find(table, getpid()); entry && !entry->ours;
         entry = find(table, entry->stat->parent))
        entry->ours = true;
}

/* Reading the memory of a process that is stuck in the kernel could block us too. */
static struct entry *examine(struct table *table, struct entry *entry) {
    if (!entry->examined && entry->stat->state != 'D') {
        struct process process = {0};
        entry->arguments = proc_arguments(table->arena, entry->pid);
        entry->environment = proc_environment(table->arena, entry->pid);
        claims_from_environment(table->arena, &entry->environment, &process);
        entry->has_rank = process.claims.len > 0;
    }
    entry->examined = true;
    return entry;
}

/* A shell that takes commands from a person starts many jobs, and is part of none. */
static bool starts_many_jobs(struct table *table, struct entry *entry) {
    static const char *const shells[] = {"bash", "sh", "dash", "zsh", "fish", "ksh", "csh", "tcsh"};
    static const char *const services[] = {"sshd*", "tmux*", "screen", "SCREEN",      "systemd",
                                           "init",  "cron",  "login",  "containerd*", "jupyter*"};
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (text_glob(services[i], entry->stat->name))
            return true;
    const string_list *arguments = &examine(table, entry)->arguments;
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (text_equal(shells[i], entry->stat->name))
            return arguments->len <= 1 || arguments->at[arguments->len - 1][0] == '-';
    return false;
}

/* Launchers keep their children in their own process group, or else give each a rank. */
static struct entry *climb(struct table *table, struct entry *entry) {
    for (size_t steps = 0; steps < table->entries.len; steps++) {
        struct entry *parent = find(table, entry->stat->parent);
        if (!parent || parent->ours || starts_many_jobs(table, parent))
            break;
        bool launched = parent->pid != 1 && examine(table, entry)->has_rank;
        if (!launched && (parent->stat->group != entry->stat->group || !parent->stat->group))
            break;
        entry = parent;
    }
    return entry;
}

static bool same_variable(const struct entry *a, const struct entry *b, const char *name) {
    return text_equal(proc_getenv(&a->environment, name), proc_getenv(&b->environment, name));
}

static bool same_place(const struct entry *a, const struct entry *b, const char *link) {
    struct stat first, second;
    return stat(proc_path(a->pid, "%s", link).text, &first) == 0 &&
           stat(proc_path(b->pid, "%s", link).text, &second) == 0 &&
           first.st_ino == second.st_ino && first.st_dev == second.st_dev;
}

/* A watcher is known to the user by its keeper, which they started and which takes their signals.
 */
static struct entry *find_root(struct table *table, struct entry *member) {
    struct entry *top = climb(table, member), *parent = find(table, top->stat->parent);
    bool kept =
        int_list_has(&table->watchers, top->pid) && parent && same_place(top, parent, "exe");
    return examine(table, kept ? parent : top);
}

/* Ranks that were started one by one, from a shell or by a launcher that has gone. */
static bool are_peers(struct table *table, struct entry *a, struct entry *b) {
    if (!text_equal(a->stat->name, b->stat->name) || b->ours || !same_place(a, b, "ns/net"))
        return false;
    examine(table, a);
    examine(table, b);
    if (a->has_rank && b->has_rank)
        return same_variable(a, b, "MASTER_ADDR") && same_variable(a, b, "MASTER_PORT") &&
               same_variable(a, b, "SLURM_JOB_ID") && same_place(a, b, "cwd");
    return claims_differing_number(&a->arguments, &b->arguments) >= 0 && same_place(a, b, "cwd");
}

static const char *command_of(struct table *table, struct entry *entry) {
    const char *command = proc_command(table->arena, &examine(table, entry)->arguments);
    return command ? command : text_clean_name(table->arena, entry->stat->name);
}

static void add_job(struct table *table, struct entry *member) {
    struct entry *root = find_root(table, member);
    FOR_EACH (job, table->jobs)
        if (int_list_has(&job->roots, root->pid))
            return;
    struct found_job job = {.command = command_of(table, root), .census = table->census};
    int_list_add(table->arena, &job.roots, root->pid);
    FOR_EACH (other, table->entries)
        if (other != root && are_peers(table, root, other) && climb(table, other) == other)
            int_list_add(table->arena, &job.roots, other->pid);
    *LIST_PUSH(table->arena, table->jobs) = job;
}

static int find_named(const struct table *table, int pid, struct entry **ret, int *ret_bad) {
    struct entry *entry = find(table, (int)proc_status(pid, "Tgid:", 0));
    if (!entry || (geteuid() != 0 && !is_users(pid))) {
        *ret_bad = pid;
        return entry ? -EPERM : -ESRCH;
    }
    *ret = entry;
    return 0;
}

int discover_from_pids(struct arena *arena, const int_list *pids, found_job_list *ret,
                       int *ret_bad) {
    struct table table = {.arena = arena};
    read_table(&table);
    FOR_EACH (pid, *pids) {
        struct entry *entry;
        int error = find_named(&table, *pid, &entry, ret_bad);
        if (error)
            return error;
        add_job(&table, entry);
    }
    *ret = table.jobs;
    return 0;
}

int discover_exact(struct arena *arena, const int_list *pids, struct found_job *ret, int *ret_bad) {
    struct table table = {.arena = arena};
    struct found_job job = {0};
    read_table(&table);
    FOR_EACH (pid, *pids) {
        struct entry *entry;
        int error = find_named(&table, *pid, &entry, ret_bad);
        if (error)
            return error;
        int_list_add(arena, &job.roots, entry->pid);
        job.command = job.command ? job.command : command_of(&table, entry);
    }
    *ret = job;
    return 0;
}

static bool uses_framework(const struct entry *entry) {
    SCOPED_ARENA struct arena scratch = {0};
    mapping_list mappings = {0};
    if (entry->stat->state != 'D')
        (void)memory_mappings(&scratch, entry->pid, &mappings);
    FOR_EACH (mapping, mappings)
        if (mapping->executable && catalog_is_runtime(mapping->path))
            return true;
    return false;
}

static bool runs_script(const struct entry *entry) {
    const string_list *arguments = &entry->arguments;
    if (!arguments->len || !text_starts(text_basename(arguments->at[0]), "py"))
        return false;
    FOR_EACH (argument, *arguments)
        if (text_ends(*argument, ".py") && !text_starts(*argument, "/usr/"))
            return true;
    return false;
}

static bool is_hook(const struct table *table, const struct entry *entry) {
    for (size_t steps = 0; entry && steps < table->entries.len; steps++) {
        if (proc_is_steward(entry->stat))
            return true;
        entry = find(table, entry->stat->parent);
    }
    return false;
}

found_job_list discover_all(struct arena *arena, const int_list *watchers,
                            const int_list *followed) {
    struct table table = {.arena = arena, .watchers = *watchers};
    read_table(&table);
    /* A shell inside an allocation has a rank, and so has all that it starts. */
    struct entry *self = find(&table, getpid());
    bool ranks_tell = !self || !examine(&table, self)->has_rank;
    FOR_EACH (entry, table.entries) {
        if (int_list_has(followed, entry->pid) && is_users(entry->pid))
            add_job(&table, entry);
        if (entry->ours || !is_users(entry->pid) || is_hook(&table, entry) ||
            starts_many_jobs(&table, entry))
            continue;
        if (int_list_has(watchers, entry->pid) || (ranks_tell && entry->has_rank) ||
            uses_framework(entry))
            add_job(&table, entry);
    }
    if (table.jobs.len)
        return table.jobs;
    FOR_EACH (entry, table.entries)
        if (entry->examined && !entry->ours && is_users(entry->pid) && runs_script(entry) &&
            !is_hook(&table, entry))
            add_job(&table, entry);
    return table.jobs;
}
