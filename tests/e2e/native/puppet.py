"""The job of tests/tools/job_endurance.c. Processes, threads, sockets and errors come and go."""

import contextlib
import os
import signal
import socket
import threading
import traceback


def wake(*_):
    raise TimeoutError


def hang():
    lock = threading.Lock()
    with contextlib.suppress(TimeoutError), lock:
        lock.acquire()


def start_worker():
    ours, theirs = socket.socketpair()
    pid = os.fork()
    if pid == 0:
        ours.close()
        theirs.recv(1)
        os._exit(3)
    theirs.close()
    thread = threading.Thread(target=os.waitpid, args=(pid, 0))
    thread.start()
    return ours, thread


def end_worker(channel, thread):
    channel.close()
    thread.join()


def stumble(step):
    try:
        raise ValueError(f"bad sample {step}")
    except ValueError:
        traceback.print_exc()


signal.signal(signal.SIGUSR1, wake)
worker = None
for step in range(10**9):
    order = os.read(0, 1)
    if not order:
        break
    if order == b"!":
        worker = worker and end_worker(*worker)
        hang()
    elif step % 100 == 0 and not worker:
        worker = start_worker()
    elif step % 100 == 10:
        worker = worker and end_worker(*worker)
    elif step % 100 == 50:
        stumble(step)
    if step % 10 == 0:
        print(f"step {step} loss {1 / (step + 1)}", flush=True)
