#include "analysis/collective_track.h"

#include "analysis/stand.h"
#include "base/text.h"

/* A question to RAS goes from rank to rank, over sockets. Traffic up to this may be ours. */
static const double QUESTION_BYTES = 1 << 20;
/* Answers from before the job last advanced are kept for this long, and then cost nothing. */
static const double KEPT_SECONDS = 30;

static SCHEMA(count_track, PID(count_track, pid), SCALAR(count_track, recorded),
              SCALAR(count_track, counts), EVENT(count_track, since), EVENT(count_track, seen),
              EVENT(count_track, before));
SCHEMA(collective_track, RECORD(collective_track, ras, ras_report),
       RECORDS(collective_track, dumps, flight_dump),
       RECORDS(collective_track, counts, count_track), SCALAR(collective_track, asking));

struct count_track *collective_counts(const struct collective_track *track, int pid,
                                      bool recorded) {
    FOR_EACH (counts, track->counts)
        if (counts->pid == pid && counts->recorded == recorded)
            return counts;
    return NULL;
}

const struct flight_dump *collective_dump(const struct collective_track *track, int pid) {
    FOR_EACH (dump, track->dumps)
        if (dump->pid == pid)
            return dump;
    return NULL;
}

static struct count_track *observe(struct arena *arena, struct history *history, int pid,
                                   bool recorded, uint64_t value) {
    struct count_track *counts = collective_counts(&history->collectives, pid, recorded);
    if (!counts) {
        counts = LIST_PUSH(arena, history->collectives.counts);
        *counts = (struct count_track){.pid = pid, .recorded = recorded};
    }
    if (!counts->seen || counts->counts != value) {
        counts->before = counts->seen;
        counts->since = history->now;
    }
    counts->counts = value;
    counts->seen = history->now;
    return counts;
}

static void take_dump(struct arena *arena, struct history *history,
                      const struct flight_dump *dump) {
    struct collective_track *track = &history->collectives;
    const struct flight_dump *old = collective_dump(track, dump->pid);
    /* One that we did not ask for may be minutes old, so a difference from it is no progress. */
    bool comparable = old && old->requested && dump->requested;
    struct count_track *counts = observe(arena, history, dump->pid, true, flight_dump_counts(dump));
    if (!comparable)
        counts->before = 0;
    LIST_FILTER(other, track->dumps, other->pid != dump->pid);
    *LIST_PUSH(arena, track->dumps) = *dump;
}

static bool still_matters(const struct history *history, const struct snapshot *snapshot,
                          const struct count_track *counts) {
    const struct process_track *process = history_process(history, counts->pid);
    if (counts->pid && (!process || process->exited || process->born > counts->seen))
        return false;
    return snapshot->depth > DEPTH_STEPS || history->now < counts->seen + KEPT_SECONDS;
}

void collective_update(struct arena *arena, struct history *history,
                       const struct snapshot *snapshot) {
    struct collective_track *track = &history->collectives;
    const struct collectives *news = &snapshot->collectives;
    if (news->ras.pids.len) {
        track->ras = news->ras;
        observe(arena, history, 0, false, ras_report_counts(&news->ras, 0));
        FOR_EACH (pid, news->ras.pids)
            observe(arena, history, *pid, false, ras_report_counts(&news->ras, *pid));
    }
    FOR_EACH (dump, news->dumps)
        take_dump(arena, history, dump);
    LIST_FILTER(counts, track->counts, still_matters(history, snapshot, counts));
    LIST_FILTER(dump, track->dumps, collective_counts(track, dump->pid, true));
    if (!collective_counts(track, 0, false))
        track->ras = (struct ras_report){0};

    FOR_EACH (process, history->processes)
        if (track->asking && process->traffic * MAX(history->interval, 1) < QUESTION_BYTES)
            process->traffic = 0;
    track->asking = news->asking;
}

static bool only_answers(const struct node *node) {
    if (node_is_main(node))
        return false;
    FOR_EACH_ROW (row, "answering-thread", 1) {
        FOR_EACH (pattern, row->cells) {
            if (text_glob(*pattern, node->thread->name))
                return true;
            FOR_EACH (frame, node->thread->native)
                if (text_glob(*pattern, frame->function))
                    return true;
        }
    }
    return false;
}

void collective_recognise(struct arena *arena, const struct history *history, struct node *node) {
    if (only_answers(node)) {
        node->kind = WAIT_IDLE;
        return;
    }
    if (node->kind != WAIT_DEVICE && node->kind != WAIT_PEERS && node->kind != WAIT_OTHER)
        return;
    struct stand stand = stand_of(arena, history, node);
    if (stand.kind == STAND_ADVANCES) {
        node->kind = WAIT_NOTHING;
    } else if (stand.kind == STAND_WAITS && node->kind != WAIT_OTHER && stand_is_inferred(node)) {
        node->kind = WAIT_PEERS;
        node->operation = stand.operation;
        node->target.ranks = stand.members;
        node->point_to_point = false;
    }
}
