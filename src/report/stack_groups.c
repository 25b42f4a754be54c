#include "report/stack_groups.h"

#include "analysis/site.h"
#include "analysis/stack.h"
#include "base/hash.h"
#include "base/text.h"

#include <string.h>

const frame_list *stack_native_frames(const struct thread *thread, struct stacks_style style) {
    static const frame_list none;
    return style.native || !thread->python.len ? &thread->native : &none;
}

/* A thread that spins is at another instruction each time, so frames inside its call do not count.
 */
static uint64_t hash_frames(uint64_t hash, const frame_list *frames, bool running) {
    const struct frame *first = frames->at;
    FOR_EACH (frame, *frames)
        if (running && frame->module && frame->row && frame->row->label)
            first = frame;
    FOR_EACH (frame, *frames)
        if (frame >= first)
            hash = hash_number(hash_text(hash_text(hash, frame->function),
                                         frame->file ? frame->file : frame->module),
                               (uint64_t)frame->line);
    return hash;
}

/* The processes come site by site. */
static void add_hosts(struct arena *arena, struct stack_group *group, const struct site *site) {
    if (!site)
        return;
    group->threads += site->twins.len;
    if (site == group->site)
        return;
    group->site = site;
    *LIST_PUSH(arena, group->hosts) = site->seat->host ? site->seat->host : "?";
    FOR_EACH (twin, site->twins)
        *LIST_PUSH(arena, group->hosts) = (*twin)->host ? (*twin)->host : "?";
}

static void add_thread(struct arena *arena, stack_group_list *groups, const struct history *history,
                       const struct process *process, const struct thread *thread,
                       struct stacks_style style) {
    const struct process_track *track = history_process(history, process->pid),
                               *principal = history_principal(history, track);
    bool is_main = thread_is_main(process, thread);
    enum stack_role role = !principal           ? STACK_OTHER
                           : !is_main           ? STACK_THREAD
                           : principal == track ? STACK_MAIN
                                                : STACK_HELPER;
    uint64_t key = hash_frames(hash_frames(role, &thread->python, false),
                               stack_native_frames(thread, style), thread->state == 'R');
    key = hash_number(thread_frames(thread)->len ? key : hash_text(key, process->name),
                      process_stopped(process));
    struct stack_group *group = NULL;
    FOR_EACH (known, *groups)
        if (known->key == key)
            group = known;
    if (!group) {
        group = LIST_PUSH(arena, *groups);
        *group =
            (struct stack_group){.key = key, .role = role, .process = process, .thread = thread};
        group->dull = !stack_read(thread).own_code && !(is_main && principal) &&
                      !(style.native && thread->native.len && principal);
    }
    group->threads++;
    int_list_add(arena, &group->pids, process->pid);
    add_hosts(arena, group, site_of(history, process->pid));
    if (principal)
        track_add_ranks(arena, &group->ranks, principal);
}

static int by_interest(const void *a, const void *b) {
    const struct stack_group *first = a, *second = b;
    if (first->role != second->role)
        return ORDER(first->role, second->role);
    if (first->threads != second->threads)
        return ORDER(first->threads, second->threads);
    return first->ranks.len && second->ranks.len && first->ranks.at[0] != second->ranks.at[0]
               ? ORDER(first->ranks.at[0], second->ranks.at[0])
               : ORDER(first->thread->tid, second->thread->tid);
}

stack_group_list stack_groups(struct arena *arena, const struct history *history,
                              const struct snapshot *snapshot, struct stacks_style style) {
    stack_group_list groups = {0};
    FOR_EACH (process, snapshot->processes)
        FOR_EACH (thread, process->threads)
            if (thread->tid == process->pid || thread->python.len || !process->python ||
                style.native)
                add_thread(arena, &groups, history, process, thread, style);
    LIST_SORT(groups, by_interest);
    FOR_EACH (group, groups) {
        LIST_SORT(group->hosts, text_order);
        LIST_FILTER(host, group->hosts, host == group->hosts.at || !text_equal(*host, host[-1]));
    }
    return groups;
}

const char *stack_group_title(struct arena *arena, const struct stack_group *group) {
    SCOPED_BUF struct buf out = {0};
    const struct process *process = group->process;
    const char *ranks = group->ranks.len ? ranks_text(arena, &group->ranks) : NULL;
    const char *pids = arena_printf(
        arena, group->pids.len > 1 ? "pid %d and %zu more" : "pid %d", pid_local(process->pid),
        group->threads > group->pids.len && group->role == STACK_MAIN ? group->threads - 1
                                                                      : group->pids.len - 1);
    if (group->role == STACK_MAIN && ranks)
        buf_printf(&out, "%s (%s)", ranks, pids);
    else if (group->thread->tid != process->pid)
        buf_printf(&out, "%zu thread%s of %s (tid %d, %s)", group->threads,
                   group->threads > 1 ? "s" : "", ranks ? ranks : pids,
                   pid_local(group->thread->tid), group->thread->name ? group->thread->name : "?");
    else
        buf_printf(&out, "%s (%s)%s%s", process->name ? process->name : "?", pids,
                   ranks ? ", under " : "", ranks ? ranks : "");
    if (group->hosts.len)
        buf_printf(&out, " on %s", hosts_text(arena, &group->hosts));
    if (process_stopped(process))
        buf_puts(&out, ": stopped");
    else if (group->thread->state == 'R')
        buf_puts(&out, ": running");
    else if (group->thread->call.name)
        buf_printf(&out, ": in %s", group->thread->call.name);
    return arena_strdup(arena, buf_text(&out));
}

const char *stack_frame_file(const struct frame *frame) {
    const char *file = frame->file ? frame->file : frame->module ? frame->module : "?";
    const char *packages = strstr(file, "-packages/");
    if (packages && !frame->module)
        return packages + strlen("-packages/");
    const char *version = frame->user || frame->module ? NULL : strstr(file, "/python3");
    return version && strchr(version + 1, '/') ? strchr(version + 1, '/') + 1 : text_basename(file);
}

/* Kept: the innermost frame, the user's own, what they call, and frames that name a wait. */
static bool stands_out(const frame_list *frames, const struct frame *frame,
                       struct stacks_style style) {
    bool called_by_user = frame + 1 < frames->at + frames->len && frame[1].user;
    if (style.all || frame == frames->at || frame->user || called_by_user ||
        (frame->row && (frame->row->label || frame->module)))
        return true;
    return style.native && frame->module && frame->function &&
           !text_has(text_basename(frame->module), "python");
}

size_t stack_folded(const frame_list *frames, size_t first, struct stacks_style style) {
    size_t end = first;
    while (end < frames->len && !stands_out(frames, &frames->at[end], style))
        end++;
    return end - first;
}
