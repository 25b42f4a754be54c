/* Who is in the pod, and what was last heard of each. The hub learns that at first hand; a member
 * keeps what the hub has told it, for the day that it takes over. Times are on the steady clock. */
#pragma once

#include "job/pod/listing.h"
#include "job/pod/message.h"

/* An agent's seat, and what goes with it. */
struct chair {
    struct roll_entry entry; /* Its `silent` is not kept up. */
    uint64_t place;          /* Equal for the agents of one host and task. */
    size_t listed;           /* Its host's number in the listing, or UNLISTED. */
    bool connected;
    bool alive;           /* It is out of touch, but as in struct mesh_event. */
    bool expected;        /* It was with the hub before, and has yet to find this one. */
    double joined, heard; /* When it last connected; when anything last came from it. */
    struct buf detail;    /* Packed; empty if there is none... */
    double sampled;       /* ...when its sample was taken... */
    double detailed;      /* ...and when it came. */
    bool owes_brief, owes_detail;
    bool asked;      /* For a detail, in this round. */
    bool heir;       /* It is sent the whole roll, and the legacies. */
    bool bequeathed; /* Its last detail is among those. */
};

typedef LIST(struct chair *) chair_list;

/* Whether its agent is in touch, and still has its part of the job. */
static inline bool chair_is_present(const struct chair *chair) {
    return chair->connected && chair->entry.contact == CONTACT_HEARD;
}

struct seats {
    struct listing listing;
    struct arena arena; /* Holds the two lists, and what the entries point to. */
    chair_list by_id;
    chair_list in_order; /* That of the job's hosts; see seating.h. */
    bool arranged;
    bool changed;  /* The roll has, since this was last cleared. */
    bool all_came; /* A hub has said so. */
    size_t detail_bytes;
    size_t garbage; /* Entries that have been replaced in the arena. */
};

/* The roster must outlive it. */
void seats_init(struct seats *seats, const struct roster *roster);
void seats_release(struct seats *seats);
/* NULL if there is none. */
struct chair *seats_find(const struct seats *seats, uint64_t id);

/* Gives an agent its old seat, or that of a lost or ended one of its host and task, or a new one.
 */
struct chair *seats_join(struct seats *seats, const struct mesh_peer *peer, double now);
/* Take MESH_LEFT and MESH_ABSENT. The first may free the chair. */
void seats_lose(struct seats *seats, const struct mesh_event *event, double now);
void seats_note_absence(struct seats *seats, const struct mesh_event *event);
void seats_take_brief(struct seats *seats, struct chair *chair, const struct brief *brief);
/* Past a bound for all together, a detail is kept only if it is `wanted`. */
void seats_take_detail(struct seats *seats, struct chair *chair, const struct pod_message *message,
                       bool wanted, double now);
void seats_drop_detail(struct seats *seats, struct chair *chair);

/* Takes a roll or a legacy. One from this agent's hub replaces what was known; one that is offered
 * to a hub only adds to it. */
void seats_adopt(struct seats *seats, const struct pod_message *message, bool offered, double now);
/* For a change of hub: nobody is connected any more, and those that were heard are expected. */
void seats_disband(struct seats *seats, double now);
/* For an agent whose hub has proved to be another job's. */
void seats_forget(struct seats *seats);
/* Expects nobody any longer. The seats of those that have been restarted meanwhile are freed. */
void seats_give_up(struct seats *seats);
