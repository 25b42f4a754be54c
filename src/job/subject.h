/* A job that `why` or `stacks` is asked about, seen through its own watcher if it has one. */
#pragma once

#include "job/control.h"
#include "job/observer.h"
#include "probe/discover.h"

/* A watcher, and the keeper that would start its successor; 0 for that of `watch`. */
struct informer {
    struct watcher_address watcher;
    int keeper;
    int64_t keeper_start;
};

/* What spectator.h remembers from one look to the next. Times are on the steady clock. */
struct vigil {
    struct arena memory, last_memory;
    LIST(struct informer) informers;
    size_t chosen;
    struct overview last;  /* That a watcher gave, if its time is not 0. */
    const char *directory; /* Its run's, or NULL. */
    double answered, retry;
    bool looked; /* We have seen the job alive since then. */
    bool over;   /* The last overview has been given. */
};

struct subject {
    struct found_job job;
    int watcher;         /* 0 if we look for ourselves. */
    int watcher_root;    /* The rest of its address. */
    watcher_list agents; /* Where there are several, each sees only its own task. */
    double stall_timeout;
    bool stacks_only; /* May be set before the first look: no verdict or export will be wanted. */
    struct observer observer; /* Its `seen` is the latest view either way. */
    struct buf recording;     /* The watcher's last reply. */
    struct vigil vigil;
};

typedef LIST(struct subject) subject_list;

/* The jobs of these pids or, with none, the user's. Errors are discover_from_pids's. */
int subjects_find(struct arena *arena, const int_list *pids, double stall_timeout,
                  subject_list *ret, int *ret_bad);
/* The one job that is these processes and their descendants. */
int subjects_exact(struct arena *arena, const int_list *pids, subject_list *ret, int *ret_bad);
void subjects_release(subject_list *subjects);

/* One subject for each of its agents, or else just itself. It must not have been looked at. */
subject_list subject_parts(struct arena *arena, const struct subject *subject);

/* Its observer, made ready to look without a watcher. */
struct observer *subject_own_observer(struct subject *subject);
/* Takes a new look. A watcher that does not answer is done without from then on. */
int subject_look(struct subject *subject, enum request request);
/* One at this host's part of the job, with native frames if they are wanted or are the only ones.
 */
int subject_look_at_stacks(struct subject *subject, bool native);
/* Until the next look, for someone who waits for a verdict and has watched for that long. */
double subject_interval(double watched);
/* Appends a recording that leads to the present verdict. Through a watcher, it is as long as the
 * last request asked for. */
void subject_export(struct subject *subject, struct buf *out);
