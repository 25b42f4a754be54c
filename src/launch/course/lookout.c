#include "launch/course/lookout.h"

#include "base/clock.h"
#include "wrap/setup.h"

#include <math.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

static const double HURRIED_INTERVAL = 5, ANSWER_CHECK = 0.1;

static struct sighted sight(const struct fleet_options *pod, int cancel_fd) {
    SCOPED_ARENA struct arena arena = {0};
    struct node_company company = {.cancel_fd = cancel_fd};
    struct node_status status = node_status(&arena, pod, &company);
    struct sighted sighted = {.fate = status.fate};
    snprintf(sighted.text, sizeof sighted.text, "%s", status.text ?: "");
    return sighted;
}

static void put_question(struct lookout *lookout) {
    int ends[2];
    lookout->asked_at = clock_steady();
    lookout->hurried = false;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    SCOPED_FD int ours = ends[0];
    SCOPED_FD int theirs = ends[1];
    pid_t child = fork();
    if (child == 0) {
        setup_keep_only(&theirs, 1);
        struct sighted sighted = sight(lookout->pod, theirs);
        send(theirs, &sighted, sizeof sighted, MSG_NOSIGNAL);
        _exit(0);
    }
    if (child > 0) {
        lookout->child = child;
        lookout->socket = take_fd(&ours);
    }
}

/* With its socket closed, the child ends gcloud and leaves. */
static void drop_question(struct lookout *lookout) {
    if (!lookout->child)
        return;
    close_fd(&lookout->socket);
    waitpid(lookout->child, NULL, 0);
    lookout->child = 0;
}

double lookout_attend(struct lookout *lookout) {
    if (lookout->child) {
        struct sighted sighted;
        ssize_t got = recv(lookout->socket, &sighted, sizeof sighted, MSG_DONTWAIT);
        if (got == sizeof sighted)
            lookout->latest = sighted;
        if (got >= 0 || errno != EAGAIN)
            drop_question(lookout);
    }
    double interval =
        lookout->hurried ? fmin(HURRIED_INTERVAL, lookout->interval) : lookout->interval;
    if (!lookout->child && clock_steady() >= lookout->asked_at + interval)
        put_question(lookout);
    return lookout->child ? clock_steady() + ANSWER_CHECK : lookout->asked_at + interval;
}

void lookout_hurry(struct lookout *lookout) {
    lookout->hurried = true;
}

void lookout_ask(struct lookout *lookout, int cancel_fd) {
    lookout_reset(lookout);
    lookout->latest = sight(lookout->pod, cancel_fd);
}

void lookout_reset(struct lookout *lookout) {
    drop_question(lookout);
    *lookout = (struct lookout){lookout->pod, lookout->interval, .asked_at = clock_steady()};
}
