#include "probe/native/calm.h"

#include "base/clock.h"
#include "base/text.h"
#include "probe/native/task.h"

#include <string.h>

/* The second is for a thread that has only been kept waiting for a processor, perhaps in a call. */
static const double calm_seconds = 0.5, calm_cpu_seconds = 0.02;
enum { FEW_BYTES = 4096 }; /* A spinning thread may still log. */

/* utime and stime, which are the 12th and 13th fields after the name. */
static int64_t parse_ticks(const char *stat) {
    const char *at = strrchr(stat, ')');
    for (int field = 0; at && field < 12; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    char *next;
    int64_t user = strtoll(at, &next, 10);
    return user + strtoll(next, NULL, 10);
}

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
    if (task_read(pid, tid, "stat", text, sizeof text) > 0)
        mark.ticks = parse_ticks(text);
    if (task_read(pid, tid, "io", text, sizeof text) > 0)
        mark.bytes = text_field(text, "rchar:", 0) + text_field(text, "wchar:", 0);
    mark.sleeps = read_sleeps(pid, tid);
    return mark;
}

bool calm_update(struct calm_mark *mark, pid_t pid, pid_t tid) {
    struct calm_mark now = read_mark(pid, tid);
    if (mark->tid != tid || mark->sleeps != now.sleeps || mark->ticks > now.ticks ||
        now.bytes - mark->bytes > FEW_BYTES)
        *mark = now;
    /* Each of the two tick counts may have been about to turn over. */
    double by_ticks = (double)(now.ticks - mark->ticks - 2) / (double)sysconf(_SC_CLK_TCK);
    double used = MAX((double)(now.nanoseconds - mark->nanoseconds) / 1e9, by_ticks);
    return used >= calm_cpu_seconds && now.time >= calm_due(mark);
}

double calm_due(const struct calm_mark *mark) {
    return mark->time + calm_seconds;
}

bool calm_holds(const struct calm_mark *mark, pid_t pid) {
    struct position where;
    return read_sleeps(pid, mark->tid) == mark->sleeps &&
           task_position(pid, mark->tid, &where) == 0 && where.running;
}
