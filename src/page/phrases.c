#include "page/phrases.h"

#include "base/text.h"
#include "report/report.h"

#include <math.h>
#include <string.h>
#include <time.h>

const char *last_lines(const char *text, size_t count) {
    const char *at = text + strlen(text);
    for (at -= at > text; at > text; at--)
        if (at[-1] == '\n' && count-- <= 1)
            break;
    return at;
}

const char *as_sentence(struct arena *arena, const char *text) {
    char *copy = arena_strdup(arena, text ? text : "");
    size_t letters = strspn(copy, "abcdefghijklmnopqrstuvwxyz");
    if (letters && (!copy[letters] || copy[letters] == ' '))
        *copy = (char)(*copy - 'a' + 'A');
    return copy;
}

const char *moment_text(struct arena *arena, double time) {
    time_t whole = time > 0 && time < 1e11 ? (time_t)time : 0;
    struct tm parts;
    char text[32] = "";
    if (gmtime_r(&whole, &parts))
        strftime(text, sizeof text, "%F %T", &parts);
    return arena_strdup(arena, text);
}

const char *seconds_text(struct arena *arena, double seconds) {
    enum { HOUR = 3600, DAY = 24 * HOUR };
    if (seconds > 0 && seconds < 0.9995)
        return arena_printf(arena, "%.3g ms", 1000 * seconds);
    if (seconds > 0 && seconds < 10)
        return arena_printf(arena, "%.3g s", seconds);
    if (seconds >= 2 * DAY && seconds < 1e15)
        return arena_printf(arena, fmod(seconds, DAY) < HOUR ? "%.0f d" : "%.0f d %.0f h",
                            floor(seconds / DAY), floor(fmod(seconds, DAY) / HOUR));
    return text_duration(arena, seconds);
}

const char *share_text(struct arena *arena, double share) {
    return arena_printf(arena, share < 0.01 ? "%.1f%%" : "%.0f%%", 100 * share);
}

const char *holdup_text(struct arena *arena, const struct holdup *holdup) {
    const char *who = report_who(arena, &holdup->ranks, holdup->pid);
    return !holdup->role || text_equal(holdup->role, "main thread")
               ? who
               : arena_printf(arena, "%s, %s", who, holdup->role);
}

const char *gait_text(struct arena *arena, const struct gait *gait) {
    if (gait->step_time <= 0)
        return NULL;
    const char *devices = gait->device_busy < 0
                              ? ""
                              : arena_printf(arena, " The accelerators are busy %d%% of the time.",
                                             gait->device_busy);
    return arena_printf(arena, "A step usually takes %s, give or take %.0f%%, over %lld steps.%s",
                        seconds_text(arena, gait->step_time), 100 * gait->spread,
                        (long long)gait->steps, devices);
}
