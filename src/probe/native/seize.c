/* Each seizure has a tracer thread of its own, because ptrace cannot detach from a thread that has
 * not stopped yet, whereas the kernel releases it whenever its tracer ends: by returning, or by the
 * death of this process. That also covers a thread that exits or calls exec meanwhile.
 *
 * The tracer never takes a wait status. It cannot then swallow the exit of our own child, nor miss
 * a stop that another of our threads has collected; and a signal that the thread had stopped for is
 * still delivered if we die. Nor does it read the job's memory, which can block for ever: the
 * caller does, and the tracer lets go in time whether or not that has finished. */
#include "probe/native/seize.h"

#include "base/clock.h"
#include "probe/native/task.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { USUAL_STACK = 32 * 1024, TRACER_STACK = 256 * 1024 };
/* The tracer outstays the caller, as only it can undo an EINTR when a starved thread stops late. */
static const double caller_seconds = 0.25, tracer_seconds = 2;
static const double prompt_seconds = 1e-4, longest_stop_seconds = 0.05;

/* Shared by the caller and the tracer; the last to leave frees it. */
struct seizure {
    atomic_int users;
    sem_t stopped, copied, released;
    atomic_bool holding;
    pid_t pid;
    struct calm_mark mark;
    int error;
    struct registers registers;
};

static void leave(struct seizure **shared) {
    struct seizure *seizure = *shared;
    if (atomic_fetch_sub(&seizure->users, 1) > 1)
        return;
    sem_destroy(&seizure->stopped);
    sem_destroy(&seizure->copied);
    sem_destroy(&seizure->released);
    free(seizure);
}

static bool await_post(sem_t *semaphore, double deadline) {
    struct timespec until = clock_timespec(deadline);
    return TEMP_FAILURE_RETRY(sem_clockwait(semaphore, CLOCK_MONOTONIC, &until)) == 0;
}

static bool has_ended(pid_t tid) {
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
        return true;
    return info.si_pid != 0 && info.si_code != CLD_TRAPPED;
}

/* Gives the signal that the thread was about to take when it stopped, or 0. */
static int await_stop(pid_t tid) {
    double start = clock_steady();
    siginfo_t info;
    while (ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) < 0) {
        double waited = clock_steady() - start;
        if (has_ended(tid))
            return -ESRCH;
        if (waited > tracer_seconds)
            return -EBUSY;
        if (waited < prompt_seconds) /* The shortest sleep would take longer. */
            continue;
        struct timespec pause = clock_timespec(waited < 1e-3 ? 15e-6 : waited < 0.05 ? 1e-4 : 1e-3);
        nanosleep(&pause, NULL);
    }
    /* A group stop looks like our own, and the kernel resumes it when we detach. */
    return info.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_signo;
}

/* As await_stop. */
static int stop(const struct seizure *seizure) {
    pid_t tid = seizure->mark.tid;
    if (!calm_holds(&seizure->mark, seizure->pid))
        return -EAGAIN;
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0 || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) < 0)
        return last_error();
    return await_stop(tid);
}

static void *trace(void *argument) {
    SCOPED(leave) struct seizure *seizure = argument;
    pid_t tid = seizure->mark.tid;
    prctl(PR_SET_TIMERSLACK, 1L);
    int signal = stop(seizure);
    seizure->error = signal < 0 ? signal : arch_take_registers(tid, &seizure->registers);
    seizure->holding = true;
    sem_post(&seizure->stopped);
    if (!seizure->error)
        await_post(&seizure->copied, clock_steady() + longest_stop_seconds);
    seizure->holding = false;
    if (signal >= 0)
        ptrace(PTRACE_DETACH, tid, NULL, (long)signal);
    sem_post(&seizure->released);
    return NULL;
}

static int start_tracer(struct seizure *seizure) {
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, TRACER_STACK);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_t tracer;
    seizure->users++;
    int error = pthread_create(&tracer, &attributes, trace, seizure);
    if (error)
        seizure->users--;
    pthread_attr_destroy(&attributes);
    return error ? -ENOMEM : 0;
}

static int copy_stopped(struct seizure *seizure, const data_range_list *data, double deadline,
                        struct thread_copy *copy) {
    if (!await_post(&seizure->stopped, deadline))
        return -EBUSY;
    if (seizure->error)
        return seizure->error;
    copy->registers = seizure->registers;
    int error = task_copy_stack(seizure->mark.tid, data, copy);
    return seizure->holding ? error : -EBUSY;
}

int seize_copy(pid_t pid, const struct calm_mark *mark, const data_range_list *data,
               double deadline, struct thread_copy *copy) {
    /* If the process's mmap lock is held, wait for it now, and not with the thread stopped. */
    char byte;
    if (data->len == 0 ||
        memory_read(mark->tid, data->at[data->len - 1].end - 1, &byte, 1) == -EPERM)
        return -EPERM;

    SCOPED(leave) struct seizure *seizure = must_alloc(sizeof *seizure);
    *seizure = (struct seizure){.users = 1, .pid = pid, .mark = *mark};
    sem_init(&seizure->stopped, 0, 0);
    sem_init(&seizure->copied, 0, 0);
    sem_init(&seizure->released, 0, 0);
    /* Our page faults should not fall into the stop either. */
    buf_truncate(&copy->stack, 0);
    memset(buf_reserve(&copy->stack, USUAL_STACK), 0, USUAL_STACK);
    int error = start_tracer(seizure);
    if (error)
        return error;

    deadline = MIN(deadline, clock_steady() + caller_seconds);
    error = copy_stopped(seizure, data, deadline, copy);
    sem_post(&seizure->copied);
    await_post(&seizure->released, deadline);
    return error;
}
