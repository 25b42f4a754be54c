"""Time `unstall stacks` and `why` beside py-spy and pystack, on the same hung PyTorch ranks.

Run it with a Python that has PyTorch. It exits 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

Command = Sequence[object]
JOB = Path(__file__).resolve().with_name("hung_job.py")
MANY = 64
WHY_SECONDS = 3


@contextlib.contextmanager
def hung_job(*groups: Sequence[int]) -> Iterator[list[int]]:
    """Start each group of ranks as a job of its own, and give all their pids once they hang."""
    world = sum(map(len, groups))
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        starters = []
        for group in groups:
            starter = subprocess.Popen(
                [sys.executable, *map(str, (JOB, folder, world, *group))],
                cwd=tempfile.mkdtemp(dir=folder),
                env={**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.callback(starter.wait)
            stack.callback(os.killpg, starter.pid, signal.SIGKILL)
            starters.append(starter)
        marks = [folder / f"rank{rank}" for rank in range(world)]
        deadline = time.monotonic() + 300
        while not all(mark.exists() for mark in marks):
            if time.monotonic() > deadline or any(s.poll() is not None for s in starters):
                sys.exit("bench: the job did not reach its hang")
            time.sleep(0.2)
        time.sleep(1)
        yield [int(mark.read_text()) for mark in marks]


def seconds_of(commands: Sequence[Command], shown: str) -> float:
    """Run these one after the other. Each must print `shown`, so that a failure is not quick."""
    total, environment = 0.0, dict(os.environb)
    for command in commands:
        words = [str(word) for word in command]
        with tempfile.TemporaryFile(dir="/dev/shm") as output:
            redirections = [(os.POSIX_SPAWN_DUP2, output.fileno(), fd) for fd in (1, 2)]
            start = time.perf_counter()
            os.waitpid(os.posix_spawn(words[0], words, environment, file_actions=redirections), 0)
            total += time.perf_counter() - start
            output.seek(0)
            text = output.read().decode(errors="replace")
        if shown not in text:
            sys.exit(f"{text}\nbench: {' '.join(words)} did not show {shown!r}")
    return total


def race(work: str, tools: dict[str, Sequence[Command]], shown: str, runs: int, goal: int) -> bool:
    """Print a row. The first tool is ours. Each round has a new order, so that all meet the same
    noise, and none always finds the caches as one other has left them."""
    times: dict[str, list[float]] = {name: [] for name in tools}
    for _ in range(runs + 1):
        for name in random.sample(list(tools), len(tools)):
            times[name].append(seconds_of(tools[name], shown))
    ours, *theirs = (1000 * statistics.median(series[1:]) for series in times.values())
    peers = ", ".join(f"{name} {ms:,.1f} ms" for name, ms in zip(list(tools)[1:], theirs))
    ratio: float = min(theirs) / ours
    verdict = "met" if ratio >= goal else "MISSED"
    print(f"| {work} | {ours:.1f} ms | {peers} | {ratio:.1f}x | {goal}x, {verdict} |", flush=True)
    return ratio >= goal


def time_why(unstall: Path, runs: int) -> bool:
    """A proof must have held for 4 s, so nothing can be quick on a hang younger than that."""
    times = []
    for _ in range(runs):
        with hung_job(range(4)) as pids:
            time.sleep(4)
            start = time.perf_counter()
            answer = subprocess.run([unstall, "why", "--json", str(pids[0])], capture_output=True)
            times.append(time.perf_counter() - start)
        finding = json.loads(answer.stdout)["findings"][0]
        if (finding["cause"], finding["confidence"]) != ("collective-mismatch", "high"):
            sys.exit(f"bench: why found {finding}")
    median = statistics.median(times)
    verdict = "met" if median < WHY_SECONDS else "MISSED"
    print(f"| `why`, 5 s after the hang | {median:.1f} s | | | {WHY_SECONDS} s, {verdict} |")
    return median < WHY_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unstall", type=Path, help="the binary to measure")
    parser.add_argument("peers", type=Path, help="the folder that has py-spy and pystack")
    args = parser.parse_args()
    unstall = args.unstall.resolve()
    stacks = [unstall, "stacks"]
    spy, pystack = [args.peers / "py-spy", "dump"], [args.peers / "pystack", "remote"]

    print("| Work | `unstall` | Peers | Ratio | Target |\n|---|---|---|---|---|")
    met = []
    with hung_job([0], [1]) as (_, pid):
        tools: dict[str, Sequence[Command]] = {
            "unstall": [[*stacks, pid]],
            "py-spy": [[*spy, "--pid", pid]],
            "pystack": [[*pystack, pid]],
        }
        met.append(race("`stacks`, one rank", tools, "_engine_run_backward", 101, 5))
        tools = {name: [[*command, "--native"]] for name, (command,) in tools.items()}
        met.append(race("`stacks --native`", tools, "finalize_backward", 11, 5))
    with hung_job(range(MANY)) as pids:
        tools = {"unstall": [[*stacks, pids[0]]], "py-spy": [[*spy, "--pid", pid] for pid in pids]}
        met.append(race(f"`stacks`, {MANY} ranks", tools, "train", 7, 20))
        seconds_of(tools["unstall"], f"ranks 1-{MANY - 1} ")
    met.append(time_why(unstall, 3))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
