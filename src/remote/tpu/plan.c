#include "remote/tpu/plan.h"

#include "base/text.h"
#include "pod/mistakes/quote.h"
#include "pod/self.h"
#include "pod/tpu_slice.h"
#include "remote/routes.h"
#include "remote/tool.h"
#include "remote/tpu/look.h"
#include "remote/tpu/vigil.h"

#include <string.h>

static const char RUNS_ON_IT[] =
    "unstall runs on one of its hosts, and would be deleted with it. Launch from another machine";

int plan_open(struct arena *arena, const struct fleet_options *pod,
              const struct node_company *company, struct cloud *ret) {
    int error = cloud_open(arena, pod, company, ret);
    if (!error && (!pod->tpu_birth || !pod->zone || !pod->project))
        return cloud_fail(ret, -EINVAL, "TPU %s has not been checked for recreation", ret->name);
    return error;
}

static int refuse(struct cloud *cloud, const char *why) {
    return cloud_fail(cloud, -EPERM, "TPU %s cannot be recreated: %s", cloud->name, why);
}

int plan_make(struct cloud *cloud, const struct dossier *dossier, struct plan *ret) {
    struct arena *arena = cloud->arena;
    struct plan plan = {0};
    const char *queue = sight_queue(&dossier->sight);
    const char *refusal = order_make(arena, &dossier->sight, &plan.order);
    if (refusal)
        return refuse(cloud, refusal);
    plan.deletion = cloud_command(cloud, false, queue, "delete");
    WORDS_ADD(arena, &plan.deletion, queue ? "--force" : NULL);
    plan.creation = cloud_command(cloud, plan.order.alpha, queue, "create");
    words_add(arena, &plan.creation, plan.order.flags.at, plan.order.flags.len);
    WORDS_ADD(arena, &plan.creation,
              arena_printf(arena, "--metadata=" SIGHT_MARK "=%s",
                           *dossier->mark ? dossier->mark : "MARK"),
              order_metadata_flag(arena, &plan.order, dossier_path(cloud, ".metadata")));
    *ret = plan;
    return 0;
}

/* A container on a worker has other addresses, but may still know its slice. */
static bool runs_on(const struct cloud *cloud, const json_t *node) {
    struct tpu_slice slice = {0};
    if (!node)
        return false;
    (void)tpu_slice_find(cloud->arena, &slice);
    const json_t *endpoints = sight_at(node, "networkEndpoints");
    for (size_t i = 0; i < json_array_size(endpoints); i++) {
        const char *inner = sight_text(json_array_get(endpoints, i), "ipAddress");
        const char *outer = sight_text(json_array_get(endpoints, i), "accessConfig.externalIp");
        if ((inner && (self_has_address(inner, false) || string_list_has(&slice.hosts, inner))) ||
            (outer && self_has_address(outer, false)))
            return true;
    }
    return text_equal(slice.name, cloud->name);
}

int plan_admit(struct cloud *cloud, struct dossier *dossier, const struct sight *sight) {
    bool exists = sight->node || sight->queued;
    if (!exists && !sight_birth(&dossier->sight))
        return cloud_fail(cloud, -ENODEV,
                          "there is no TPU %s in zone %s of project %s. Check the name, --zone "
                          "and --project",
                          cloud->name, cloud->zone, cloud->project);
    struct node_status status = sight_status(cloud->arena, cloud->name, sight, &dossier->sight);
    if (status.fate == NODE_HALTED)
        return cloud_fail(cloud, -ENODEV, "%s, so it is not recreated", status.text);
    if (runs_on(cloud, sight->node))
        return refuse(cloud, RUNS_ON_IT);
    if (exists)
        dossier_renew(dossier, sight);
    struct plan plan;
    return plan_make(cloud, dossier, &plan);
}

/* One that never got as far as deleting is forgotten, since the node has been in use since for all
 * we know. So is one that somebody has finished by hand. */
static bool is_still_pending(const struct dossier *dossier, const struct sight *sight) {
    if (dossier->stage == DOSSIER_SEEN)
        return false;
    if (dossier->stage == DOSSIER_DELETING && sight_birth(sight) == sight_birth(&dossier->sight))
        return !sight->node || sight_is_going(sight);
    return (!sight->node && !sight->queued) || sight_has_mark(sight, dossier->mark);
}

/* With no node, a queued resource may stand for it; but not one left over from before ours. */
static int look_for_queue(struct cloud *cloud, const struct dossier *dossier, struct sight *ret) {
    unsigned ways = LOOK_WHOLE | (dossier->stage == DOSSIER_SEEN ? LOOK_AROUND : 0);
    int error = look(cloud, sight_queue(&dossier->sight), ways, ret);
    const char *found = sight_text(ret->queued, "createTime");
    const char *ours = sight_text(dossier->sight.node, "createTime");
    if (found && ours && !dossier->sight.queued && !ret->node && strcmp(found, ours) < 0)
        sight_release(ret);
    return error;
}

static void tell_of_gaps(struct cloud *cloud, const struct dossier *dossier,
                         const struct plan *plan) {
    SCOPED_BUF struct buf paths = {0};
    FOR_EACH (path, plan->order.unknown)
        buf_printf(&paths, "%s%s", paths.len ? ", " : "", *path);
    if (paths.len)
        vigil_say(cloud,
                  "TPU %s has fields that unstall does not know, and would not carry over: %s",
                  cloud->name, paths.data);
    if (dossier->sight.partial)
        vigil_say(cloud,
                  "`gcloud alpha` does not work here, so settings of TPU %s that only it shows, "
                  "such as autocheckpoint, would not be carried over",
                  cloud->name);
}

/* `sight` is that of the node alone, and is completed. The dossier is changed only in memory. */
static int survey(struct cloud *cloud, struct sight *sight, struct dossier *ret_dossier,
                  struct plan *ret_plan) {
    int error = dossier_load(cloud, ret_dossier);
    if (!error && !sight->node)
        error = look_for_queue(cloud, ret_dossier, sight);
    if (!error && !is_still_pending(ret_dossier, sight))
        error = plan_admit(cloud, ret_dossier, sight);
    else if (!error && runs_on(cloud, sight->node))
        error = refuse(cloud, RUNS_ON_IT);
    error = error ?: plan_make(cloud, ret_dossier, ret_plan);
    if (!error)
        tell_of_gaps(cloud, ret_dossier, ret_plan);
    return error;
}

static void pin(struct fleet_options *pod, const struct cloud *cloud,
                const struct dossier *dossier) {
    pod->zone = cloud->zone;
    pod->project = cloud->project;
    pod->tpu_birth = sight_birth(&dossier->sight);
}

const char *node_check_recreatable(struct arena *arena, struct fleet_options *pod,
                                   const struct node_company *company) {
    SCOPED_SIGHT struct sight sight = {0};
    SCOPED_DOSSIER struct dossier dossier = {0};
    struct cloud cloud;
    struct plan plan = {0};
    if (cloud_open(arena, pod, company, &cloud) ||
        look(&cloud, NULL, LOOK_PIN | LOOK_WHOLE, &sight))
        return cloud.problem;
    SCOPED_FD int lock = dossier_lock(&cloud);
    if (lock < 0 || survey(&cloud, &sight, &dossier, &plan) || dossier_save(&cloud, &dossier))
        return cloud.problem;
    pin(pod, &cloud, &dossier);
    return NULL;
}

const char *node_rehearse(struct arena *arena, struct fleet_options *pod,
                          const struct node_company *company, struct node_rehearsal *ret) {
    SCOPED_SIGHT struct sight sight = {0};
    SCOPED_DOSSIER struct dossier dossier = {0};
    struct cloud cloud;
    struct plan plan = {0};
    if (cloud_open(arena, pod, company, &cloud) ||
        look(&cloud, NULL, LOOK_PIN | LOOK_WHOLE, &sight) ||
        survey(&cloud, &sight, &dossier, &plan))
        return cloud.problem;
    pin(pod, &cloud, &dossier);
    bool pending = dossier.stage != DOSSIER_SEEN;
    *ret = (struct node_rehearsal){
        .status =
            sight_status(arena, cloud.name, &sight, pending ? &(struct sight){0} : &dossier.sight),
        .pending = pending};
    WORDS_ADD(arena, &ret->commands,
              dossier.stage == DOSSIER_CREATING ? NULL : quote_line(arena, &plan.deletion),
              quote_line(arena, &plan.creation));
    return NULL;
}

bool node_recreation_pending(struct arena *arena, const struct fleet_options *pod) {
    SCOPED_DOSSIER struct dossier dossier = {0};
    struct cloud cloud;
    return plan_open(arena, pod, NULL, &cloud) == 0 && dossier_load(&cloud, &dossier) == 0 &&
           dossier.stage != DOSSIER_SEEN && sight_birth(&dossier.sight) == pod->tpu_birth;
}
