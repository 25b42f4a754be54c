"""Measure for how long a native stack stops a thread, beside py-spy and pystack.

    python bench/stop_time.py UNSTALL_BINARY PEERS_BIN_DIR

A running thread times its own stops: gaps in its clock in which the kernel counted a voluntary
switch. That includes its wait for a processor afterwards, so use a quiet machine. A blocked thread
has been stopped if that count has moved. It prints Markdown rows, and exits 1 on a missed target.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import signal
import statistics
import struct
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

TARGET_MS = 0.2
RUNS = 21

# Under Yama, any process may trace it.
PRELUDE = """
import ctypes, resource, select, signal, time
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)
"""
# At SIGUSR1 it prints the seconds for which it was stopped since the last.
RUNNING = """
def switches():
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw

def ask(*_):
    global asked
    asked = True

signal.signal(signal.SIGUSR1, ask)
asked = True
stopped, known = 0.0, switches()
before_last = last = time.perf_counter()
while True:
    count, now = switches(), time.perf_counter()
    # A stop between those two calls shows in the count only one turn later.
    if count != known:
        stopped += now - before_last
    if asked:
        asked = False
        print(stopped, flush=True)
        stopped, count, now = 0.0, switches(), time.perf_counter()
    known, before_last, last = count, last, now
"""
BLOCKED = """
print(0, flush=True)
select.epoll().poll()
"""


class Tool(NamedTuple):
    name: str
    command: list[str]
    prepare: Callable[[], None] | None = None


def refuse_perf() -> None:
    """As Docker's seccomp filter does."""
    number = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    load, jump_if_equal, give, eperm, allow = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000
    steps = [
        (load, 0, 0, 0),
        (jump_if_equal, 0, 1, number),
        (give, 0, 0, eperm),
        (give, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    no_new_privileges, seccomp, prctl = 38, 22, ctypes.CDLL(None).prctl
    if prctl(no_new_privileges, 1, 0, 0, 0) or prctl(seccomp, 2, program, 0, 0):
        raise PermissionError("no seccomp filter")


@contextlib.contextmanager
def started(body: str) -> Iterator[tuple[int, Callable[[], float]]]:
    """Gives its pid, and a way to read the next number that it prints."""
    with subprocess.Popen([sys.executable, "-c", PRELUDE + body], stdout=subprocess.PIPE) as job:

        def hear() -> float:
            assert job.stdout
            return float(job.stdout.readline())

        try:
            hear()
            yield job.pid, hear
        finally:
            job.kill()


def has_native_stack(tool: Tool, pid: int) -> bool:
    command = [*tool.command, str(pid)]
    answer = subprocess.run(command, capture_output=True, preexec_fn=tool.prepare, text=True)
    return "libc" in answer.stdout


def attempts(tool: Tool, pid: int) -> Iterator[bool]:
    """Whether each run gave a native stack, until enough have."""
    successes = 0
    for _ in range(3 * RUNS):
        yield (success := has_native_stack(tool, pid))
        successes += success
        if successes == RUNS:
            return
    sys.exit(f"{tool.name} gives too few native stacks")


def stops_of_running(tool: Tool) -> list[float]:
    stops = []
    with started(RUNNING) as (pid, hear):
        for success in attempts(tool, pid):
            os.kill(pid, signal.SIGUSR1)
            seconds = hear()
            if success:
                stops.append(1000 * seconds)
    return stops


def switches(pid: int) -> str:
    return Path(f"/proc/{pid}/status").read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0]


def stops_of_blocked(tool: Tool) -> int:
    stops = 0
    with started(BLOCKED) as (pid, _):
        has_native_stack(tool, pid)  # It has blocked by the end of this.
        before = switches(pid)
        for success in attempts(tool, pid):
            stops += success and switches(pid) != before
            before = switches(pid)
    return stops


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unstall")
    parser.add_argument("peers")
    options = parser.parse_args()
    ours = [options.unstall, "stacks", "--native", "--json"]
    tools = [
        Tool("`unstall`", ours),
        Tool("`unstall`, refused perf", ours, refuse_perf),
        Tool("py-spy", [f"{options.peers}/py-spy", "dump", "--native", "--pid"]),
        Tool("pystack", [f"{options.peers}/pystack", "remote", "--native-all"]),
    ]
    print("| Native stack by | Blocked thread stopped | Running one: median, longest | Target |")
    print("|---|---|---|---|")
    missed = False
    for tool in tools:
        blocked, running = stops_of_blocked(tool), stops_of_running(tool)
        median = statistics.median(running)
        met = blocked == 0 and median < TARGET_MS
        missed |= tool.command is ours and not met
        target = "" if tool.command is not ours else "met" if met else "MISSED"
        times = f"{median:.2f} ms, {max(running):.2f} ms" if any(running) else "none"
        print(f"| {tool.name} | {blocked} of {RUNS} | {times} | {target} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
