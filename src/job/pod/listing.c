#include "job/pod/listing.h"

#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>

/* A host's addresses change seldom, but must not grow for ever. */
enum { MAX_ADDRESSES = 16 };

struct spelling {
    uint64_t key;
    size_t host;
};

static bool is_address(const char *name) {
    return text_has(name, ":") || !name[strspn(name, "0123456789.")];
}

static uint64_t key_of(const char *name, bool shortened) {
    uint64_t key = shortened;
    char end = shortened && !is_address(name) ? '.' : '\0';
    for (; *name && *name != end; name++)
        key = hash_number(key, (uint64_t)tolower((unsigned char)*name));
    return key;
}

static int by_key(const void *a, const void *b) {
    return ORDER(((const struct spelling *)a)->key, ((const struct spelling *)b)->key);
}

static void add_spelling(struct listing *listing, uint64_t key, size_t host) {
    *LIST_PUSH(&listing->arena, listing->spellings) = (struct spelling){key, host};
    listing->sorted = false;
}

void listing_init(struct listing *listing, const struct roster *roster, double now) {
    *listing = (struct listing){.roster = roster, .began = now};
    FOR_EACH (name, roster->hosts) {
        add_spelling(listing, key_of(*name, false), listing->hosts.len);
        add_spelling(listing, key_of(*name, true), listing->hosts.len);
        *LIST_PUSH(&listing->arena, listing->hosts) = (struct listed_host){.name = *name};
    }
}

void listing_release(struct listing *listing) {
    arena_release(&listing->arena);
}

static size_t look_up(struct listing *listing, uint64_t key) {
    if (!listing->sorted)
        LIST_SORT(listing->spellings, by_key);
    listing->sorted = true;
    const struct spelling *found =
        LIST_SEARCH(listing->spellings, &(struct spelling){.key = key}, by_key);
    return found ? found->host : UNLISTED;
}

size_t listing_find(struct listing *listing, const char *host, const string_list *addresses) {
    size_t found = look_up(listing, key_of(host, false));
    FOR_EACH (address, *addresses)
        if (found == UNLISTED && !text_starts(*address, "127.") && !text_equal(*address, "::1"))
            found = look_up(listing, key_of(*address, false));
    return found == UNLISTED ? look_up(listing, key_of(host, true)) : found;
}

size_t listing_note(struct listing *listing, const struct mesh_event *absence) {
    size_t number = look_up(listing, key_of(absence->peer.host, false));
    if (number == UNLISTED)
        return number;
    struct listed_host *host = &listing->hosts.at[number];
    host->tried = true;
    host->refuses = absence->loss == LOSS_CLOSED;
    host->alive = absence->alive;
    FOR_EACH (address, absence->peer.addresses) {
        if (string_list_has(&host->addresses, *address) || host->addresses.len == MAX_ADDRESSES)
            continue;
        *LIST_PUSH(&listing->arena, host->addresses) = arena_strdup(&listing->arena, *address);
        add_spelling(listing, key_of(*address, false), number);
    }
    return number;
}
