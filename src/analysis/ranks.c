#include "analysis/ranks.h"

#include <math.h>

/* Ranks are started within this long of each other. */
static const double LAUNCH_SECONDS = 5;

struct candidate {
    struct process_track *process;
    int rank;
};

struct numbering {
    LIST(struct candidate) candidates;
    size_t count; /* With the ranks that have exited. */
    int world;
};

static const struct claim *claim_from(const struct process_track *process,
                                      enum rank_source source) {
    if (!process || process->launcher)
        return NULL;
    /* Any process may have a number on its command line, or be somebody's second child. */
    if (source == RANK_FROM_BIRTH_ORDER && !process->in_group)
        return NULL;
    if (source >= RANK_FROM_VARIABLE && process->worker)
        return NULL;
    return track_claim(process, source);
}

static const struct process_track *parent_of(const struct history *history,
                                             const struct process_track *process) {
    const struct process_track *parent = history_process(history, process->parent);
    return parent && parent != process && parent->born <= process->born + 1 ? parent : NULL;
}

static bool has_unlike_sibling(const struct history *history, const struct process_track *process,
                               const struct claim *claim) {
    FOR_EACH (other, history->processes) {
        const struct claim *theirs =
            other->parent == process->parent ? claim_from(other, claim->source) : NULL;
        if (theirs && theirs->rank != claim->rank)
            return true;
    }
    return false;
}

/* The topmost process with a claim stands for all that inherit it. */
static bool inherits(const struct history *history, const struct process_track *process,
                     const struct claim *claim) {
    const struct process_track *parent = parent_of(history, process);
    const struct claim *above = claim_from(parent, claim->source);
    if (!above || above->rank != claim->rank)
        return false;
    /* The parent is only a wrapper script, or its `rank` is left over from the loop that started
     * the ranks. */
    bool wrapped = process->in_group && !parent->in_group && !process->worker;
    return !wrapped &&
           !(claim->source == RANK_FROM_VARIABLE && has_unlike_sibling(history, process, claim));
}

static bool descends(const struct history *history, const struct process_track *process,
                     const struct process_track *ancestor) {
    for (size_t steps = 0; process && steps < history->processes.len; steps++)
        if ((process = parent_of(history, process)) == ancestor)
            return true;
    return false;
}

/* Of two with one number, the inner one is the rank: launchers nest. Of unrelated ones, the older
 * is, and the other an orphan of its. False if that makes the source unbelievable. */
static bool add_candidate(struct arena *arena, const struct history *history,
                          struct numbering *numbering, struct process_track *process,
                          const struct claim *claim) {
    FOR_EACH (other, numbering->candidates) {
        if (other->rank != claim->rank)
            continue;
        if (descends(history, process, other->process))
            other->process = process;
        return claim->source < RANK_FROM_VARIABLE || other->process == process;
    }
    *LIST_PUSH(arena, numbering->candidates) = (struct candidate){process, claim->rank};
    numbering->world = MAX(numbering->world, claim->world);
    return true;
}

static const struct candidate *candidate_for(const struct numbering *numbering,
                                             const struct process_track *process) {
    FOR_EACH (candidate, numbering->candidates)
        if (candidate->process == process)
            return candidate;
    return NULL;
}

/* A rank that died before we came may linger as a zombie, which can make no claim. If its live
 * siblings are numbered in order of birth around it, that order gives its number too. */
static void add_zombies(struct arena *arena, const struct history *history,
                        struct numbering *numbering, int_list *numbers) {
    if (!numbering->candidates.len ||
        (numbering->world && numbers->len >= (size_t)numbering->world))
        return;
    const struct process_track *first = numbering->candidates.at[0].process;
    LIST(struct candidate) zombies = {0};
    int position = 0;
    FOR_EACH (process, history->processes) {
        const struct candidate *live = candidate_for(numbering, process);
        bool zombie = process->exited && process->born < history->began && !process->claims.len &&
                      !process->last_seen && process->parent == first->parent &&
                      fabs(process->born - first->born) < LAUNCH_SECONDS;
        if (live && (live->rank != position || process->parent != first->parent))
            return;
        if (zombie)
            *LIST_PUSH(arena, zombies) = (struct candidate){process, position};
        position += live || zombie;
    }
    FOR_EACH (zombie, zombies) {
        *LIST_PUSH(arena, numbering->candidates) = *zombie;
        int_list_add(arena, numbers, zombie->rank);
    }
}

static struct numbering number_from(struct arena *arena, const struct history *history,
                                    enum rank_source source) {
    struct numbering numbering = {0};
    int_list numbers = {0};
    FOR_EACH (process, history->processes) {
        const struct claim *claim = claim_from(process, source);
        if (!claim || (process->exited && !process->ranked) || inherits(history, process, claim))
            continue;
        int_list_add(arena, &numbers, claim->rank);
        if (!process->exited && !add_candidate(arena, history, &numbering, process, claim))
            return (struct numbering){0};
    }
    add_zombies(arena, history, &numbering, &numbers);
    bool guess = source == RANK_FROM_VARIABLE || source >= RANK_FROM_ARGUMENT;
    /* Ranks count from 0 without large gaps; ports, seeds and LoRA ranks do not. */
    if (guess && (numbers.len < 2 || (size_t)numbers.at[numbers.len - 1] >= 2 * numbers.len))
        return (struct numbering){0};
    /* Inside an allocation, every shell and build has the number 0. */
    if (source == RANK_FROM_SLURM && numbers.len < 2 && numbering.world < 2)
        return (struct numbering){0};
    numbering.count = numbers.len;
    return numbering;
}

void ranks_assign(struct history *history) {
    SCOPED_ARENA struct arena scratch = {0};
    struct numbering best = {0};
    for (enum rank_source source = 0; source < RANK_SOURCES; source++) {
        struct numbering numbering = number_from(&scratch, history, source);
        /* A rank's own helpers may outnumber the ranks, so a guess never overrules a launcher that
         * has started several. */
        bool overruled =
            source >= RANK_FROM_VARIABLE && best.world > 1 && best.count >= (size_t)best.world;
        if (numbering.count > best.count && !overruled)
            best = numbering;
    }
    FOR_EACH (process, history->processes)
        if (!process->exited)
            process->ranked = false;
    FOR_EACH (candidate, best.candidates) {
        candidate->process->ranked = true;
        candidate->process->principal |= candidate->process->exited != 0;
        candidate->process->rank = candidate->rank;
    }
    if (best.candidates.len)
        history->world = best.world;
}
