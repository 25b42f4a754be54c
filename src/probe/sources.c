/* The cache of source files. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "probe/files.h"
#include "probe/proc.h"
#include "probe/source.h"

enum { FILE_LIMIT = 1 << 20, CACHE_LIMIT = 3 << 20, MAX_FILES = 512 };

/* A script is often written a moment before it starts, by another host's clock. */
static const double CLOCK_SLACK = 3;

struct cached_source {
    const char *path;
    struct source *source;
};

static struct source *load(struct sources *sources, pid_t pid, double age, const char *path) {
    SCOPED_ARENA struct arena scratch = {0};
    SCOPED_BUF struct buf text = {0};
    struct statx status;
    path = proc_resolve(&scratch, pid, path);
    if (files_stat_cached(path, &status) < 0 || !S_ISREG(status.stx_mode) ||
        (double)status.stx_mtime.tv_sec > clock_wall() - age + CLOCK_SLACK ||
        file_read(AT_FDCWD, path, FILE_LIMIT, &text) < 0)
        return NULL;
    sources->bytes += text.len;
    return source_parse(&sources->arena, buf_text(&text));
}

struct source *sources_get(struct sources *sources, pid_t pid, double age, const char *path) {
    FOR_EACH (file, sources->files)
        if (text_equal(file->path, path))
            return file->source;
    if (sources->bytes > CACHE_LIMIT || sources->files.len >= MAX_FILES)
        sources_release(sources);
    struct source *source = load(sources, pid, age, path);
    *LIST_PUSH(&sources->arena, sources->files) =
        (struct cached_source){arena_strdup(&sources->arena, path), source};
    return source;
}

void sources_release(struct sources *sources) {
    arena_release(&sources->arena);
    *sources = (struct sources){0};
}
