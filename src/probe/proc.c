#include "probe/proc.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "model/mask.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Fields of the stat file, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_SESSION = 6,
    STAT_TERMINAL = 7,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_CHILDREN_USER_TIME = 16,
    STAT_CHILDREN_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_RESIDENT = 24,
    STAT_STACK = 28,
    STAT_PROCESSOR = 39,
    STAT_EXIT_STATUS = 52,
};

enum { STRINGS_LIMIT = 256 * 1024, COMMAND_LIMIT = 200 };

struct proc_path proc_path(pid_t pid, const char *format, ...) {
    struct proc_path path;
    size_t used = (size_t)snprintf(path.text, sizeof path.text, "/proc/%d/", pid);
    va_list args;
    va_start(args, format);
    vsnprintf(path.text + used, sizeof path.text - used, format, args);
    va_end(args);
    return path;
}

const char *proc_resolve(struct arena *arena, pid_t pid, const char *path) {
    return arena_printf(arena, "/proc/%d/%s%s", pid, path[0] == '/' ? "root" : "cwd/", path);
}

static double ticks_to_seconds(uint64_t ticks) {
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

int proc_parse_stat(const char *text, struct proc_stat *ret) {
    /* The name may itself hold spaces and parentheses. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return -EBADMSG;
    uint64_t field[STAT_EXIT_STATUS + 1] = {0};
    const char *at = close + 3;
    for (int i = STAT_PARENT; i <= STAT_EXIT_STATUS; i++) {
        char *end;
        field[i] = strtoull(at, &end, 10);
        if (end == at && i <= STAT_STARTED)
            return -EBADMSG;
        at = end;
    }
    *ret = (struct proc_stat){
        .state = close[2],
        .parent = (int)field[STAT_PARENT],
        .group = (int)field[STAT_GROUP],
        .session = (int)field[STAT_SESSION],
        .terminal = (int)field[STAT_TERMINAL],
        .threads = (int)field[STAT_THREADS],
        .processor = (int)field[STAT_PROCESSOR],
        .started = (int64_t)field[STAT_STARTED],
        .cpu = ticks_to_seconds(field[STAT_USER_TIME] + field[STAT_SYSTEM_TIME]),
        .children_cpu =
            ticks_to_seconds(field[STAT_CHILDREN_USER_TIME] + field[STAT_CHILDREN_SYSTEM_TIME]),
        .major_faults = (int64_t)field[STAT_MAJOR_FAULTS],
        .resident = (int64_t)(field[STAT_RESIDENT] * (uint64_t)getpagesize()),
        .stack = field[STAT_STACK],
        .status = (int)field[STAT_EXIT_STATUS],
    };
    snprintf(ret->name, sizeof ret->name, "%.*s", (int)(close - open - 1), open + 1);
    return 0;
}

int proc_stat(pid_t pid, struct proc_stat *ret) {
    char text[1024];
    ssize_t got = file_read_small(AT_FDCWD, proc_path(pid, "stat").text, text, sizeof text);
    return got < 0 ? (int)got : proc_parse_stat(text, ret);
}

bool proc_is_steward(const struct proc_stat *stat) {
    return !strcmp(stat->name, "unstall-steward");
}

double proc_age(int64_t started) {
    return MAX(clock_read(CLOCK_BOOTTIME) - ticks_to_seconds((uint64_t)started), 0);
}

int64_t proc_status(pid_t pid, const char *key, int64_t fallback) {
    char text[8192];
    if (file_read_small(AT_FDCWD, proc_path(pid, "status").text, text, sizeof text) < 0)
        return fallback;
    return text_field(text, key, fallback);
}

int proc_numbers(struct arena *arena, const char *directory, int_list *ret) {
    SCOPED_DIR DIR *entries = opendir(directory);
    if (!entries)
        return last_error();
    int_list numbers = {0};
    for (const struct dirent *entry; (entry = readdir(entries));) {
        int64_t number;
        if (text_to_int(entry->d_name, &number) == 0 && number <= INT_MAX)
            int_list_add(arena, &numbers, (int)number);
    }
    *ret = numbers;
    return 0;
}

/* In a PID namespace, process 2 is like any other. */
static int_list kernel_threads(struct arena *arena) {
    enum { KTHREADD = 2, LIST_LIMIT = 1 << 20 };
    SCOPED_BUF struct buf text = {0};
    struct proc_stat stat;
    int_list pids = {0};
    if (proc_stat(KTHREADD, &stat) < 0 || stat.parent || strcmp(stat.name, "kthreadd") != 0)
        return pids;
    (void)file_read(AT_FDCWD, "/proc/2/task/2/children", LIST_LIMIT, &text);
    char *end;
    for (const char *at = buf_text(&text);; at = end) {
        long pid = strtol(at, &end, 10);
        if (*end != ' ' || end == at)
            break;
        *LIST_PUSH(arena, pids) = (int)pid;
    }
    int_list_settle(&pids);
    return pids;
}

int proc_processes(struct arena *arena, int_list *ret) {
    int_list pids;
    int error = proc_numbers(arena, "/proc", &pids);
    if (error)
        return error;
    int_list kernels = kernel_threads(arena);
    LIST_FILTER(pid, pids, !int_list_has(&kernels, *pid));
    *ret = pids;
    return 0;
}

proc_census proc_take_census(struct arena *arena) {
    int_list pids = {0};
    (void)proc_processes(arena, &pids);
    proc_census census = {.at = ARENA_ARRAY(arena, struct proc_entry, pids.len), .cap = pids.len};
    FOR_EACH (pid, pids) {
        census.at[census.len].pid = *pid;
        census.len += proc_stat(*pid, &census.at[census.len].stat) == 0;
    }
    return census;
}

static string_list read_strings(struct arena *arena, const char *path) {
    SCOPED_BUF struct buf bytes = {0};
    string_list strings = {0};
    (void)file_read(AT_FDCWD, path, STRINGS_LIMIT, &bytes);
    for (size_t at = 0; at < bytes.len; at += strlen(bytes.data + at) + 1)
        *LIST_PUSH(arena, strings) = arena_strdup(arena, bytes.data + at);
    return strings;
}

string_list proc_arguments(struct arena *arena, pid_t pid) {
    return read_strings(arena, proc_path(pid, "cmdline").text);
}

string_list proc_environment(struct arena *arena, pid_t pid) {
    return read_strings(arena, proc_path(pid, "environ").text);
}

const char *proc_getenv(const string_list *environment, const char *name) {
    FOR_EACH (entry, *environment)
        if (text_starts(*entry, name) && (*entry)[strlen(name)] == '=')
            return *entry + strlen(name) + 1;
    return NULL;
}

const char *proc_command(struct arena *arena, const string_list *arguments) {
    if (!arguments->len)
        return NULL;
    SCOPED_BUF struct buf line = {0};
    buf_puts(&line, text_basename(arguments->at[0]));
    for (size_t i = 1; i < arguments->len && line.len < 4 * COMMAND_LIMIT; i++) {
        /* A script given inline is shown by its first line only. */
        const char *argument = arguments->at[i];
        size_t length = strcspn(argument, "\n");
        buf_printf(&line, " %.*s%s", (int)length, argument, argument[length] ? "..." : "");
    }
    return mask_secrets(arena, line.data, line.len, COMMAND_LIMIT);
}

int proc_inner_id(int tid) {
    char text[8192];
    if (file_read_small(AT_FDCWD, proc_path(tid, "status").text, text, sizeof text) < 0)
        return 0;
    const char *line = strstr(text, "\nNSpid:\t");
    if (!line)
        return 0;
    line += strlen("\nNSpid:\t");
    const char *last = memrchr(line, '\t', strcspn(line, "\n"));
    return last ? (int)strtol(last, NULL, 10) : 0;
}
