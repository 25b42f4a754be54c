#include "analysis/rules/counts.h"

enum { MOST_SENTENCES = 4 };

/* Ranks that stand alike. */
struct party {
    struct stand stand;
    int_list ranks;
};

typedef LIST(struct party) party_list;

struct stand stand_at(const struct scene *scene, const struct node *node) {
    return stand_of(scene->arena, scene_at(scene, node->process->pid)->history, node);
}

static party_list find_parties(const struct scene *scene) {
    party_list parties = {0};
    FOR_EACH (chain, scene->chains) {
        if (!scene->ranked || !chain_waits_for_peers(chain))
            continue;
        struct stand stand = stand_at(scene, chain->end);
        struct party *party = NULL;
        FOR_EACH (known, parties)
            if (known->stand.kind == stand.kind && known->stand.key == stand.key)
                party = known;
        if (!party) {
            party = LIST_PUSH(scene->arena, parties);
            party->stand = stand;
        }
        track_add_ranks(scene->arena, &party->ranks, chain->start->owner);
    }
    return parties;
}

bool counts_hold_up(const struct scene *scene, const struct chain *chain) {
    if (stand_at(scene, chain->end).kind != STAND_FREE)
        return false;
    party_list parties = find_parties(scene);
    FOR_EACH (party, parties) {
        const struct stand *stand = &party->stand;
        /* RAS cannot tell many that are behind from one that has launched something extra. */
        bool extra = !stand->recorded && (stand->unusual || party->ranks.len < stand->absent.len);
        if (int_list_has(&stand->absent, chain->start->owner->rank) && !extra)
            return true;
    }
    return false;
}

static int gravity(const struct communicator_rank *rank) {
    return rank->presence == PRESENCE_DEAD     ? 3
           : rank->presence == PRESENCE_SILENT ? 2
                                               : rank->error != NULL;
}

/* The first rank that RAS has lately called dead or silent, or that has an error; or NULL. */
static const struct communicator_rank *find_trouble(const struct scene *scene) {
    const struct history *history = scene->history;
    const struct count_track *counts = collective_counts(&history->collectives, 0, false);
    const struct communicator_rank *worst = NULL;
    if (!counts || counts->seen < history->last_step)
        return NULL;
    FOR_EACH (communicator, history->collectives.ras.communicators)
        FOR_EACH (rank, communicator->ranks)
            if (gravity(rank) > (worst ? gravity(worst) : 0))
                worst = rank;
    return worst;
}

static void add_trouble(const struct scene *scene, struct diagnosis *diagnosis) {
    const struct communicator_rank *rank = find_trouble(scene);
    if (!rank)
        return;
    const char *who = stand_name_rank(scene->arena, scene->history, rank);
    if (rank->presence == PRESENCE_DEAD)
        add_evidence(scene, diagnosis,
                     "NCCL has given up %s as dead, after a minute without contact.", who);
    else if (rank->presence == PRESENCE_SILENT)
        add_evidence(scene, diagnosis, "NCCL gets no answer from %s.", who);
    else
        add_evidence(scene, diagnosis, "NCCL reports \"%s\" for %s.", rank->error, who);
}

static const char *say_launch(const struct scene *scene, const struct stand *stand) {
    const struct flight_call *call = stand->call;
    const char *what =
        !stand->number ? say(scene, "a %s in %s", stand->operation, stand->group)
        : stand->recorded
            ? say(scene, "%s as collective %lld of %s", stand->operation, (long long)stand->number,
                  stand->group)
            : say(scene, "%s %lld of %s", stand->operation, (long long)stand->number, stand->group);
    if (call && call->type && call->elements)
        what = say(scene, "%s (%s[%lld])", what, call->type, (long long)call->elements);
    return call && call->file
               ? say(scene, "%s at %s:%d", what, text_basename(call->file), call->line)
               : what;
}

static const char *say_others(const struct scene *scene, const struct stand *stand) {
    const char *absent = stand->absent.len ? ranks_text(scene->arena, &stand->absent) : NULL;
    if (stand->absent_afar)
        absent = absent ? say(scene, "%s and %s", absent, stand->absent_afar) : stand->absent_afar;
    if (absent)
        return say(scene, "; %s did not", absent);
    if (stand->kind == STAND_LEVEL)
        return "; so did the whole group, and it does not end";
    return stand->kind == STAND_PENDING ? "; it has not ended" : "";
}

void add_counts(const struct scene *scene, struct diagnosis *diagnosis) {
    if ((diagnosis->state != STATE_STUCK && diagnosis->state != STATE_UNKNOWN) ||
        !scene->history->collectives.counts.len)
        return;
    party_list parties = find_parties(scene);
    int sentences = 0;
    FOR_EACH (party, parties) {
        const struct stand *stand = &party->stand;
        const char *who = ranks_text(scene->arena, &party->ranks);
        if (stand->key && sentences++ < MOST_SENTENCES)
            add_evidence(scene, diagnosis, "By %s, %s launched %s%s.",
                         stand->recorded ? "the Flight Recorder" : "NCCL's counts", who,
                         say_launch(scene, stand), say_others(scene, stand));
        else if (!stand->key && stand->kind == STAND_LEVEL)
            add_evidence(scene, diagnosis,
                         "By NCCL's counts, every rank has launched the same collectives, and none "
                         "more for %s.",
                         say_time(scene, stand->still));
    }
    add_trouble(scene, diagnosis);
}

const char *counts_summary(const struct scene *scene, const struct chain *chain,
                           const struct stand *stand, const int_list *ranks) {
    if (stand->only_sizes_differ)
        return "the ranks give one collective different tensors";
    if (stand->kind == STAND_FREE && chain->end->kind == WAIT_DEVICE)
        return say(scene, "%s did not launch the collective that the others wait in",
                   ranks_text(scene->arena, ranks));
    return NULL;
}

const char *counts_fix(const struct scene *scene, const struct stand *stand, const char *rule,
                       const char *who) {
    const char *at =
        stand->call && stand->call->file
            ? say(scene, " at %s:%d", text_basename(stand->call->file), stand->call->line)
            : "";
    if (stand->only_sizes_differ)
        return say(scene,
                   "every rank must give the %s%s a tensor of the same size and type. Pad or cast "
                   "that of %s, or exchange the sizes first.",
                   stand->operation, at, who);
    if (stand->kind == STAND_WAITS)
        return say(scene,
                   "%s Only %s launched the %s in %s%s; check its group, and any condition that "
                   "leads to it.",
                   rule, who, stand->operation, stand->group, at);
    return say(scene,
               "%s Look for a collective that %s skipped, or a send or receive that it made alone. "
               "If there is none, its GPU has stopped: check `nvidia-smi` and the kernel's log.",
               rule, who);
}
