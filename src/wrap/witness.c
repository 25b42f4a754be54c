#include "wrap/witness.h"

#include "base/scope.h"
#include "wrap/process.h"
#include "wrap/setup.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

enum { ANSWER_PATIENCE_MS = 1000, STOPPED_RECHECK_MS = 500 };

int witness_open_line(int *ret_keeper_end, int *ret_witness_end) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return last_error();
    *ret_keeper_end = pair[0];
    *ret_witness_end = pair[1];
    return 0;
}

static void count_signals(struct shared *shared, int signals) {
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof info) == sizeof info)
        if ((pid_t)info.ssi_pid != shared->keeper) {
            shared->sightings[info.ssi_signo]++;
            bell_ring(shared->keeper_bell);
        }
}

static _Noreturn void run(struct shared *shared, int line, char *const *command) {
    int keep[] = {line, shared->keeper_bell};
    setup_keep_only(keep, COUNT_OF(keep));
    setup_retitle("job-witness", command);
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK);

    for (;;) {
        /* A stopped keeper cannot see the job go on. The watcher wakes it, but may be dead.
         * Nor can it replace those who are to end a job that stays stopped. */
        struct pollfd fds[] = {{line, POLLIN, 0}, {signals, POLLIN, 0}};
        int ready = poll(fds, COUNT_OF(fds), shared->keeper_stopped ? STOPPED_RECHECK_MS : -1);
        if (ready == 0 && shared->keeper_stopped &&
            (!process_is_held(shared->job) || shared_lacks_helper(shared)))
            kill(shared->keeper, SIGCONT);

        char question;
        ssize_t asked = recv(line, &question, 1, MSG_DONTWAIT);
        if (asked == 0 || (asked < 0 && errno != EAGAIN))
            _exit(0);
        count_signals(shared, signals);
        if (asked > 0)
            send(line, &question, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
}

int witness_start(struct shared *shared, int witness_end, char *const *command) {
    pid_t pid = fork();
    if (pid < 0)
        return last_error();
    if (pid == 0)
        run(shared, witness_end, command);
    shared->witness = pid;
    return 0;
}

void witness_catch_up(const struct shared *shared, int keeper_end) {
    char token = 0;
    while (recv(keeper_end, &token, 1, MSG_DONTWAIT) > 0) /* Answers that came too late. */
        continue;
    if (send(keeper_end, &token, 1, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        return;
    struct pollfd answer = {keeper_end, POLLIN, 0};
    if (poll(&answer, 1, ANSWER_PATIENCE_MS) == 0 && shared->witness > 0) {
        kill(shared->witness, SIGCONT); /* In case someone has stopped it. */
        poll(&answer, 1, ANSWER_PATIENCE_MS);
    }
}
