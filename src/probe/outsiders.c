#include "probe/outsiders.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "probe/files.h"
#include "probe/locks.h"
#include "probe/proc.h"

#include <string.h>

static const double SEARCH_SECONDS = 0.25;

struct wanted {
    uint64_t inode; /* What the outsider holds. */
    uint64_t name;  /* What the job holds or names, under which it is filed. */
};

struct search {
    struct arena *arena, *scratch;
    struct snapshot *snapshot;
    const int_list *relays;
    LIST(struct wanted) wanted;
    inode_list locks; /* Those whose holder is yet to be found. */
};

const char *outsiders_command(struct arena *arena, int pid, const struct proc_stat *stat) {
    SCOPED_ARENA struct arena scratch = {0};
    /* The command line of a process that is stuck in the kernel may never come. */
    string_list arguments = stat->state == 'D' ? (string_list){0} : proc_arguments(&scratch, pid);
    return arguments.len ? proc_command(arena, &arguments) : text_clean_name(arena, stat->name);
}

static struct outsider *add_outsider(struct search *search, int pid, uint64_t inode) {
    struct proc_stat stat;
    if (proc_stat(pid, &stat) < 0)
        return NULL;
    struct outsider *outsider = LIST_PUSH(search->arena, search->snapshot->outsiders);
    *outsider = (struct outsider){.inode = inode, .pid = pid, .state = (unsigned char)stat.state};
    outsider->command = outsiders_command(search->arena, pid, &stat);
    return outsider;
}

/* If one of our relays reads this pipe, the pipe that the relay writes to; else the same. */
static uint64_t beyond_relay(struct search *search, uint64_t inode) {
    FOR_EACH (relay, *search->relays) {
        int_list fds = {0};
        struct descriptor file, destination;
        (void)proc_numbers(search->scratch, proc_path(*relay, "fd").text, &fds);
        FOR_EACH (fd, fds)
            if (files_describe(search->scratch, *relay, *fd, &file) == 0 && file.inode == inode &&
                files_describe(search->scratch, *relay, STDOUT_FILENO, &destination) == 0)
                return destination.inode;
    }
    return inode;
}

static bool job_holds(const struct snapshot *snapshot, uint64_t inode, bool writing) {
    FOR_EACH (process, snapshot->processes)
        FOR_EACH (file, process->files)
            if (file->inode == inode &&
                (file->kind == FILE_SOCKET || (writing ? file->writes : file->reads)))
                return true;
    return false;
}

static void want_other_end(struct search *search, const struct descriptor *file, bool writing) {
    const struct socket *socket = file ? snapshot_socket(search->snapshot, file->inode) : NULL;
    if (socket && socket->peer && !job_holds(search->snapshot, socket->peer, false))
        *LIST_PUSH(search->scratch, search->wanted) = (struct wanted){socket->peer, socket->peer};
    else if (file && (file->kind == FILE_PIPE || file->kind == FILE_FIFO) &&
             !job_holds(search->snapshot, file->inode, !writing))
        *LIST_PUSH(search->scratch, search->wanted) =
            (struct wanted){beyond_relay(search, file->inode), file->inode};
}

/* After `exec 9>file; flock 9` the process that took the lock is gone, and an heir holds it. */
static void check_lock(struct search *search, int pid, int fd, uint64_t inode) {
    size_t before = search->locks.len;
    LIST_FILTER(lock, search->locks, *lock != inode || !locks_held_through(pid, fd));
    if (search->locks.len == before)
        return;
    LIST_FILTER(lock, search->snapshot->locks, lock->inode != inode);
    *LIST_PUSH(search->arena, search->snapshot->locks) = (struct file_lock){inode, pid};
    if (!snapshot_process(search->snapshot, pid))
        add_outsider(search, pid, inode);
}

static void search_process(struct search *search, int pid) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list fds = {0};
    (void)proc_numbers(&scratch, proc_path(pid, "fd").text, &fds);
    FOR_EACH (fd, fds) {
        struct statx status;
        struct descriptor file;
        if (files_stat_cached(proc_path(pid, "fd/%d", *fd).text, &status) < 0)
            continue;
        if (S_ISREG(status.stx_mode))
            check_lock(search, pid, *fd, status.stx_ino);
        if (!(S_ISFIFO(status.stx_mode) || S_ISSOCK(status.stx_mode)) ||
            snapshot_process(search->snapshot, pid))
            continue;
        FOR_EACH (wanted, search->wanted) {
            if (wanted->inode != status.stx_ino || files_describe(&scratch, pid, *fd, &file) < 0)
                continue;
            struct outsider *outsider = add_outsider(search, pid, wanted->name);
            if (outsider) {
                outsider->reads = file.reads;
                outsider->writes = file.writes;
            }
            break;
        }
    }
}

static void want_awaited(struct search *search, const struct process *process) {
    FOR_EACH (thread, process->threads) {
        if (thread->tid != process->pid && !thread_user_frame(thread))
            continue;
        FOR_EACH (fd, thread->call.reading)
            want_other_end(search, process_file(process, *fd), false);
        FOR_EACH (fd, thread->call.writing)
            want_other_end(search, process_file(process, *fd), true);
    }
}

void outsiders_read(struct arena *arena, struct snapshot *snapshot, const int_list *own,
                    const int_list *relays) {
    SCOPED_ARENA struct arena scratch = {0};
    struct search search = {arena,  &scratch, snapshot,
                            relays, {0},      locks_wanted(&scratch, snapshot)};
    FOR_EACH (lock, snapshot->locks)
        if (snapshot_process(snapshot, lock->pid) ||
            (lock->pid > 0 && add_outsider(&search, lock->pid, lock->inode)))
            LIST_FILTER(inode, search.locks, *inode != lock->inode);
    FOR_EACH (process, snapshot->processes)
        want_awaited(&search, process);

    int_list pids = {0};
    if (search.wanted.len || search.locks.len)
        (void)proc_processes(&scratch, &pids);
    /* Newest first: on a host too large to finish, those are the likeliest. */
    double deadline = clock_steady() + SEARCH_SECONDS;
    for (size_t i = pids.len; i-- > 0 && clock_steady() < deadline;)
        if (!int_list_has(own, pids.at[i]))
            search_process(&search, pids.at[i]);
}
