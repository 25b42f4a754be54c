#include "logs/inquiry/positions.h"

#include <string.h>

static int compare_positions(const void *a, const void *b) {
    const struct position *first = a, *second = b;
    int order = strcmp(first->group ? first->group : "", second->group ? second->group : "");
    return order ? order : ORDER(first->rank, second->rank);
}

/* The lowest number that some rank has begun and not ended, or 0. */
static int64_t first_open(const struct flight_group *group) {
    FOR_EACH (call, group->calls)
        if (!call->finished && call->number)
            return call->number;
    return 0;
}

struct open_group {
    const struct flight_group *group;
    int64_t number;
};

static struct position position_in(struct arena *arena, const struct found_dump *dump,
                                   const struct open_group *open) {
    const struct flight_group *group = flight_find_group(&dump->flight.dump, open->group->name);
    const struct flight_call *call = group ? flight_find_call(group, open->number) : NULL;
    struct position position = {.rank = dump->flight.dump.rank,
                                .group = open->group->name,
                                .launched = group ? group->launched : 0,
                                .quote = {.file = dump->file}};
    if (call)
        position.call = *call;
    position.quote.text =
        call ? arena_printf(arena, "collective %lld of group %s: %s of %lld %s elements",
                            (long long)call->number, position.group,
                            operation_label(call->operation), (long long)call->elements, call->type)
             : arena_printf(arena, "the last collective of group %s: %lld", position.group,
                            (long long)position.launched);
    return position;
}

position_list positions_from_dumps(const struct docket *docket) {
    enum { MOST_GROUPS = 64 };
    LIST(struct open_group) open = {0};
    FOR_EACH (dump, *docket->dumps) {
        FOR_EACH (group, dump->flight.dump.groups) {
            int64_t number = first_open(group);
            struct open_group *known = NULL;
            FOR_EACH (other, open)
                known = text_equal(other->group->name, group->name) ? other : known;
            if (number && known)
                known->number = MIN(known->number, number);
            else if (number && open.len < MOST_GROUPS)
                *LIST_PUSH(docket->arena, open) = (struct open_group){group, number};
        }
    }
    position_list positions = {0};
    FOR_EACH (each, open) {
        const struct flight_group *group = each->group;
        FOR_EACH (dump, *docket->dumps) {
            const struct flight_dump *own = &dump->flight.dump;
            bool member = group->ranks.len
                              ? int_list_has(&group->ranks, own->rank)
                              : flight_is_default(group) || flight_find_group(own, group->name);
            if (member && own->rank >= 0)
                *LIST_PUSH(docket->arena, positions) = position_in(docket->arena, dump, each);
        }
    }
    LIST_SORT(positions, compare_positions);
    return positions;
}

/* One line names the operation, and another the group and the counts. */
static void add_line(struct arena *arena, struct position *position, const struct event *event) {
    const char *const *fields = event->remark->fields;
    int64_t number = event_number(event, SAID_SEQ), done = event_number(event, SAID_DONE);
    if (fields[SAID_OP] && !position->call.operation) {
        position->call = (struct flight_call){.number = number,
                                              .operation = text_lower(arena, fields[SAID_OP]),
                                              .elements = event_number(event, SAID_SIZE)};
        position->event = event;
    } else if (position->event && (position->group || !fields[SAID_GROUP])) {
        return;
    } else if (!position->event) {
        position->call =
            (struct flight_call){.number = done < number ? MAX(done, 0) + 1 : 0, .elements = -1};
        position->event = event;
    }
    position->launched = MAX(position->launched, number);
    position->quote = position->event->remark->first;
    if (fields[SAID_GROUP] && !position->group)
        position->group = fields[SAID_GROUP];
}

/* "ID 2 PG GUID 7(tp)" is group 7 on every rank, whatever its local number. */
static const char *group_name(struct arena *arena, const char *text) {
    const char *name =
        text && strstr(text, "GUID ") ? strstr(text, "GUID ") + strlen("GUID ") : text;
    return name ? arena_strndup(arena, name, strcspn(name, "(")) : NULL;
}

position_list positions_from_events(const struct docket *docket) {
    size_t count = docket->members.len;
    position_list positions = {ARENA_ARRAY(docket->arena, struct position, count), count, count};
    FOR_EACH (event, docket->events) {
        const struct member *member = docket_member(docket, event->rank);
        if (!member || !event_complains(event) || event_number(event, SAID_SEQ) < 0)
            continue;
        struct position *position = &positions.at[member - docket->members.at];
        position->rank = member->rank;
        add_line(docket->arena, position, event);
    }
    LIST_FILTER(position, positions, position->event != NULL);
    const char *only = NULL;
    bool several = false;
    FOR_EACH (position, positions) {
        position->group = group_name(docket->arena, position->group);
        several |= only && position->group && !text_equal(only, position->group);
        only = position->group ? position->group : only;
    }
    FOR_EACH (position, positions)
        if (!several)
            position->group = only;
    LIST_SORT(positions, compare_positions);
    return positions;
}
