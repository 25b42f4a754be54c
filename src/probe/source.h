/* The user's source files, and what their layout says about a line: the loop, branch and `with`
 * blocks around it. Indentation tells all of that, in every Python version alike. */
#pragma once

#include "model/snapshot.h"

#include <sys/stat.h>

/* Names are dotted, as py_lookup takes them. Strings other than `text` and the header are raw. */
struct source_site {
    int line;
    const char *text; /* The statement, masked. */
    struct loop loop;
    bool in_branch;
    string_list held;    /* What the `with` blocks around the line have entered. */
    const char *awaited; /* What the line itself enters or acquires. */
    /* The file that the loop asks about, as a literal or as a variable: */
    const char *path, *path_name;
};

struct statement {
    int first, last, indent;
    const char *text;
};
typedef LIST(struct statement) statement_list;
struct source;
const statement_list *source_statements(const struct source *source);

/* Never fails: text that is not Python only gives poor answers. */
struct source *source_parse(struct arena *arena, const char *text);
/* NULL if there is no such line. Valid until the next call. */
const struct source_site *source_site(struct source *source, int line);
/* Whether any statement has that text, in either case. Comments and docstrings do not count. */
bool source_mentions(const struct source *source, const char *text);
/* One line of a file in any language, masked, or NULL. */
const char *source_line(struct arena *arena, const struct source *source, int line);

struct cached_source {
    const char *path;
    const char *name; /* For people, where the path means nothing to them. */
    struct source *source;
    int error;
    uint64_t image;   /* Of the processes that it is for. */
    uint64_t version; /* Of the file, so that other images can share the text; 0 if it is none. */
};

/* The files read so far. A zeroed one is empty. */
struct sources {
    struct arena arena;
    LIST(struct cached_source) files;
    size_t bytes;
    /* Stands for the process that is being read, and those that share its exec by fork. A program
     * that is started again may have other text under the same path. */
    uint64_t image;
    /* The user's files may be on a mount that has died. While one is being read, this holds
     * READING_FILES; and while such a read has not returned, `closed` forbids any more. */
    _Atomic pid_t *reading;
    bool closed;
};

enum { READING_FILES = -1 };

/* files_stat_cached, for a path as the process would resolve it. */
int sources_stat(struct sources *sources, pid_t pid, const char *path, struct statx *ret);

/* Valid until the next call. -ESTALE if the file has changed since the process started `age`
 * seconds ago, so that its lines no longer say what is running. */
int sources_get(struct sources *sources, pid_t pid, double age, const char *path,
                struct source **ret);
void sources_release(struct sources *sources);

/* For source that comes from elsewhere. Adding may empty the cache, so it comes before parsing. */
struct cached_source *sources_find(const struct sources *sources, const char *path);
struct cached_source *sources_add(struct sources *sources, const char *path);
struct source *sources_parse(struct sources *sources, const struct buf *text);
