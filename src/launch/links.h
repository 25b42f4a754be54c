/* Keeps in touch with a job's hosts: follows each, and connects again to one that is lost. */
#pragma once

#include "handover/handover.h"
#include "launch/session.h"

struct link {
    struct job_state state; /* The latest that the host has told. */
    bool heard;             /* It has told one. */
    bool ran;               /* It has been seen to run the job. */
    const char *loss;       /* Why it is out of touch, or NULL. */
    bool loss_told;
    bool ended_by_us;
    int failures;    /* Of connections, in a row. */
    double retry_at; /* 0 while there is a connection, or one is being made. */
    int64_t offset;
    double skew;              /* Our steady clock less its wall clock, at most. */
    struct handover handover; /* The latest that it has told... */
    struct arena memory;      /* ...and where that is kept. */
};

struct link_set {
    struct session *session;
    struct link *at;
    size_t len;
    int64_t tail;        /* See `struct message`. */
    struct message stop; /* If it has a topic, every connection gets it. */
    double verdict_at;   /* When one was last seen. */
};

/* With `connected`, each host's errand is following already. */
void links_begin(struct link_set *links, struct session *session, int64_t tail, bool connected);
/* Leaves the connections to the session. Accepts zeroed links. */
void links_release(struct link_set *links);
/* `request` is a STOP, and its payload must last. */
void links_stop(struct link_set *links, const struct message *request);
/* For a session that has found its hosts anew. */
void links_reconnect(struct link_set *links);
/* Waits for one thing to happen, or for a signal, or until the steady clock's `deadline`. False if
 * nothing came from a host. */
bool links_wait(struct link_set *links, double deadline);
/* The ledger that has come furthest; an empty one if no host has any. */
const struct ledger *links_ledger(const struct link_set *links);
/* The attempt after that ledger's last, as the host that saw most of it tells; or NULL. */
const struct attempt *links_running_attempt(const struct link_set *links);
/* Whether nothing more is to be had from that host. */
bool link_settled(const struct link_set *links, const struct link *link);
