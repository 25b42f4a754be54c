/* What is known about frameworks, launchers and the names that programmers choose. The knowledge
 * itself is data/catalog and the user's own files; docs/frameworks.md describes their rows. All of
 * this but catalog_begin is safe in any thread. */
#pragma once

#include "model/entries.h"
#include "model/snapshot.h"

/* What a frame says that its thread is doing. */
enum activity {
    ACT_COLLECTIVE,
    ACT_SEND,
    ACT_RECEIVE,
    ACT_TRANSPORT,  /* Waits for peers, in an operation that it does not name. */
    ACT_RENDEZVOUS, /* Waits for the other ranks to start. */
    ACT_BACKWARD,   /* Computes gradients, or waits for their all-reduce. */
    ACT_DEVICE,     /* Waits for a result, and so perhaps for peers. */
    ACT_COPY,       /* Real work inside a call that otherwise only spins. */
    ACT_COMPUTE,
    ACT_LOADER, /* Waits for the next batch. */
    ACT_QUEUE,  /* Waits for an item or a result. */
    ACT_PUT,    /* Waits for room in a queue. */
    ACT_EVENT,
    ACT_JOIN,
    ACT_CHILD,
    ACT_LOCK,
    ACT_LOCK_POLL,
    ACT_RETRY, /* Backs off between attempts to reach a server. */
    ACT_PROMPT,
    ACT_DEBUGGER,
    ACT_SERVE,
    ACT_SHUTDOWN,
    ACT_FAREWELL,   /* A framework's own shutdown, which waits for the other ranks. */
    ACT_BACKGROUND, /* A library's own thread, which nobody waits for. */
    ACT_WORKER,     /* The loop of a pool or loader worker. */
    ACT_LAUNCHER,
    ACT_SPAWNED,  /* The entry point of a rank that its parent started. */
    ACT_FORKED,   /* The frames further out are a copy of the parent's, and say nothing. */
    ACT_BARRIER,  /* Between threads, or between processes. */
    ACT_TRAINER,  /* A framework's training loop: its counters are read as the user's are. */
    ACT_COMPILE,  /* Its label is the phase. */
    ACT_CALLBACK, /* A runtime has called back into Python, and its results wait for that. */
    ACT_ENTRY,    /* Runs the program in a thread, which then counts as the main one. */
};

/* A set of activities. */
typedef uint64_t activity_set;
#define DOING(activity) ((activity_set)1 << (activity))

enum row_kind { ROW_PYTHON, ROW_NATIVE, ROW_LINE };

struct catalog_row {
    enum row_kind kind;
    enum activity activity;
    const char *place, *function;
    const char *label; /* For people: "gradient all-reduce". */
    /* The variables of such a frame that name its target, or NULL: */
    const char *peer, *group, *thread, *lock, *path, *rank, *world;
    const char *step;    /* A trainer's count of its steps, which is shown under the label. */
    const char *feeders; /* A list of the threads that should be bringing this call its input. */
};

/* The name of the counter that holds that list's length. */
#define FEEDERS "<feeders>"

enum word_list {
    WORDS_STEP,
    WORDS_NOT_STEP,
    WORDS_RANK,
    WORDS_POLL,
    WORDS_FILE_CALL,
    WORDS_LOCK,
    WORDS_CONNECT,
    WORDS_CLOCK,
    WORDS_BATCH,
    WORDS_CHECKPOINT,
    WORDS_LOG,
    WORDS_BACKGROUND,
    WORDS_SECRET,
    WORDS_TRANSIENT,
    WORD_LISTS,
};

/* A variable that gives a process its rank. */
struct rank_variable {
    enum rank_source source;
    const char *rank, *world;
};

typedef LIST(struct rank_variable) rank_variable_list;

/* A row of one of the tables that have no kind of row to themselves. */
struct table_row {
    const char *table;
    string_list cells;
    const char *file;
    int line;
};

struct catalog {
    LIST(struct table_row) tables;
    LIST(struct table_row) columns; /* Each table's heading. Those in [brackets] may be left out. */
    LIST(struct catalog_row) rows;
    string_list packages, sources, libraries, runtimes;
    string_list words[WORD_LISTS];
    rank_variable_list rank_variables;
    message_entry_list entries; /* The user's own. The built-in ones are in data/messages. */
    /* With this, headings are skipped, and each line that begins with CATALOG_TABLE_WORD is only
     * pointed to, in the file's own text. */
    bool puts_off_tables;
    string_list unparsed;
};

#define CATALOG_TABLE_WORD "table "

struct catalog_file {
    const char *name, *text;
};

typedef LIST(struct catalog_file) catalog_file_list;

/* Adds a file's rows. One with a mistake is left out, and "NAME:LINE: why" added to `problems`. */
void catalog_parse(struct arena *arena, struct catalog_file file, struct catalog *catalog,
                   string_list *problems);
/* Likewise takes out the `table` rows that do not fit their table's heading. */
void catalog_check_tables(struct arena *arena, struct catalog *catalog, string_list *problems);

/* Puts the user's files before the built-in rows, and gives their mistakes. It has no effect once
 * anything has used the catalog. */
string_list catalog_begin(const catalog_file_list *own);
const struct catalog *catalog_get(void);

/* Sets each frame's `user` and `row`. */
void catalog_label(frame_list *frames);
/* Whether a word of `text` is in the list. Words are runs of letters, split at camelCase and
 * compared in lower case. Gives the best word's position in the list plus one, or 0. */
int catalog_words(enum word_list list, const char *text, size_t size);
/* The same for a string, or NULL. */
int catalog_mentions(enum word_list list, const char *text);
/* Whether a mapped file belongs to a training framework or communication library. */
bool catalog_is_runtime(const char *path);
/* The row of a table that follows `after` (NULL for the first) and has at least `width` cells, or
 * NULL. */
const struct table_row *catalog_table(const char *table, size_t width,
                                      const struct table_row *after);

#define FOR_EACH_ROW(row, table, width)                                                            \
    for (const struct table_row *row = NULL; (row = catalog_table(table, width, row));)
