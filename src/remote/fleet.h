/* Runs this binary on each host of a pod, and exchanges messages with it there, over the standard
 * streams of ssh, gcloud, srun or kubectl. Nothing of the user's goes on a remote command line.
 *
 * Those tools run in sessions of their own, so they can neither prompt nor get the terminal's
 * signals. Bytes move only during the calls below, which are for one thread. */
#pragma once

#include "base/buf.h"
#include "base/list.h"

#include <stdint.h>

enum { FLEET_MESSAGE_LIMIT = 32 << 20 };

/* As the user gave them. Just one of the first four is not NULL. */
struct fleet_options {
    const char *hosts, *tpu, *slurm, *kube;
    const char *zone, *project;
    uint64_t tpu_birth; /* Not the user's: see node_check_recreatable. */
    const char *namespace, *container;
    const char *ssh_config, *ssh_key;
    string_list ssh_options; /* KEY=VALUE */
    bool internal_ip;
    int fan_out;         /* Connections that are being made at one time; 0 for the usual number. */
    int connect_seconds; /* For ssh to get an answer; 0 for the usual time. */
    const int *wake_fd;  /* Unless NULL: once it is readable, fleet_open gives -EINTR. */
};

/* The NAME of a `tpu` that is given as [USER@]NAME. */
const char *fleet_tpu_name(const char *tpu);

struct fleet_host {
    const char *name;    /* For people. */
    const char *address; /* By which the other hosts reach it. */
    bool local; /* It is this machine, and its errand inherits our environment. Final once ready. */
};

enum fleet_news {
    FLEET_READY, /* The errand runs there. */
    FLEET_MESSAGE,
    FLEET_GONE, /* It could not be started, or has ended. This is a host's last event. */
};

/* What it points to lasts until the next call of fleet_next. */
struct fleet_event {
    enum fleet_news news;
    size_t host;
    const char *bytes; /* With a terminator. FLEET_GONE: why, for people; NULL if all was well. */
    size_t size;
    bool silent; /* FLEET_GONE: the host could not be reached, as opposed to turning us away. */
};

struct fleet;

/* Finds the hosts, of which there is at least one. `ret_problem` says why that failed. */
int fleet_open(struct arena *arena, const struct fleet_options *options, struct fleet **ret,
               const char **ret_problem);
/* Ends the connections. Each errand finds its input at an end, and has two seconds to leave; what
 * is to outlive it needs a session of its own. Accepts a pointer to NULL. */
void fleet_close(struct fleet **pointer);
size_t fleet_size(const struct fleet *fleet);
const struct fleet_host *fleet_host(const struct fleet *fleet, size_t host);

/* Whether a long silence may be no fault of a host's: the tool has work of its own to do first, or
 * the binary is on its way to some host. */
bool fleet_may_be_slow(const struct fleet *fleet);

/* For --slurm, the job's number as its processes know it; else NULL. */
const char *fleet_slurm_job(const struct fleet *fleet);

/* Starts `unstall ERRAND` on a host that has none running, first copying the binary there if need
 * be. `errand` is one of main's hidden arguments. It begins where a login there would. */
void fleet_start(struct fleet *fleet, size_t host, const char *errand);
/* Ends a host's connection at once, with no further event. It may then be started again. */
void fleet_drop(struct fleet *fleet, size_t host);
/* Queues a message, even before the host is ready. One for a host that is gone is dropped. */
void fleet_send(struct fleet *fleet, size_t host, const struct buf *message);
/* Waits for an event. Gives -ETIMEDOUT at the steady clock's `deadline`, -EINTR once `wake_fd` is
 * readable (-1 for none), and -ENOENT if no errand is left. */
int fleet_next(struct fleet *fleet, double deadline, int wake_fd, struct fleet_event *ret);

/* A host runs `unstall --errand FOLDER ERRAND`, and main then calls this before the errand. */
#define ERRAND_ARGUMENT "--errand"
void errand_begin(const char *folder);
/* The errand's side. The first replaces the contents of `message`, and gives -EPIPE at the end of
 * the input; it reads nothing ahead, so standard input may be polled. */
int errand_receive(struct buf *message);
int errand_send(const struct buf *message);
