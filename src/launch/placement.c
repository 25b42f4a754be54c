#include "launch/placement.h"

#include "base/text.h"

#include <string.h>

/* Every member's addresses, or their networks, sorted so that they can be counted. */
struct census {
    string_list addresses, networks;
};

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_shared(const string_list *sorted, const char *text) {
    const char **found = text ? LIST_SEARCH(*sorted, &text, by_text) : NULL;
    return found && ((found > sorted->at && text_equal(found[-1], text)) ||
                     (found + 1 < sorted->at + sorted->len && text_equal(found[1], text)));
}

static struct census take_census(struct arena *arena, const member_list *members) {
    struct census census = {0};
    FOR_EACH (member, *members)
        FOR_EACH (own, member->readiness.addresses) {
            *LIST_PUSH(arena, census.addresses) = own->address ?: "";
            *LIST_PUSH(arena, census.networks) = own->network ?: "";
        }
    LIST_SORT(census.addresses, by_text);
    LIST_SORT(census.networks, by_text);
    return census;
}

/* An address that several have, such as that of Docker's bridge, leads each of them to itself. */
static bool leads_to(const struct census *census, const string_list *resolved,
                     const struct member *member) {
    FOR_EACH (own, member->readiness.addresses)
        if (resolved->len && text_equal(own->address, resolved->at[0]))
            return !is_shared(&census->addresses, own->address);
    return false;
}

/* Every host has looked up the first one's name, and the name of the one after itself. */
static bool name_serves(const struct census *census, const member_list *members, size_t rank) {
    if (rank)
        return leads_to(census, &members->at[rank - 1].readiness.next, &members->at[rank]);
    FOR_EACH (member, *members)
        if (!leads_to(census, &member->readiness.first, members->at))
            return false;
    return true;
}

static const char *choose_address(const struct census *census, const member_list *members,
                                  size_t rank) {
    const struct member *member = &members->at[rank];
    const char *best = NULL;
    if (name_serves(census, members, rank))
        return member->listed;
    FOR_EACH (own, member->readiness.addresses) {
        if (is_shared(&census->addresses, own->address))
            continue;
        if (best && strchr(own->address, ':'))
            break;
        if (is_shared(&census->networks, own->network))
            return own->address;
        best = best ?: own->address;
    }
    /* With no address of its own, it is the only machine that there is. */
    return best ?: "127.0.0.1";
}

static int free_port(const member_list *members, enum port_use use) {
    size_t listeners = use == PORT_AGENT ? members->len : 1;
    for (int port = first_ports[use]; port < first_ports[use] + PORT_RANGE; port++) {
        bool busy = false;
        for (size_t i = 0; i < listeners; i++)
            busy |= int_list_has(&members->at[i].readiness.busy_ports, port);
        if (!busy)
            return port;
    }
    return 0;
}

/* Gives the value that will hold, so that what derives from a variable follows the user's. */
static const char *give(struct arena *arena, string_list *environment, const struct order *order,
                        const char *name, const char *value) {
    const char *chosen = environment_value(&order->environment, name);
    if (!chosen)
        *LIST_PUSH(arena, *environment) = arena_printf(arena, "%s=%s", name, value);
    return chosen ?: value;
}

static const char *number(struct arena *arena, size_t value) {
    return arena_printf(arena, "%zu", value);
}

static const char *join(struct arena *arena, const string_list *words) {
    SCOPED_BUF struct buf text = {0};
    FOR_EACH (word, *words)
        buf_printf(&text, "%s%s", text.len ? "," : "", *word);
    return arena_strdup(arena, buf_text(&text));
}

static void give_common(struct arena *arena, const member_list *members, const struct order *order,
                        struct placement *placement) {
    string_list *all = &placement->environment;
    const int *ports = placement->ports;
    const char *address = give(arena, all, order, "MASTER_ADDR", placement->addresses.at[0]);
    const char *port = give(arena, all, order, "MASTER_PORT", number(arena, ports[PORT_TORCH]));
    const char *count = give(arena, all, order, "NNODES", number(arena, members->len));
    const char *before_port = strchr(address, ':') ? arena_printf(arena, "[%s]", address) : address;
    if (placement->for_torchrun) {
        give(arena, all, order, "PET_MASTER_ADDR", before_port);
        give(arena, all, order, "PET_MASTER_PORT", port);
        give(arena, all, order, "PET_NNODES", count);
    }
    /* On a TPU, JAX asks the platform which host is its process 0, and that need not be ours. */
    if (!members->at[0].readiness.tpu) {
        const char *jax_port = environment_value(&order->environment, "JAX_COORDINATOR_PORT");
        give(arena, all, order, "JAX_COORDINATOR_ADDRESS",
             arena_printf(arena, "%s:%s", before_port, jax_port ?: number(arena, ports[PORT_JAX])));
    }
    give(arena, all, order, "JAX_NUM_PROCESSES", count);
    give(arena, all, order, "UNSTALL_HOSTS", join(arena, &placement->addresses));
    give(arena, all, order, "UNSTALL_PORT", number(arena, ports[PORT_AGENT]));
}

const char *placement_make(struct arena *arena, const member_list *members,
                           const struct order *order, struct placement *ret) {
    /* Told of other nodes, `torchrun --standalone` would wait for them. */
    struct placement placement = {.for_torchrun =
                                      !string_list_has(&order->command, "--standalone")};
    struct census census = take_census(arena, members);
    if (!members->len)
        return "there are no hosts";
    for (size_t rank = 0; rank < members->len; rank++)
        *LIST_PUSH(arena, placement.addresses) = choose_address(&census, members, rank);
    for (int use = 0; use < PORT_USES; use++)
        if (!(placement.ports[use] = free_port(members, use)))
            return arena_printf(arena, "no port from %d to %d is free", first_ports[use],
                                first_ports[use] + PORT_RANGE - 1);
    give_common(arena, members, order, &placement);
    *ret = placement;
    return NULL;
}

string_list placement_environment(struct arena *arena, const struct placement *placement,
                                  const member_list *members, const struct order *order,
                                  size_t rank) {
    string_list own = {0};
    FOR_EACH (assignment, placement->environment)
        *LIST_PUSH(arena, own) = *assignment;
    const char *place = give(arena, &own, order, "NODE_RANK", number(arena, rank));
    if (placement->for_torchrun)
        give(arena, &own, order, "PET_NODE_RANK", place);
    give(arena, &own, order, "JAX_PROCESS_ID", place);
    give(arena, &own, order, "UNSTALL_HOST", members->at[rank].name);
    return own;
}
