/* Ranks that wait for each other, in operations that can never meet. */
#include "analysis/rules/rule.h"

#include "analysis/order.h"
#include "analysis/rules/counts.h"
#include "base/hash.h"

#include <math.h>

struct waiter {
    const struct chain *chain;
    int rank;
    struct stand stand;
    bool deadlocked, involved;
    uint64_t key; /* Equal for those that count as being in the same operation. */
};

typedef LIST(struct waiter) waiter_list;

enum likeness { SAME_COUNTS, SAME_OPERATION, SAME_LINE, SAME_STEP, LIKENESSES };

/* Whether `waiter` needs that rank, as far as is known. */
static bool needs(const struct waiter *waiter, const struct chain *other) {
    const int_list *partners = &waiter->chain->end->target.ranks;
    const struct process_track *owner = other->start->owner;
    return (owner->rank != waiter->rank || owner->twins.len) &&
           (!partners->len || int_list_has(partners, owner->rank) ||
            int_lists_meet(partners, &owner->twins));
}

static const struct waiter *find_waiter(const waiter_list *waiters, int rank) {
    FOR_EACH (waiter, *waiters)
        if (waiter->rank == rank)
            return waiter;
    return NULL;
}

static bool could_be_helped(const struct scene *scene, const waiter_list *waiters,
                            const struct waiter *waiter) {
    const int_list *partners = &waiter->chain->end->target.ranks;
    if (!partners->len && scene->peers_unseen)
        return true;
    for (size_t i = 0; i < partners->len && (int)scene->live != scene->history->world; i++)
        if (!scene_rank(scene, partners->at[i]))
            return true;
    FOR_EACH (chain, scene->chains) {
        const struct waiter *other = find_waiter(waiters, chain->start->owner->rank);
        if (needs(waiter, chain) && !(other && other->deadlocked))
            return true;
    }
    return false;
}

/* One that the others wait for, and that itself waits for nothing but its device, has the device to
 * thank. Without the device's word, RAS's counts cannot tell that from a send or receive. */
static bool waits_for_device_alone(const struct scene *scene, const struct chain *chain,
                                   const struct stand *stand) {
    return chain->end->kind == WAIT_DEVICE && stand->kind == STAND_FREE &&
           (stand->recorded ||
            (scene->snapshot->hardware.accelerators.len && counts_hold_up(scene, chain)));
}

/* The largest set of ranks that wait only for each other. */
static waiter_list find_deadlocked(const struct scene *scene) {
    waiter_list waiters = {0};
    FOR_EACH (chain, scene->chains) {
        if (!scene->ranked || !chain_waits_for_peers(chain) || chain->end->kind == WAIT_RENDEZVOUS)
            continue;
        struct stand stand = stand_at(scene, chain->end);
        if (!waits_for_device_alone(scene, chain, &stand))
            *LIST_PUSH(scene->arena, waiters) =
                (struct waiter){chain, chain->start->owner->rank, stand, .deadlocked = true};
    }
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH (waiter, waiters) {
            if (waiter->deadlocked && could_be_helped(scene, &waiters, waiter)) {
                waiter->deadlocked = false;
                changed = true;
            }
        }
    }
    LIST_FILTER(waiter, waiters, waiter->deadlocked);
    /* Twins wait for other partners than the rank that stands for them, so it takes all or none. */
    if (scene->live > scene->chains.len && waiters.len < scene->chains.len)
        waiters.len = 0;
    return waiters;
}

/* Whether the library's own counts place every waiter, and show that some cannot meet. */
static bool counts_disagree(const waiter_list *waiters) {
    bool all = true, any = false;
    FOR_EACH (waiter, *waiters) {
        all &= waiter->stand.kind != STAND_UNKNOWN;
        any |= waiter->stand.kind == STAND_WAITS;
    }
    return all && any;
}

static uint64_t key_of(const struct waiter *waiter, enum likeness likeness) {
    const struct chain *chain = waiter->chain;
    const struct node *end = chain->end;
    if (likeness == SAME_COUNTS && waiter->stand.key)
        return waiter->stand.key;
    uint64_t key = hash_text(0, end->operation);
    if (!end->point_to_point)
        key = hash_bytes(key, end->target.ranks.at, end->target.ranks.len * sizeof(int));
    if (likeness >= SAME_LINE)
        FOR_EACH (frame, *thread_frames(end->thread))
            if (frame->user)
                key = hash_number(hash_text(key, frame->function), (uint64_t)frame->line);
    return likeness >= SAME_STEP ? hash_number(key, (uint64_t)chain->start->owner->step) : key;
}

/* Sets the keys at the coarsest likeness that tells some apart. LIKENESSES if none does. */
static enum likeness tell_apart(waiter_list *waiters) {
    enum likeness likeness = counts_disagree(waiters) ? SAME_COUNTS : SAME_OPERATION;
    for (; likeness < LIKENESSES; likeness++) {
        bool differ = false;
        FOR_EACH (waiter, *waiters) {
            waiter->key = key_of(waiter, likeness);
            differ |= waiter->key != waiters->at[0].key;
        }
        if (differ)
            break;
    }
    return likeness;
}

static bool holds_up(const struct waiter *holder, const struct waiter *waiter) {
    return needs(waiter, holder->chain) &&
           (holder->key != waiter->key || waiter->chain->end->point_to_point);
}

/* Those on the cycle itself: a rank that holds nobody up is only queueing behind it. */
static void mark_involved(waiter_list *waiters) {
    FOR_EACH (waiter, *waiters)
        waiter->involved = true;
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH (waiter, *waiters) {
            bool needed = false;
            FOR_EACH (other, *waiters)
                needed |= other->involved && holds_up(waiter, other);
            changed |= waiter->involved && !needed;
            waiter->involved &= needed;
        }
    }
}

static bool has_passed(const struct waiter *member, const struct waiter *waiter) {
    const struct node *end = waiter->chain->end;
    return !end->point_to_point && end->target.ranks.len && holds_up(member, waiter) &&
           order_is_ahead(member->chain->end, end);
}

/* Between pipeline stages, one group's mistake draws every rank into the cycle. It is the group
 * with a member beyond the collective that the rest are in; the others' members are only late. */
static void narrow_to_split_groups(const struct scene *scene, waiter_list *waiters) {
    bool pipelined = false;
    int_list split = {0};
    FOR_EACH (waiter, *waiters) {
        pipelined |= waiter->involved && waiter->chain->end->point_to_point;
        FOR_EACH (member, *waiters) {
            if (waiter->involved && member->involved && has_passed(member, waiter)) {
                int_list_add(scene->arena, &split, waiter->rank);
                int_list_add(scene->arena, &split, member->rank);
            }
        }
    }
    if (pipelined && split.len)
        FOR_EACH (waiter, *waiters)
            waiter->involved = int_list_has(&split, waiter->rank);
}

/* How much a wait looks like the collective of every step: deep in the loops, under no condition.
 * It is 0, or odd, for a wait in a branch. */
static int routine(const struct waiter *waiter) {
    const struct chain *chain = waiter->chain;
    int depth = 0;
    bool conditional = false, inside_loop = true;
    if (chain->end->reading.inner & DOING(ACT_BACKWARD))
        return 1000;
    /* On a device, the line that waits is seldom the one that launched. */
    if (stand_is_inferred(chain->end) && waiter->stand.kind != STAND_UNKNOWN)
        return waiter->stand.unusual ? 0 : waiter->stand.kind == STAND_FREE ? 2 : 4;
    FOR_EACH (frame, chain->end->thread->python) {
        depth += frame->loop.depth;
        conditional |= inside_loop && frame->in_branch;
        inside_loop &= !frame->loop.depth;
    }
    /* Reading a result waits for what was dispatched earlier, so its branch says little. */
    if (conditional && depth && !chain->end->operation &&
        (chain->end->reading.inner | chain->end->reading.native) & DOING(ACT_DEVICE))
        return 2 * depth + 1;
    return conditional ? 0 : 2 * depth + 2;
}

/* Lower is more at fault: the smaller group, then the one outside the routine. */
static int standing(const waiter_list *waiters, const struct waiter *waiter) {
    int size = 0, usual = 0;
    bool collective = false;
    FOR_EACH (other, *waiters) {
        collective |= other->involved && !other->chain->end->point_to_point;
        if (other->involved && other->key == waiter->key) {
            size += 1 + (int)other->chain->start->owner->twins.len;
            usual = MAX(usual, routine(other));
        }
    }
    return MIN(size, 1 << 19) * 2048 + (collective ? MIN(usual, 2047) : 0);
}

static const struct waiter *blame_odd_ones(const struct scene *scene, waiter_list *waiters,
                                           struct diagnosis *diagnosis) {
    const struct waiter *first = NULL;
    mark_involved(waiters);
    narrow_to_split_groups(scene, waiters);
    FOR_EACH (waiter, *waiters)
        if (waiter->involved && (!first || standing(waiters, waiter) < standing(waiters, first)))
            first = waiter;
    FOR_EACH (waiter, *waiters)
        if (!first || (waiter->involved && standing(waiters, waiter) == standing(waiters, first)))
            blame(scene, waiter->chain->start->owner, diagnosis);
    return first ? first : waiters->at;
}

/* Bytes that are sent and not acknowledged point at the network instead. */
static bool transport_silent(const struct scene *scene, const struct process *process) {
    FOR_EACH (file, process->files) {
        const struct socket *socket = file_socket(scene->snapshot, file);
        if (socket && socket->unacknowledged &&
            (socket->off_host || socket->silent < PROOF_SECONDS) &&
            socket->remote_port != process->coordinator_port &&
            socket->local_port != process->coordinator_port)
            return false;
    }
    return !scene->snapshot->sockets_hidden;
}

static const char *choose_fix(const struct scene *scene, const waiter_list *waiters,
                              const struct waiter *odd, const struct diagnosis *diagnosis) {
    const struct frame *frame = chain_user_frame(odd->chain);
    const char *line = say_frame(scene, frame),
               *who = ranks_text(scene->arena, &diagnosis->finding.ranks);
    const char *rule = odd->chain->end->target.ranks.len && !odd->chain->end->point_to_point
                           ? "all ranks of a group must call its collectives, in the same order."
                           : "every rank must call the same collectives in the same order.";
    bool only_point_to_point = true, others_in_loop = false;
    FOR_EACH (waiter, *waiters) {
        only_point_to_point &= waiter->chain->end->point_to_point;
        others_in_loop |= waiter->key != odd->key && routine(waiter) > routine(odd);
    }
    if (only_point_to_point)
        return say(scene,
                   "every receive needs a send that its peer can reach. At %s let one side send "
                   "first, or use isend and irecv.",
                   line);
    if (diagnosis->finding.pids.len == waiters->len)
        return say(scene, "%s Compare the lines above, and the arguments that each rank gives.",
                   rule);
    if (odd->stand.kind != STAND_UNKNOWN &&
        (stand_is_inferred(odd->chain->end) || odd->stand.only_sizes_differ))
        return counts_fix(scene, &odd->stand, rule, who);
    if (routine(odd) == 0 || routine(odd) % 2)
        return say(
            scene,
            "%s Only %s reached %s; move it out of the branch, or agree on the condition first.",
            rule, who, line);
    if (others_in_loop && frame && frame->text)
        return say(scene,
                   "%s %s left the loop and reached %s before the others: give all ranks the same "
                   "number of batches (drop_last, padding, DDP's join()).",
                   rule, say_capital(scene, who), line);
    return say(scene,
               "%s Only %s is at %s: look for a call that it made or skipped alone, or an unequal "
               "number of batches.",
               rule, who, line);
}

static void add_steps(const struct scene *scene, const waiter_list *waiters,
                      const struct waiter *odd, struct diagnosis *diagnosis) {
    const struct process_track *first = odd->chain->start->owner;
    FOR_EACH (waiter, *waiters) {
        const struct process_track *other = waiter->chain->start->owner;
        if (first->step_name && text_equal(first->step_name, other->step_name) &&
            first->step != other->step) {
            add_evidence(scene, diagnosis, "Rank %d has %s = %lld, and rank %d has %lld.",
                         first->rank, first->step_name, (long long)first->step, other->rank,
                         (long long)other->step);
            return;
        }
    }
}

RULE(job, 260, rule_collective_mismatch);
bool rule_collective_mismatch(const struct scene *scene, struct diagnosis *ret) {
    waiter_list waiters = find_deadlocked(scene);
    if (waiters.len < 2)
        return false;
    bool certain = true, named = false, point_to_point = true, leaving = true;
    bool all_launched = true, all_unmatched = true, guessed = false;
    double age = INFINITY;
    FOR_EACH (waiter, waiters) {
        const struct node *end = waiter->chain->end;
        if (!transport_silent(scene, end->process))
            return false;
        certain &= end->kind == WAIT_PEERS && !end->spins &&
                   !(waiter->stand.kind == STAND_WAITS && stand_is_inferred(end));
        all_launched &= waiter->stand.kind == STAND_LEVEL;
        all_unmatched &= waiter->stand.kind == STAND_WAITS;
        guessed |= waiter->chain->guessed;
        named |= end->kind == WAIT_PEERS || !end->spins;
        point_to_point &= end->point_to_point;
        leaving &= waiter->chain->start->leaving;
        age = MIN(age, scene_still(scene, waiter->chain));
    }
    /* A device can hide a long kernel, and shared memory a long transfer: being all at one place,
     * or all on the device, then shows nothing. */
    enum likeness likeness = tell_apart(&waiters);
    bool conclusive = certain && scene->history->world;
    if (!certain && all_launched && waiters.at[0].stand.recorded)
        return false;
    if (!named || leaving || (!conclusive && likeness == LIKENESSES && !point_to_point))
        return false;

    bool everyone = waiters.len == scene->chains.len;
    *ret = (struct diagnosis){.state = STATE_STUCK, .proof = certain && !guessed};
    ret->age = everyone ? MIN(age, scene->history->now - scene->history->last_work) : age;
    bool plain = certain && (likeness < LIKENESSES || point_to_point);
    ret->due = plain           ? PROOF_SECONDS
               : certain       ? scene->brief / 2
               : all_unmatched ? scene->brief
                               : scene->patience;
    ret->finding.confidence = plain ? CONFIDENCE_HIGH : CONFIDENCE_MEDIUM;
    const struct waiter *odd = blame_odd_ones(scene, &waiters, ret);
    ret->finding.where = place_of(chain_user_frame(odd->chain));
    const char *summary = counts_summary(scene, odd->chain, &odd->stand, &ret->finding.ranks);
    name_cause(ret, CAUSE_COLLECTIVE_MISMATCH,
               point_to_point               ? "the ranks' sends and receives do not match"
               : summary                    ? summary
               : likeness <= SAME_OPERATION ? "the ranks are in different collectives"
                                            : "the ranks' collectives do not match");
    const char *who =
        everyone ? say(scene, "%s %zu ranks", scene->live == 2 ? "The" : "All", scene->live)
                 : say(scene, "%zu of the ranks", waiters.len);
    if (certain)
        add_evidence(scene, ret,
                     "%s wait for each other, and no data has moved between them for %s.", who,
                     say_time(scene, ret->age));
    else
        add_evidence(scene, ret,
                     "%s have only waited for each other for %s: none was seen to copy, reduce or "
                     "change a variable.",
                     who, say_time(scene, ret->age));
    add_steps(scene, &waiters, odd, ret);
    ret->finding.fix = choose_fix(scene, &waiters, odd, ret);
    return true;
}
