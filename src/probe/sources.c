/* The cache of source files. */
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "probe/files.h"
#include "probe/proc.h"
#include "probe/source.h"

#include <stdatomic.h>

enum { FILE_LIMIT = 1 << 20, CACHE_LIMIT = 3 << 20, MAX_FILES = 4096 };

/* A script is often written a moment before it starts, by another host's clock. */
static const double CLOCK_SLACK = 3;

static pid_t say_reading(const struct sources *sources, pid_t what) {
    return sources->reading ? atomic_exchange(sources->reading, what) : 0;
}

int sources_stat(struct sources *sources, pid_t pid, const char *path, struct statx *ret) {
    if (sources->closed)
        return -EBUSY;
    SCOPED_ARENA struct arena scratch = {0};
    pid_t before = say_reading(sources, READING_FILES);
    int error = files_stat_cached(proc_resolve(&scratch, pid, path), ret);
    say_reading(sources, before);
    return error;
}

static int load(struct sources *sources, pid_t pid, double age, struct cached_source *file) {
    const char *path = file->path;
    SCOPED_ARENA struct arena scratch = {0};
    SCOPED_BUF struct buf text = {0};
    struct statx status;
    int error = sources_stat(sources, pid, path, &status);
    if (error || !S_ISREG(status.stx_mode))
        return error ? error : -EINVAL;
    if ((double)status.stx_mtime.tv_sec > clock_wall() - age + CLOCK_SLACK)
        return -ESTALE;
    uint64_t facts[] = {status.stx_ino, status.stx_size, (uint64_t)status.stx_mtime.tv_sec,
                        status.stx_mtime.tv_nsec};
    file->version = hash_text(hash_bytes(0, facts, sizeof facts), path);
    FOR_EACH (other, sources->files) {
        if (other->source && other->version == file->version) {
            file->source = other->source;
            return 0;
        }
    }
    pid_t before = say_reading(sources, READING_FILES);
    error = file_read(AT_FDCWD, proc_resolve(&scratch, pid, path), FILE_LIMIT, &text);
    say_reading(sources, before);
    if (error)
        return error;
    file->source = sources_parse(sources, &text);
    return 0;
}

struct cached_source *sources_find(const struct sources *sources, const char *path) {
    FOR_EACH (file, sources->files)
        if (file->image == sources->image && text_equal(file->path, path))
            return file;
    return NULL;
}

struct cached_source *sources_add(struct sources *sources, const char *path) {
    if (sources->bytes > CACHE_LIMIT || sources->files.len >= MAX_FILES)
        sources_release(sources);
    struct cached_source *added = LIST_PUSH(&sources->arena, sources->files);
    added->path = arena_strdup(&sources->arena, path);
    added->image = sources->image;
    return added;
}

struct source *sources_parse(struct sources *sources, const struct buf *text) {
    sources->bytes += text->len;
    return source_parse(&sources->arena, buf_text(text));
}

int sources_get(struct sources *sources, pid_t pid, double age, const char *path,
                struct source **ret) {
    struct cached_source *found = sources_find(sources, path);
    if (!found) {
        if (sources->closed)
            return -EBUSY;
        found = sources_add(sources, path);
        found->error = load(sources, pid, age, found);
    }
    if (!found->error)
        *ret = found->source;
    return found->error;
}

void sources_release(struct sources *sources) {
    arena_release(&sources->arena);
    *sources = (struct sources){
        .reading = sources->reading, .closed = sources->closed, .image = sources->image};
}
