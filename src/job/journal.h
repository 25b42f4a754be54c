/* Tells each change of verdict to the user and to the run directory. */
#pragma once

#include "job/herald.h"
#include "job/informant.h"
#include "job/observer.h"

struct journal {
    struct herald herald;
    const char *directory;       /* NULL if there is none. */
    struct informant *informant; /* NULL without a steward. */
    double began;                /* Since 1970. */
    int recording;               /* The number of the latest. */
    uint64_t identity;           /* Of the last verdict; 0 before the first. */
    bool complained;             /* The user knows that the directory cannot be written. */
    /* When the files were last written, on the steady clock; 0 if they are due. */
    double refreshed;
};

/* Begins with an event of that name about the job's first process. */
void journal_init(struct journal *journal, struct voice voice, const char *directory,
                  struct informant *informant, const char *event, int job);
/* Call after each sample. */
void journal_update(struct journal *journal, struct observer *observer);
/* Instead of that, and whenever it changes: keeps the verdict of the job's pod, which is for its
 * hub to show. `rounds` is the recording behind it, or is empty. */
void journal_take(struct journal *journal, struct observer *observer, const struct verdict *verdict,
                  const struct buf *rounds);
/* `hub` may be NULL. */
void journal_note_role(struct journal *journal, const char *role, const char *hub);
void journal_say(const struct journal *journal, const char *lines);
/* Call after the last. `ending` is NULL if the job goes on without us. */
void journal_finish(struct journal *journal, const struct observer *observer,
                    const struct circumstances *ending);
