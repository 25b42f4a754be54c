/* Every rank feeds the same samples to something that takes them for its own share. */
#include "analysis/rules/slowness.h"

static const double WATCH_SECONDS = 8;

/* Of different batches. */
enum { LEAST_MATCHES = 6 };
/* What an inquiry takes for sharded data; and how many samples that say nothing it will make up. */
enum { LEAST_DIFFERENCES = 3, MOST_APART = 18 };

RULE(profile, 140, rule_duplicate_data);
bool rule_duplicate_data(const struct scene *scene, struct diagnosis *ret) {
    const struct profile *profile = &scene->history->profile;
    /* The ranks of one host may be a tensor-parallel group, which shares its batch by design. */
    size_t count = profile->ranks.len;
    for (size_t i = 0; i < profile->ranks.len; i++)
        count += slowness_track(scene, &profile->ranks.at[i])->twins.len;
    if (profile->ranks.len < 2 || (int)count < scene->history->world)
        return false;
    bool inquiring = scene->history->inquiry.open;
    int matches = INT32_MAX, apart = 0;
    for (const struct rank_profile *rank = profile->ranks.at + 1;
         rank < profile->ranks.at + profile->ranks.len; rank++) {
        /* A rank caught between its counter and its batch differs by chance. */
        bool differs =
            rank->same <= rank->different && (!inquiring || rank->different >= LEAST_DIFFERENCES);
        if (!slowness_track(scene, rank)->in_group || differs)
            return false;
        apart = MAX(apart, MIN(rank->apart, MOST_APART));
        matches = MIN(matches, rank->same);
    }
    const struct feed *batch = NULL;
    FOR_EACH (feed, profile->ranks.at[1].habits.workload.feeds)
        batch = !batch || feed->elements > batch->elements ? feed : batch;
    /* One batch that never changes is a benchmark's, or is no batch. */
    if (!batch || (matches < 2 && inquiring && profile->steps > LEAST_MATCHES + apart))
        return false;

    *ret = slowness_begin(scene, matches >= LEAST_MATCHES, WATCH_SECONDS);
    FOR_EACH (rank, profile->ranks)
        blame(scene, slowness_track(scene, rank), ret);
    ret->finding.confidence = CONFIDENCE_HIGH;
    ret->finding.where = (struct place){batch->file, batch->line, batch->function, batch->text};
    name_cause(
        ret, CAUSE_DUPLICATE_DATA,
        say(scene, "all ranks train on the same samples, so %zu ranks do the work of 1", count));
    add_evidence(
        scene, ret,
        "In %d different steps, `%s`%s was the same on all ranks; %s takes it for each rank's "
        "own share of the batch.",
        matches, batch->expression, say_place(scene, &ret->finding.where), batch->consumer);
    ret->finding.fix =
        "give each rank its own samples: shard the data set by rank (DistributedSampler, "
        "dataset.shard, jax.process_index()), or add the rank to the seed that draws the batches.";
    return true;
}
