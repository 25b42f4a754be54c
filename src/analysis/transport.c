#include "analysis/transport.h"

#include "base/text.h"

#include <math.h>

/* Linux sends again after 0.2 s at the least, and doubles that each time. */
static const double FIRST_RETRY_SECONDS = 0.2;

enum {
    LEAST_RETRIES = 2,
    FIRST_EPHEMERAL_PORT = 32768,
    GRPC_PORT = 50051,     /* By custom, of a service. */
    FIRST_MPI_PORT = 1024, /* Open MPI gives a host's ranks the first free ones from here. */
    LAST_MPI_PORT = 1279,
};

/* `unanswered` alone is as long for a connection that was idle until a moment ago. */
double transport_dead_for(const struct socket *socket) {
    if (!socket->tcp || socket->state != SOCKET_CONNECTED || socket->retries < LEAST_RETRIES)
        return 0;
    return MIN(socket->unanswered, FIRST_RETRY_SECONDS * (exp2(socket->retries + 1) - 1));
}

static bool is_gloos(const struct thread *thread) {
    FOR_EACH (frame, thread->native)
        if (text_starts(frame->function, "gloo::"))
            return true;
    return text_starts(thread->name, "gloo");
}

static bool is_polled_by_transport(const struct scene *scene, const struct process *process,
                                   int fd) {
    FOR_EACH (node, scene->graph.nodes)
        if (node->process == process && int_list_has(&node->thread->call.reading, fd) &&
            (node->kind == WAIT_PEERS || is_gloos(node->thread)))
            return true;
    return false;
}

/* A service listens on a port that people know, and a transport on any that it is given. */
static bool has_transports_port(const struct scene *scene, const struct process *process,
                                const struct socket *socket) {
    const struct joiner *joiner = startup_joiner(scene->history, process->pid);
    int port = socket->accepted ? socket->local_port : socket->remote_port;
    bool mpi = false;
    FOR_EACH (claim, process->claims)
        mpi |= claim->source == RANK_FROM_MPI || claim->source == RANK_FROM_SLURM;
    return port == process->coordinator_port || (joiner && port == joiner->beliefs.port) ||
           (port >= FIRST_EPHEMERAL_PORT && port != GRPC_PORT) ||
           (mpi && port >= FIRST_MPI_PORT && port <= LAST_MPI_PORT);
}

bool transport_leads_to_peer(const struct scene *scene, const struct process *process,
                             const struct socket *socket) {
    const char *host = endpoint_parse(scene->arena, socket->remote).host;
    FOR_EACH (file, process->files) {
        const struct socket *other = file_socket(scene->snapshot, file);
        if (other && other->tcp && other->state == SOCKET_CONNECTED &&
            text_equal(endpoint_parse(scene->arena, other->remote).host, host) &&
            (has_transports_port(scene, process, other) ||
             is_polled_by_transport(scene, process, file->fd)))
            return true;
    }
    return false;
}
