#include "probe/locks.h"

#include "base/file.h"
#include "base/text.h"
#include "probe/proc.h"

#include <string.h>

enum { LOCKS_LIMIT = 4 << 20 };

static void add_wanted_locks(struct arena *arena, const struct process *process,
                             inode_list *inodes) {
    FOR_EACH (thread, process->threads) {
        FOR_EACH (frame, thread->python)
            if (frame->target.inode)
                *LIST_PUSH(arena, *inodes) = frame->target.inode;
        if (thread->call.kind != CALL_FILE_LOCK)
            continue;
        FOR_EACH (file, process->files)
            if (int_list_has(&thread->call.reading, file->fd) || !thread->call.reading.len)
                *LIST_PUSH(arena, *inodes) = file->inode;
    }
}

/* "1: FLOCK  ADVISORY  WRITE 4242 fd:01:131 0 EOF"; a waiter's line has "->" after the colon. */
static bool parse_held_lock(char *line, struct file_lock *ret) {
    char *fields[6], *position;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strtok_r(i ? NULL : line, " ", &position)))
            return false;
    const char *inode = strrchr(fields[5], ':');
    if (text_equal(fields[1], "->") || !inode)
        return false;
    *ret = (struct file_lock){strtoull(inode + 1, NULL, 10), (int)strtol(fields[4], NULL, 10)};
    return true;
}

inode_list locks_wanted(struct arena *arena, const struct snapshot *snapshot) {
    inode_list wanted = {0};
    FOR_EACH (process, snapshot->processes)
        add_wanted_locks(arena, process, &wanted);
    return wanted;
}

bool locks_held_through(int pid, int fd) {
    char info[1024];
    return file_read_small(AT_FDCWD, proc_path(pid, "fdinfo/%d", fd).text, info, sizeof info) > 0 &&
           text_has(info, "\nlock:");
}

file_lock_list locks_held(struct arena *arena) {
    SCOPED_BUF struct buf table = {0};
    file_lock_list locks = {0};
    (void)file_read(AT_FDCWD, "/proc/locks", LOCKS_LIMIT, &table);
    for (char *rest = table.data; rest;) {
        struct file_lock lock;
        if (parse_held_lock(strsep(&rest, "\n"), &lock))
            *LIST_PUSH(arena, locks) = lock;
    }
    return locks;
}

void locks_read(struct arena *arena, struct snapshot *snapshot) {
    SCOPED_ARENA struct arena scratch = {0};
    inode_list wanted = locks_wanted(&scratch, snapshot);
    file_lock_list held = wanted.len ? locks_held(&scratch) : (file_lock_list){0};
    FOR_EACH (lock, held) {
        /* By inode alone: overlay and btrfs show other device numbers here than stat does. */
        FOR_EACH (inode, wanted) {
            if (*inode == lock->inode) {
                *LIST_PUSH(arena, snapshot->locks) = *lock;
                break;
            }
        }
    }
}
