#include "check/facts.h"

#include "base/text.h"

static const char *const door_names[] = {"coordinator", "agent", "ephemeral", NULL};
static const char *const disk_names[] = {"work", "temporary", "home", "shared-memory", NULL};
static const char *const order_names[] = {"look", "dial", "end", NULL};
static const char *const outcome_names[] = {"untried", "reached",  "mute",   "small-only", "silent",
                                            "refused", "no-route", "astray", NULL};

static SCHEMA(interface, SCALAR(interface, name), SCALAR(interface, address),
              SCALAR(interface, running), SCALAR(interface, mtu));

static SCHEMA(lookup, SCALAR(lookup, host), SCALAR(lookup, name), SCALAR(lookup, answered),
              SCALARS(lookup, addresses));

static SCHEMA(door, ENUM(door, role, door_names), SCALAR(door, port), SCALAR(door, usual),
              SCALAR(door, error));

static SCHEMA(variable, SCALAR(variable, name), SCALAR(variable, value));

static SCHEMA(program_facts, SCALAR(program_facts, known), SCALAR(program_facts, python),
              SCALAR(program_facts, python_version), RECORDS(program_facts, releases, release),
              SCALARS(program_facts, named));

static SCHEMA(chip_facts, SCALAR(chip_facts, known), RECORD(chip_facts, hardware, hardware),
              SCALAR(chip_facts, driver_differs), SCALAR(chip_facts, logs_denied));

static SCHEMA(limits, SCALAR(limits, locked_memory), SCALAR(limits, files),
              SCALAR(limits, processes));

static SCHEMA(disk, ENUM(disk, role, disk_names), SCALAR(disk, path), SCALAR(disk, answered),
              SCALAR(disk, error), SCALAR(disk, device), SCALAR(disk, size), SCALAR(disk, free),
              SCALAR(disk, inodes), SCALAR(disk, free_inodes));

SCHEMA(facts, SCALAR(facts, name), SCALAR(facts, machine), SCALAR(facts, arrival),
       SCALAR(facts, unready), RECORDS(facts, interfaces, interface),
       RECORDS(facts, lookups, lookup), RECORDS(facts, doors, door),
       RECORDS(facts, listeners, listener), RECORDS(facts, variables, variable),
       SCALAR(facts, variables_known), RECORD(facts, program, program_facts),
       RECORD(facts, chips, chip_facts), RECORD(facts, limits, limits), RECORDS(facts, disks, disk),
       SCALARS(facts, unread));

static SCHEMA(dial, ENUM(dial, role, door_names), SCALAR(dial, address), SCALAR(dial, port),
              SCALAR(dial, aside), ENUM(dial, outcome, outcome_names), SCALAR(dial, packet));

static SCHEMA(path, SCALAR(path, from), SCALAR(path, to), RECORDS(path, dials, dial));

static SCHEMA(check_plan, SCALARS(check_plan, environment), SCALAR(check_plan, conda_env),
              SCALAR(check_plan, directory), SCALARS(check_plan, preferred),
              SCALARS(check_plan, command), SCALARS(check_plan, ports),
              SCALAR(check_plan, agent_port), SCALAR(check_plan, container),
              SCALAR(check_plan, launching), SCALAR(check_plan, patience));

SCHEMA(order, ENUM(order, kind, order_names), SCALAR(order, badge), SCALAR(order, place),
       RECORD(order, plan, check_plan), RECORDS(order, lookups, lookup),
       RECORDS(order, paths, path));

/* The rules take these to be there. */
static bool is_whole(const struct facts *facts) {
    bool whole = true;
    FOR_EACH (interface, facts->interfaces)
        whole &= interface->name && interface->address;
    FOR_EACH (variable, facts->variables)
        whole &= variable->name && variable->value;
    FOR_EACH (release, facts->program.releases)
        whole &= release->name != NULL;
    return whole;
}

int facts_read(struct arena *arena, const char *json, size_t size, struct facts *ret) {
    struct facts facts = {0};
    const char *problem;
    if (schema_read(arena, &facts_schema, json, size, &facts, &problem) < 0 || !is_whole(&facts))
        return -EBADMSG;
    *ret = facts;
    return 0;
}

const char *facts_variable(const struct facts *facts, const char *name) {
    FOR_EACH (variable, facts->variables)
        if (text_equal(variable->name, name))
            return variable->value;
    return NULL;
}

const struct interface *facts_interface(const struct facts *facts, const char *address) {
    FOR_EACH (interface, facts->interfaces)
        if (text_equal(interface->address, address))
            return interface;
    return NULL;
}

const struct lookup *facts_lookup(const struct facts *facts, int host) {
    FOR_EACH (lookup, facts->lookups)
        if (lookup->host == host)
            return lookup;
    return NULL;
}

const struct release *facts_release(const struct facts *facts, const char *pattern) {
    return releases_find(&facts->program.releases, pattern);
}

bool facts_names(const struct facts *facts, const char *framework) {
    return string_list_has(&facts->program.named, framework);
}

int facts_count_chips(const struct facts *facts, enum accelerator_kind kind) {
    int count = 0;
    FOR_EACH (chip, facts->chips.hardware.accelerators)
        count += chip->kind == kind && chip->access != ACCESS_WITHHELD &&
                 !(chip->display && kind == ACCELERATOR_AMD);
    return count;
}

int facts_count_gpus(const struct facts *facts) {
    return facts_count_chips(facts, ACCELERATOR_NVIDIA) + facts_count_chips(facts, ACCELERATOR_AMD);
}

int facts_count_active_ports(const struct facts *facts) {
    int count = 0;
    FOR_EACH (port, facts->chips.hardware.fabrics)
        count += port->active;
    return count;
}
