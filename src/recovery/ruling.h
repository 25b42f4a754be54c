/* What a job's stewards tell each other. Each says where it stands, and their chair rules. Both
 * are states and not events, so a new chair needs only to be told them again. */
#pragma once

#include "recovery/ledger.h"

enum part_phase {
    PART_CLEAR, /* Nothing of the job is on the host, and it could begin. */
    PART_RUNNING,
    PART_ENDED, /* By itself. It may have left processes behind. */
    PART_ENDING,
    PART_BLOCKED,
};

enum concern {
    CONCERN_NONE,
    CONCERN_ALARM,   /* Worth telling, but no reason to end the job. */
    CONCERN_TROUBLE, /* The grace is running. */
    CONCERN_RIPE,    /* It is over. In a ruling: the job is left as it is all the same. */
};

/* One steward's part of the job. */
struct stance {
    uint64_t self; /* Its successors have the same. */
    const char *host;
    const char *asked; /* Those of its options that should be the same on every host. */
    int attempt;       /* The latest that it has begun, or 0. */
    int past;          /* The latest that it knows to be over, and so will never begin. */
    enum part_phase phase;
    int status;           /* If it has ended by itself: as a shell gives it. */
    bool interrupted;     /* By the user. */
    bool unrun;           /* The command could not be executed. */
    const char *notice;   /* Of a preemption. */
    const char *obstacle; /* PART_BLOCKED */
    bool emptied;         /* PART_BLOCKED: by a port or a chip, and not by a process. */
    enum concern concern;
    double grace;
    struct verdict verdict;
    struct tally tally;
};

/* These only ever follow in this order, within one attempt. */
enum decree {
    DECREE_WAIT, /* For the first attempt. */
    DECREE_RUN,
    DECREE_END,
    DECREE_LEAVE,
};

struct ruling {
    struct attempt attempt; /* The present one, as far as it is known. */
    enum decree decree;
    int seats;  /* The most that have run an attempt together. */
    bool whole; /* All have begun this one, so that a newcomer has lost its part of it. */
    bool interrupted;
    const char *hopeless; /* Why else no attempt can follow. */
    bool thinning;      /* A part has ended, and with no restart to wait for, its steward leaves. */
    uint64_t straggler; /* One that still ran when the last chair left, and is not back yet. */
    const char *discord; /* How the hosts' options differ. */
    enum concern concern;
    double grace;
    bool starts_over;
    struct verdict verdict;     /* The latest that was of concern, or the last. */
    struct judgement judgement; /* Before DECREE_END, only in prospect. With CONCERN_RIPE... */
    struct attempt left_alone;  /* ...this is what was judged. */
    const char *awaited;        /* What has stood in the way of a restart for a while. */
    struct ledger ledger;
};

extern const struct schema stance_schema, ruling_schema;

/* Whether one that was heard has all that the council takes to be there. */
bool stance_is_whole(const struct stance *stance);
/* Negative, zero or positive, as `a` has got less far than `b`, as far, or further. */
int ruling_compare(const struct ruling *a, const struct ruling *b);
/* Brings `own` up to what another steward has ruled or heard, so that nothing is lost that either
 * knows. It may then point into `heard`. False if that has nothing to add. */
bool ruling_merge(struct ruling *own, const struct ruling *heard, bool by_chair);
/* For stance.past. */
int ruling_past(const struct ruling *ruling);
/* Whether no attempt is to follow this one. */
bool ruling_is_final(const struct ruling *ruling);
/* A copy of its ledger, with that attempt in it. */
struct ledger ruling_ledger(struct arena *arena, const struct ruling *ruling,
                            const struct attempt *attempt);
