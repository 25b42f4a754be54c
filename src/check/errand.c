/* The check's end on each host. */
#include "check/errand.h"

#include "base/clock.h"
#include "base/file.h"
#include "check/gather/gather.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

/* If the user's machine vanishes, the ports are not held for ever. */
enum { IDLE_MS = 10 * 60 * 1000, FACTS_LIMIT = 16 << 20 };

static int receive_order(struct arena *arena, struct order *ret) {
    SCOPED_BUF struct buf message = {0};
    const char *problem;
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, IDLE_MS) <= 0)
        return -ETIMEDOUT;
    int error = errand_receive(&message);
    return error ? error
                 : schema_read(arena, &order_schema, message.data, message.len, ret, &problem);
}

static int answer(const struct schema *schema, const void *record) {
    SCOPED_BUF struct buf message = {0};
    schema_write(&message, schema, record);
    return errand_send(&message);
}

static int serve(struct arena *arena) {
    SCOPED(doors_close) struct doors *doors = NULL;
    for (int error = 0; !error;) {
        struct order *order = ARENA_NEW(arena, struct order);
        if (receive_order(arena, order) < 0 || order->kind == ORDER_END)
            return EXIT_SUCCESS;
        if (order->kind == ORDER_DIAL) {
            dial_all(order);
            error = answer(&order_schema, order);
        } else if (!doors) {
            struct facts facts = {0};
            doors = gather(arena, order, &facts);
            error = answer(&facts_schema, &facts);
        }
    }
    return EXIT_FAILURE;
}

int check_errand_main(void) {
    static struct arena arena;
    /* Not exit, whose handlers would run beside any thread that has been abandoned. */
    _exit(serve(&arena));
}

static _Noreturn void look_in_child(const struct order *order, int output) {
    struct arena arena = {0};
    struct facts facts = {0};
    struct buf text = {0};
    struct doors *doors = gather(&arena, order, &facts);
    doors_close(&doors);
    schema_write(&text, &facts_schema, &facts);
    buf_putc(&text, '\n');
    _exit(fd_write_all(output, text.data, text.len) < 0);
}

/* Up to the newline: a process with a thread that is stuck in the kernel never closes its end. */
static int read_line(int input, double deadline, struct buf *line) {
    enum { PIECE = 65536 };
    while (!line->len || line->data[line->len - 1] != '\n') {
        if (poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, clock_ms_until(deadline)) <= 0)
            return -ETIMEDOUT;
        ssize_t got = read(input, buf_reserve(line, PIECE), PIECE);
        if (got <= 0 || line->len > FACTS_LIMIT)
            return -EPIPE;
        buf_commit(line, (size_t)got);
    }
    return 0;
}

int errand_look_here(struct arena *arena, const struct order *order, struct facts *ret) {
    static const double slack = 30;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return last_error();
    SCOPED_FD int ours = ends[0];
    SCOPED_FD int theirs = ends[1];
    pid_t child = fork();
    if (child < 0)
        return last_error();
    if (!child)
        look_in_child(order, theirs);
    close_fd(&theirs);
    SCOPED_BUF struct buf line = {0};
    double seconds = gather_setting_time(&order->plan) + 2 * order->plan.patience + slack;
    int error = read_line(ours, clock_steady() + seconds, &line);
    kill(child, SIGKILL);
    (void)waitpid(child, NULL, WNOHANG);
    return error ? error : facts_read(arena, line.data, line.len, ret);
}
