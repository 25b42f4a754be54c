/* The cloud's metadata service, Slurm, gcloud, kubectl and ssh. */
#include "hooks/requeue.h"
#include "probe/preemption.h"
#include "remote/reasons.h"
#include "remote/routes.h"
#include "remote/tpu/complaint.h"
#include "remote/tpu/order.h"
#include "system/parsers.h"
#include "world.h"

#include <string.h>

bool run_metadata(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    struct outlook outlook = {0};
    preemption_ask(&arena, &outlook);
    require_clean(outlook.announcement);
    return outlook.announcement != NULL;
}

void sow_metadata(void) {
    // clang-format off
    seed_text(ENTRY("$GCE_METADATA_IP", "127.0.0.1")
              ENTRY("stream", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nFALSE")
              ENTRY("stream", "HTTP/1.0 200 OK\r\n\r\nNONE\n")
              ENTRY("stream", "HTTP/1.0 200 OK\r\n\r\n{\"maintenanceStatus\":\"PENDING\","
                              "\"windowStartTime\":\"2025-03-01T12:00:00Z\"}"));
    // clang-format on
}

static size_t count_routes(routes_finder *find) {
    static const struct fleet_options pod = {.tpu = "t", .slurm = "7", .kube = "a=b"};
    SCOPED_ARENA struct arena arena = {0};
    struct routes routes = {.wake_fd = -1};
    return find(&arena, &pod, &routes, &(const char *){""}) == 0 ? routes.list.len : 0;
}

bool run_slurm(const char *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open(bytes, size);
    const char *broken = "n1";
    if (getenv("SLURM_JOB_ID"))
        return !requeue_ask(&arena, &(string_list){&broken, 1, 1});
    return count_routes(size && *bytes == 'g' ? routes_by_gcloud : routes_by_srun) > 0;
}

void sow_slurm(void) {
    SCOPED_BUF struct buf gcloud = {0};
    // clang-format off
    SEED_TEXTS(ENTRY("$SLURM_JOB_ID", "7")
               ENTRY("output", "JobId=7 JobName=a\n Requeue=1 BatchFlag=1 NodeList=n[1-2] "
                               "ReqNodeList=n2 ExcNodeList=(null) Partition=p NumNodes=2\n\n")
               ENTRY("output", "NodeName=n1 NodeAddr=10.0.0.1\n\nNodeName=n2\n\n")
               ENTRY("output", "PartitionName=p TotalNodes=3\n") ENTRY("output", "")
               ENTRY("output", ""),
               ENTRY("output", "7 RUNNING n[1-2]\n"));
    // clang-format on
    buf_puts(&gcloud, "g" ENTRY("output", "{\"networkEndpoints\":[{\"ipAddress\":\"127.0.0.1\"}"));
    for (int i = 2; i < 12; i++)
        buf_printf(&gcloud, ",{\"ipAddress\":\"127.0.0.%d\"}", i);
    buf_puts(&gcloud, "]}" ENTRY("output", "") ENTRY("output", ""));
    for (int i = 1; i < 12; i++)
        buf_printf(&gcloud, "/usr/bin/ssh -t -i key -o A=b u@127.0.0.%d -- exit %d\n", i, i);
    seed_buf(&gcloud);
}

/* One object as a TPU's description, its queued resource's, and a list of pods. */
bool run_pod_json(const char *text, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_WORLD struct world *world = world_open("", 0);
    json_auto_t *json = json_loads(text, 0, NULL);
    json_t *queued = json_object_get(json, "queued");
    const struct sight sight = {json_is_object(json) ? json : NULL,
                                json_is_object(queued) ? queued : NULL, false};
    require_clean(sight_status(&arena, "t", &sight, &sight).text);
    sight_status(&arena, "t", &(struct sight){.queued = sight.queued}, &sight);
    sight_failure(&arena, &sight);
    sight_birth(&sight);
    bool ordered = sight.node && !order_make(&arena, &sight, &(struct order){0});
    world_add(world, "output", (struct slice){text, size});
    world_add(world, "output", (struct slice){text, size});
    return count_routes(routes_by_kubectl) + count_routes(routes_by_gcloud) > 0 && ordered;
}

/* The tests write an object's members, in single quotes. */
static bool seed_members(const void *bytes, size_t size) {
    SCOPED_ARENA struct arena arena = {0};
    char *text =
        arena_printf(&arena, "{\"acceleratorType\":\"v3-8\",\"runtimeVersion\":\"r\",%.*s}",
                     (int)size, (const char *)bytes);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    json_auto_t *json = json_loads(text, 0, NULL);
    return !json || seed_text(text);
}

void sow_pod_json(void) {
    static const char members[] =
        "'state':'READY','health':'HEALTHY','networkEndpoints':[{'ipAddress':'127.0.0.1'}],"
        "'queued':{'name':'p/queuedResources/q','state':{'state':'FAILED'},"
        "'tpu':{'nodeSpec':[{'nodeId':'n'}]}},"
        "'items':[{'metadata':{'name':'w-0','creationTimestamp':'1',"
        "'labels':{'batch.kubernetes.io/job-completion-index':'0'}},'status':{'phase':'Pending',"
        "'containerStatuses':[{'state':{'waiting':{'reason':'r'}}}],'conditions':[{}]}}]";
    seed_members(members, strlen(members));
    literals_of("tests/unit/test_tpu_order.c", seed_members);
}

bool run_complaint(const char *text, size_t size) {
    static const char *const tools[] = {"ssh", "gcloud", "srun", "kubectl"};
    SCOPED_ARENA struct arena arena = {0};
    require_clean(reason_of(&arena, tools[size % COUNT_OF(tools)], 255, text).text);
    require_clean(complaint_words(&arena, text));
    reason_is_final(text);
    return complaint_kind(text) != -EIO;
}

void sow_complaint(void) {
    literals_of("tests/unit/test_tpu_order.c", seed);
    literals_of("src/remote/reasons.c", seed);
}
