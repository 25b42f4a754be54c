/* A preloaded library that kills a watcher in the middle of a native capture.
 *
 * The file that TRAP names holds a moment and a delay in microseconds. That long after the moment,
 * the file is replaced by TRAP.sprung, which shows what the watcher holds, and the watcher dies. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { DETACH = 17, GETSIGINFO = 0x4202, SEIZE = 0x4206, INTERRUPT = 0x4207 };

static int is_due(const char *trap, const char *now) {
    char name[16], moment[16];
    unsigned delay;
    FILE *file = fopen(trap, "re");
    if (!file)
        return 0;
    int due = fscanf(file, "%15s %u", moment, &delay) == 2 && strcmp(moment, now) == 0 &&
              prctl(PR_GET_NAME, name) == 0 && strcmp(name, "unstall-watcher") == 0;
    fclose(file);
    return due && usleep(delay) == 0;
}

/* `tid` is a thread of the job, or else `fd` is a descriptor of ours. */
static void reach(const char *now, int tid, int fd) {
    const char *trap = getenv("TRAP");
    char path[4096], held[4096] = "";
    if (!is_due(trap, now))
        return;
    snprintf(path, sizeof path, tid ? "/proc/%d/status" : "/proc/self/fd/%d", tid ? tid : fd);
    if (tid ? !fread(held, 1, sizeof held - 1, fopen(path, "re"))
            : readlink(path, held, sizeof held - 1) < 0)
        abort();
    FILE *report = fopen(trap, "we");
    fputs(held, report);
    fclose(report);
    snprintf(path, sizeof path, "%s.sprung", trap);
    rename(trap, path);
    kill(getpid(), SIGKILL);
}

long ptrace(int request, int tid, void *address, void *data) {
    long (*real)(int, ...) = dlsym(RTLD_NEXT, "ptrace");
    if (request == DETACH)
        reach("copied", tid, 0);
    long result = real(request, tid, address, data);
    if (result == 0 && (request == SEIZE || request == INTERRUPT || request == GETSIGINFO))
        reach(request == SEIZE ? "attached" : request == INTERRUPT ? "asked" : "stopped", tid, 0);
    return result;
}

int ioctl(int fd, unsigned long request, void *argument) {
    int (*real)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
    int result = real(fd, request, argument);
    if (result == 0 && request == PERF_EVENT_IOC_REFRESH)
        reach("sampling", 0, fd);
    return result;
}
