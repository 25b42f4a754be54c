#include "analysis/links.h"

enum { HTTP = 80, HTTPS = 443 };

static bool leads_to_rank(const struct history *history, const struct snapshot *snapshot,
                          const struct process *process, const struct socket *socket) {
    if (socket->off_host)
        return socket->remote_port != HTTP && socket->remote_port != HTTPS;
    FOR_EACH (other, history->profile.ranks) {
        const struct process *peer = snapshot_process(snapshot, other->pid);
        if (peer && peer != process && process_has_inode(peer, socket->peer))
            return true;
    }
    return false;
}

/* A connection that closes takes its counts with it. */
static int64_t growth(int64_t now, int64_t before) {
    return now > before ? now - before : 0;
}

static void add_count(int64_t *total, int64_t count) {
    *total = (int64_t)(((uint64_t)*total + (uint64_t)count) & INT64_MAX);
}

void links_update(const struct history *history, const struct snapshot *snapshot,
                  const struct process *process, struct rank_profile *rank) {
    struct links now = {0};
    /* MPI moves data through shared memory, but only after it has connected to its launcher. */
    bool mpi = track_claim(history_process(history, process->pid), RANK_FROM_MPI);
    FOR_EACH (file, process->files) {
        const struct socket *socket = file->fd > STDERR_FILENO ? file_socket(snapshot, file) : NULL;
        if (!socket || socket->state != SOCKET_CONNECTED ||
            (socket->tcp && (socket->local_port == process->coordinator_port ||
                             socket->remote_port == process->coordinator_port)) ||
            !(mpi || leads_to_rank(history, snapshot, process, socket)))
            continue;
        now.count++;
        rank->moved.opaque |= !socket->tcp || mpi;
        add_count(&now.bytes, socket->sent);
        add_count(&now.bytes, socket->received);
        add_count(&now.sent_off_host, socket->off_host ? socket->sent : 0);
        add_count(&now.received_off_host, socket->off_host ? socket->received : 0);
        add_count(&now.segments, socket->segments);
        add_count(&now.resent, socket->resent);
    }
    if (rank->measured) {
        add_count(&rank->moved.bytes, growth(now.bytes, rank->last.bytes));
        add_count(&rank->moved.sent_off_host, growth(now.sent_off_host, rank->last.sent_off_host));
        add_count(&rank->moved.received_off_host,
                  growth(now.received_off_host, rank->last.received_off_host));
        add_count(&rank->moved.segments, growth(now.segments, rank->last.segments));
        add_count(&rank->moved.resent, growth(now.resent, rank->last.resent));
    }
    rank->moved.count = MAX(rank->moved.count, now.count);
    rank->last = now;
    rank->measured = true;
}
