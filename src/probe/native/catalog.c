#include "probe/native/catalog.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* One failure may be bad luck: a child that someone killed, or a slow disk. */
enum { TRIES = 2, PATIENCE_SECONDS = 5, LARGEST_VDSO = 256 * 1024 };

/* The vdso is a whole ELF file that exists only in memory. */
static int open_vdso(pid_t pid, const struct mapping *mapping, uint64_t *ret_identity) {
    size_t size = MIN(mapping->end - mapping->start, (uint64_t)LARGEST_VDSO);
    SCOPED_FREE char *image = must_alloc(size);
    ssize_t got = memory_read(pid, mapping->start, image, size);
    if (got < 0)
        return (int)got;
    SCOPED_FD int fd = memfd_create("vdso", MFD_CLOEXEC);
    int error = fd < 0 ? last_error() : fd_write_all(fd, image, (size_t)got);
    if (error)
        return error;
    *ret_identity = hash_bytes(0, image, (size_t)got);
    return take_fd(&fd);
}

/* A rebuilt program often gets its old inode number back, so size and time count too. */
static int open_file(pid_t pid, const struct mapping *mapping, uint64_t *ret_identity) {
    SCOPED_FD int fd = memory_open_mapped(pid, mapping);
    struct stat status;
    if (fd < 0)
        return fd;
    if (fstat(fd, &status) < 0)
        return last_error();
    uint64_t facts[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                        (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    *ret_identity = hash_text(hash_bytes(0, facts, sizeof facts), mapping->path);
    return take_fd(&fd);
}

/* Their source lines explain no hang, and CPython's take 200 ms and 80 MB to read. */
static bool is_language_runtime(const char *path) {
    static const char *const names[] = {"python",   "python2*",      "python3*",   "libpython*",
                                        "libc.so*", "libstdc++.so*", "libgcc_s.*", "libgomp.so*"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_glob(names[i], text_basename(path)))
            return true;
    return false;
}

static struct module *find_module(struct code_catalog *catalog, uint64_t identity,
                                  const char *path) {
    FOR_EACH (module, catalog->modules)
        if ((*module)->identity == identity)
            return *module;
    struct module *module = ARENA_NEW(&catalog->arena, struct module);
    *module = (struct module){.identity = identity, .fd = -1, .root = -1};
    module->tries_left[TOPIC_RULE] = module->tries_left[TOPIC_NAME] = TRIES;
    module->tries_left[TOPIC_LINES] = is_language_runtime(path) ? 0 : TRIES;
    module->path.text = arena_strdup(&catalog->arena, path);
    *LIST_PUSH(&catalog->arena, catalog->modules) = module;
    return module;
}

struct module *catalog_open(struct code_catalog *catalog, pid_t pid,
                            const struct mapping *mapping) {
    uint64_t identity = 0;
    SCOPED_FD int fd = text_equal(mapping->path, "[vdso]") ? open_vdso(pid, mapping, &identity)
                                                           : open_file(pid, mapping, &identity);
    if (fd < 0)
        return NULL;
    struct module *module = find_module(catalog, identity, mapping->path);
    if (module->fd < 0) {
        char root[64];
        snprintf(root, sizeof root, "/proc/%d/root", pid);
        module->fd = take_fd(&fd);
        module->root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    return module;
}

struct code_site *catalog_site(struct code_catalog *catalog, struct module *module,
                               uint64_t offset) {
    struct code_site **bucket =
        &catalog->buckets[hash_number(module->identity, offset) % CATALOG_BUCKETS];
    for (struct code_site *site = *bucket; site; site = site->next)
        if (site->module == module && site->offset == offset)
            return site;
    struct code_site *site = ARENA_NEW(&catalog->arena, struct code_site);
    *site = (struct code_site){.next = *bucket, .module = module, .offset = offset};
    FOR_EACH (symbol, module->symbols)
        if (offset - symbol->offset < symbol->size) {
            site->function.text = symbol->name;
            site->known[TOPIC_NAME] = true;
        }
    catalog->site_count++;
    return *bucket = site;
}

bool catalog_settled(const struct code_site *site, enum topic topic) {
    return site->known[topic] || site->module->tries_left[topic] == 0;
}

void catalog_want(struct code_catalog *catalog, struct code_site *site, enum topic topic) {
    if (site->wanted[topic] || site->module->fd < 0 || catalog_settled(site, topic))
        return;
    site->wanted[topic] = true;
    *LIST_PUSH(&catalog->arena, site->module->wanted[topic]) = site;
}

/* An answer is read with care, as the child may have been corrupted by what it parsed. */
struct cursor {
    const char *at, *end;
};

static bool take_bytes(struct cursor *cursor, void *ret, size_t size) {
    if ((size_t)(cursor->end - cursor->at) < size)
        return false;
    memcpy(ret, cursor->at, size);
    cursor->at += size;
    return true;
}

static bool take_text(struct cursor *cursor, struct arena *arena, struct shared_text *ret) {
    const char *end = memchr(cursor->at, '\0', (size_t)(cursor->end - cursor->at));
    if (!end)
        return false;
    size_t length = MIN((size_t)(end - cursor->at), (size_t)PATH_MAX);
    *ret = (struct shared_text){.text = length ? arena_strndup(arena, cursor->at, length) : NULL};
    cursor->at = end + 1;
    return true;
}

static bool take_name(struct cursor *cursor, struct arena *arena, struct code_site *site) {
    struct reach reach;
    if (!take_bytes(cursor, &reach, sizeof reach) || !take_text(cursor, arena, &site->function))
        return false;
    if (site->function.text)
        *LIST_PUSH(arena, site->module->symbols) = (struct symbol){
            site->offset - reach.before, reach.before + reach.after, site->function.text};
    return true;
}

static bool take_places(struct cursor *cursor, struct arena *arena, struct code_site *site) {
    uint8_t count;
    if (!take_bytes(cursor, &count, sizeof count))
        return false;
    struct source_place *places = ARENA_ARRAY(arena, struct source_place, count);
    for (struct source_place *place = places; place < places + count; place++)
        if (!take_bytes(cursor, &place->line, sizeof(int32_t)) ||
            !take_text(cursor, arena, &place->file) || !take_text(cursor, arena, &place->function))
            return false;
    site->places.at = places;
    site->places.len = site->places.cap = count;
    return true;
}

static bool take_answer(struct code_catalog *catalog, struct cursor cursor) {
    enum topic topic = catalog->open.topic;
    for (size_t i = 0; i < catalog->open.count; i++) {
        struct code_site *site = catalog->open.sites[i];
        site->known[topic] = topic == TOPIC_RULE
                                 ? take_bytes(&cursor, &site->rule, sizeof site->rule)
                             : topic == TOPIC_NAME ? take_name(&cursor, &catalog->arena, site)
                                                   : take_places(&cursor, &catalog->arena, site);
        if (!site->known[topic])
            return false;
    }
    return true;
}

/* Closes the open question, if any, with its answer or with a mark against its file. */
static int conclude(struct code_catalog *catalog, double deadline) {
    if (!catalog->open.module)
        return 0;
    const char *bytes;
    size_t size;
    int error = parser_await(&catalog->parser, MIN(deadline, catalog->open.give_up), &bytes, &size);
    if (error == -ETIMEDOUT && clock_steady() < catalog->open.give_up)
        return error;
    if (error || !take_answer(catalog, (struct cursor){bytes, bytes + size})) {
        catalog->open.module->tries_left[catalog->open.topic]--;
        parser_stop(&catalog->parser);
    }
    catalog->open.module = NULL;
    return 0;
}

static int compare_offsets(const void *a, const void *b) {
    return ORDER((*(struct code_site *const *)a)->offset, (*(struct code_site *const *)b)->offset);
}

static void drop_settled(struct module *module, enum topic topic) {
    size_t kept = 0;
    FOR_EACH (site, module->wanted[topic]) {
        (*site)->wanted[topic] = !catalog_settled(*site, topic);
        if ((*site)->wanted[topic])
            module->wanted[topic].at[kept++] = *site;
    }
    module->wanted[topic].len = kept;
}

static int ask(struct code_catalog *catalog, struct module *module, enum topic topic) {
    LIST_SORT(module->wanted[topic], compare_offsets);
    struct question question = {.topic = topic};
    question.count = (uint32_t)MIN(module->wanted[topic].len, (size_t)QUESTION_OFFSETS);
    snprintf(question.path, sizeof question.path, "%s", module->path.text);
    for (size_t i = 0; i < question.count; i++) {
        catalog->open.sites[i] = module->wanted[topic].at[i];
        question.offsets[i] = catalog->open.sites[i]->offset;
    }
    int error = parser_ask(&catalog->parser, &question, module->fd, module->root);
    if (error)
        return error;
    catalog->open.module = module;
    catalog->open.topic = topic;
    catalog->open.count = question.count;
    catalog->open.give_up = clock_steady() + PATIENCE_SECONDS;
    return 0;
}

int catalog_learn(struct code_catalog *catalog, enum topic topic, double deadline) {
    FOR_EACH (item, catalog->modules) {
        struct module *module = *item;
        while (module->wanted[topic].len > 0) {
            int error = conclude(catalog, deadline);
            drop_settled(module, topic);
            if (!error && module->wanted[topic].len > 0)
                error = ask(catalog, module, topic);
            if (error)
                return error;
        }
    }
    return 0;
}

void catalog_rest(struct code_catalog *catalog) {
    FOR_EACH (item, catalog->modules) {
        struct module *module = *item;
        close_fd(&module->fd);
        close_fd(&module->root);
        for (int topic = 0; topic < TOPIC_COUNT; topic++) {
            FOR_EACH (site, module->wanted[topic])
                (*site)->wanted[topic] = false;
            module->wanted[topic].len = 0;
        }
    }
}

void catalog_release(struct code_catalog *catalog) {
    catalog_rest(catalog);
    parser_stop(&catalog->parser);
    arena_release(&catalog->arena);
    memset(catalog->buckets, 0, sizeof catalog->buckets);
    memset(&catalog->modules, 0, sizeof catalog->modules);
    catalog->site_count = 0;
    catalog->open.module = NULL;
}
