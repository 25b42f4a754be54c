/* The wrapper around a watcher that does as it is told.
 *
 *   wrap_driver run [--no-capture] [--control DIR] [--steward [--impatient]] -- COMMAND...
 *
 * The watcher reads orders, one a line, from the FIFO DIR/orders, and logs to DIR/log. When the job
 * ends it saves what it has not read of stream N as DIR/streamN, and says what DIR/last holds.
 * The steward reads its own from DIR/steward, and logs each state that it sees. */
#include "base/file.h"
#include "base/text.h"
#include "wrap/wrap.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

struct driver {
    struct wrap_link *link; /* In the watcher. */
    struct wrap_post *post; /* In the steward. */
    int dir, log;
    const char *argument;
};

static const char *control = "";

static void log_orphan(void *context, pid_t pid, int status) {
    const struct driver *driver = context;
    dprintf(driver->log, "reaped %d %d\n", pid, status);
}

/* Each from its last gap on. */
static void save_streams(struct driver *driver) {
    for (size_t stream = 0; stream < wrap_streams(driver->link); stream++) {
        SCOPED_BUF struct buf bytes = {0};
        bool gap = false;
        size_t got;
        for (char chunk[4096];
             (got = wrap_read(driver->link, stream, chunk, sizeof chunk, &gap));) {
            if (gap) {
                dprintf(driver->log, "gap %zu\n", stream);
                buf_truncate(&bytes, 0);
            }
            buf_add(&bytes, chunk, got);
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
    } else if (text_equal(verb, "tell")) {
        SCOPED_BUF struct buf reading = {0};
        buf_puts(&reading, order);
        wrap_tell_steward(driver->link, &reading);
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

static char *read_order(int orders) {
    static char order[256];
    size_t length = 0;
    while (length < sizeof order - 1 && read(orders, &order[length], 1) == 1 &&
           order[length] != '\n')
        length++;
    order[length] = '\0';
    return order;
}

static struct driver open_driver(const char *directory) {
    struct driver driver = {.dir = open(directory, O_PATH | O_CLOEXEC)};
    driver.log = openat(driver.dir, "log", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    return driver;
}

static void log_attempt(const struct driver *driver) {
    struct attempt_facts facts = wrap_attempt(driver->link);
    SCOPED_BUF struct buf told = {0};
    wrap_last_told(driver->link, &told);
    dprintf(driver->log,
            "attempt %d watcher=%d redo=%" PRId64 " sizes=%" PRId64 ",%" PRId64 " connects=%" PRId64
            " told=%s began=%f\n",
            facts.number, wrap_predecessors(driver->link), facts.redo_until, facts.output_sizes[0],
            facts.output_sizes[1], wrap_steward_connects(driver->link), buf_text(&told),
            facts.began);
}

static void watch(struct wrap_link *link) {
    struct driver driver = open_driver(wrap_note(link));
    driver.link = link;
    int orders = openat(driver.dir, "orders", O_RDWR | O_CLOEXEC);
    dprintf(driver.log, "watching %d %d\n", wrap_predecessors(link), getpid());
    log_attempt(&driver);

    int status;
    while (!wrap_reap(link, log_orphan, &driver, &status)) {
        if (wrap_condemned(link))
            dprintf(driver.log, "condemned %d\n", wrap_attempt(link).number);
        struct pollfd fds[] = {{orders, POLLIN, 0}, {wrap_wake_fd(link), POLLIN, 0}};
        if (poll(fds, COUNT_OF(fds), -1) > 0 && fds[0].revents)
            obey(&driver, read_order(orders));
    }
    save_streams(&driver);
    dprintf(driver.log, "ended %d %d\n", status, wrap_interrupted(link));
    say_file(&driver, "last");
}

static void log_helpers(const struct driver *driver) {
    pid_t pids[16];
    SCOPED_BUF struct buf line = {0};
    for (size_t i = steward_helpers(driver->post, pids, COUNT_OF(pids)); i-- > 0;)
        buf_printf(&line, " %d", pids[i]);
    dprintf(driver->log, "helpers%s\n", buf_text(&line));
}

static void log_state(const struct driver *driver) {
    struct attempt_state state = steward_state(driver->post);
    SCOPED_BUF struct buf reading = {0};
    steward_reading(driver->post, &reading);
    const char *phase = state.settled ? "settled" : state.ended ? "ended" : "running";
    dprintf(driver->log, "state %d %s status=%d interruption=%d condemned=%d unrun=%d reading=%s\n",
            state.number, phase, state.status, state.interruption, state.condemned, state.unrun,
            buf_text(&reading));
}

/* Says whether to go on. */
static bool obey_as_steward(const struct driver *driver, char *order) {
    const char *verb = strsep(&order, " ");
    SCOPED_BUF struct buf text = {0};
    buf_puts(&text, order ? order : "");
    int number = (int)strtol(buf_text(&text), NULL, 10);
    if (text_equal(verb, "begin"))
        steward_begin(driver->post, number, (int64_t)number * 100);
    else if (text_equal(verb, "condemn"))
        steward_condemn(driver->post);
    else if (text_equal(verb, "pardon"))
        steward_pardon(driver->post);
    else if (text_equal(verb, "conclude"))
        steward_conclude(driver->post, number);
    else if (text_equal(verb, "say"))
        steward_say(driver->post, buf_text(&text));
    else if (text_equal(verb, "remember"))
        steward_remember(driver->post, &text);
    else if (text_equal(verb, "connects"))
        steward_count_connects(driver->post, number);
    else if (text_equal(verb, "helpers"))
        log_helpers(driver);
    dprintf(driver->log, "obeyed %s\n", verb);
    while (text_equal(verb, "hang"))
        pause();
    return !text_equal(verb, "return");
}

static void steward(struct wrap_post *post) {
    struct driver driver = open_driver(control);
    driver.post = post;
    int orders = openat(driver.dir, "steward", O_RDWR | O_CLOEXEC);
    SCOPED_BUF struct buf memory = {0};
    steward_recall(post, &memory);
    dprintf(driver.log, "steward %d memory=%s\n", getpid(), buf_text(&memory));
    for (bool going = true; going;) {
        struct pollfd fds[] = {{orders, POLLIN, 0}, {steward_wake_fd(post), POLLIN, 0}};
        poll(fds, COUNT_OF(fds), -1);
        if (fds[1].revents)
            log_state(&driver);
        if (fds[0].revents)
            going = obey_as_steward(&driver, read_order(orders));
    }
}

int main(int argc, char **argv) {
    wrap_resume(argv, watch);
    struct wrap_options options = {.argv = argv, .capture = true, .note = "", .watch = watch};
    for (int i = 2; i + 1 < argc; i++) {
        if (text_equal(argv[i], "--no-capture")) {
            options.capture = false;
        } else if (text_equal(argv[i], "--control")) {
            options.note = control = argv[++i];
        } else if (text_equal(argv[i], "--steward")) {
            options.steward = steward;
        } else if (text_equal(argv[i], "--impatient")) {
            options.steward_patience = 2;
        } else if (text_equal(argv[i], "--")) {
            options.command = &argv[i + 1];
            wrap_run(&options);
        }
    }
    fputs("usage: wrap_driver run [OPTION]... -- COMMAND...\n", stderr);
    return WRAP_EXIT_FAILED;
}
