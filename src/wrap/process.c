#include "wrap/process.h"

#include "base/file.h"
#include "base/stat_line.h"

#include <stdio.h>

pid_t process_parent(pid_t pid) {
    struct stat_line line = stat_line_of(pid);
    char state = stat_line_state(&line);
    pid_t parent = (pid_t)stat_line_number(&line, STAT_LINE_PARENT);
    /* One that is being reaped shows no parent, like one whose parent is in another namespace. */
    return parent == 0 && (state == '\0' || state == 'X' || state == 'Z') ? -ESRCH : parent;
}

void process_add_children(struct arena *arena, int_list *children, pid_t pid) {
    char path[64], *end;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, pid);
    SCOPED_BUF struct buf text = {0};
    file_read(AT_FDCWD, path, 1 << 20, &text);
    for (const char *at = buf_text(&text);; at = end) {
        pid_t child = (pid_t)strtol(at, &end, 10);
        if (child <= 0)
            return;
        *LIST_PUSH(arena, *children) = child;
    }
}

static char state_of(pid_t pid) {
    struct stat_line line = stat_line_of(pid);
    return stat_line_state(&line);
}

bool process_is_dead(pid_t pid) {
    return state_of(pid) == 'Z';
}

bool process_is_stopped(pid_t pid) {
    return state_of(pid) == 'T';
}

bool process_is_held(pid_t pid) {
    char state = state_of(pid);
    return state == 'T' || state == 't';
}
