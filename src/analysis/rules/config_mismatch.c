/* The ranks do not agree on who they are, how many, or where and how they meet. */
#include "analysis/rules/assembly.h"

/* What one party believes, to follow "has"; NULL if that is unknown. */
typedef const char *tenet(const struct assembly *assembly, const struct party *party);

static const char *its_size(const struct assembly *assembly, const struct party *party) {
    if (!party->world)
        return NULL;
    return assembly->part == PART_AGENT ? say(assembly->scene, "--nnodes %d", party->world)
                                        : say(assembly->scene, "a world size of %d", party->world);
}

static const char *its_meeting(const struct assembly *assembly, const struct party *party) {
    const struct beliefs *beliefs = party->beliefs;
    return beliefs->file   ? say(assembly->scene, "the file %s", beliefs->file)
           : beliefs->port ? say(assembly->scene, "port %d", beliefs->port)
                           : NULL;
}

static const char *its_id(const struct assembly *assembly, const struct party *party) {
    return party->beliefs->id ? say(assembly->scene, "the rendezvous id `%s`", party->beliefs->id)
                              : NULL;
}

/* "cpu:gloo,cuda:nccl", and none at all, can work with either. */
static const char *its_backend(const struct assembly *assembly, const struct party *party) {
    const char *backend = party->beliefs->backend;
    return !backend || text_has(backend, ":") || text_equal(backend, "undefined")
               ? NULL
               : say(assembly->scene, "the back-end %s", backend);
}

static const struct subject {
    tenet *of;
    const char *name;
} subjects[] = {
    {its_meeting, "where to meet"},
    {its_size, "the size of the job"},
    {its_backend, "the back-end"},
    {its_id, "the rendezvous id"},
};

/* On a tie the size that fits their number wins, and then the leader's belief. */
static const char *find_majority(const struct assembly *assembly, const char **beliefs) {
    const char *majority = NULL;
    size_t best = 0, count = assembly->parties.len;
    for (size_t i = 0; i < count; i++) {
        const struct party *party = assembly->parties.at[i];
        size_t votes = 2 * (size_t)((size_t)party->world == parties_count(&assembly->parties)) +
                       (party == assembly->leader);
        for (size_t j = 0; j < count; j++)
            if (text_equal(beliefs[i], beliefs[j]))
                votes += 4 * (1 + assembly->parties.at[j]->node->owner->twins.len);
        if (beliefs[i] && votes > best) {
            best = votes;
            majority = beliefs[i];
        }
    }
    return majority;
}

/* Who is in the minority may change while others are still to come. */
static void mark_disagreement(const struct assembly *assembly, struct diagnosis *diagnosis) {
    diagnosis->finding.confidence = CONFIDENCE_HIGH;
    diagnosis->due = assembly->late ? assembly->scene->brief : PROOF_SECONDS;
}

static bool check_subject(const struct assembly *assembly, const struct subject *subject,
                          struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    const char **beliefs = ARENA_ARRAY(scene->arena, const char *, assembly->parties.len);
    for (size_t i = 0; i < assembly->parties.len; i++)
        beliefs[i] = subject->of(assembly, assembly->parties.at[i]);
    const char *majority = find_majority(assembly, beliefs);
    party_list most = {0}, few = {0};
    for (size_t i = 0; i < assembly->parties.len; i++) {
        party_list *side = text_equal(beliefs[i], majority) ? &most : &few;
        if (beliefs[i])
            *LIST_PUSH(scene->arena, *side) = assembly->parties.at[i];
    }
    if (!few.len)
        return false;
    const char *who = say_parties(assembly, &few);
    name_cause(diagnosis, CAUSE_CONFIG_MISMATCH,
               say(scene, "%s %s with the others on %s", who,
                   few.len > 1 ? "disagree" : "disagrees", subject->name));
    enum { MOST_QUOTED = 4 };
    for (size_t i = 0; i < MIN(few.len, (size_t)MOST_QUOTED); i++)
        add_evidence(scene, diagnosis, "%s has %s.", say_party(assembly, few.at[i]),
                     subject->of(assembly, few.at[i]));
    add_evidence(scene, diagnosis, "%s %s %s.", say_parties(assembly, &most),
                 most.len > 1 ? "have" : "has", majority);
    diagnosis->finding.fix =
        say(scene, "start %s with %s too: it must be the same everywhere.", who, majority);
    blame_parties(assembly, &few, diagnosis);
    mark_disagreement(assembly, diagnosis);
    return true;
}

/* Two jobs in two containers may both meet at localhost. */
static bool are_twins(const struct assembly *assembly, const struct party *a,
                      const struct party *b) {
    bool same_place =
        (a->beliefs->port && b->beliefs->port) || (a->beliefs->file && b->beliefs->file);
    return a->rank >= 0 && a->rank == b->rank && same_place &&
           (a->beliefs->joining || b->beliefs->joining) &&
           (a->beliefs->space == b->beliefs->space || !party_is_confined(assembly, a));
}

static bool check_numbers(const struct assembly *assembly, struct diagnosis *diagnosis) {
    const struct scene *scene = assembly->scene;
    FOR_EACH (party, assembly->parties) {
        party_list same = {0};
        FOR_EACH (other, assembly->parties)
            if (other == party || are_twins(assembly, *party, *other))
                *LIST_PUSH(scene->arena, same) = *other;
        const char *who = say_party(assembly, *party);
        if (same.len > 1) {
            name_cause(diagnosis, CAUSE_CONFIG_MISMATCH,
                       say(scene, "%zu processes each believe that they are %s", same.len, who));
            add_evidence(scene, diagnosis, "Processes %s and %s have both come to %s as %s.",
                         say_pid(scene, same.at[0]->node->process->pid),
                         say_pid(scene, same.at[1]->node->process->pid),
                         say_meeting(scene, (*party)->beliefs), who);
        } else if ((*party)->world && (*party)->rank >= (*party)->world && assembly->leader) {
            name_cause(diagnosis, CAUSE_CONFIG_MISMATCH,
                       say(scene, "there can be no %s in a job of %d", who, (*party)->world));
            add_evidence(scene, diagnosis, "Process %s has come to %s as %s.",
                         say_pid(scene, (*party)->node->process->pid),
                         say_meeting(scene, (*party)->beliefs), who);
        } else {
            continue;
        }
        diagnosis->finding.fix =
            say(scene, "give each %s a number of its own, from 0 to %d%s.",
                assembly->part == PART_AGENT ? "node (--node-rank)" : "process",
                MAX((*party)->world, (int)assembly->parties.len) - 1,
                assembly->part == PART_AGENT ? "" : "; a local rank is not enough");
        blame_parties(assembly, &same, diagnosis);
        diagnosis->finding.confidence = CONFIDENCE_HIGH;
        diagnosis->due = PROOF_SECONDS;
        return true;
    }
    return false;
}

RULE(assembly, 120, check_agreement);
bool check_agreement(const struct assembly *assembly, struct diagnosis *diagnosis) {
    if (assembly->part == PART_CLIENT)
        return false;
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        if (check_subject(assembly, &subjects[i], diagnosis))
            return true;
    return check_numbers(assembly, diagnosis);
}

/* By the most trusted source, down to a number on the command line. */
static int claimed_rank(const struct process_track *process) {
    const struct claim *best = NULL;
    FOR_EACH (claim, process->claims)
        if (claim->source != RANK_FROM_BIRTH_ORDER && (!best || claim->source < best->source))
            best = claim;
    return best && !process->launcher && !process->worker ? best->rank : -1;
}

int duplicate_rank(const struct history *history) {
    FOR_EACH (dead, history->processes) {
        int rank = dead->exited || dead->raised ? claimed_rank(dead) : -1;
        FOR_EACH (other, history->processes)
            if (rank >= 0 && other != dead && other->parent == dead->parent &&
                claimed_rank(other) == rank)
                return rank;
    }
    return -1;
}
