#include "analysis/rules/hosts.h"

#include "analysis/transport.h"

bool hosts_all_seen(const struct scene *scene) {
    const struct gathering *gathering = scene->history->pod.gathering;
    if (!gathering || gathering->blind || !gathering->round->agents)
        return false;
    FOR_EACH (seat, gathering->round->seats)
        if (!seat_is_seen(seat))
            return false;
    return gathering->round->seats.len >= (size_t)gathering->round->agents;
}

static int_list ranks_of_nobody(const struct scene *scene) {
    int_list taken = {0}, rest = {0};
    FOR_EACH (seat, scene->history->pod.gathering->round->seats)
        FOR_EACH (rank, seat->brief.ranks)
            *LIST_PUSH(scene->arena, taken) = *rank;
    int_list_settle(&taken);
    for (int rank = 0; taken.len && rank < MIN(scene->history->world, MOST_MISSING); rank++)
        if (!int_list_has(&taken, rank))
            *LIST_PUSH(scene->arena, rest) = rank;
    return rest;
}

int_list ranks_left_for(const struct scene *scene, const struct seat *seat) {
    const struct round *round = scene->history->pod.gathering->round;
    bool alone = round->seats.len == (size_t)round->agents;
    FOR_EACH (other, round->seats)
        alone &= (other == seat) == !other->brief.ranks.len;
    return alone ? ranks_of_nobody(scene) : (int_list){0};
}

const char *blame_seats(const struct scene *scene, const seat_list *seats,
                        struct diagnosis *diagnosis) {
    struct finding *finding = &diagnosis->finding;
    bool untold = false;
    finding->ranks = finding->pids = (int_list){0};
    finding->hosts = (string_list){0};
    FOR_EACH (seat, *seats) {
        const char *host = (*seat)->host ? (*seat)->host : "?";
        if (!finding->hosts.len || !text_equal(finding->hosts.at[finding->hosts.len - 1], host))
            *LIST_PUSH(scene->arena, finding->hosts) = host;
        FOR_EACH (rank, (*seat)->brief.ranks)
            *LIST_PUSH(scene->arena, finding->ranks) = *rank;
        untold |= !(*seat)->brief.ranks.len;
    }
    int_list_settle(&finding->ranks);
    if (untold) {
        int_list rest = ranks_of_nobody(scene);
        int_list_merge(scene->arena, &finding->ranks, &rest);
    }
    return hosts_text(scene->arena, &finding->hosts);
}

const struct socket *socket_to_seats(const struct scene *scene, const seat_list *seats,
                                     bool (*fits)(const struct socket *, const struct seat *)) {
    FOR_EACH (socket, scene->snapshot->sockets) {
        const struct seat *far =
            socket->tcp && socket->off_host && socket->state == SOCKET_CONNECTED
                ? seat_at(scene->history, socket->remote)
                : NULL;
        for (size_t i = 0; far && fits(socket, far) && i < seats->len; i++)
            if (seats->at[i] == far)
                return socket;
    }
    return NULL;
}

const struct seat *unseen_far_end(const struct scene *scene, const struct socket *socket) {
    if (!socket || !socket->tcp || !socket->off_host || socket->state != SOCKET_CONNECTED ||
        socket->closed || transport_dead_for(socket) > 0)
        return NULL;
    const struct seat *far = seat_at(scene->history, socket->remote);
    return seat_is_seen(far) ? NULL : far;
}
