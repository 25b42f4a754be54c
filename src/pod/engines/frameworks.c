/* Where no scheduler tells of the other hosts, what the framework has been told does. */
#include "base/text.h"
#include "model/network.h"
#include "pod/command.h"
#include "pod/engines/engine.h"
#include "pod/host_list.h"
#include "pod/self.h"
#include "pod/tpu_slice.h"

#include <jansson.h>
#include <limits.h>
#include <string.h>

bool engine_tpu(struct inquiry *inquiry) {
    struct tpu_slice slice;
    /* That is how a job keeps to one host of a slice. */
    if (text_equal(getenv("TPU_PROCESS_BOUNDS"), "1,1,1") ||
        tpu_slice_find(inquiry->arena, &slice) < 0 || (slice.hosts.len < 2 && !slice.coordinator))
        return false;
    struct roster *roster = &inquiry->roster;
    roster->engine = "Cloud TPU";
    if (slice.coordinator) {
        host_names_add(inquiry->arena, &roster->hosts, slice.coordinator);
        roster->agents = (int)MIN((int64_t)slice.hosts.len * slice.slices, INT_MAX);
    } else {
        roster->hosts = slice.hosts;
        roster->complete = true;
        roster->own = slice.own;
        roster->agents = (int)slice.hosts.len;
    }
    inquiry->how = arena_printf(inquiry->arena,
                                "This TPU has %d workers, and a job that uses it hangs unless it "
                                "is started on all. `unstall launch --tpu %s` does that; or set "
                                "UNSTALL_TOKEN to the same random text on each.",
                                roster->agents, host_name_valid(slice.name) ? slice.name : "NAME");
    return true;
}

bool engine_tensorflow(struct inquiry *inquiry) {
    static const char *const kinds[] = {"chief", "master", "worker", "ps"};
    struct arena *arena = inquiry->arena;
    const char *text = variable_text("TF_CONFIG");
    json_auto_t *root = text ? json_loads(text, 0, NULL) : NULL;
    const json_t *cluster = json_object_get(root, "cluster"), *own = json_object_get(root, "task"),
                 *index = json_object_get(own, "index");
    int64_t number = json_integer_value(index);
    (void)text_to_int(json_string_value(index), &number);

    string_list tasks = {0};
    size_t place = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const json_t *group = json_object_get(cluster, kinds[i]);
        for (size_t k = 0; k < json_array_size(group); k++) {
            const char *host =
                endpoint_parse(arena, json_string_value(json_array_get(group, k))).host;
            if (!host)
                return false;
            if (text_equal(json_string_value(json_object_get(own, "type")), kinds[i]) &&
                number == (int64_t)k)
                place = tasks.len;
            *LIST_PUSH(arena, tasks) = name_is_loopback(host) ? THIS_HOST_ONLY : host;
        }
    }
    /* An evaluator, which is in none of those groups, trains with nobody. */
    if (tasks.len < 2 || place == SIZE_MAX)
        return false;

    struct roster *roster = &inquiry->roster;
    for (size_t i = 0; i < tasks.len; i++) {
        host_names_add(arena, &roster->hosts, tasks.at[i]);
        roster->task += i < place && text_equal(tasks.at[i], tasks.at[place]);
    }
    roster->engine = "TF_CONFIG";
    roster->complete = true;
    roster->agents = (int)tasks.len;
    inquiry->doubtful = roster->hosts.len == 1;
    return true;
}

/* torchrun has started this agent, as one of its ranks. */
static bool under_torchrun(struct inquiry *inquiry, const char *coordinator) {
    int world = variable_number("WORLD_SIZE", 0);
    if (!variable_text("TORCHELASTIC_RUN_ID") || world < 2)
        return false;
    struct roster *roster = &inquiry->roster;
    roster->engine = "torchrun";
    roster->complete = variable_number("LOCAL_WORLD_SIZE", 0) == world;
    host_names_add(inquiry->arena, &roster->hosts, roster->complete ? THIS_HOST_ONLY : coordinator);
    inquiry->home = roster->complete ? HOME_MAKE : HOME_IF_THERE;
    return true;
}

/* `for ...; do python train.py & done; wait` */
static bool starts_several(const string_list *words) {
    return string_list_has(words, "wait");
}

bool engine_coordinator(struct inquiry *inquiry) {
    struct arena *arena = inquiry->arena;
    const string_list *words = &inquiry->words;
    const char *address = command_setting(words, "coordinator"),
               *coordinator = endpoint_parse(arena, address).host,
               *launcher = command_launcher(words), *count = command_setting(words, "nodes");
    if (under_torchrun(inquiry, coordinator))
        return true;

    /* The coordinator's own host may call it localhost, or leave it to a launcher's default. */
    bool local = coordinator ? name_is_loopback(coordinator) : launcher && !address;
    int nodes = command_count(count), world = command_count(command_setting(words, "world"));
    if (nodes < 2) {
        if (nodes == 1 || world == 1 || launcher || !coordinator ||
            (local && (!world || starts_several(words))))
            return false;
        inquiry->doubtful = local || (!world && text_equal(address, getenv("MASTER_ADDR")));
    }
    struct roster *roster = &inquiry->roster;
    roster->engine = launcher ? launcher : "the coordinator's address";
    roster->agents = nodes > 1 && !strchr(count, ':') ? nodes : 0;
    /* They can meet at the first pod even if the coordinator's address is what is wrong. */
    const char *pod = kubernetes_first_pod(arena);
    if (!pod || (coordinator && !local && !text_starts(pod, coordinator)))
        host_names_add(arena, &roster->hosts, local ? "localhost" : coordinator);
    host_names_add(arena, &roster->hosts, pod);
    return true;
}
