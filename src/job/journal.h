/* Tells each change of verdict to the user and to the run directory. */
#pragma once

#include "job/observer.h"
#include "wrap/wrap.h"

struct journal {
    struct wrap_link *link;
    const char *directory; /* NULL if there is none. */
    int recording;         /* The number of the latest. */
    uint64_t identity;     /* Of the last verdict; 0 before the first. */
    bool alarmed;          /* The user has been shown an alarm, and not yet its end. */
    bool complained;       /* The user knows that the directory cannot be written. */
    double
        refreshed; /* When the files were last written, on the steady clock; 0 if they are due. */
};

void journal_init(struct journal *journal, struct wrap_link *link, const char *directory);
/* Call after each sample. */
void journal_update(struct journal *journal, struct observer *observer);
/* Call after the last. `status` is the job's wait status, or -1. */
void journal_finish(struct journal *journal, const struct observer *observer, int status);
