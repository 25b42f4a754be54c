#include "probe/claims.h"

#include "base/text.h"
#include "model/catalog.h"
#include "probe/proc.h"
#include "probe/tf_config.h"

#include <string.h>

enum { MAX_RANK = 1 << 20 };

int claims_number(int64_t value) {
    return value >= 0 && value <= MAX_RANK ? (int)value : -1;
}

static int parse_number(const char *text) {
    int64_t value;
    return text_to_int(text, &value) == 0 ? claims_number(value) : -1;
}

void claims_add(struct arena *arena, claim_list *claims, enum rank_source source, int rank,
                int world) {
    if (rank < 0)
        return;
    LIST_FILTER(claim, *claims, claim->source != source);
    *LIST_PUSH(arena, *claims) = (struct claim){source, rank, MAX(world, 0)};
}

string_list claims_variables(struct arena *arena) {
    string_list names = {0};
    *LIST_PUSH(arena, names) = "TF_CONFIG";
    *LIST_PUSH(arena, names) = "MASTER_PORT";
    FOR_EACH (variable, catalog_get()->rank_variables) {
        *LIST_PUSH(arena, names) = variable->rank;
        if (variable->world)
            *LIST_PUSH(arena, names) = variable->world;
    }
    return names;
}

void claims_from_environment(struct arena *arena, const string_list *environment,
                             struct process *process) {
    SCOPED_ARENA struct arena scratch = {0};
    struct tf_config cluster;
    if (tf_config_parse(&scratch, proc_getenv(environment, "TF_CONFIG"), &cluster) == 0)
        claims_add(arena, &process->claims, RANK_FROM_ENVIRONMENT, cluster.rank, cluster.world);
    /* Backwards, so that the first row of each source has the last word. */
    const rank_variable_list *variables = &catalog_get()->rank_variables;
    for (size_t i = variables->len; i-- > 0;) {
        const struct rank_variable *variable = &variables->at[i];
        claims_add(arena, &process->claims, variable->source,
                   parse_number(proc_getenv(environment, variable->rank)),
                   variable->world ? parse_number(proc_getenv(environment, variable->world)) : 0);
    }
    process->coordinator_port = MAX(parse_number(proc_getenv(environment, "MASTER_PORT")), 0);
}

/* The number in "3" or "--rank=3". */
static int argument_number(const char *argument) {
    const char *equals = strrchr(argument, '=');
    return parse_number(equals ? equals + 1 : argument);
}

int claims_differing_number(const string_list *a, const string_list *b) {
    int number = -1, differences = 0;
    bool named = false;
    if (a->len != b->len || !a->len || !text_equal(a->at[0], b->at[0]))
        return -1;
    for (size_t i = 1; i < a->len; i++) {
        if (text_equal(a->at[i], b->at[i]))
            continue;
        size_t option =
            strchr(a->at[i], '=') || strchr(b->at[i], '=') ? strcspn(a->at[i], "=") + 1 : 0;
        if (argument_number(a->at[i]) < 0 || argument_number(b->at[i]) < 0 ||
            strncmp(a->at[i], b->at[i], option) != 0)
            return -1;
        differences++;
        /* Where a port or a seed differs too, the option's name decides. */
        if (!named) {
            number = argument_number(a->at[i]);
            named = catalog_mentions(WORDS_RANK, a->at[strchr(a->at[i], '=') ? i : i - 1]);
        }
    }
    return differences == 1 || named ? number : -1;
}

/* `sleep 1` beside `sleep 2`, or a monitor for each GPU, are not ranks. */
static bool could_be_trainer(const string_list *arguments) {
    const char *program = arguments->len ? arguments->at[0] : "";
    bool system =
        !strchr(program, '/') || text_starts(program, "/usr/") || text_starts(program, "/bin/");
    return !system || text_starts(text_basename(program), "py");
}

void claims_from_arguments(struct arena *arena, const string_list *const *arguments,
                           struct snapshot *snapshot) {
    FOR_EACH (process, snapshot->processes) {
        if (!could_be_trainer(arguments[process - snapshot->processes.at]))
            continue;
        FOR_EACH (sibling, snapshot->processes) {
            int rank = claims_differing_number(arguments[process - snapshot->processes.at],
                                               arguments[sibling - snapshot->processes.at]);
            if (rank >= 0) {
                claims_add(arena, &process->claims, RANK_FROM_ARGUMENT, rank, 0);
                break;
            }
        }
    }
}
