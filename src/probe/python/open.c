/* Finds the interpreter among a process's mappings, and tells which one it is. */
#include "probe/python/reader.h"

#include "base/file.h"
#include "base/text.h"
#include "probe/python/symbols.h"

#include <ctype.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>

/* The tid's place in glibc's struct pthread, which debuggers rely on. */
#if defined(__x86_64__)
enum { GLIBC_DESCRIPTOR_TID = 720 };
#elif defined(__aarch64__)
enum { GLIBC_DESCRIPTOR_TID = 208 };
#else
enum { GLIBC_DESCRIPTOR_TID = 0 };
#endif

struct version {
    int major, minor; /* 0 if unknown. */
    bool free_threaded, unfinished;
};

/* Before Py_Version, a release is known by a function that it was the first to export. */
static const struct {
    const char *symbol;
    struct version version;
} landmarks[] = {
    {"Py_NewRef", {.major = 3, .minor = 10}},
    {"PyCMethod_New", {.major = 3, .minor = 9}},
    {"PyConfig_Clear", {.major = 3, .minor = 8}},
    {"_PyRuntime", {.major = 3, .minor = 7}},
};

static bool is_object_start(const struct mapping *mapping) {
    return mapping->offset == 0 && mapping->path[0] == '/';
}

/* Accepts such names as python, python3.12, libpython3.13t.so.1.0 and libpython3.7m.so. */
static bool parse_file_name(const char *path, struct version *ret) {
    const char *name = text_basename(path);
    name += text_starts(name, "lib") ? strlen("lib") : 0;
    if (!text_starts(name, "python"))
        return false;
    name += strlen("python");
    const char *rest = name + strspn(name, "0123456789.tdmu");
    if (*rest && !text_starts(rest, "so"))
        return false;
    *ret = (struct version){0};
    if (isdigit((uint8_t)name[0]) && name[1] == '.' && isdigit((uint8_t)name[2])) {
        char *end;
        long minor = strtol(name + 2, &end, 10);
        *ret = (struct version){name[0] - '0', (int)MIN(minor, 255), *end == 't', false};
    }
    return true;
}

static void identify(const struct version *version, struct py_identity *ret) {
    struct py_layout layout;
    *ret = (struct py_identity){.present = true, .name = "CPython"};
    ret->supported = version->major == 3 && !version->unfinished &&
                     py_layout_find(version->minor, version->free_threaded, &layout) == 0;
    if (version->major)
        snprintf(ret->name, sizeof ret->name, "CPython %d.%d%s%s", (uint8_t)version->major,
                 (uint8_t)version->minor, version->free_threaded ? "t" : "",
                 version->unfinished ? " pre-release" : "");
}

/* Gives -ENOTSUP where the names alone rule reading out. */
static int identify_by_names(const mapping_list *mappings, struct py_identity *ret) {
    struct version best = {0}, version;
    *ret = (struct py_identity){0};
    FOR_EACH (mapping, *mappings) {
        if (!mapping->executable)
            continue;
        if (text_starts(text_basename(mapping->path), "libpypy")) {
            *ret = (struct py_identity){.present = true, .name = "PyPy"};
            return -ENOTSUP;
        }
        if (!best.major && parse_file_name(mapping->path, &version)) {
            best = version;
            identify(&best, ret);
        }
    }
    return best.major && !ret->supported ? -ENOTSUP : 0;
}

struct exec_facts {
    uint64_t program_headers, random_bytes;
};

static struct exec_facts read_exec_facts(pid_t pid) {
    char path[64];
    Elf64_auxv_t entries[64];
    snprintf(path, sizeof path, "/proc/%d/auxv", pid);
    ssize_t size = file_read_small(AT_FDCWD, path, (char *)entries, sizeof entries);
    struct exec_facts facts = {0};
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *entries; i++) {
        if (entries[i].a_type == AT_PHDR)
            facts.program_headers = entries[i].a_un.a_val;
        if (entries[i].a_type == AT_RANDOM)
            facts.random_bytes = entries[i].a_un.a_val;
    }
    return facts;
}

/* The interpreter is in a file named like one, or in the program itself under any name. Gives
 * -EAGAIN where such a file is dynamic and lacks it: libpython may be about to be loaded. */
static int find_runtime(struct py_reader *reader, const mapping_list *mappings,
                        uint64_t program_headers, struct symbols *ret) {
    int error = -ENOTSUP;
    FOR_EACH (mapping, *mappings) {
        struct version version;
        bool is_program = mapping->start <= program_headers && program_headers < mapping->end;
        if (!is_object_start(mapping) || !(is_program || parse_file_name(mapping->path, &version)))
            continue;
        if (!symbols_open(&reader->remote, mapping->start, ret))
            continue;
        reader->runtime = symbols_find(ret, "_PyRuntime");
        if (reader->runtime)
            return 0;
        error = -EAGAIN;
    }
    return error;
}

static struct version read_version(struct py_reader *reader, const struct symbols *symbols) {
    enum { RELEASE_CANDIDATE = 0xc }; /* Structures are frozen from then on. */
    uint64_t number = py_word(reader, symbols_find(symbols, "Py_Version"));
    if (number)
        return (struct version){.major = number >> 24 & 0xff,
                                .minor = number >> 16 & 0xff,
                                .unfinished = (number >> 4 & 0xf) < RELEASE_CANDIDATE};
    for (size_t i = 0; i < COUNT_OF(landmarks); i++)
        if (symbols_find(symbols, landmarks[i].symbol))
            return landmarks[i].version;
    return (struct version){0};
}

static int choose_layout(struct py_reader *reader, const struct symbols *symbols,
                         struct py_identity *ret_identity) {
    struct version version = read_version(reader, symbols);
    uint64_t published[PY_PUBLISHED_WORDS];
    bool publishes = remote_read(&reader->remote, reader->runtime, published, sizeof published) &&
                     memcmp(published, "xdebugpy", WORD) == 0;
    if (reader->remote.error)
        return reader->remote.error;
    version.free_threaded = publishes && published[2];
    identify(&version, ret_identity);
    if (!ret_identity->supported)
        return -ENOTSUP;

    int error = py_layout_find(version.minor, version.free_threaded, &reader->layout);
    if (error || version.minor < 13)
        return error;
    error = publishes ? py_layout_adopt(&reader->layout, published) : -EAGAIN;
    ret_identity->supported = error != -ENOTSUP;
    return error;
}

/* The mappings may be the program's alone. */
static bool uses_musl(const struct symbols *symbols, const mapping_list *mappings) {
    char loader[256];
    if (symbols->loader && remote_string(symbols->remote, symbols->loader, loader, sizeof loader))
        return text_has(loader, "/ld-musl-");
    FOR_EACH (mapping, *mappings)
        if (mapping->executable && text_has(mapping->path, "/ld-musl-"))
            return true;
    return false;
}

static int attach(struct py_reader *reader, pid_t pid, const mapping_list *mappings,
                  struct py_identity *identity) {
    /* The mark comes first, so that an exec while the rest is read shows in the first round. */
    struct exec_facts facts = read_exec_facts(pid);
    reader->exec_mark_address = facts.random_bytes;
    reader->exec_mark = py_word(reader, facts.random_bytes);

    struct symbols symbols;
    int error = find_runtime(reader, mappings, facts.program_headers, &symbols);
    if (error && !identity->present)
        return -ENOEXEC;
    if (error && reader->remote.error)
        return reader->remote.error;
    if (error == -ENOTSUP)
        identity->supported = false;
    if (!error)
        error = choose_layout(reader, &symbols, identity);
    if (error)
        return error;

    reader->hash_secret = symbols_find(&symbols, "_Py_HashSecret");
    if (!facts.random_bytes) { /* The next best mark: only PYTHONHASHSEED makes it repeat. */
        reader->exec_mark_address = reader->hash_secret;
        reader->exec_mark = py_word(reader, reader->hash_secret);
    }
    reader->descriptor_tid = uses_musl(&symbols, mappings) ? 0 : GLIBC_DESCRIPTOR_TID;
    bool started = py_word(reader, reader->runtime + reader->layout.runtime_interpreters);
    return reader->remote.error ? reader->remote.error : started ? 0 : -EAGAIN;
}

int py_open_source(pid_t pid, struct remote_source source, const mapping_list *mappings,
                   struct py_identity *ret_identity, struct py_reader **ret) {
    int error = identify_by_names(mappings, ret_identity);
    if (error)
        return error;
    SCOPED(py_close) struct py_reader *reader = must_alloc(sizeof *reader);
    reader->remote.source = source;
    remote_start(&reader->remote, NULL);
    error = attach(reader, pid, mappings, ret_identity);
    remote_stop(&reader->remote);
    if (!error)
        *ret = TAKE(reader);
    return error;
}

int py_open(pid_t pid, const mapping_list *mappings, struct py_identity *ret_identity,
            struct py_reader **ret) {
    return py_open_source(pid, remote_process(pid), mappings, ret_identity, ret);
}

void py_close(struct py_reader **reader) {
    if (!*reader)
        return;
    py_end(*reader);
    for (size_t pass = 0; pass < PASS_COUNT; pass++)
        remote_plan_release(&(*reader)->plans[pass]);
    memo_release(&(*reader)->memo);
    free(TAKE(*reader));
}
