#include "probe/memory.h"

#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

enum { MAPS_LIMIT = 32 << 20 };

static const char deleted_mark[] = " (deleted)";

/* Reads a number and steps over the separator that must follow it. */
static bool take_number(const char **at, int base, char separator, uint64_t *ret) {
    char *end;
    *ret = strtoull(*at, &end, base);
    if (end == *at || *end != separator)
        return false;
    *at = end + 1;
    return true;
}

static bool parse_line(struct arena *arena, const char *at, const char *end,
                       const struct mapping *before, struct mapping *ret) {
    uint64_t major, minor;
    if (!take_number(&at, 16, '-', &ret->start) || !take_number(&at, 16, ' ', &ret->end) ||
        end - at < 5)
        return false;
    ret->writable = at[1] == 'w';
    ret->executable = at[2] == 'x';
    at += 5;
    if (!take_number(&at, 16, ' ', &ret->offset) || !take_number(&at, 16, ':', &major) ||
        !take_number(&at, 16, ' ', &minor) || !take_number(&at, 10, ' ', &ret->inode) || at > end)
        return false;
    ret->device = makedev((unsigned)major, (unsigned)minor);
    at += strspn(at, " ");

    size_t length = (size_t)(end - at), mark = strlen(deleted_mark);
    ret->deleted = length > mark && memcmp(end - mark, deleted_mark, mark) == 0;
    length -= ret->deleted ? mark : 0;
    bool same = before && strncmp(before->path, at, length) == 0 && !before->path[length];
    ret->path = same ? before->path : arena_strndup(arena, at, length);
    return true;
}

mapping_list memory_parse_mappings(struct arena *arena, const char *text) {
    mapping_list mappings = {0};
    while (*text) {
        const char *end = strchrnul(text, '\n');
        struct mapping mapping;
        const struct mapping *before = mappings.len ? &mappings.at[mappings.len - 1] : NULL;
        if (parse_line(arena, text, end, before, &mapping))
            *LIST_PUSH(arena, mappings) = mapping;
        text = end + (*end == '\n');
    }
    return mappings;
}

int memory_mappings(struct arena *arena, pid_t pid, mapping_list *ret) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    SCOPED_BUF struct buf text = {0};
    int error = file_read(AT_FDCWD, path, MAPS_LIMIT, &text);
    if (error && error != -EFBIG)
        return error;
    *ret = memory_parse_mappings(arena, buf_text(&text));
    return 0;
}

mapping_list memory_first_mappings(struct arena *arena, pid_t pid) {
    char path[64], text[2048];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    char *end = file_read_small(AT_FDCWD, path, text, sizeof text) > 0 ? strrchr(text, '\n') : NULL;
    if (!end)
        return (mapping_list){0};
    *end = '\0';
    return memory_parse_mappings(arena, text);
}

/* Opening a device can have effects of its own, so the kind of file is checked first. */
static int open_regular(const char *path, uint64_t inode) {
    struct stat status;
    if (stat(path, &status) < 0)
        return last_error();
    if (!S_ISREG(status.st_mode) || (inode && status.st_ino != inode))
        return -ENOENT;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    return fd < 0 ? last_error() : fd;
}

int memory_open_mapped(pid_t pid, const struct mapping *mapping) {
    char path[PATH_MAX + 32];
    if (mapping->path[0] != '/')
        return -ENOENT;
    /* This names the very file, but takes a capability. */
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
             mapping->end);
    int fd = open_regular(path, 0);
    if (fd < 0 && !mapping->deleted) {
        snprintf(path, sizeof path, "/proc/%d/root%s", pid, mapping->path);
        fd = open_regular(path, 0);
    }
    if (fd < 0) /* A process under chroot shows paths as we see them. */
        fd = open_regular(mapping->path, mapping->inode);
    if (fd < 0) {
        snprintf(path, sizeof path, "/proc/%d/exe", pid);
        fd = open_regular(path, mapping->inode);
    }
    return fd;
}

ssize_t memory_read(pid_t pid, uint64_t address, void *ret_bytes, size_t size) {
    struct iovec here = {ret_bytes, size};
    struct iovec there = {(void *)(uintptr_t)address, size};
    ssize_t got = process_vm_readv(pid, &here, 1, &there, 1, 0);
    return got < 0 ? last_error() : got == 0 ? -EFAULT : got;
}
