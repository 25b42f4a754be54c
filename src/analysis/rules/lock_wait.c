/* A lock, a lock file or an event that nobody is going to release. */
#include "analysis/rules/rule.h"

static bool polls_for_lock(const struct node *node) {
    bool polls = node->kind == WAIT_POLL || node->kind == WAIT_BUSY_LOOP;
    return polls && (node->reading.inner & DOING(ACT_LOCK_POLL) || node_loop(node)->locks ||
                     catalog_mentions(WORDS_LOCK, text_basename(node->target.path)));
}

static bool wants_lock(const struct node *node) {
    return node->kind == WAIT_LOCK || node->kind == WAIT_FILE_LOCK || polls_for_lock(node);
}

static const char *say_lock(const struct scene *scene, const struct node *node) {
    if (node->kind == WAIT_FILE_LOCK)
        return say(scene, "the lock on %s", say_channel(scene, node));
    if (node->kind != WAIT_LOCK && node->target.path)
        return say(scene, "the lock file %s", node->target.path);
    if (node->reading.waiting && node->reading.waiting->row->label)
        return node->reading.waiting->row->label;
    return node->target.name ? say(scene, "the lock `%s`", node->target.name) : "a lock";
}

static bool waits_for_ever(const struct node *node) {
    const struct call *call = &node->thread->call;
    return call->kind == CALL_FUTEX && call->name && !call->timed && !call->process_shared;
}

/* Whether no other thread of the process can ever run again to release a lock. A purely native
 * thread cannot hold a lock of the Python program's, but may hold any other. */
static bool nobody_left(const struct scene *scene, const struct node *waiter) {
    FOR_EACH (other, scene->graph.nodes) {
        if (other->process != waiter->process || other == waiter)
            continue;
        bool stuck =
            waits_for_ever(other) && (other->kind == WAIT_LOCK || other->kind == WAIT_THREAD);
        bool unconcerned = other->thread->python.len
                               ? other->reading.inner & DOING(ACT_BACKGROUND) ||
                                     (other->background && waiter->target.lock)
                               : waiter->target.lock != 0;
        if (!stuck && !unconcerned)
            return false;
    }
    return waits_for_ever(waiter);
}

/* A forked child has its parent's command line, and none of its other threads. */
static bool was_forked(const struct scene *scene, const struct process *process) {
    const struct process *parent = snapshot_process(scene->snapshot, process->parent);
    return parent && text_equal(parent->command, process->command);
}

static void explain_cycle(const struct scene *scene, const struct chain *chain,
                          struct diagnosis *diagnosis) {
    const struct node *end = chain->end, *at = end;
    bool itself = end->edges.at[0].to == end, timed = false;
    name_cause(diagnosis, CAUSE_LOCK_WAIT,
               itself ? say(scene, "%s waits for %s, which it holds itself", say_node(scene, end),
                            say_lock(scene, end))
                      : say(scene, "%s is deadlocked", say_process(scene, chain->culprit)));
    do
        timed |= at->thread->call.timed && at->kind != WAIT_CHILD;
    while ((at = at->edges.at[0].to) != end);
    if (!timed)
        mark_proven(scene, chain, diagnosis);
    add_cycle(scene, end, diagnosis);
    const char *line = say_frame(scene, chain_user_frame(chain));
    if (!itself)
        diagnosis->finding.fix = say(scene,
                                     "take locks in one order everywhere, and wait for nothing "
                                     "else while holding one; start at %s.",
                                     line);
    else if (was_forked(scene, end->process) && !end->owner->worker &&
             !(end->reading.whole & DOING(ACT_FORKED)))
        diagnosis->finding.fix = say(
            scene,
            "process %s was forked inside the `with` block that holds this lock; fork outside it.",
            say_pid(scene, end->process->pid));
    else
        diagnosis->finding.fix =
            say(scene, "do not take the lock again at %s, or make it an RLock.", line);
}

static void explain_holder(const struct scene *scene, const struct chain *chain,
                           const struct node *waiter, struct diagnosis *diagnosis) {
    const struct node *holder = chain->end;
    name_cause(diagnosis, CAUSE_LOCK_WAIT,
               say(scene, "%s holds %s and does not let go", say_node(scene, holder),
                   say_lock(scene, waiter)));
    add_evidence(scene, diagnosis, "%s needs the lock%s, while its holder %s%s.",
                 say_node(scene, waiter), say_at(scene, waiter->reading.user),
                 say_wait(scene, holder), say_at(scene, holder->reading.user));
    /* The holder waits for the very rank that waits for its lock. */
    const int_list *partners = &holder->target.ranks;
    bool needs_waiter = partners->len ? int_list_has(partners, chain->start->owner->rank)
                                      : holder->operation && !holder->point_to_point;
    if (holder->kind == WAIT_PEERS && !holder->spins && needs_waiter &&
        chain->culprit != chain->start->owner)
        mark_proven(scene, chain, diagnosis);
    diagnosis->finding.fix =
        say(scene, "release the lock before %s.", say_frame(scene, holder->reading.user));
}

static void explain_file_lock(const struct scene *scene, const struct node *end,
                              struct diagnosis *diagnosis) {
    const struct file_lock *lock = graph_file_lock(scene->snapshot, end);
    const struct outsider *holder = lock ? snapshot_outsider(scene->snapshot, lock->inode) : NULL;
    const char *path = end->kind == WAIT_FILE_LOCK ? say_channel(scene, end) : end->target.path;
    if (holder) {
        add_evidence(scene, diagnosis, "It is held by %s, which is not part of this job.",
                     say_outsider(scene, holder));
        diagnosis->finding.fix = say(
            scene,
            "if process %s is a leftover, end it; if not, give this job a lock file of its own.",
            say_pid(scene, holder->pid));
    } else if (lock || end->kind == WAIT_FILE_LOCK) {
        add_evidence(scene, diagnosis,
                     "Its holder is out of sight: on another host or in another container, or a "
                     "child that inherited the descriptor.");
        diagnosis->finding.fix =
            say(scene,
                "find the holder with `fuser -v %s` on each host that shares the file, and end it.",
                path ? path : "FILE");
    } else if (path) {
        add_evidence(scene, diagnosis,
                     "The file %s, and nothing in this job is at work to remove it.",
                     end->target.inode ? "exists" : "is polled for");
        diagnosis->finding.fix = say(
            scene, "if no other job is using it, %s was left by one that was killed: remove it.",
            path);
    } else {
        diagnosis->finding.fix =
            say(scene,
                "find out which lock is tried for at %s, and who holds it; `lslocks` lists them.",
                say_frame(scene, end->reading.user));
    }
}

static void explain_thread_lock(const struct scene *scene, const struct chain *chain,
                                struct diagnosis *diagnosis) {
    const struct node *end = chain->end;
    const char *line = say_frame(scene, chain_user_frame(chain));
    diagnosis->finding.fix = say(scene,
                                 "make sure that every path, errors included, releases or sets "
                                 "what is awaited at %s, and that locks are taken in one order.",
                                 line);
    if (end->kind == WAIT_EVENT || !nobody_left(scene, end)) {
        add_evidence(scene, diagnosis, "No thread that could end the wait is at work.");
        return;
    }
    mark_proven(scene, chain, diagnosis);
    add_evidence(scene, diagnosis,
                 "The wait has no time-out, and no thread is left in process %s that could release "
                 "the lock.",
                 say_pid(scene, end->process->pid));
    if (was_forked(scene, end->process)) {
        add_evidence(scene, diagnosis,
                     "It was forked from process %s, and a fork copies a held lock but not the "
                     "thread that holds it.",
                     say_pid(scene, end->process->parent));
        diagnosis->finding.fix =
            say(scene,
                "start workers with \"spawn\" or \"forkserver\" (DataLoader: "
                "multiprocessing_context), or make the lock used at %s anew in each.",
                line);
    }
}

/* A data set that waits for an event waits for its data, which makes it a stall of the input. */
static bool data_set_waits(const struct chain *chain) {
    const struct node *end = chain->end, *consumer = chain_find(chain, WAIT_ITEM);
    return end->reading.own_code && !(end->reading.inner & DOING(ACT_PUT)) && consumer &&
           consumer->reading.inner & DOING(ACT_LOADER);
}

RULE(chain, 300, rule_lock_wait);
bool rule_lock_wait(const struct scene *scene, const struct chain *chain,
                    struct diagnosis *diagnosis) {
    const struct node *end = chain->end, *waiter = NULL;
    FOR_EACH (node, chain->path)
        if (*node != end && wants_lock(*node) && (*node)->edges.at[0].certainty != EDGE_MAYBE)
            waiter = *node;
    if (end->in_cycle && (wants_lock(end) || end->kind == WAIT_THREAD)) {
        explain_cycle(scene, chain, diagnosis);
        return true;
    }
    /* In a forked child, a library's thread pool waits for threads that were never copied. */
    bool orphaned_pool =
        end->kind == WAIT_OTHER && end->process->threads.len == 1 && waits_for_ever(end);
    if (!wants_lock(end) && !orphaned_pool &&
        (waiter || end->kind != WAIT_EVENT || data_set_waits(chain))) {
        if (waiter)
            explain_holder(scene, chain, waiter, diagnosis);
        return waiter != NULL;
    }
    const char *what = end->kind == WAIT_EVENT ? say_wait(scene, end)
                                               : say(scene, "waits for %s", say_lock(scene, end));
    name_cause(diagnosis, CAUSE_LOCK_WAIT, say(scene, "%s %s", say_node(scene, end), what));
    if (end->kind == WAIT_FILE_LOCK || polls_for_lock(end))
        explain_file_lock(scene, end, diagnosis);
    else
        explain_thread_lock(scene, chain, diagnosis);
    return true;
}
