#include "probe/python/remote.h"

#include "base/arena.h"
#include "base/hash.h"

enum {
    PAGE = 4096, /* No supported system has smaller ones, so each is mapped wholly or not at all. */
    GRAIN = 128,
    LOWEST_ADDRESS = 16 * PAGE,
    MAX_IDLE = 2, /* A loop comes back to its pages, and a miss costs several idle fetches. */
    MAX_PAGES = 512,
    SLOTS = 2 * MAX_PAGES,
    CACHE_BYTES = 1 << 20,
    /* A pass without a plan takes whole pages, and seldom comes back to one. Fetching it again then
     * costs less than the page faults of a larger cache. */
    UNPLANNED_BYTES = 32 * PAGE,
};

struct remote_span {
    uint64_t page;
    uint16_t start, end;
    uint8_t idle; /* Passes in a row that fetched it for nothing. */
};

struct page {
    struct remote_span held;
    uint16_t used_start, used_end;
    bool unmapped;
    const char *bytes; /* Those at held.start. */
};

struct remote_cache {
    size_t page_count, byte_count, byte_limit;
    struct page *recent;
    uint16_t slots[SLOTS]; /* A hash table of indexes into `pages`, plus one. */
    struct page pages[MAX_PAGES];
    char bytes[CACHE_BYTES];
};

static ssize_t read_process(void *context, const struct iovec *ranges, size_t count,
                            void *ret_bytes, size_t size) {
    struct iovec here = {ret_bytes, size};
    ssize_t got = process_vm_readv((pid_t)(intptr_t)context, &here, 1, ranges, count, 0);
    return got < 0 ? last_error() : got;
}

struct remote_source remote_process(pid_t pid) {
    return (struct remote_source){read_process, (void *)(intptr_t)pid};
}

void remote_plan_release(struct remote_plan *plan) {
    free(plan->spans);
    *plan = (struct remote_plan){0};
}

static void empty_cache(struct remote_cache *cache) {
    cache->page_count = cache->byte_count = 0;
    cache->recent = NULL;
    memset(cache->slots, 0, sizeof cache->slots);
}

/* Finds or adds a page's entry. The cache must have room for one. */
static struct page *find_page(struct remote_cache *cache, uint64_t address) {
    for (size_t slot = hash_number(0, address) % SLOTS;; slot = (slot + 1) % SLOTS) {
        if (!cache->slots[slot]) {
            cache->pages[cache->page_count++] = (struct page){.held.page = address};
            cache->slots[slot] = (uint16_t)cache->page_count;
        }
        struct page *page = &cache->pages[cache->slots[slot] - 1];
        if (page->held.page == address)
            return page;
    }
}

/* Caches as many of the spans as one call gives, and says how many that was. */
static size_t fetch(struct remote *remote, const struct remote_span *spans, size_t count) {
    struct remote_cache *cache = remote->cache;
    struct iovec ranges[MAX_PAGES];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        ranges[i].iov_base = (void *)(uintptr_t)(spans[i].page + spans[i].start);
        ranges[i].iov_len = spans[i].end - spans[i].start;
        total += ranges[i].iov_len;
    }
    ssize_t got = remote->source.read(remote->source.context, ranges, count,
                                      cache->bytes + cache->byte_count, total);
    if (got < 0 && got != -EFAULT)
        remote->error = (int)got;

    size_t done = 0;
    for (; done < count && got >= (ssize_t)ranges[done].iov_len; done++) {
        struct page *page = find_page(cache, spans[done].page);
        page->held = spans[done];
        page->bytes = cache->bytes + cache->byte_count;
        cache->byte_count += ranges[done].iov_len;
        got -= (ssize_t)ranges[done].iov_len;
    }
    return done;
}

static void fetch_plan(struct remote *remote, const struct remote_plan *plan) {
    /* Each call ends at a span that has been unmapped since, which is then stepped over. */
    for (size_t done = 0; done < plan->count && !remote->error; done++)
        done += fetch(remote, plan->spans + done, plan->count - done);
}

static void save_plan(struct remote *remote) {
    struct remote_plan *plan = remote->plan;
    const struct remote_cache *cache = remote->cache;
    if (!plan)
        return;
    plan->spans = must_realloc(plan->spans, cache->page_count * sizeof *plan->spans);
    plan->count = 0;
    size_t total = 0;
    for (const struct page *page = cache->pages; page < cache->pages + cache->page_count; page++) {
        struct remote_span span = page->held;
        if (page->used_end)
            span = (struct remote_span){.page = span.page,
                                        .start = page->used_start / GRAIN * GRAIN,
                                        .end = (page->used_end + GRAIN - 1) / GRAIN * GRAIN};
        else if (!span.end || ++span.idle > MAX_IDLE)
            continue;
        total += span.end - span.start;
        if (total <= CACHE_BYTES)
            plan->spans[plan->count++] = span;
    }
}

void remote_start(struct remote *remote, struct remote_plan *plan) {
    if (remote->cache)
        save_plan(remote);
    else /* Not zeroed: most of it is never touched. */
        remote->cache = must_realloc(NULL, sizeof *remote->cache);
    empty_cache(remote->cache);
    remote->cache->byte_limit =
        remote->steady || (plan && plan->count) ? CACHE_BYTES : UNPLANNED_BYTES;
    remote->plan = plan;
    remote->error = 0;
    if (plan)
        fetch_plan(remote, plan);
}

void remote_stop(struct remote *remote) {
    if (remote->cache)
        save_plan(remote);
    free(TAKE(remote->cache));
    remote->plan = NULL;
}

void remote_refresh(struct remote *remote) {
    struct remote_cache *cache = remote->cache;
    for (struct page *page = cache->pages; page < cache->pages + cache->page_count; page++) {
        page->held.start = page->held.end = 0;
        page->unmapped = false;
    }
    cache->byte_count = 0;
}

static struct page *load_page(struct remote *remote, uint64_t address, size_t size) {
    struct remote_cache *cache = remote->cache;
    uint16_t start = address % PAGE;
    if (address < LOWEST_ADDRESS || address >> 56)
        return NULL;
    if (cache->page_count == MAX_PAGES)
        empty_cache(cache);
    struct page *page = find_page(cache, address - start);
    if (start < page->held.start || start + size > page->held.end) {
        if (page->unmapped || remote->error)
            return NULL;
        if (cache->byte_count > cache->byte_limit - PAGE)
            remote_refresh(remote);
        /* What an earlier pass needed of this page is likely to be needed again. */
        if (page->held.end) {
            page->used_start = page->held.start;
            page->used_end = page->held.end;
        }
        page->unmapped =
            !fetch(remote, &(struct remote_span){.page = page->held.page, .end = PAGE}, 1);
    }
    return page->unmapped ? NULL : page;
}

/* The cached copy of a range within one page, or NULL. */
static inline const char *view(struct remote *remote, uint64_t address, size_t size) {
    uint16_t start = address % PAGE, end = (uint16_t)(start + size);
    struct page *page = remote->cache->recent;
    if (!page || page->held.page != address - start || start < page->held.start ||
        end > page->held.end)
        page = remote->cache->recent = load_page(remote, address, size);
    if (!page)
        return NULL;
    page->used_start = page->used_end ? MIN(page->used_start, start) : start;
    page->used_end = MAX(page->used_end, end);
    return page->bytes + (start - page->held.start);
}

uint64_t remote_u64(struct remote *remote, uint64_t address) {
    uint64_t value = 0;
    if (address % PAGE > PAGE - sizeof value)
        return remote_read(remote, address, &value, sizeof value) ? value : 0;
    const char *bytes = view(remote, address, sizeof value);
    if (bytes)
        memcpy(&value, bytes, sizeof value);
    return value;
}

bool remote_read(struct remote *remote, uint64_t address, void *ret_bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, PAGE - (address + done) % PAGE);
        const char *bytes = view(remote, address + done, part);
        if (!bytes)
            return false;
        memcpy((char *)ret_bytes + done, bytes, part);
    }
    return true;
}

bool remote_string(struct remote *remote, uint64_t address, char *ret_text, size_t size) {
    ret_text[size - 1] = '\0';
    for (size_t done = 0, part; done < size - 1; done += part) {
        part = MIN(size - 1 - done, GRAIN - (address + done) % GRAIN);
        if (!remote_read(remote, address + done, ret_text + done, part))
            return false;
        if (memchr(ret_text + done, '\0', part))
            break;
    }
    return true;
}
