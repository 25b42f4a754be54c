#include "interpreter/image.h"

#include "base/hash.h"
#include "base/text.h"
#include "probe/memory.h"

enum { WORD = 8, PAGE = 4096 };

/* Bookkeeping, whose branches say nothing of the reader. */
#ifdef __clang__
#define UNCOUNTED __attribute__((no_sanitize("coverage", "address", "undefined")))
#else
#define UNCOUNTED
#endif

struct run {
    struct run_header header;
    const char *bytes;
};

UNCOUNTED struct image image_of(struct arena *arena, const char *bytes, size_t size) {
    size_t at = strnlen(bytes, size);
    struct image image = {.maps = arena_strndup(arena, bytes, at++)};
    image.runs.at = ARENA_ARRAY(arena, struct run, size / sizeof(struct run_header));
    while (at + sizeof(struct run_header) <= size) {
        struct run *run = &image.runs.at[image.runs.len++];
        __builtin_memcpy(&run->header, bytes + at, sizeof run->header);
        at += sizeof run->header;
        run->header.address &= UINT64_MAX >> 1;
        run->header.words = (uint32_t)MIN(run->header.words, (size - at) / WORD);
        run->bytes = bytes + at;
        at += (size_t)run->header.words * WORD;
    }
    return image;
}

/* The reader asks for no more than a page in one range. */
UNCOUNTED static bool read_range(const struct image *image, uint64_t start, size_t size,
                                 char *ret) {
    uint64_t page = start / PAGE * PAGE;
    bool mapped = false;
    memset(ret, 0, size);
    FOR_EACH (run, image->runs) {
        uint64_t first = run->header.address, end = first + (uint64_t)run->header.words * WORD;
        if (first >= page + PAGE || end <= page || run->header.delay > image->reads)
            continue;
        uint64_t from = MAX(first, start), to = MIN(end, start + size);
        mapped = true;
        if (from < to)
            memcpy(ret + (from - start), run->bytes + (from - first), to - from);
    }
    return mapped;
}

UNCOUNTED static ssize_t read_image(void *context, const struct iovec *ranges, size_t count,
                                    void *ret_bytes, size_t size) {
    struct image *image = context;
    size_t done = 0;
    image->reads++;
    for (const struct iovec *range = ranges; range < ranges + count; done += range++->iov_len) {
        REQUIRE(range->iov_len <= PAGE && done + range->iov_len <= size);
        if (!read_range(image, (uintptr_t)range->iov_base, range->iov_len,
                        (char *)ret_bytes + done))
            break;
    }
    return done ? (ssize_t)done : -EFAULT;
}

struct remote_source image_source(struct image *image) {
    return (struct remote_source){read_image, image};
}

UNCOUNTED static uint64_t below(uint64_t *chance, uint64_t count) {
    *chance = hash_number(*chance, count);
    return count ? (*chance >> 8) % count : 0;
}

/* `other` is any of the image's runs. Most of those begin at an object, or hold a pointer to one.
 */
UNCOUNTED static uint64_t damaged(uint64_t *chance, uint64_t word, const struct run *other) {
    uint64_t theirs = 0;
    if (other->header.words)
        memcpy(&theirs, other->bytes + below(chance, other->header.words) * WORD, WORD);
    const uint64_t choices[] = {0,
                                UINT64_MAX,
                                (uint64_t)INT64_MIN,
                                INT64_MAX,
                                INT32_MAX,
                                below(chance, 16),
                                below(chance, 1 << 16),
                                word ^ UINT64_C(1) << below(chance, 64),
                                word ^ below(chance, 256) << 8 * below(chance, WORD),
                                word + below(chance, 33) - 16,
                                other->header.address & ~UINT64_C(15),
                                theirs,
                                theirs};
    return choices[below(chance, COUNT_OF(choices))];
}

UNCOUNTED size_t image_mutate(char *bytes, size_t size, size_t room, uint64_t chance,
                              byte_mutator *plainly) {
    SCOPED_ARENA struct arena arena = {0};
    struct image image = image_of(&arena, bytes, size);
    for (uint64_t left = 1 + below(&chance, 8); left > 0 && image.runs.len; left--) {
        const struct run *run = &image.runs.at[below(&chance, image.runs.len)],
                         *other = &image.runs.at[below(&chance, image.runs.len)];
        size_t offset = below(&chance, run->header.words) * WORD;
        size_t length = (size_t)run->header.words * WORD;
        char *place = bytes + (run->bytes - bytes) + offset;
        uint64_t word, way = below(&chance, 8);
        if (!length)
            continue;
        memcpy(&word, place, WORD);
        word = damaged(&chance, word, other);
        if (way == 0) {
            plainly(place, length - offset, length - offset);
        } else if (way == 1 && size + sizeof run->header + WORD <= room) {
            struct run_header late = {run->header.address + offset, 1, below(&chance, 512)};
            memcpy(bytes + size, &late, sizeof late);
            memcpy(bytes + size + sizeof late, &word, WORD);
            size += sizeof late + WORD;
        } else {
            memcpy(place, &word, WORD);
        }
    }
    return image.runs.len ? size : 0;
}

/* The reader fetches whole pages, so what it uses of them is noted on its way out of the cache. */
static struct arena *noting;
static LIST(uint64_t) noted;

UNCOUNTED static void note(uint64_t address, size_t size) {
    for (uint64_t word = address / WORD; noting && word * WORD < address + size; word++)
        *LIST_PUSH(noting, noted) = word * WORD;
}

WRAPPED(remote_read);
UNCOUNTED bool __wrap_remote_read(struct remote *remote, uint64_t address, void *ret, size_t size) {
    note(address, size);
    return __real_remote_read(remote, address, ret, size);
}

WRAPPED(remote_u64);
UNCOUNTED uint64_t __wrap_remote_u64(struct remote *remote, uint64_t address) {
    note(address, WORD);
    return __real_remote_u64(remote, address);
}

WRAPPED(remote_string);
UNCOUNTED bool __wrap_remote_string(struct remote *remote, uint64_t address, char *ret,
                                    size_t size) {
    bool read = __real_remote_string(remote, address, ret, size);
    note(address, read ? strlen(ret) + 1 : 0);
    return read;
}

static int by_address(const void *a, const void *b) {
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void put_run(pid_t pid, uint64_t first, uint64_t last, struct buf *out) {
    struct run_header header = {first, (uint32_t)((last - first) / WORD + 1), 0};
    size_t size = (size_t)header.words * WORD;
    SCOPED_FREE char *bytes = must_alloc(size);
    if (memory_read(pid, first, bytes, size) == (ssize_t)size) {
        buf_add(out, &header, sizeof header);
        buf_add(out, bytes, size);
    }
}

void image_capture(pid_t pid, bool (*read)(const char *maps, struct remote_source source),
                   struct buf *out) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf all = {0};
    SCOPED_BUF struct buf maps = {0};
    must_read(arena_printf(&arena, "/proc/%d/maps", pid), &all);
    for (char *rest = all.data, *line; (line = strsep(&rest, "\n"));)
        if (text_has(text_basename(line), "python3"))
            buf_printf(&maps, "%.*s/%s\n", (int)strcspn(line, "/"), line, text_basename(line));
    buf_add(out, buf_text(&maps), maps.len + 1);

    noting = &arena;
    noted.len = noted.cap = 0;
    read(buf_text(&maps), remote_process(pid));
    noting = NULL;
    LIST_SORT(noted, by_address);
    /* A gap that is no larger than a header is not worth one. */
    for (size_t first = 0, last; first < noted.len; first = last + 1) {
        for (last = first; last + 1 < noted.len &&
                           noted.at[last + 1] - noted.at[last] <= WORD + sizeof(struct run_header);)
            last++;
        put_run(pid, noted.at[first], noted.at[last], out);
    }
}
