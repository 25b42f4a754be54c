/* What is known about places in mapped files, whichever process maps them, and the asking of the
 * child for more. */
#pragma once

#include "probe/memory.h"
#include "probe/native/parser.h"
#include "probe/native/unwind.h"

/* A string that is copied once for each capture, however many frames show it. */
struct shared_text {
    const char *text; /* NULL if unknown. */
    const char *copy;
    uint64_t copied_in;
};

struct source_place {
    struct shared_text file, function;
    int line;
};

/* One byte of code. */
struct code_site {
    struct code_site *next; /* In its hash bucket. */
    struct module *module;
    uint64_t offset;
    bool known[TOPIC_COUNT], wanted[TOPIC_COUNT];
    struct unwind_rule rule;
    struct shared_text function;
    LIST(struct source_place) places; /* As in TOPIC_LINES. */
};

struct symbol {
    uint64_t offset, size;
    const char *name;
};

/* One version of one file. */
struct module {
    uint64_t identity;
    struct shared_text path;
    /* Open only in a capture that has something to ask about it; else negative. */
    int fd, root;
    int tries_left[TOPIC_COUNT];
    LIST(struct symbol)
    symbols; /* Those met so far; a busy thread shows ever new places in them. */
    LIST(struct code_site *) wanted[TOPIC_COUNT];
};

enum { CATALOG_BUCKETS = 4096 };

/* A zeroed catalog is empty and ready. */
struct code_catalog {
    struct arena arena;
    LIST(struct module *) modules;
    struct code_site *buckets[CATALOG_BUCKETS];
    size_t site_count;
    struct parser parser;
    struct {
        struct module *module; /* NULL if no question is open. */
        enum topic topic;
        double give_up;
        size_t count;
        struct code_site *sites[QUESTION_OFFSETS];
    } open;
};

/* Opens the file behind a mapping and finds its module; NULL if it cannot be opened. */
struct module *catalog_open(struct code_catalog *catalog, pid_t pid, const struct mapping *mapping);
/* Finds or adds a site. Sites and modules stay in place until catalog_release. */
struct code_site *catalog_site(struct code_catalog *catalog, struct module *module,
                               uint64_t offset);
/* Whether asking would add nothing: the answer is known, or the file is not to be tried. */
bool catalog_settled(const struct code_site *site, enum topic topic);
/* Puts a site on the list for catalog_learn, unless it is settled or its module is not open. */
void catalog_want(struct code_catalog *catalog, struct code_site *site, enum topic topic);
/* Asks about all wanted sites. A question that outlasts the deadline stays open, and its answer is
 * taken by the next call. */
int catalog_learn(struct code_catalog *catalog, enum topic topic, double deadline);
/* Closes all files and forgets what was wanted, so that no file of the job is held for long. */
void catalog_rest(struct code_catalog *catalog);
/* Forgets everything and ends the child. The catalog can be used again. */
void catalog_release(struct code_catalog *catalog);
