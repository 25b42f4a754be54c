/* Work is never called stuck, but ranks that stand by for it waste their hardware. */
#include "analysis/rules/assembly.h"

#include <math.h>

static const double LONG_WAIT_SECONDS = 300;
/* A time-out is near in the last sixth of its length, within these bounds. */
static const double NOTICE_SHARE = 1.0 / 6, LEAST_NOTICE = 5, MOST_NOTICE = 60;
/* A wait that is younger may be a runtime's short nap between two looks. */
static const double LEAST_WAIT = 3;
/* torch's `default_pg_nccl_timeout`. */
static const double NCCL_SECONDS = 600;

/* A time-out that is running. */
struct fuse {
    const struct node *waiter;
    double length, left;
    const char *setting;
    bool assumed; /* It is the default, and the program may have set another. */
};

static void keep_shorter(struct fuse *shortest, struct fuse fuse) {
    if (fuse.length - fuse.left >= LEAST_WAIT && (!shortest->waiter || fuse.left < shortest->left))
        *shortest = fuse;
}

/* A wait is first seen a sample or two after it began. */
static double round_to(double known, double estimate) {
    return fabs(known - estimate) <= LEAST_NOTICE && known > 0 ? known : estimate;
}

/* With no back-end named, torch takes NCCL for what is on a GPU. */
static bool uses_nccl(const struct scene *scene, const struct joiner *joiner) {
    const char *backend = joiner->beliefs.backend;
    if (backend && !text_equal(backend, "undefined"))
        return text_has(backend, "nccl");
    FOR_EACH (device, scene->snapshot->hardware.accelerators)
        if (device->kind != ACCELERATOR_TPU && int_list_has(&device->holders, joiner->pid))
            return true;
    return false;
}

/* Gloo's thread sleeps until the very deadline, whichever group's that is. NCCL's is out of sight,
 * and known only for the default group. */
static void find_collective_fuse(const struct scene *scene, const struct chain *chain,
                                 struct fuse *shortest) {
    const struct node *end = chain->end;
    const struct joiner *joiner = startup_joiner(scene->history, end->process->pid);
    const char *setting = end->target.ranks.len && !end->point_to_point
                              ? "`timeout` in new_group"
                              : "`timeout` in init_process_group";
    if (!joiner || !text_equal(joiner->beliefs.framework, "torch"))
        return;
    double length = joiner->beliefs.timeout, waited = scene_still(scene, chain);
    bool in_gloo = false;
    FOR_EACH (node, scene->graph.nodes) {
        const struct call *call = &node->thread->call;
        if (node->process == end->process && node->reading.native & DOING(ACT_TRANSPORT) &&
            call->kind == CALL_FUTEX && call->deadline && !node->track->ran) {
            keep_shorter(shortest, (struct fuse){end, round_to(length, waited + call->left),
                                                 call->left, setting, false});
            in_gloo = true;
        }
    }
    /* NCCL's calls return at once, and the wait comes where the result is needed. */
    bool in_default_group = (end->operation || end->kind == WAIT_DEVICE) && !end->target.ranks.len;
    double limit = length > 0 ? length : NCCL_SECONDS;
    if (!in_gloo && in_default_group && uses_nccl(scene, joiner) && limit > waited)
        keep_shorter(shortest, (struct fuse){end, limit, limit - waited, setting, length <= 0});
}

static const struct node *find_joining_fuse(const struct scene *scene, struct fuse *shortest) {
    struct assembly assembly;
    if (!assembly_gather(scene, &assembly) || !assembly.late)
        return NULL;
    FOR_EACH (party, assembly.parties) {
        const struct beliefs *beliefs = (*party)->beliefs;
        double waited = scene->history->now - (*party)->joiner->since;
        if (beliefs->joining && beliefs->timeout && beliefs->timeout_name)
            keep_shorter(shortest,
                         (struct fuse){(*party)->node, beliefs->timeout, beliefs->timeout - waited,
                                       beliefs->timeout_name, false});
    }
    return shortest->waiter ? assembly.late : NULL;
}

static bool is_near(const struct fuse *fuse) {
    return fuse->left <= MIN(MAX(NOTICE_SHARE * fuse->length, LEAST_NOTICE), MOST_NOTICE);
}

/* A sleep's end is known, so it is either harmless or fatal from the start. */
static bool is_too_late(const struct fuse *fuse, const struct node *worker) {
    if (worker->kind == WAIT_SLEEP && worker->thread->call.deadline)
        return worker->thread->call.left > fuse->left && fuse->left > 0 &&
               (!fuse->assumed || is_near(fuse));
    return is_near(fuse);
}

static bool is_waited_for(const struct fuse *fuse, const struct chain *chain) {
    const int_list *ranks = &fuse->waiter->target.ranks;
    return chain_excused(chain) && chain->start->owner != fuse->waiter->owner &&
           (!ranks->len || int_list_has(ranks, chain->start->owner->rank));
}

static bool find_time_out(const struct scene *scene, struct diagnosis *ret) {
    struct fuse fuse = {0};
    const struct node *worker = find_joining_fuse(scene, &fuse);
    const struct frame *line = worker ? worker->reading.user : NULL;
    FOR_EACH (chain, scene->chains)
        if (!worker && chain_waits_for_peers(chain))
            find_collective_fuse(scene, chain, &fuse);
    FOR_EACH (chain, scene->chains) {
        const struct joiner *joiner = startup_joiner(scene->history, chain->start->process->pid);
        if (!fuse.waiter || !scene->ranked || !is_waited_for(&fuse, chain) ||
            (joiner && joiner->beliefs.joining))
            continue;
        if (!is_too_late(&fuse, chain->end)) {
            /* This may be the only one that it waits for. */
            if (!is_near(&fuse))
                return false;
            continue;
        }
        if (!ret->finding.pids.len) {
            worker = chain->end;
            line = chain_user_frame(chain);
        }
        blame(scene, chain->culprit, ret);
    }
    if (!worker || !is_too_late(&fuse, worker))
        return false;
    if (!ret->finding.pids.len)
        blame(scene, worker->owner, ret);
    const char *who = ret->finding.ranks.len ? ranks_text(scene->arena, &ret->finding.ranks)
                                             : say_node(scene, worker);
    ret->age = fuse.length - fuse.left;
    ret->finding.where = place_of(line);
    name_cause(
        ret, CAUSE_STRAGGLER,
        say(scene, "a time-out will end the job %s, while it waits for %s%s",
            fuse.left >= 1 ? say(scene, "in %s", say_time(scene, fuse.left)) : "at any moment", who,
            fuse.assumed ? ", unless you have raised it" : ""));
    add_evidence(scene, ret, "It is not stuck: %s %s%s.", say_node(scene, worker),
                 say_wait(scene, worker), say_at(scene, line));
    add_evidence(scene, ret, "%s has waited for %s%s, and %s after about %s.",
                 say_process(scene, fuse.waiter->owner), say_time(scene, ret->age),
                 say_at(scene, fuse.waiter->reading.user),
                 fuse.assumed ? "by default gives up" : "gives up", say_time(scene, fuse.length));
    ret->finding.fix =
        say(scene, "raise %s, or have %s do that work before the launch.", fuse.setting, who);
    return true;
}

static bool find_long_wait(const struct scene *scene, struct diagnosis *ret) {
    double waited = INFINITY;
    const struct chain *worker = NULL;
    FOR_EACH (chain, scene->chains) {
        if (chain_waits_for_peers(chain)) {
            waited = MIN(waited, scene_still(scene, chain));
        } else if (chain_excused(chain)) {
            worker = worker ? worker : chain;
            blame(scene, chain->culprit, ret);
        }
    }
    /* A few ranks that wait for many are servers, or an idle stage of a pipeline. */
    if (!worker || scene->waiters.len < ret->finding.ranks.len || !scene->waiters.len ||
        waited < LONG_WAIT_SECONDS)
        return false;
    const char *who = ranks_text(scene->arena, &ret->finding.ranks);
    ret->age = waited;
    ret->finding.where = place_of(chain_user_frame(worker));
    name_cause(ret, CAUSE_STRAGGLER,
               say(scene, "the others have waited %s for %s", say_time(scene, waited), who));
    add_evidence(scene, ret, "It is not stuck: %s %s%s.", say_node(scene, worker->end),
                 say_wait(scene, worker->end), say_at(scene, chain_user_frame(worker)));
    ret->finding.fix =
        say(scene, "if that is meant to take so long, do it before the launch or share it among "
                   "the ranks, and see that the collective's time-out is longer still.");
    return true;
}

RULE(waste, 140, rule_long_wait);
bool rule_long_wait(const struct scene *scene, struct diagnosis *ret) {
    const struct diagnosis slow = {
        .state = STATE_SLOW, .finding.confidence = CONFIDENCE_MEDIUM, .proof = true};
    *ret = slow;
    if (find_time_out(scene, ret))
        return true;
    *ret = slow;
    return find_long_wait(scene, ret);
}
