/* The wrapper around a watcher that does as it is told.
 *
 *   wrap_driver run [--no-capture] [--control DIR] -- COMMAND...
 *
 * The watcher reads orders, one a line, from the FIFO DIR/orders, and logs to DIR/log. When the job
 * ends it saves what it has not read of stream N as DIR/streamN, and says what DIR/last holds. */
#include "base/file.h"
#include "base/text.h"
#include "wrap/wrap.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

struct driver {
    struct wrap_link *link;
    int dir, log;
    const char *argument;
};

static void log_orphan(void *context, pid_t pid, int status) {
    const struct driver *driver = context;
    dprintf(driver->log, "reaped %d %d\n", pid, status);
}

static void save_streams(struct driver *driver) {
    for (size_t stream = 0; stream < wrap_streams(driver->link); stream++) {
        SCOPED_BUF struct buf bytes = {0};
        bool gap = false;
        size_t got;
        while ((got = wrap_read(driver->link, stream, buf_reserve(&bytes, 4096), 4096, &gap))) {
            buf_commit(&bytes, got);
            if (gap)
                dprintf(driver->log, "gap %zu\n", stream);
        }
        char name[32];
        snprintf(name, sizeof name, "stream%zu", stream);
        file_replace(driver->dir, name, buf_text(&bytes), bytes.len);
    }
}

static void say_file(struct driver *driver, const char *name) {
    SCOPED_BUF struct buf text = {0};
    if (file_read(driver->dir, name, 1 << 24, &text) >= 0)
        wrap_say(driver->link, buf_text(&text));
}

static size_t recurse(size_t depth) {
    volatile char frame[512];
    frame[depth % sizeof frame] = 1;
    return depth == SIZE_MAX ? 0 : recurse(depth + 1) + (size_t)frame[depth % sizeof frame];
}

static void *crash(void *context) {
    const struct driver *driver = context;
    if (text_equal(driver->argument, "overflow"))
        recurse(0);
    if (text_equal(driver->argument, "abort"))
        abort();
    raise((int)strtol(driver->argument, NULL, 10));
    return NULL;
}

/* Leaves a ptrace stop of the job, and the end of a child, waiting for long enough that the main
 * thread would take them if it could. */
static void *trace(void *context) {
    const struct driver *driver = context;
    pid_t job = wrap_job(driver->link), child = fork();
    if (child == 0)
        _exit(7);
    if (ptrace(PTRACE_SEIZE, job, 0, 0) < 0 || ptrace(PTRACE_INTERRUPT, job, 0, 0) < 0)
        return NULL;
    siginfo_t info;
    waitid(P_PID, (id_t)job, &info, WSTOPPED | WNOWAIT);
    dprintf(driver->log, "seized\n");
    while (faccessat(driver->dir, "release", F_OK, 0) < 0)
        usleep(10000);
    int stop = 0, end = 0;
    waitpid(job, &stop, WNOHANG | __WALL);
    waitpid(child, &end, 0);
    ptrace(PTRACE_DETACH, job, 0, 0);
    dprintf(driver->log, "traced %d %d\n", WIFSTOPPED(stop), WEXITSTATUS(end));
    return NULL;
}

static void obey(struct driver *driver, char *order) {
    const char *verb = strsep(&order, " ");
    pthread_t thread;
    driver->argument = order;
    if (text_equal(verb, "say")) {
        say_file(driver, order);
    } else if (text_equal(verb, "crash")) {
        crash(driver);
    } else if (text_equal(verb, "crash-thread")) {
        if (pthread_create(&thread, NULL, crash, driver) == 0)
            pthread_join(thread, NULL);
    } else if (text_equal(verb, "trace")) {
        if (pthread_create(&thread, NULL, trace, driver) == 0)
            pthread_detach(thread);
    }
    dprintf(driver->log, "did %s\n", verb);
    while (text_equal(verb, "hang"))
        pause();
}

static void read_order(struct driver *driver, int orders) {
    char order[256];
    size_t length = 0;
    while (length < sizeof order - 1 && read(orders, &order[length], 1) == 1 &&
           order[length] != '\n')
        length++;
    order[length] = '\0';
    obey(driver, order);
}

static void watch(struct wrap_link *link) {
    struct driver driver = {.link = link, .dir = open(wrap_note(link), O_PATH | O_CLOEXEC)};
    driver.log = openat(driver.dir, "log", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    int orders = openat(driver.dir, "orders", O_RDWR | O_CLOEXEC);
    dprintf(driver.log, "watching %d %d\n", wrap_predecessors(link), getpid());

    int status;
    while (!wrap_reap(link, log_orphan, &driver, &status)) {
        struct pollfd fds[] = {{orders, POLLIN, 0}, {wrap_wake_fd(link), POLLIN, 0}};
        if (poll(fds, COUNT_OF(fds), -1) > 0 && fds[0].revents)
            read_order(&driver, orders);
    }
    save_streams(&driver);
    dprintf(driver.log, "ended %d %d\n", status, wrap_interrupted(link));
    say_file(&driver, "last");
}

int main(int argc, char **argv) {
    wrap_resume(argv, watch);
    struct wrap_options options = {.argv = argv, .capture = true, .note = "", .watch = watch};
    for (int i = 2; i + 1 < argc; i++) {
        if (text_equal(argv[i], "--no-capture")) {
            options.capture = false;
        } else if (text_equal(argv[i], "--control")) {
            options.note = argv[++i];
        } else if (text_equal(argv[i], "--")) {
            options.command = &argv[i + 1];
            wrap_run(&options);
        }
    }
    fputs("usage: wrap_driver run [--no-capture] [--control DIR] -- COMMAND...\n", stderr);
    return WRAP_EXIT_FAILED;
}
