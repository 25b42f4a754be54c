/* A server that does not answer, or that is tried again and again. */
#include "analysis/rules/hosts.h"

enum { LEAST_REFUSALS = 3 };

static int64_t failed_connects(const struct scene *scene, const struct node *node) {
    return (int64_t)((uint64_t)scene->snapshot->failed_connects -
                     (uint64_t)node->track->failed_connects);
}

/* A loop that keeps trying a server is seen mostly asleep between its attempts. */
static bool retries_connection(const struct scene *scene, const struct node *node) {
    const struct loop *loop = node_loop(node);
    if (node->kind != WAIT_POLL)
        return false;
    bool refused = failed_connects(scene, node) >= LEAST_REFUSALS;
    return node->reading.inner & DOING(ACT_RETRY) ||
           (loop->catches &&
            (loop->connects ? refused || node->track->remote : refused && node->track->remote));
}

/* The steps so far have come through this call, so the server has answered it before. */
static bool served_every_step(const struct node *node) {
    const struct frame *retrying = node->reading.looping;
    if (!retrying || (node->owner->steps < 2 && !(node->owner->step_name && node->owner->step > 1)))
        return false;
    FOR_EACH (frame, node->thread->python) {
        if (frame <= retrying || !frame->user)
            continue;
        if (frame->in_branch)
            return false;
        FOR_EACH (counter, frame->counters)
            if (frame->loop.first && counter->value > 1 &&
                text_equal(counter->name, node->owner->step_name))
                return true;
    }
    return false;
}

static void describe_connection(const struct scene *scene, const struct node *end,
                                struct diagnosis *diagnosis) {
    const struct socket *socket = end->socket;
    const struct outsider *server = snapshot_outsider(scene->snapshot, socket->peer);
    const char *silent =
        say_time(scene, MAX(socket->silent, wait_repeats(end) ? diagnosis->age : 0));
    if (socket->state == SOCKET_CONNECTING)
        add_evidence(scene, diagnosis, "The connection has not been answered at all.");
    else if (socket->unaccepted)
        add_evidence(scene, diagnosis,
                     "The server listens, but has not accepted the connection for %s.", silent);
    else if (socket->tcp)
        add_evidence(scene, diagnosis,
                     "The connection from port %d is open, and has brought nothing for %s (%s "
                     "sent, %s received).",
                     socket->local_port, silent,
                     text_size(scene->arena, (double)MAX(socket->sent - 1, 0)),
                     text_size(scene->arena, (double)socket->received));
    if (server)
        add_evidence(scene, diagnosis, "The server is %s.", say_outsider(scene, server));
}

RULE(chain, 280, rule_remote_wait);
bool rule_remote_wait(const struct scene *scene, const struct chain *chain,
                      struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    const char *line = say_frame(scene, chain_user_frame(chain));
    if (retries_connection(scene, end)) {
        const struct startup_track *startup = &scene->history->startup;
        const char *named = startup->retrying == end->track->region ? startup->retried : NULL;
        const char *server = end->track->remote ? end->track->remote : named ? named : "a server";
        name_cause(diagnosis, CAUSE_REMOTE_WAIT,
                   say(scene, "%s keeps trying to reach %s", say_node(scene, end), server));
        bool refused = failed_connects(scene, end) >= LEAST_REFUSALS;
        diagnosis->due = refused ? scene->brief : diagnosis->due;
        if (refused && served_every_step(end))
            name_cause(
                diagnosis, CAUSE_CONNECTION_LOST,
                say(scene, "%s has lost %s, which each step needs", say_node(scene, end), server));
        add_evidence(scene, diagnosis, "It has been retrying for %s without getting further.",
                     say_time(scene, diagnosis->age));
        if (failed_connects(scene, end) > 0)
            add_evidence(scene, diagnosis,
                         "In that time %lld attempts to connect have failed on this host.",
                         (long long)failed_connects(scene, end));
        diagnosis->finding.fix = say(
            scene,
            "check that the server is up and its address right, and limit the retries around %s.",
            line);
        return true;
    }
    /* A server of the job's own that does not answer ends the chain at its client. */
    if (end->kind == WAIT_SERVE && chain_find(chain, WAIT_SOCKET))
        end = chain_find(chain, WAIT_SOCKET);
    if (end->kind != WAIT_SOCKET || end->in_cycle || unseen_far_end(scene, end->socket) ||
        (end->socket && end->socket->accepted && !is_awaited(scene, chain) &&
         !scene->history->last_step))
        return false;
    const char *server = say_channel(scene, end);
    name_cause(diagnosis, CAUSE_REMOTE_WAIT,
               say(scene, "%s waits for %s, which does not answer", say_node(scene, end), server));
    if (end != chain->end) {
        diagnosis->finding.where = place_of(end->reading.user);
        line = say_frame(scene, end->reading.user);
    }
    if (end->socket)
        describe_connection(scene, end, diagnosis);
    if (!end->thread->call.timed)
        add_evidence(scene, diagnosis, "The call has no time-out of its own.");
    diagnosis->finding.fix = say(
        scene,
        "check or restart the server behind %s, and give the call at %s a time-out and a retry.",
        server, line);
    return true;
}
