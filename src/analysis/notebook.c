#include "analysis/notebook.h"

#include "base/text.h"
#include "model/catalog.h"

/* Long enough for the failure of a cell's ranks to have been told. */
static const double MOURNING_SECONDS = 8;

static const struct frame *find_frame(const struct thread *thread, const char *role) {
    FOR_EACH_ROW (row, "kernel-frame", 3)
        if (text_equal(row->cells.at[0], role))
            FOR_EACH (frame, thread->python)
                if (text_glob(row->cells.at[2], frame->function) &&
                    text_glob(row->cells.at[1], frame->file))
                    return frame;
    return NULL;
}

static const struct frame *kernel_loop(const struct process *process) {
    return process->threads.len ? find_frame(&process->threads.at[0], "loop") : NULL;
}

bool notebook_between_cells(const struct process *process) {
    const struct frame *loop = kernel_loop(process);
    if (!loop)
        return false;
    const struct frame *user = frames_innermost_user(&process->threads.at[0].python);
    if (user && user < loop)
        return false;
    FOR_EACH (thread, process->threads)
        if (find_frame(thread, "cell"))
            return false;
    return true;
}

bool notebook_prompts(const struct process *process) {
    return kernel_loop(process) && find_frame(&process->threads.at[0], "prompt");
}

/* No new ranks come to supersede them, and their end would explain every later cell's hang. */
static void forget_ranks(struct history *history, const struct process_track *kernel) {
    bool any = false;
    FOR_EACH (track, history->processes) {
        if (!track->principal || track == kernel)
            continue;
        if (!track->exited || history->now < track->exited + MOURNING_SECONDS)
            return;
        any = true;
    }
    if (!any)
        return;
    LIST_FILTER(track, history->processes, !track->exited);
    history->world = 0;
    history->incidents.len = 0;
    history->standing = history->suspicion = (struct opinion){0};
}

void notebook_update(struct history *history, const struct snapshot *snapshot) {
    FOR_EACH (process, snapshot->processes) {
        struct process_track *kernel = history_process(history, process->pid);
        if (!kernel || snapshot_process(snapshot, process->parent) || !kernel_loop(process))
            continue;
        if (notebook_between_cells(process)) {
            /* The next cell has steps of its own, and a lunch break teaches no patience. */
            kernel->step_name = NULL;
            kernel->step_time = history->quiet = 0;
            kernel->steps = kernel->driver = 0;
            kernel->counted = false;
        }
        if (notebook_prompts(process))
            history->quiet = 0;
        forget_ranks(history, kernel);
    }
}
