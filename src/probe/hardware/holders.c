#include "probe/hardware/holders.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "probe/files.h"
#include "probe/locks.h"
#include "probe/outsiders.h"
#include "probe/proc.h"

static const double SEARCH_SECONDS = 0.25, LEAST_INTERVAL = 1;
/* The share of a processor that searches may take, while the job advances and while it does not. */
static const double ROUTINE_SHARE = 0.001, STALLED_SHARE = 0.01;

struct outside_claim {
    int pid;
    int64_t started;
    const char *path, *command;
};

static void add_claim(struct holders *holders, int pid, const char *path) {
    SCOPED_ARENA struct arena scratch = {0};
    struct proc_stat stat;
    const char *command = NULL;
    FOR_EACH (claim, holders->claims) {
        if (claim->pid == pid && text_equal(claim->path, path))
            return;
        command = claim->pid == pid ? claim->command : command;
    }
    if (proc_stat(pid, &stat) < 0)
        return;
    *LIST_PUSH(&holders->arena, holders->claims) =
        (struct outside_claim){pid, stat.started, arena_strdup(&holders->arena, path),
                               command ? command : outsiders_command(&holders->arena, pid, &stat)};
}

/* Another container has a lock file of its own, at the same path. */
static bool has_lock(int pid, int fd, uint64_t inode) {
    struct statx status;
    return files_stat_cached(proc_path(pid, "fd/%d", fd).text, &status) == 0 &&
           status.stx_ino == inode && locks_held_through(pid, fd);
}

static void search_process(struct holders *holders, int pid, uint64_t lock, double deadline) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list fds = {0};
    (void)proc_numbers(&scratch, proc_path(pid, "fd").text, &fds);
    for (size_t i = 0; i < fds.len && clock_steady() < deadline; i++) {
        char path[64];
        if (file_read_link(AT_FDCWD, proc_path(pid, "fd/%d", fds.at[i]).text, path, sizeof path) <
            0)
            continue;
        if (path_is_accelerator(path) ||
            (text_equal(path, TPU_LOCK_PATH) && has_lock(pid, fds.at[i], lock)))
            add_claim(holders, pid, path);
    }
}

/* Another user's descriptors are closed to us, but the table of locks is not. */
static void search_lock_table(struct holders *holders, uint64_t inode) {
    SCOPED_ARENA struct arena scratch = {0};
    file_lock_list locks = locks_held(&scratch);
    FOR_EACH (lock, locks)
        if (lock->inode == inode && lock->pid > 0 &&
            access(proc_path(lock->pid, "fd").text, R_OK) < 0)
            add_claim(holders, lock->pid, TPU_LOCK_PATH);
}

static void search_host(struct holders *holders, const struct snapshot *snapshot, int helper,
                        uint64_t lock) {
    SCOPED_ARENA struct arena scratch = {0};
    double began = clock_read(CLOCK_THREAD_CPUTIME_ID), deadline = clock_steady() + SEARCH_SECONDS;
    holders_release(holders);
    int_list pids = {0};
    (void)proc_processes(&scratch, &pids);
    /* Newest first: on a host too large to finish, those are the likeliest. */
    for (size_t i = pids.len; i-- > 0 && clock_steady() < deadline;)
        if (pids.at[i] != helper && !snapshot_process(snapshot, pids.at[i]))
            search_process(holders, pids.at[i], lock, deadline);
    if (lock && !snapshot->hardware.tpu_lock.holder)
        search_lock_table(holders, lock);
    holders->searched = clock_steady();
    holders->cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
}

/* False if the path is not that of any one accelerator, nor the lock's. */
static bool note_holder(struct arena *arena, struct hardware *hardware, int pid, const char *path) {
    bool noted = text_equal(path, TPU_LOCK_PATH) && hardware->tpu_lock.exists;
    if (noted && !hardware->tpu_lock.holder)
        hardware->tpu_lock.holder = pid;
    FOR_EACH (device, hardware->accelerators) {
        if (text_equal(device->node, path)) {
            int_list_add(arena, &device->holders, pid);
            noted = true;
        }
    }
    return noted;
}

/* NVML, which frameworks and loggers load, opens GPUs that CUDA has been told to leave alone. CUDA
 * numbers those that it can open, and cards of one model in order of address. */
static bool is_hidden_from(const struct hardware *hardware, const struct process *process,
                           const char *path) {
    const int_list *visible = &process->backend.visible_gpus;
    int number = 0;
    FOR_EACH (device, hardware->accelerators) {
        if (device->kind != ACCELERATOR_NVIDIA || device->access != ACCESS_OPEN)
            continue;
        if (text_equal(device->node, path))
            return visible->len && !int_list_has(visible, number);
        number++;
    }
    return false;
}

static void note_member(struct arena *arena, struct hardware *hardware,
                        const struct process *process) {
    /* If it has none of those open, they are numbered in some other way. */
    bool narrowed = false;
    FOR_EACH (device, hardware->accelerators)
        FOR_EACH (file, process->files)
            narrowed |= file->path && text_equal(file->path, device->node) &&
                        !is_hidden_from(hardware, process, file->path);
    FOR_EACH (file, process->files)
        if (file->path && !(narrowed && is_hidden_from(hardware, process, file->path)) &&
            (!text_equal(file->path, TPU_LOCK_PATH) || locks_held_through(process->pid, file->fd)))
            (void)note_holder(arena, hardware, process->pid, file->path);
}

static void note_outsiders(const struct holders *holders, struct arena *arena,
                           struct snapshot *snapshot) {
    struct hardware *hardware = &snapshot->hardware;
    FOR_EACH (claim, holders->claims) {
        struct proc_stat stat;
        if (snapshot_process(snapshot, claim->pid) || proc_stat(claim->pid, &stat) < 0 ||
            stat.started != claim->started ||
            !note_holder(arena, hardware, claim->pid, claim->path) ||
            hardware_outsider(hardware, claim->pid))
            continue;
        *LIST_PUSH(arena, hardware->outsiders) =
            (struct device_holder){claim->pid, stat.parent, (unsigned char)stat.state,
                                   proc_age(stat.started), arena_strdup(arena, claim->command)};
    }
}

void holders_read(struct holders *holders, struct arena *arena, const char *root, int helper,
                  struct snapshot *snapshot) {
    struct hardware *hardware = &snapshot->hardware;
    const char *lock_path = arena_printf(arena, "%s" TPU_LOCK_PATH, root);
    struct statx lock = {0};
    hardware->tpu_lock.exists = files_stat_cached(lock_path, &lock) == 0;
    hardware->tpu_lock.denied =
        hardware->tpu_lock.exists && access(lock_path, R_OK | W_OK) < 0 && errno == EACCES;
    if (!hardware->accelerators.len && !hardware->tpu_lock.exists)
        return;
    FOR_EACH (process, snapshot->processes)
        note_member(arena, hardware, process);

    bool stalled = snapshot->depth == DEPTH_NATIVE;
    double interval = holders->cost / (stalled ? STALLED_SHARE : ROUTINE_SHARE);
    if (!holders->searched || clock_steady() > holders->searched + MAX(interval, LEAST_INTERVAL))
        search_host(holders, snapshot, helper, lock.stx_ino);
    note_outsiders(holders, arena, snapshot);
}

void holders_release(struct holders *holders) {
    arena_release(&holders->arena);
    *holders = (struct holders){0};
}
