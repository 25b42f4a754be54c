#include "probe/files.h"

#include "base/file.h"
#include "base/text.h"
#include "model/catalog.h"
#include "model/mask.h"
#include "probe/proc.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILES = 512 };

int files_stat_cached(const char *path, struct statx *ret) {
    unsigned wanted = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME;
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, wanted, ret) < 0 ? last_error() : 0;
}

static void classify_path(const char *link, const char *path, struct descriptor *file) {
    struct statx status;
    if (files_stat_cached(link, &status) < 0)
        return;
    file->inode = status.stx_ino;
    if (!S_ISCHR(status.stx_mode) && !path_is_accelerator(path))
        file->kind = S_ISFIFO(status.stx_mode) ? FILE_FIFO : FILE_REGULAR;
    else if (text_starts(path, "/dev/pts/") || text_starts(path, "/dev/tty") ||
             text_equal(path, "/dev/console"))
        file->kind = FILE_TERMINAL;
    else if (!text_equal(path, "/dev/null") && !text_ends(path, "ptmx"))
        file->kind = FILE_DEVICE;
}

static void read_mode_and_position(int pid, struct descriptor *file) {
    char info[256];
    if (file_read_small(AT_FDCWD, proc_path(pid, "fdinfo/%d", file->fd).text, info, sizeof info) <
        0)
        return;
    const char *flags = strstr(info, "flags:");
    long mode = flags ? strtol(flags + strlen("flags:"), NULL, 8) & O_ACCMODE : O_RDWR;
    file->reads = mode != O_WRONLY;
    file->writes = mode != O_RDONLY;
    file->position = text_field(info, "pos:", 0);
}

int files_describe(struct arena *arena, int pid, int fd, struct descriptor *ret) {
    char path[PATH_MAX];
    struct proc_path link = proc_path(pid, "fd/%d", fd);
    ssize_t got = file_read_link(AT_FDCWD, link.text, path, sizeof path);
    if (got < 0)
        return (int)got;
    struct descriptor file = {.fd = fd, .path = mask_path(arena, path)};
    if (path[0] == '/') {
        classify_path(link.text, path, &file);
    } else if (text_starts(path, "pipe:[") || text_starts(path, "socket:[")) {
        file.kind = path[0] == 'p' ? FILE_PIPE : FILE_SOCKET;
        file.inode = strtoull(strchr(path, '[') + 1, NULL, 10);
    }
    if (file.kind == FILE_REGULAR || file.kind == FILE_PIPE || file.kind == FILE_FIFO)
        read_mode_and_position(pid, &file);
    file.log = file.kind == FILE_REGULAR && file.writes &&
               (fd <= STDERR_FILENO || files_is_tpu_log(path) ||
                catalog_mentions(WORDS_LOG, text_basename(path)));
    *ret = file;
    return 0;
}

static bool is_awaited(const struct process *process, int fd) {
    FOR_EACH (thread, process->threads)
        if (int_list_has(&thread->call.reading, fd) || int_list_has(&thread->call.writing, fd))
            return true;
    return false;
}

bool files_is_tpu_log(const char *path) {
    return text_glob("*/tpu_driver.*INFO*", path);
}

/* CUDA opens each node dozens of times, and once is enough to know. */
static bool is_first_of_hardware(const struct process *process, const char *path) {
    if (!path_claims_accelerator(path) && !files_is_tpu_log(path))
        return false;
    FOR_EACH (file, process->files)
        if (file->kind == FILE_DEVICE && text_equal(file->path, path))
            return false;
    return true;
}

void files_read(struct arena *arena, struct process *process) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list fds = {0};
    (void)proc_numbers(&scratch, proc_path(process->pid, "fd").text, &fds);
    FOR_EACH (fd, fds) {
        struct descriptor file;
        bool named = *fd <= STDERR_FILENO || is_awaited(process, *fd);
        if ((!named && fd - fds.at >= MAX_FILES) ||
            files_describe(&scratch, process->pid, *fd, &file) < 0)
            continue;
        named |= is_first_of_hardware(process, file.path);
        file.path = named && file.path[0] == '/' ? arena_strdup(arena, file.path) : NULL;
        if (named || (file.kind != FILE_OTHER && file.kind != FILE_DEVICE))
            *LIST_PUSH(arena, process->files) = file;
    }
}

bool files_hold_socket(int pid, uint64_t inode) {
    SCOPED_ARENA struct arena scratch = {0};
    int_list fds = {0};
    (void)proc_numbers(&scratch, proc_path(pid, "fd").text, &fds);
    FOR_EACH (fd, fds) {
        struct statx status;
        if (files_stat_cached(proc_path(pid, "fd/%d", *fd).text, &status) == 0 &&
            S_ISSOCK(status.stx_mode) && status.stx_ino == inode)
            return true;
    }
    return false;
}
