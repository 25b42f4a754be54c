/* Chooses which of the things that a frame can reach are worth showing.
 *
 * Listing an object's members is cheap, but looking at one may cost a page. So each level looks at
 * a bounded number, taken from its objects in turn: a small object is seen whole, however large its
 * neighbours are. Of all that was seen, the best `limit` are given. */
#include "probe/python/reader.h"

#include "base/text.h"

#include <string.h>

enum {
    MAX_HOLDERS = 48,    /* Objects opened on one level. */
    MIN_LOOKS = 256,     /* Members looked at on one level, if the limit is no higher. */
    CONTAINER_DELAY = 4, /* Counters are likelier in objects, so containers wait some turns. */
    COST_OF_LEVEL = 8,
    COST_OF_NO_NUMBER = 24,
    ROOTS_PER_COST = 4,
    MAX_COST = 255,
};

/* The frame, or an object whose members are being looked at. */
struct holder {
    const struct holder *parent;
    const char *name;
    uint64_t address;
    int level;      /* Of its members. */
    bool exclusive; /* It is a loop's iterator, which only that loop drives. */
    py_member_list members;
    size_t looked_at;
};

struct candidate {
    const struct holder *holder;
    const char *name;
    struct py_value value;
    bool shared;
    uint8_t cost;
};

typedef LIST(struct holder *) holder_list;

struct search {
    struct py_reader *reader;
    LIST(struct candidate) candidates; /* On the heap: they are many, and needed only briefly. */
    holder_list holders;
};

static void release_search(struct search *search) {
    free(search->candidates.at);
}

static bool is_number(const struct py_value *value) {
    return value->kind == PY_INT || value->kind == PY_FLOAT || value->kind == PY_ITERATOR;
}

static bool is_dunder(const char *name) {
    return name[0] == '_' && name[1] == '_' && text_ends(name, "__");
}

/* Shares `budget` among the holders from `first` on, as evenly as their sizes allow. */
static void share_out(struct search *search, size_t first, size_t budget) {
    for (bool wanted = true; wanted;) {
        wanted = false;
        for (size_t i = first; i < search->holders.len && budget; i++) {
            struct holder *holder = search->holders.at[i];
            if (holder->looked_at < holder->members.len) {
                holder->looked_at++;
                budget--;
                wanted = true;
            }
        }
    }
}

/* `place` counts the holder's earlier members that are numbers too, or that are not either. */
static uint8_t cost_of(int level, bool number, size_t place) {
    size_t cost = level ? place + (size_t)level * COST_OF_LEVEL + (number ? 0 : COST_OF_NO_NUMBER)
                        : place / ROOTS_PER_COST + (number ? 0 : COST_OF_LEVEL);
    return (uint8_t)MIN(cost, MAX_COST);
}

static void look_at_members(struct search *search, const struct holder *holder) {
    size_t numbers = 0, others = 0, most = search->candidates.len + holder->looked_at;
    if (most > search->candidates.cap) {
        search->candidates.cap = most + MIN_LOOKS;
        search->candidates.at =
            must_realloc(search->candidates.at, search->candidates.cap * sizeof(struct candidate));
    }
    for (size_t i = 0; i < holder->looked_at; i++) {
        const struct py_member *member = &holder->members.at[i];
        struct py_value value;
        if (is_dunder(member->name) || py_read_value(search->reader, member->object, &value) < 0 ||
            value.kind == PY_MODULE || value.kind == PY_CODE)
            continue;
        size_t place = is_number(&value) ? numbers++ : others++;
        search->candidates.at[search->candidates.len++] =
            (struct candidate){.holder = holder,
                               .name = member->name,
                               .value = value,
                               .shared = holder->level ? !holder->exclusive : member->shared,
                               .cost = cost_of(holder->level, is_number(&value), place)};
    }
}

static bool is_open(const struct search *search, uint64_t address) {
    FOR_EACH (holder, search->holders)
        if ((*holder)->address == address)
            return true;
    return false;
}

static void open_holder(struct search *search, const struct candidate *candidate) {
    if (is_open(search, candidate->value.address))
        return;
    py_member_list members = py_members(search->reader, &candidate->value);
    if (!members.len)
        return;
    struct holder *holder = ARENA_NEW(&search->reader->round, struct holder);
    *holder = (struct holder){.parent = candidate->holder,
                              .name = candidate->name,
                              .address = candidate->value.address,
                              .level = candidate->holder->level + 1,
                              .exclusive = !candidate->shared && candidate->name[0] == '<',
                              .members = members};
    *LIST_PUSH(&search->reader->round, search->holders) = holder;
}

static bool can_open(const struct py_value *value) {
    if (value->kind == PY_DICT || value->kind == PY_SEQUENCE)
        return value->integer > 0;
    return value->kind == PY_INSTANCE || value->kind == PY_GENERATOR;
}

struct turn {
    size_t place, candidate;
};

static int compare_turns(const void *left, const void *right) {
    const struct turn *a = left, *b = right;
    return a->place != b->place ? ORDER(a->place, b->place) : ORDER(a->candidate, b->candidate);
}

/* Opens the candidates from `first` on, taking one from each holder in turn. */
static void open_level(struct search *search, size_t first) {
    LIST(struct turn) turns = {0};
    const struct holder *holder = NULL;
    size_t objects = 0, containers = 0;
    for (size_t i = first; i < search->candidates.len; i++) {
        const struct candidate *candidate = &search->candidates.at[i];
        if (candidate->holder != holder)
            objects = containers = 0;
        holder = candidate->holder;
        if (!can_open(&candidate->value))
            continue;
        bool container = candidate->value.kind == PY_DICT || candidate->value.kind == PY_SEQUENCE;
        size_t place = container ? CONTAINER_DELAY + containers++ : objects++;
        *LIST_PUSH(&search->reader->round, turns) = (struct turn){place, i};
    }
    LIST_SORT(turns, compare_turns);
    size_t most = search->holders.len + MAX_HOLDERS;
    for (size_t i = 0; i < turns.len && search->holders.len < most; i++)
        open_holder(search, &search->candidates.at[turns.at[i].candidate]);
}

static const char *full_name(struct arena *arena, const struct candidate *candidate) {
    if (!candidate->holder->parent)
        return candidate->name;
    size_t length = strlen(candidate->name), size = length;
    for (const struct holder *holder = candidate->holder; holder->parent; holder = holder->parent)
        size += strlen(holder->name) + 1;
    char *start = (char *)arena_alloc(arena, size + 1) + size - length;
    memcpy(start, candidate->name, length + 1);
    for (const struct holder *holder = candidate->holder; holder->parent; holder = holder->parent) {
        length = strlen(holder->name);
        *--start = '.';
        start = memcpy(start - length, holder->name, length);
    }
    return start;
}

/* The `limit` cheapest, in the order in which they were found. */
static py_variable_list choose(const struct search *search, size_t limit) {
    size_t allowed[MAX_COST + 1] = {0}, count = 0;
    FOR_EACH (candidate, search->candidates)
        allowed[candidate->cost]++;
    for (size_t cost = 0; cost <= MAX_COST; cost++) {
        allowed[cost] = MIN(allowed[cost], limit - count);
        count += allowed[cost];
    }
    struct arena *arena = &search->reader->round;
    py_variable_list chosen = {.at = ARENA_ARRAY(arena, struct py_variable, count), .cap = count};
    FOR_EACH (candidate, search->candidates) {
        if (!allowed[candidate->cost])
            continue;
        allowed[candidate->cost]--;
        chosen.at[chosen.len++] =
            (struct py_variable){full_name(arena, candidate), candidate->value, candidate->shared};
    }
    return chosen;
}

int py_variables(struct py_reader *reader, const struct py_frame *frame, int depth, size_t limit,
                 py_variable_list *ret) {
    py_reach_pass(reader, PASS_VARIABLES);
    struct py_activation now;
    int error = py_activation_of(reader, frame, &now);
    if (error)
        return error;
    struct holder root = {0};
    py_add_loops(reader, &now, &root.members);
    py_add_locals(reader, &now, &root.members);
    py_add_globals(reader, &now, &root.members);
    root.looked_at = root.members.len;

    SCOPED(release_search) struct search search = {.reader = reader};
    look_at_members(&search, &root);
    for (size_t opened = 0; depth > 0 && opened < search.candidates.len; depth--) {
        size_t first_holder = search.holders.len;
        open_level(&search, opened);
        opened = search.candidates.len;
        share_out(&search, first_holder, MAX(limit, MIN_LOOKS));
        for (size_t i = first_holder; i < search.holders.len; i++)
            look_at_members(&search, search.holders.at[i]);
    }
    *ret = choose(&search, limit);
    return 0;
}
