#include "probe/native/space.h"

#include "base/clock.h"

struct address_space *space_find(struct address_space **list, pid_t pid) {
    while (*list && (*list)->pid != pid)
        list = &(*list)->next;
    if (!*list) {
        *list = must_alloc(sizeof **list);
        (*list)->pid = pid;
    }
    (*list)->used_at = clock_steady();
    return *list;
}

void space_expire(struct address_space **list, double time) {
    while (*list) {
        struct address_space *space = *list;
        if (space->used_at >= time) {
            list = &space->next;
            continue;
        }
        *list = space->next;
        arena_release(&space->arena);
        free(space);
    }
}

static int compare_with_code(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = &((const struct code_range *)item)->mapping;
    return address < mapping->start ? -1 : address >= mapping->end;
}

struct code_range *space_code(const struct address_space *space, uint64_t address) {
    if (space->code.len == 0)
        return NULL;
    return bsearch(&address, space->code.at, space->code.len, sizeof *space->code.at,
                   compare_with_code);
}

static struct module *known_module(const struct address_space *space,
                                   const struct mapping *mapping) {
    const struct code_range *old = space_code(space, mapping->start);
    bool same = old && old->mapping.start == mapping->start && old->mapping.end == mapping->end &&
                old->mapping.inode == mapping->inode && old->mapping.device == mapping->device;
    return same ? old->module : NULL;
}

int space_read(struct address_space *space, pid_t tid) {
    SCOPED_ARENA struct arena scratch = {0};
    mapping_list mappings = {0};
    struct address_space fresh = {.next = space->next, .pid = space->pid, .living = space->pid};
    int error = memory_mappings(&scratch, fresh.living, &mappings);
    if (mappings.len == 0 && tid != space->pid) {
        fresh.living = tid;
        error = memory_mappings(&scratch, fresh.living, &mappings);
    }
    if (mappings.len == 0)
        return error == -EACCES ? -EPERM : error && error != -ENOENT ? error : -ESRCH;

    FOR_EACH (mapping, mappings) {
        if (mapping->writable)
            *LIST_PUSH(&fresh.arena, fresh.data) =
                (struct data_range){mapping->start, mapping->end};
        if (!mapping->executable)
            continue;
        struct code_range *code = LIST_PUSH(&fresh.arena, fresh.code);
        code->mapping = *mapping;
        code->mapping.path = arena_strdup(&fresh.arena, mapping->path);
        code->module = known_module(space, mapping);
    }
    fresh.read_at = fresh.used_at = clock_steady();
    arena_release(&space->arena);
    *space = fresh;
    return 0;
}

static int compare_with_data(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct data_range *range = item;
    return address < range->start ? -1 : address >= range->end;
}

const struct data_range *space_data(const data_range_list *data, uint64_t address) {
    if (data->len == 0)
        return NULL;
    return bsearch(&address, data->at, data->len, sizeof *data->at, compare_with_data);
}
