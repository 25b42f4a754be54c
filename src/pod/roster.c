#include "pod/roster.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/network.h"
#include "pod/command.h"
#include "pod/engines/engine.h"
#include "pod/host_list.h"
#include "pod/secret.h"
#include "pod/self.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { LOWEST_USER_PORT = 1024 };

static int read_port(struct arena *arena, const struct roster_request *request, int *ret,
                     const char **ret_problem) {
    const char *text = variable_text("UNSTALL_PORT");
    int port = request->port ? request->port : text ? variable_number("UNSTALL_PORT", 0) : POD_PORT;
    if (port < 1 || port > UINT16_MAX) {
        *ret_problem = arena_printf(arena, "%s must be a port from 1 to 65535",
                                    request->port ? "the agents' port" : "UNSTALL_PORT");
        return -EINVAL;
    }
    *ret = port;
    return 0;
}

static int read_listed(struct arena *arena, const struct roster_request *request, string_list *ret,
                       const char **ret_problem) {
    const char *value = request->hosts ? request->hosts : variable_text("UNSTALL_HOSTS"),
               *problem = NULL;
    host_list entries = {0};
    if (value && host_list_load(arena, value, &entries, &problem) < 0) {
        *ret_problem =
            arena_printf(arena, "%s: %s", request->hosts ? "--hosts" : "UNSTALL_HOSTS", problem);
        return -EINVAL;
    }
    /* A name can come twice only with two ports for ssh. */
    FOR_EACH (entry, entries)
        if (entry->port)
            host_names_add(arena, ret, entry->name);
        else
            *LIST_PUSH(arena, *ret) = entry->name;
    return 0;
}

static void use_listed(struct inquiry *inquiry) {
    struct roster *roster = &inquiry->roster;
    if (!roster->engine) {
        /* An mpirun on each host may have started several agents there. */
        int task =
            variable_number("OMPI_COMM_WORLD_LOCAL_RANK", variable_number("MPI_LOCALRANKID", -1));
        roster->engine = "--hosts";
        roster->task = MAX(task, 0);
        roster->agents = task < 0 ? (int)inquiry->listed.len : 0;
    }
    roster->hosts = inquiry->listed;
    roster->complete = true;
    roster->host = NULL;
    roster->own = -1;
}

static bool ask_engines(struct inquiry *inquiry) {
    /* mpirun may have used srun to start its daemons, so the innermost comes first. */
    bool found = engine_mpi(inquiry) || engine_slurm(inquiry);
    if (inquiry->listed.len)
        use_listed(inquiry);
    else if (!found && !engine_tpu(inquiry) && !engine_tensorflow(inquiry) &&
             !engine_coordinator(inquiry) && !engine_kubernetes(inquiry))
        return false;

    /* Whatever has started torchrun, that may have started an agent for each rank. */
    if (variable_text("TORCHELASTIC_RUN_ID")) {
        inquiry->roster.task = variable_number("LOCAL_RANK", 0);
        inquiry->roster.agents = variable_number("WORLD_SIZE", 0);
    }
    return true;
}

static void find_own_place(struct arena *arena, struct roster *roster) {
    const char *told = variable_text("UNSTALL_HOST");
    for (size_t i = 0; told && i < roster->hosts.len; i++)
        if (strcasecmp(roster->hosts.at[i], told) == 0)
            roster->own = (int)i;
    if (roster->own < 0)
        roster->own = self_place(&roster->hosts, true);
    if (roster->host)
        return;
    const char *entry = roster->own >= 0 ? roster->hosts.at[roster->own] : NULL;
    roster->host = told ? text_clean_name(arena, told)
                   : entry && roster->complete && !name_is_loopback(entry) ? entry
                                                                           : self_name(arena);
}

/* The same for the same hosts, in whatever order and case. */
static uint64_t hash_of_hosts(const string_list *hosts) {
    uint64_t sum = 0;
    FOR_EACH (host, *hosts) {
        uint64_t hash = 0;
        for (const char *letter = *host; *letter; letter++)
            hash = hash_number(hash, (uint64_t)tolower((unsigned char)*letter));
        sum += hash;
    }
    return sum;
}

/* Two jobs on one host cannot meet at the same port, and seldom run the same script. Nothing that
 * is meant to differ between hosts, such as a rank, goes into this. */
static uint64_t strain_of(const struct inquiry *inquiry) {
    SCOPED_ARENA struct arena arena = {0};
    const string_list *words = &inquiry->words;
    struct endpoint_text coordinator =
        endpoint_parse(&arena, command_setting(words, "coordinator"));
    int port = coordinator.port ? coordinator.port : command_count(command_setting(words, "port"));
    const char *script = command_script(words), *text = peek_at_file(&arena, script);
    uint64_t hash = hash_text(hash_number(0, (uint64_t)port), command_setting(words, "id"));
    hash = hash_text(hash_text(hash, script ? text_basename(script) : NULL), text);
    for (size_t i = 0; !script && i < words->len; i++)
        if (!strpbrk(words->at[i], "0123456789"))
            hash = hash_text(hash, words->at[i]);
    if (!inquiry->roster.complete)
        hash = hash_text(hash, coordinator.host);
    const char *cluster = getenv("TF_CONFIG"), *address = cluster ? strchr(cluster, '[') : NULL;
    if (address)
        hash = hash_bytes(hash, address, strcspn(address, "]"));
    /* The script may take its port in a way of its own. */
    for (size_t i = 0; !port && i < words->len; i++) {
        const char *equals = strrchr(words->at[i], '=');
        int number = command_count(equals ? equals + 1 : words->at[i]);
        if (number >= LOWEST_USER_PORT && number <= UINT16_MAX)
            hash = hash_number(hash, (uint64_t)number);
    }
    return hash | 1;
}

static void name_job(struct inquiry *inquiry) {
    struct roster *roster = &inquiry->roster;
    const char *given = variable_text("UNSTALL_JOB");
    if (given) {
        roster->job = arena_printf(inquiry->arena, "named %s", given);
    } else if (!roster->job) {
        /* Each host may have its own name for a coordinator, but not for a whole list. */
        roster->job = roster->complete ? arena_printf(inquiry->arena, "hosts %016" PRIx64,
                                                      hash_of_hosts(&roster->hosts))
                                       : "coordinated";
        roster->strain = strain_of(inquiry);
    }
}

static const char *how_to_give_secret(const struct inquiry *inquiry) {
    if (variable_text("KUBERNETES_SERVICE_HOST") || variable_text("JOB_COMPLETION_INDEX"))
        return "Make one with `kubectl create secret generic unstall "
               "--from-literal=token=$(openssl rand -hex 32)`, and set UNSTALL_TOKEN from it with "
               "a secretKeyRef.";
    return inquiry->how ? inquiry->how
                        : "Set UNSTALL_TOKEN to the same random text on every host (`openssl rand "
                          "-hex 32` prints one), or use `unstall launch`.";
}

/* Comes with the given secret, or with what is wrong with that. */
static void settle_secret(struct inquiry *inquiry, const char *problem) {
    struct arena *arena = inquiry->arena;
    struct roster *roster = &inquiry->roster;
    const char *how = how_to_give_secret(inquiry);
    if (!roster->hosts.len) {
        roster->secret = NULL;
        roster->advice = "This job has other hosts, but nothing says which, so only this one is "
                         "watched. List them with --hosts, and give each the same UNSTALL_TOKEN.";
        return;
    }
    if (!problem && inquiry->home != HOME_NEVER &&
        (!roster->secret || inquiry->home == HOME_ALWAYS))
        (void)secret_at_home(arena, inquiry->home != HOME_IF_THERE, &roster->secret, &problem);
    if (roster->secret)
        return;
    if (problem) {
        roster->advice = arena_printf(arena, "%s Only this host is watched.", problem);
    } else if (inquiry->last_resort) {
        roster->secret = inquiry->last_resort;
        roster->guessable = true;
        roster->advice =
            arena_printf(arena,
                         "No shared home was found, so the agents' secret is made from "
                         "the step's settings, which another user could guess. %s",
                         how);
    } else if (inquiry->doubtful) {
        roster->engine = NULL;
    } else {
        roster->advice = arena_printf(
            arena, "The job's agents have no secret, so each watches only its own host. %s", how);
    }
}

/* Here an agent that strays into another job could have either of them ended. */
static void draw_circle(struct arena *arena, struct roster *roster, const char *circle) {
    roster->job = arena_printf(arena, "%s, %s", roster->job, circle);
    roster->exclusive = true;
    /* Under Kubernetes, or with UNSTALL_JOB, the user's next job has the same name. */
    if (!roster->strain && !roster->one_output && !variable_text("UNSTALL_LAUNCH"))
        roster->strain = 1;
}

int roster_find(struct arena *arena, const struct roster_request *request, struct roster *ret,
                const char **ret_problem) {
    struct inquiry inquiry = {.arena = arena, .roster.own = -1};
    struct roster *roster = &inquiry.roster;
    int error = read_port(arena, request, &roster->port, ret_problem);
    if (error < 0 || (error = read_listed(arena, request, &inquiry.listed, ret_problem)) < 0)
        return error;
    const char *secret = NULL, *problem = NULL;
    inquiry.has_secret = secret_given(arena, &secret, &problem) == 0;
    inquiry.words = command_words(arena, request->command);
    bool found = ask_engines(&inquiry);
    find_own_place(arena, roster);
    if (found) {
        name_job(&inquiry);
        if (request->circle)
            draw_circle(arena, roster, request->circle);
        roster->secret = secret;
        settle_secret(&inquiry, problem);
    }
    *ret = *roster;
    return 0;
}
