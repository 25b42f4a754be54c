"""Takes native stacks of threads in system calls, and asks the job what those calls returned."""

import contextlib
import ctypes
import os

from harness import wait_until
from harness_native import Refused, counts, open_lab, status

BATCH = 100


def harm_to(job):
    interrupted, changed, _ = counts(job)
    found = {"EINTR": interrupted, "changed results": changed}
    return [f"{count} {what}" for what, count in found.items() if count]


def start(lab, mode):
    job = lab.start(lab.build("calls.c"), *mode.split())
    if mode == "blocked":
        wait_until(lambda: set(status(job.pid, "State")) == {"S"}, "all threads to block")
    return job


def capture(rounds, mode, perf):
    """Each round is of every thread of native/calls.c, which has that mode."""
    with open_lab() as lab:
        job, dumper = start(lab, mode), lab.dumper(perf=perf)
        sleeps = status(job.pid, "voluntary_ctxt_switches")
        results = [dumper.capture(job.pid, rounds=BATCH) for _ in range(rounds // BATCH)]
        woken = mode == "blocked" and status(job.pid, "voluntary_ctxt_switches") != sleeps
        stacks, running, paused = (
            sum(result[key] for result in results) for key in ("captured", "running", "paused")
        )
        assert stacks >= 5 * rounds and (mode == "blocked" or running), results[-1]
        return {
            "harm": harm_to(job) + ["a blocked thread was woken"] * woken,
            "captures": rounds,
            "stacks": stacks,
            "of running threads": running,
            "pauses": paused,
        }


def stop_plainly(tid):
    libc = ctypes.CDLL(None)
    seize, interrupt, detach, any_child = 0x4206, 0x4207, 17, 0x40000000
    if libc.ptrace(seize, tid, None, None) < 0:
        raise Refused("ptrace is refused here")
    libc.ptrace(interrupt, tid, None, None)
    os.waitpid(tid, any_child)
    libc.ptrace(detach, tid, None, None)


def capture_plainly(rounds, mode):
    """The control: it stops every thread, as a debugger does."""
    with open_lab() as lab:
        job = start(lab, mode)
        tids = [int(tid) for tid in os.listdir(f"/proc/{job.pid}/task")]
        for tid in tids * rounds:
            stop_plainly(tid)
        with contextlib.suppress(AssertionError):
            wait_until(lambda: len(harm_to(job)) == 2, "the threads to notice", limit=10)
        return {"harm": harm_to(job), "captures": rounds}
