#include "probe/native/calm.h"

#include "base/clock.h"
#include "base/stat_line.h"
#include "base/text.h"
#include "probe/native/task.h"

static const double calm_seconds = 0.5, longest_calm_seconds = 10;
/* A thread may only have been kept waiting for a processor, and that within a call. */
static const double calm_cpu_seconds = 0.02;
enum { FEW_BYTES = 4096 }; /* A spinning thread may still log. */

/* How often it has blocked or stopped; 0 if unknown. */
static int64_t read_sleeps(pid_t pid, pid_t tid) {
    char text[8192];
    if (task_read(pid, tid, "status", text, sizeof text) < 0)
        return 0;
    return text_field(text, "voluntary_ctxt_switches:", 0);
}

static struct calm_mark read_mark(pid_t pid, pid_t tid) {
    struct calm_mark mark = {.tid = tid, .time = clock_steady()};
    char text[1024];
    if (task_read(pid, tid, "schedstat", text, sizeof text) > 0)
        mark.nanoseconds = strtoll(text, NULL, 10);
    struct stat_line line;
    if (task_read(pid, tid, "stat", line.text, sizeof line.text) > 0)
        mark.ticks = (int64_t)(stat_line_number(&line, STAT_LINE_USER_TICKS) +
                               stat_line_number(&line, STAT_LINE_SYSTEM_TICKS));
    if (task_read(pid, tid, "io", text, sizeof text) > 0)
        mark.bytes = text_field(text, "rchar:", 0) + text_field(text, "wchar:", 0);
    mark.sleeps = read_sleeps(pid, tid);
    return mark;
}

bool calm_update(struct calm_mark *mark, pid_t pid, pid_t tid) {
    struct calm_mark now = read_mark(pid, tid);
    if (mark->tid != tid || mark->ticks > now.ticks)
        *mark = now;
    bool moved = now.bytes - mark->bytes > FEW_BYTES;
    if (moved || mark->sleeps != now.sleeps) {
        now.longest = MAX(mark->longest, mark->held);
        now.moves_bytes = mark->moves_bytes || moved;
        *mark = now;
    }
    mark->held = now.time - mark->time;
    /* Each of the two tick counts may have been about to turn over. */
    double by_ticks = (double)(now.ticks - mark->ticks - 2) / (double)sysconf(_SC_CLK_TCK);
    double used = MAX((double)(now.nanoseconds - mark->nanoseconds) / 1e9, by_ticks);
    return used >= calm_cpu_seconds && now.time >= calm_due(mark);
}

double calm_due(const struct calm_mark *mark) {
    double learnt = mark->moves_bytes ? MIN(2 * mark->longest, longest_calm_seconds) : 0;
    return mark->time + MAX(calm_seconds, learnt);
}

bool calm_holds(const struct calm_mark *mark, pid_t pid) {
    struct position where;
    return read_sleeps(pid, mark->tid) == mark->sleeps &&
           task_position(pid, mark->tid, &where) == 0 && where.running;
}
