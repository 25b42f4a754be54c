/* The small files of /proc/PID. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_stat {
    char name[64]; /* Raw. */
    char state;
    int parent, group, session, terminal, threads, processor;
    int64_t started; /* In clock ticks since boot. */
    double cpu, children_cpu;
    int64_t major_faults, resident;
    uint64_t stack; /* Changes at exec. */
    int status;     /* A zombie's wait status. */
};

struct proc_path {
    char text[96];
};

/* "/proc/PID/" and a short tail. */
struct proc_path proc_path(pid_t pid, const char *format, ...) PRINTF_LIKE(2, 3);
/* A path as the process would resolve it, through its own root or working directory. */
const char *proc_resolve(struct arena *arena, pid_t pid, const char *path);

int proc_parse_stat(const char *text, struct proc_stat *ret);
int proc_stat(pid_t pid, struct proc_stat *ret);
/* The steward of an `unstall run`. Neither it nor the hooks that it starts are part of a job. */
bool proc_is_steward(const struct proc_stat *stat);
/* Seconds since a process started. */
double proc_age(int64_t started);
/* The number after `key` in /proc/PID/status, or `fallback`. */
int64_t proc_status(pid_t pid, const char *key, int64_t fallback);
/* A thread's id in its own PID namespace, or 0 if that is ours. */
int proc_inner_id(int tid);
/* The entries of a directory whose names are numbers, ascending: pids, tids or descriptors. */
int proc_numbers(struct arena *arena, const char *directory, int_list *ret);
/* Every process but the kernel's own, which on a large host are most of them. Ascending. */
int proc_processes(struct arena *arena, int_list *ret);

struct proc_entry {
    int pid;
    struct proc_stat stat;
};

typedef LIST(struct proc_entry) proc_census;

/* Each of those processes, with its stat. */
proc_census proc_take_census(struct arena *arena);

/* These two read the process's memory, so they can block. The strings are raw. */
string_list proc_arguments(struct arena *arena, pid_t pid);
string_list proc_environment(struct arena *arena, pid_t pid);
/* A variable's value, or NULL. */
const char *proc_getenv(const string_list *environment, const char *name);
/* A command line that is fit to show: short, clean and masked. NULL if there are no arguments. */
const char *proc_command(struct arena *arena, const string_list *arguments);
