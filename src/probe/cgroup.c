#include "probe/cgroup.h"

#include "base/file.h"
#include "base/text.h"
#include "probe/proc.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

enum { MAX_CGROUPS = 64 };

static const char mount_point[] = "/sys/fs/cgroup";
/* cgroup v1 writes "no limit" as a number near the largest. */
static const int64_t UNLIMITED = INT64_C(1) << 60;

/* The number after `key` in whichever of the v2 and v1 files exists; -1 if neither. */
static int64_t read_value(const char *directory, const char *v2, const char *v1, const char *key) {
    const char *const names[] = {v2, v1};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[PATH_MAX + 32], text[512];
        snprintf(path, sizeof path, "%s/%s", directory, names[i]);
        if (file_read_small(AT_FDCWD, path, text, sizeof text) > 0)
            return text_field(text, key, -1);
    }
    return -1;
}

static int64_t read_oom_kills(const char *directory) {
    return read_value(directory, "memory.events", "memory.oom_control", "oom_kill ");
}

static bool go_up(char *directory) {
    char *slash = strrchr(directory, '/');
    if (strlen(directory) <= strlen(mount_point) || !slash)
        return false;
    *slash = '\0';
    return true;
}

void cgroups_add(struct cgroups *cgroups, pid_t pid) {
    char text[4096], directory[PATH_MAX];
    if (cgroups->directories.len >= MAX_CGROUPS ||
        file_read_small(AT_FDCWD, proc_path(pid, "cgroup").text, text, sizeof text) < 0)
        return;
    const char *v1 = strstr(text, ":memory:"), *v2 = strstr(text, "0::");
    if (!v1 && !v2)
        return;
    const char *name = v1 ? v1 + strlen(":memory:") : v2 + strlen("0::");
    snprintf(directory, sizeof directory, "%s%s%.*s", mount_point, v1 ? "/memory" : "",
             (int)strcspn(name, "\n"), name);
    /* A container sees its own cgroup at the mount point, whatever the name says. */
    while (read_oom_kills(directory) < 0)
        if (!go_up(directory))
            return;
    if (!string_list_has(&cgroups->directories, directory))
        *LIST_PUSH(&cgroups->arena, cgroups->directories) =
            arena_strdup(&cgroups->arena, directory);
}

static void find_limit(struct arena *arena, const char *leaf, struct memory *memory) {
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s", leaf);
    do {
        int64_t limit = read_value(directory, "memory.max", "memory.limit_in_bytes", "");
        if (limit > 0 && limit < UNLIMITED && (!memory->limit || limit < memory->limit)) {
            memory->limit = limit;
            memory->cgroup = text_clean_name(arena, directory);
        }
    } while (go_up(directory));
}

struct memory cgroups_read(struct arena *arena, const struct cgroups *cgroups, pid_t pid) {
    struct memory memory = {.counted = cgroups->directories.len > 0 &&
                                       cgroups->directories.len < MAX_CGROUPS};
    FOR_EACH (directory, cgroups->directories) {
        int64_t kills = read_oom_kills(*directory);
        memory.oom_kills += MAX(kills, 0);
        memory.counted &= kills >= 0;
        find_limit(arena, *directory, &memory);
    }
    SCOPED_BUF struct buf counters = {0};
    if (file_read(AT_FDCWD, "/proc/vmstat", 1 << 20, &counters) == 0)
        memory.host_oom_kills = text_field(counters.data, "oom_kill ", 0);
    struct statvfs shm;
    if (statvfs(proc_path(pid, "root/dev/shm").text, &shm) == 0) {
        memory.shm_size = (int64_t)(shm.f_blocks * shm.f_frsize);
        memory.shm_free = (int64_t)(shm.f_bavail * shm.f_frsize);
    }
    return memory;
}

void cgroups_release(struct cgroups *cgroups) {
    arena_release(&cgroups->arena);
}
