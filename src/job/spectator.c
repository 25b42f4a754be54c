#include "job/spectator.h"

#include "analysis/view/view.h"
#include "base/clock.h"
#include "base/file.h"
#include "job/herald.h"
#include "job/run_dir.h"
#include "probe/proc.h"

#include <poll.h>

/* A watcher that is silent, or starts again after a crash, is waited for this long... */
static const double ABSENCE_SECONDS = 10;
/* ...and one that has made us wait in vain is left alone for this long once we look ourselves. */
static const double RETRY_SECONDS = 30;

static int parent_of(int pid) {
    struct proc_stat stat;
    return proc_stat(pid, &stat) < 0 ? 0 : stat.parent;
}

/* 0 for a process that has ended. */
static int64_t start_of(int pid) {
    struct proc_stat stat;
    return proc_stat(pid, &stat) < 0 || stat.state == 'Z' ? 0 : stat.started + 1;
}

static void begin(struct subject *subject) {
    struct vigil *vigil = &subject->vigil;
    if (vigil->answered)
        return;
    vigil->answered = clock_steady();
    watcher_list agents = subject->agents;
    struct watcher_address only = {subject->watcher, subject->watcher_root};
    if (!agents.len && only.pid)
        agents = (watcher_list){&only, 1, 1};
    FOR_EACH (agent, agents) {
        int keeper = agent->root ? 0 : parent_of(agent->pid);
        *LIST_PUSH(&vigil->memory, vigil->informers) =
            (struct informer){*agent, keeper, start_of(keeper)};
    }
}

static bool is_kept(const struct informer *informer) {
    return informer->keeper_start && start_of(informer->keeper) == informer->keeper_start;
}

/* Each attempt has a new watcher, under the same keeper. */
static bool find_successor(struct informer *informer) {
    SCOPED_ARENA struct arena arena = {0};
    if (!is_kept(informer))
        return false;
    watcher_list watchers = control_watchers(&arena);
    FOR_EACH (watcher, watchers)
        if (!watcher->root && parent_of(watcher->pid) == informer->keeper) {
            informer->watcher = *watcher;
            return true;
        }
    return false;
}

static struct showing showing_of(struct arena *arena, const struct subject *subject,
                                 const struct replay *seen, struct petition petition) {
    const struct analysis *analysis = &seen->analysis;
    struct showing showing = {.pod = analysis->verdict.hosts > 0};
    if (petition.request == REQUEST_CLOSEUP) {
        showing.closeup = view_rank(arena, &analysis->history, &seen->snapshot, &analysis->verdict,
                                    petition.rank);
    } else {
        showing.overview = view_host(arena, analysis, &seen->snapshot);
        showing.overview.command = subject->job.command;
    }
    schema_own(arena, &showing_schema, &showing);
    if (showing.pod)
        *LIST_PUSH(arena, showing.overview.verdict.notes) =
            "Only this host's ranks are shown: its watcher is of an older release.";
    return showing;
}

/* All that it has to give is a recording of a new sample. */
static int ask_older(struct arena *arena, const struct subject *subject,
                     struct watcher_address watcher, struct petition petition,
                     struct showing *ret) {
    SCOPED_BUF struct buf recording = {0};
    SCOPED_BUF struct buf problem = {0};
    SCOPED(replay_release) struct replay seen = {0};
    int error = control_ask(watcher, REQUEST_NOW, &recording);
    if (!error)
        error = recording_play(&recording, subject->stall_timeout, &seen, &problem);
    if (!error)
        *ret = showing_of(arena, subject, &seen, petition);
    return error;
}

static int ask(struct arena *arena, const struct subject *subject, struct informer *informer,
               struct petition petition, struct showing *ret) {
    struct proc_stat stat;
    if (proc_stat(informer->watcher.pid, &stat) == 0 && stat.state == 'T')
        return -EAGAIN;
    int error = control_view(arena, informer->watcher, petition, ret);
    if (error == -ECONNREFUSED && find_successor(informer))
        error = control_view(arena, informer->watcher, petition, ret);
    return error == -EOPNOTSUPP ? ask_older(arena, subject, informer->watcher, petition, ret)
                                : error;
}

/* One task's agent speaks for the whole job only if it is in a pod with the rest; else -EXDEV. */
static int ask_any(struct arena *arena, struct subject *subject, struct petition petition,
                   struct showing *ret) {
    struct vigil *vigil = &subject->vigil;
    size_t count = vigil->informers.len;
    int error = -ENOENT;
    if (subject->observer.sampler && clock_steady() < vigil->retry)
        return -ETIMEDOUT;
    for (size_t i = 0; i < count && error != -ETIMEDOUT; i++) {
        error = ask(arena, subject, &vigil->informers.at[vigil->chosen], petition, ret);
        if (!error)
            return count == 1 || ret->pod ? 0 : -EXDEV;
        vigil->chosen = (vigil->chosen + 1) % count;
    }
    if (error == -ETIMEDOUT)
        vigil->retry = clock_steady() + RETRY_SECONDS;
    return error;
}

/* What to tell the user while a watcher is expected, or NULL if none is. */
static const char *excuse(const struct vigil *vigil, int error) {
    bool kept = false;
    FOR_EACH (informer, vigil->informers)
        kept |= is_kept(informer);
    if (!kept || !vigil->last.time || error == -EXDEV)
        return NULL;
    if (error == -ECONNREFUSED && vigil->last.attempt)
        return "This attempt is over; this is what was last seen of it.";
    return clock_steady() < vigil->answered + ABSENCE_SECONDS
               ? "The job's watcher does not answer; this is what it said last."
               : NULL;
}

static struct showing interlude(struct arena *arena, const struct vigil *vigil,
                                struct petition petition, const char *note) {
    struct showing showing = {.overview = vigil->last,
                              .closeup = {.rank = petition.rank, .note = note}};
    schema_own(arena, &showing_schema, &showing);
    *LIST_PUSH(arena, showing.overview.verdict.notes) = note;
    FOR_EACH (host, showing.overview.hosts) {
        host->devices.len = 0;
        FOR_EACH (view, host->ranks)
            view->occupation = OCCUPATION_UNSEEN;
    }
    return showing;
}

static int replay_last(const char *directory, struct replay *ret) {
    SCOPED_ARENA struct arena arena = {0};
    SCOPED_BUF struct buf bytes = {0};
    SCOPED_BUF struct buf problem = {0};
    const char *name = run_dir_recording_name(&arena, run_dir_last_recording(directory));
    int error = file_read(AT_FDCWD, arena_printf(&arena, "%s/%s", directory, name), RECORDING_LIMIT,
                          &bytes);
    return error ? error : recording_play(&bytes, 0, ret, &problem);
}

/* The watcher saw how the job ended, and went before it could be asked. */
static struct overview epilogue(struct arena *arena, const struct vigil *vigil) {
    SCOPED(replay_release) struct replay seen = {0};
    struct overview overview = vigil->last;
    struct verdict *verdict = &overview.verdict;
    bool known = vigil->directory && replay_last(vigil->directory, &seen) == 0;
    if (known)
        *verdict = seen.analysis.verdict;
    else if (!is_alarm(verdict->state))
        *verdict = (struct verdict){.time = clock_wall(),
                                    .state = STATE_UNKNOWN,
                                    .settled = true,
                                    .summary = "the job has ended, and it is not known how"};
    schema_own(arena, &overview_schema, &overview);
    verdict->ended = true;
    FOR_EACH (host, overview.hosts)
        FOR_EACH (view, host->ranks) {
            bool at_fault =
                verdict->findings.len &&
                (view->rank < 0 || int_list_has(&verdict->findings.at[0].ranks, view->rank));
            view->occupation = !is_alarm(verdict->state) || verdict->state == STATE_SLOW
                                   ? OCCUPATION_FINISHED
                               : at_fault ? OCCUPATION_FAILED
                                          : OCCUPATION_UNSEEN;
        }
    return overview;
}

static int look(struct arena *arena, struct subject *subject, struct petition petition,
                struct showing *ret) {
    struct observer *observer = subject_own_observer(subject);
    enum depth depth = petition.request == REQUEST_CLOSEUP ? DEPTH_WAITS : DEPTH_STEPS;
    bool shallow = observer->seen.snapshot.depth < depth;
    if (shallow)
        poll(NULL, 0, clock_ms_until(observer->sampled + OBSERVER_SHORTEST_INTERVAL));
    /* Viewers ask about once a second, and a sample that was a little early would skip a turn. */
    if (shallow || !subject->vigil.looked ||
        clock_steady() >= observer->due - OBSERVER_SHORTEST_INTERVAL / 2) {
        int error = observer_look(observer, depth, SEIZE_NONE, NULL, NULL);
        if (error && !observer->seen.snapshot.time)
            return error;
    }
    struct vigil *vigil = &subject->vigil;
    bool ended = observer->seen.snapshot.ended;
    if (ended && petition.request == REQUEST_CLOSEUP)
        return -ESRCH;
    vigil->over = ended;
    vigil->looked |= !ended;
    if (!vigil->looked && vigil->last.time)
        *ret = (struct showing){.overview = epilogue(arena, vigil)};
    else
        *ret = showing_of(arena, subject, &observer->seen, petition);
    return 0;
}

static int behold(struct arena *arena, struct subject *subject, struct petition petition,
                  struct showing *ret) {
    struct vigil *vigil = &subject->vigil;
    if (vigil->over)
        return -ESRCH;
    begin(subject);
    int error = ask_any(arena, subject, petition, ret);
    if (error) {
        const char *note = excuse(vigil, error);
        if (!note)
            return look(arena, subject, petition, ret);
        *ret = interlude(arena, vigil, petition, note);
        return 0;
    }
    vigil->answered = clock_steady();
    if (petition.request == REQUEST_OVERVIEW) {
        arena_release(&vigil->last_memory);
        vigil->last = ret->overview;
        vigil->directory = arena_strdup(&vigil->last_memory, ret->directory);
        vigil->looked = false;
        schema_own(&vigil->last_memory, &overview_schema, &vigil->last);
    }
    return 0;
}

int spectator_overview(struct arena *arena, struct subject *subject, struct overview *ret) {
    struct showing showing;
    int error = behold(arena, subject, (struct petition){.request = REQUEST_OVERVIEW}, &showing);
    if (!error)
        *ret = showing.overview;
    return error;
}

int spectator_closeup(struct arena *arena, struct subject *subject, int rank, struct closeup *ret) {
    struct showing showing;
    int error = behold(arena, subject, (struct petition){REQUEST_CLOSEUP, rank}, &showing);
    if (!error)
        *ret = showing.closeup;
    return error;
}
