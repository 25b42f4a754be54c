#include "world.h"

#include "base/file.h"
#include "base/text.h"
#include "hooks/call.h"
#include "probe/memory.h"
#include "probe/runtimes/dial.h"
#include "remote/tool.h"

#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { MOST_ENTRIES = 64 };

struct entry {
    const char *name;
    struct slice content;
    bool taken;
};

struct world {
    struct arena arena;
    LIST(struct entry) entries;
    string_list variables;
    char **real_variables;
    int_list peers;
};

static struct world *current;

void world_add(struct world *world, const char *name, struct slice content) {
    *LIST_PUSH(&world->arena, world->entries) = (struct entry){name, content, false};
}

struct world *world_open(const char *bytes, size_t size) {
    struct world *world = current = must_alloc(sizeof *world);
    struct arena *arena = &world->arena;
    slice_list slices = slices_of(arena, bytes, size, MOST_ENTRIES);
    FOR_EACH (slice, slices) {
        size_t length = strcspn(slice->bytes, "\n");
        if (!slice->bytes[length])
            continue;
        const char *name = arena_strndup(arena, slice->bytes, length);
        struct slice content = {slice->bytes + length + 1, slice->size - length - 1};
        if (*name == '$')
            *LIST_PUSH(arena, world->variables) =
                arena_printf(arena, "%s=%s", name + 1, content.bytes);
        else
            world_add(world, name, content);
    }
    *LIST_PUSH(arena, world->variables) = NULL;
    world->real_variables = environ;
    environ = (char **)world->variables.at;
    return world;
}

void world_close(struct world **pointer) {
    SCOPED_FREE struct world *world = TAKE(*pointer);
    current = NULL;
    environ = world->real_variables;
    FOR_EACH (peer, world->peers)
        close_fd(peer);
    arena_release(&world->arena);
}

/* These two give NULL, and set errno, if there is none. */
static const struct slice *find(const char *path) {
    FOR_EACH (entry, current->entries)
        if (text_glob(entry->name, path))
            return &entry->content;
    errno = ENOENT;
    return NULL;
}

static const struct slice *take(const char *name) {
    FOR_EACH (entry, current->entries)
        if (!entry->taken && text_equal(entry->name, name)) {
            entry->taken = true;
            return &entry->content;
        }
    errno = ECONNREFUSED;
    return NULL;
}

static ssize_t copy(const struct slice *content, void *ret_bytes, size_t size) {
    if (!content)
        return -1;
    memcpy(ret_bytes, content->bytes, MIN(size, content->size));
    return (ssize_t)MIN(size, content->size);
}

/* Files. Outside a world they are only ever read. */

WRAPPED(openat);
int __wrap_openat(int dir, const char *path, int flags, ...) {
    if (!current)
        return __real_openat(dir, path, flags);
    const struct slice *content = find(path);
    return content ? file_holding(content->bytes, content->size) : -1;
}

WRAPPED(open);
int __wrap_open(const char *path, int flags, ...) {
    return __wrap_openat(AT_FDCWD, path, flags);
}

WRAPPED(fopen);
FILE *__wrap_fopen(const char *path, const char *mode) {
    int fd = current ? __wrap_open(path, 0) : -1;
    return !current ? __real_fopen(path, mode) : fd < 0 ? NULL : fdopen(fd, mode);
}

WRAPPED(readlinkat);
ssize_t __wrap_readlinkat(int dir, const char *path, char *ret, size_t size) {
    return current ? copy(find(path), ret, size) : __real_readlinkat(dir, path, ret, size);
}

WRAPPED(readlink);
ssize_t __wrap_readlink(const char *path, char *ret, size_t size) {
    return __wrap_readlinkat(AT_FDCWD, path, ret, size);
}

WRAPPED(access);
int __wrap_access(const char *path, int mode) {
    return !current ? __real_access(path, mode) : find(path) ? 0 : -1;
}

WRAPPED(fstatat);
int __wrap_fstatat(int dir, const char *path, struct stat *ret, int flags) {
    if (!current)
        return __real_fstatat(dir, path, ret, flags);
    const struct slice *content = find(path);
    if (!content)
        return -1;
    mode_t kind = text_starts(content->bytes, "/dev/") ? S_IFCHR : S_IFREG;
    *ret = (struct stat){.st_mode = kind | 0700, .st_ino = 7, .st_size = (off_t)content->size};
    if (text_starts(content->bytes, "socket:[")) {
        ret->st_mode = S_IFSOCK | 0700;
        ret->st_ino = strtoull(content->bytes + strlen("socket:["), NULL, 10);
    }
    return 0;
}

WRAPPED(stat);
int __wrap_stat(const char *path, struct stat *ret) {
    return __wrap_fstatat(AT_FDCWD, path, ret, 0);
}

WRAPPED(statx);
int __wrap_statx(int dir, const char *path, int flags, unsigned mask, struct statx *ret) {
    struct stat status;
    if (!current)
        return __real_statx(dir, path, flags, mask, ret);
    if (__wrap_stat(path, &status) < 0)
        return -1;
    *ret = (struct statx){.stx_mode = (uint16_t)status.st_mode,
                          .stx_ino = status.st_ino,
                          .stx_size = (uint64_t)status.st_size};
    return 0;
}

/* Folders */

struct folder {
    const char *names;
    struct dirent entry;
};

WRAPPED(opendir);
DIR *__wrap_opendir(const char *path) {
    if (!current)
        return __real_opendir(path);
    const struct slice *content = find(path);
    struct folder *folder = content ? ARENA_NEW(&current->arena, struct folder) : NULL;
    if (folder)
        folder->names = content->bytes;
    return (DIR *)folder;
}

WRAPPED(readdir);
struct dirent *__wrap_readdir(DIR *dir) {
    if (!current)
        return __real_readdir(dir);
    struct folder *folder = (struct folder *)dir;
    folder->names += strspn(folder->names, "/\n");
    int length = (int)strcspn(folder->names, "/\n");
    snprintf(folder->entry.d_name, sizeof folder->entry.d_name, "%.*s", length, folder->names);
    folder->names += length;
    return length ? &folder->entry : NULL;
}

WRAPPED(dirfd);
int __wrap_dirfd(DIR *dir) {
    return current ? AT_FDCWD : __real_dirfd(dir);
}

WRAPPED(closedir);
int __wrap_closedir(DIR *dir) {
    return current ? 0 : __real_closedir(dir);
}

/* Sockets */

static int socket_of_packets(void) {
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
    for (const struct slice *packet; (packet = take("packet"));)
        (void)send(ends[1], packet->bytes, packet->size, 0);
    REQUIRE(shutdown(ends[1], SHUT_WR) == 0);
    *LIST_PUSH(&current->arena, current->peers) = ends[1];
    return ends[0];
}

WRAPPED(socket);
int __wrap_socket(int family, int type, int protocol) {
    if (!current)
        return __real_socket(family, type, protocol);
    if (family == AF_NETLINK)
        return socket_of_packets();
    const struct slice *stream = take("stream");
    return stream ? socket_holding(stream->bytes, stream->size,
                                   LIST_PUSH(&current->arena, current->peers))
                  : -1;
}

WRAPPED(connect);
int __wrap_connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size) {
    return current ? 0 : __real_connect(fd, address, size);
}

/* Every name is the loopback's, and no name server is asked. */
WRAPPED(getaddrinfo);
int __wrap_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                       struct addrinfo **ret) {
    (void)name, (void)service, (void)hints;
    return __real_getaddrinfo("127.0.0.1", NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST},
                              ret);
}

/* Processes. These have no use for the real ones, so a target need not link to their layers. */

WRAPPED(dial);
int __wrap_dial(int pid, const char *address, int port, double deadline) {
    (void)pid, (void)address, (void)port, (void)deadline;
    return socket_of_packets();
}

WRAPPED(memory_read);
ssize_t __wrap_memory_read(pid_t pid, uint64_t address, void *ret_bytes, size_t size) {
    (void)pid, (void)address;
    ssize_t got = copy(find("memory"), ret_bytes, size);
    return got > 0 ? got : -EFAULT;
}

static int print_output(struct buf *output) {
    const struct slice *said = take("output");
    if (said)
        buf_add(output, said->bytes, said->size);
    return said ? 0 : -ENOENT;
}

WRAPPED(call_run);
int __wrap_call_run(const struct call_order *call, struct buf *output) {
    (void)call;
    return print_output(output) ?: text_has(output->data, "error");
}

WRAPPED(tool_capture);
int __wrap_tool_capture(struct arena *arena, const string_list *command, char *const *environment,
                        int wake_fd, struct buf *output, const char **ret_problem) {
    (void)arena, (void)command, (void)environment, (void)wake_fd;
    *ret_problem = "it is not there";
    return print_output(output);
}
