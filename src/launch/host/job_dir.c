#include "launch/host/job_dir.h"

#include "base/file.h"
#include "base/text.h"
#include "launch/state_dir.h"
#include "pod/self.h"

#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum { STATE_SIZE = 4096, KEPT_JOBS = 20, READ_TRIES = 5 };
/* $TMPDIR is the last resort, since a later session may have another, and would not find the job.
 */
enum { AT_HOME, IN_TMP, IN_TMPDIR, PLACES };

static const char called_off_name[] = "called-off";

struct found {
    const char *path;
    struct job_state state;
    bool supervised;
};

typedef LIST(struct found) found_list;

static const char *place_path(struct arena *arena, int place) {
    const char *tmp = place == IN_TMPDIR ? getenv("TMPDIR") : NULL;
    return place == AT_HOME ? state_dir_path(arena, "jobs")
                            : arena_printf(arena, "%s/unstall-jobs-%u",
                                           text_starts(tmp, "/") ? tmp : "/tmp", geteuid());
}

/* Another user could have made the one in /tmp first. */
static bool is_private(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool is_local(const char *path) {
    /* ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. */
    static const uint32_t kinds[] = {0xef53,     0x58465342, 0x9123683e, 0x2fc12fc1,
                                     0xf2f52010, 0x01021994, 0x794c7630};
    struct statfs system;
    if (statfs(path, &system) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

void job_dir_close(struct job_dir *dir) {
    close_fd(&dir->lock);
    close_fd(&dir->state);
    close_fd(&dir->output);
    close_fd(&dir->control);
}

static int open_files(const char *path, int flags, int control_flags, struct job_dir *ret) {
    struct job_dir dir = JOB_DIR_CLOSED;
    dir.path = path;
    if ((dir.lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
        (dir.state = openat(dir.lock, "state.json", flags | O_CLOEXEC, 0600)) < 0 ||
        (dir.output = openat(dir.lock, "output", flags | O_CLOEXEC, 0600)) < 0) {
        job_dir_close(&dir);
        return last_error();
    }
    dir.control = openat(dir.lock, "control", control_flags | O_NONBLOCK | O_CLOEXEC);
    *ret = dir;
    return 0;
}

int job_dir_open(const char *path, struct job_dir *ret) {
    return open_files(path, O_RDONLY, O_WRONLY, ret);
}

void job_dir_remove(const char *path) {
    SCOPED_ARENA struct arena arena = {0};
    string_list names = state_dir_list(&arena, path, "*");
    FOR_EACH (name, names)
        unlink(arena_printf(&arena, "%s/%s", path, *name));
    rmdir(path);
}

int job_dir_write_state(const struct job_dir *dir, const struct job_state *state) {
    SCOPED_BUF struct buf text = {0};
    schema_write(&text, &job_state_schema, state);
    if (text.len >= STATE_SIZE)
        return -EFBIG;
    buf_printf(&text, "%*s\n", (int)(STATE_SIZE - 1 - text.len), "");
    return pwrite(dir->state, text.data, text.len, 0) == STATE_SIZE ? 0 : last_error();
}

int job_dir_read_state(struct arena *arena, const struct job_dir *dir, struct job_state *ret) {
    /* A read may see half of a write. */
    for (int tries = 0; tries < READ_TRIES; tries++) {
        char text[STATE_SIZE], again[STATE_SIZE];
        struct job_state state = {0};
        const char *problem;
        if (pread(dir->state, text, sizeof text, 0) != STATE_SIZE ||
            pread(dir->state, again, sizeof again, 0) != STATE_SIZE ||
            memcmp(text, again, sizeof text) != 0 ||
            schema_read(arena, &job_state_schema, text, sizeof text, &state, &problem) < 0)
            continue;
        if (state.schema != JOB_STATE_SCHEMA || !job_name_valid(state.job))
            return -EPROTO;
        *ret = state;
        return 0;
    }
    return -EBADMSG;
}

bool job_dir_supervised(const struct job_dir *dir) {
    return dir->control >= 0 && poll(&(struct pollfd){dir->control, 0, 0}, 1, 0) == 0;
}

int job_dir_ask_stop(const struct job_dir *dir, struct stop_request request) {
    return fd_write_all(dir->control, &request, sizeof request);
}

static int newest_first(const void *a, const void *b) {
    return ORDER(((const struct found *)b)->state.started,
                 ((const struct found *)a)->state.started);
}

static found_list search(struct arena *arena, const char *pattern) {
    found_list all = {0};
    for (int place = 0; place < PLACES; place++) {
        const char *parent = place_path(arena, place);
        bool again = place == IN_TMPDIR && text_equal(parent, place_path(arena, IN_TMP));
        string_list names = !again && is_private(parent) ? state_dir_list(arena, parent, pattern)
                                                         : (string_list){0};
        FOR_EACH (name, names) {
            struct found found = {.path = arena_printf(arena, "%s/%s", parent, *name)};
            SCOPED(job_dir_close) struct job_dir dir = JOB_DIR_CLOSED;
            if (job_dir_open(found.path, &dir) < 0 ||
                job_dir_read_state(arena, &dir, &found.state) < 0)
                continue;
            found.supervised = job_dir_supervised(&dir);
            *LIST_PUSH(arena, all) = found;
        }
    }
    LIST_SORT(all, newest_first);
    return all;
}

static found_list search_own(struct arena *arena) {
    const char *node = self_name(arena);
    found_list all = search(arena, "*");
    LIST_FILTER(found, all, text_equal(found->state.node, node));
    return all;
}

job_state_list job_dir_list(struct arena *arena) {
    job_state_list states = {0};
    found_list all = search_own(arena);
    FOR_EACH (found, all)
        *LIST_PUSH(arena, states) = found->state;
    return states;
}

int job_dir_find(struct arena *arena, const char *job, int rank, struct job_dir *ret) {
    const char *node = self_name(arena), *best = NULL;
    found_list all = search(arena, arena_printf(arena, "%s-*", job));
    int most = 0, latest = 0;
    FOR_EACH (found, all) {
        int likeness = 2 * text_equal(found->state.node, node) + (found->state.rank == rank);
        /* A host that has started again may have lost the time. */
        if (likeness > most || (likeness && likeness == most && found->state.round > latest)) {
            most = likeness;
            latest = found->state.round;
            best = found->path;
        }
    }
    return best ? job_dir_open(best, ret) : -ENOENT;
}

static string_list mark_paths(struct arena *arena, const char *job) {
    string_list paths = {0};
    found_list all = search_own(arena);
    FOR_EACH (found, all)
        if (text_equal(found->state.job, job))
            *LIST_PUSH(arena, paths) = arena_printf(arena, "%s/%s", found->path, called_off_name);
    return paths;
}

void job_dir_call_off(const char *job) {
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = mark_paths(&arena, job);
    FOR_EACH (path, paths)
        close_fd(&(int){open(*path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)});
}

bool job_dir_called_off(const struct job_dir *dir) {
    return faccessat(dir->lock, called_off_name, F_OK, 0) == 0;
}

bool job_dir_any_called_off(const char *job) {
    SCOPED_ARENA struct arena arena = {0};
    string_list paths = mark_paths(&arena, job);
    FOR_EACH (path, paths)
        if (access(*path, F_OK) == 0)
            return true;
    return false;
}

static int make_at(const char *path, const struct job_state *state, struct job_dir *ret,
                   struct spool *ret_spool) {
    SCOPED_ARENA struct arena arena = {0};
    if (mkdir(path, 0700) < 0)
        return last_error();
    struct job_dir dir = JOB_DIR_CLOSED;
    int error = mkfifo(arena_printf(&arena, "%s/control", path), 0600) < 0
                    ? last_error()
                    : open_files(path, O_RDWR | O_CREAT | O_EXCL, O_RDWR, &dir);
    if (!error && dir.control < 0)
        error = last_error();
    error = error ?: spool_begin(ret_spool, dir.output, SPOOL_CAPACITY);
    error = error ?: job_dir_write_state(&dir, state);
    if (error) {
        job_dir_close(&dir);
        job_dir_remove(path);
        return error;
    }
    flock(dir.lock, LOCK_SH | LOCK_NB); /* systemd-tmpfiles leaves a locked directory alone. */
    *ret = dir;
    return 0;
}

int job_dir_make(struct arena *arena, struct job_state *state, struct job_dir *ret,
                 struct spool *ret_spool) {
    found_list old = search_own(arena);
    for (size_t i = KEPT_JOBS - 1; i < old.len; i++)
        if (!old.at[i].supervised)
            job_dir_remove(old.at[i].path);

    state->node = self_name(arena);
    int error = 0;
    for (int place = 0; place < PLACES; place++) {
        const char *parent = place_path(arena, place);
        ret->path = arena_printf(arena, "%s/%s-%d", parent, state->job, state->rank);
        if (state->round)
            ret->path = arena_printf(arena, "%s.%d", ret->path, state->round);
        error = state_dir_make(parent) ?: is_private(parent) ? 0 : -EPERM;
        if (!error && place == AT_HOME && !is_local(parent))
            continue;
        if (!error && !(error = make_at(ret->path, state, ret, ret_spool)))
            break;
    }
    return error;
}
