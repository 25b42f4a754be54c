/* Ranks that were launched as one job, and train without sharing anything. */
#include "analysis/rules/slowness.h"

static const double WATCH_SECONDS = 15;

/* Even a barrier in each step moves less than this for each. */
enum { LEAST_STEPS = 8, IDLE_BYTES = 16 };

static bool joined_jax(const struct process_track *track) {
    FOR_EACH (claim, track->claims)
        if (claim->source == RANK_FROM_JAX && claim->world > 1)
            return true;
    return false;
}

static bool is_only_a_task(const struct process_track *track) {
    FOR_EACH (claim, track->claims)
        if (claim->source != RANK_FROM_SLURM && claim->world > 1)
            return false;
    return true;
}

static bool holds_tpu(const struct scene *scene, int pid) {
    FOR_EACH (accelerator, scene->snapshot->hardware.accelerators)
        if (accelerator->kind == ACCELERATOR_TPU && int_list_has(&accelerator->holders, pid))
            return true;
    return false;
}

static bool trains_alone(const struct scene *scene, const struct rank_profile *rank) {
    const struct profile *profile = &scene->history->profile;
    const struct process_track *track = slowness_track(scene, rank);
    const struct workload *script = &rank->habits.workload;
    /* A TPU has links of its own, and needs no set-up to use them. */
    if (!track->ranked || !script->training_loop || !rank->measured || holds_tpu(scene, rank->pid))
        return false;
    if (rank->moved.count)
        return !rank->moved.opaque && !script->exchanges && track->in_group &&
               rank->moved.bytes <= (int64_t)IDLE_BYTES * profile->steps &&
               !rank->habits.accelerated;
    /* A batch script has Slurm's count of tasks too, and may use none of them. */
    if (profile->ranks.len == 1 && track->rank == 0 && is_only_a_task(track))
        return false;
    /* JAX connects only when it first needs to. */
    if (joined_jax(track))
        return !script->exchanges;
    /* A script that asks for its rank, and for nothing else, runs a sweep. */
    return track->in_group || script->parallel || (!script->reads_rank && profile->ranks.len > 1);
}

RULE(profile, 120, rule_not_distributed);
bool rule_not_distributed(const struct scene *scene, struct diagnosis *ret) {
    const struct profile *profile = &scene->history->profile;
    int world = scene->history->world;
    if (world < 2 || !profile->ranks.len || scene->snapshot->sockets_hidden ||
        scene->snapshot->depth == DEPTH_STEPS)
        return false;
    FOR_EACH (rank, profile->ranks)
        if (!trains_alone(scene, rank))
            return false;

    const struct rank_profile *first = profile->ranks.at;
    *ret = slowness_begin(scene, profile->steps >= LEAST_STEPS, WATCH_SECONDS);
    FOR_EACH (rank, profile->ranks)
        blame(scene, slowness_track(scene, rank), ret);
    name_cause(ret, CAUSE_NOT_DISTRIBUTED,
               say(scene, "each rank trains its own model, so %d ranks do the work of 1", world));
    if (slowness_track(scene, first)->in_group &&
        (first->moved.count || joined_jax(slowness_track(scene, first)))) {
        add_evidence(scene, ret,
                     "The ranks have joined one job, but no data has moved between them in %s of "
                     "training, and the training loop calls nothing that shares gradients.",
                     say_time(scene, ret->age));
        ret->finding.fix =
            "wrap the model in DistributedDataParallel or FSDP and call the wrapper, "
            "not its .module; in JAX, shard the batch over all of jax.devices().";
    } else {
        add_evidence(
            scene, ret,
            "The launcher's settings say that there are %d ranks, but after %s of training "
            "none is connected to another.",
            world, say_time(scene, ret->age));
        ret->finding.fix =
            "join the ranks before the model is built: jax.distributed.initialize(), or "
            "init_process_group() with the launcher's rank and world size, and "
            "DistributedDataParallel.";
    }
    return true;
}
