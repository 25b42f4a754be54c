"""Measure what unstall's own processes cost while they watch 8 PyTorch ranks and their workers.

Run it with a Python that has PyTorch. It exits 1 if watching the healthy job misses a target.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable

RANKS = 8
TARGET_CPU_PERCENT = 0.5
TARGET_MEGABYTES = 20.0


@dataclass
class Usage:
    processes: int = 0
    cpu_seconds: float = 0
    pss_megabytes: float = 0
    rss_megabytes: float = 0


def cpu_seconds(process: Path) -> float:
    """With that of the children that it has reaped, so that short-lived helpers count."""
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def memory_megabytes(process: Path) -> dict[str, float]:
    rows = map(str.split, (process / "smaps_rollup").read_text().splitlines()[1:])
    return {name.rstrip(":"): int(kibibytes) * 1024 / 1e6 for name, kibibytes, _ in rows}


def usage_of(processes: Iterable[Path]) -> Usage:
    total = Usage()
    for process in processes:
        with contextlib.suppress(OSError):  # It has ended.
            seconds, memory = cpu_seconds(process), memory_megabytes(process)
            total.processes += 1
            total.cpu_seconds += seconds
            total.pss_megabytes += memory.get("Pss", 0)
            total.rss_megabytes += memory.get("Rss", 0)
    return total


class Run:
    """The job under `unstall run`."""

    def __init__(self, unstall: Path, folder: Path) -> None:
        self.unstall = unstall
        self.folder = folder
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
        torchrun += ["--local-addr=127.0.0.1", f"--nproc-per-node={RANKS}"]
        job = [*torchrun, str(Path(__file__).resolve().with_name("ddp_job.py")), str(folder)]
        # Through a pipe, so that the relay that copies the output is there to be measured.
        with (folder / "output").open("wb") as output:
            self.reader = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=output)
        self.popen = subprocess.Popen(
            [str(unstall), "run", "--run-dir", str(folder / "run"), "--", *job],
            stdin=subprocess.DEVNULL,
            stdout=self.reader.stdin,
            stderr=subprocess.STDOUT,
            env={
                **os.environ,
                "BENCH_RUN": str(folder),
                "GLOO_SOCKET_IFNAME": "lo",
                "OMP_NUM_THREADS": "1",
            },
        )

    def close(self) -> None:
        self.popen.terminate()
        self.popen.wait()
        self.reader.communicate()

    def fail(self, reason: str) -> None:
        sys.exit(f"{(self.folder / 'output').read_text()[-4000:]}\nbench: {reason}")

    def states(self) -> set[str]:
        lines = (self.folder / "run/events.jsonl").read_text().split("\n")[:-1]
        return {event["state"] for event in map(json.loads, lines) if event["event"] == "verdict"}

    def wait_until(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + 300
        while not condition():
            if self.popen.poll() is not None or time.monotonic() > deadline:
                self.fail(f"waited in vain for {what}")
            time.sleep(0.2)

    def owns(self, process: Path) -> bool:
        # By environment and not by ancestry, which a process that detaches itself loses.
        mark = f"BENCH_RUN={self.folder}".encode()
        try:
            ours = (process / "exe").samefile(self.unstall)
            return ours and mark in (process / "environ").read_bytes().split(b"\0")
        except OSError:  # It has ended, or is someone else's.
            return False

    def usage(self) -> Usage:
        total = usage_of(filter(self.owns, Path("/proc").glob("[0-9]*")))
        if not total.processes:
            self.fail("found none of unstall's processes")
        return total


def measure(name: str, usage: Callable[[], Usage], seconds: float) -> tuple[float, float]:
    """Print a row of the table, and give its share of a core and its PSS."""
    start = time.monotonic()
    samples = [usage()]
    while time.monotonic() - start < seconds:
        time.sleep(1)
        samples.append(usage())
    cpu = 100 * (samples[-1].cpu_seconds - samples[0].cpu_seconds) / (time.monotonic() - start)
    processes = max(sample.processes for sample in samples)
    pss = max(sample.pss_megabytes for sample in samples)
    rss = max(sample.rss_megabytes for sample in samples)
    print(f"| {name} | {processes} | {cpu:.2f}% | {rss:.1f} MB | {pss:.1f} MB |", flush=True)
    return cpu, pss


def measure_spy(run: Run, spy: Path, seconds: float) -> tuple[float, float]:
    """The time that py-spy takes to attach is left out, as is the start of unstall's watch."""
    start = json.loads((run.folder / "run/events.jsonl").read_text().split("\n")[0])
    command = [str(spy), "record", "--rate=1", "--subprocesses", f"--pid={start['pid']}"]
    with subprocess.Popen(
        [*command, "--output", run.folder / "profile"], stdout=subprocess.DEVNULL
    ) as popen:
        try:
            time.sleep(15)
            return measure(
                "`py-spy record --rate 1`, healthy",
                lambda: usage_of([Path(f"/proc/{popen.pid}")]),
                seconds,
            )
        finally:
            popen.send_signal(signal.SIGINT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unstall", type=Path, help="the binary to measure")
    parser.add_argument("peers", type=Path, help="the folder that has py-spy")
    parser.add_argument("--seconds", type=float, default=30, help="length of a phase")
    args = parser.parse_args()

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        run = stack.enter_context(contextlib.closing(Run(args.unstall.resolve(), folder)))
        run.wait_until((folder / "warm").exists, "the job to start training")
        print("| Watcher and job | Processes | Of one core | Peak RSS | Peak PSS |")
        print("|---|---|---|---|---|")
        # A job's first steps are sampled closely for a few seconds, once, to look for waste.
        measure("`unstall run`, first steps", run.usage, args.seconds)
        # Twice as long, so that the thorough samples, which are 30 s apart, have their share.
        cpu, pss = measure("`unstall run`, healthy", run.usage, 2 * args.seconds)
        if alarms := run.states() - {"healthy", "idle"}:
            run.fail(f"the healthy job was called {', '.join(sorted(alarms))}")
        spy_cpu, spy_pss = measure_spy(run, args.peers / "py-spy", args.seconds)
        (folder / "hang").touch()
        run.wait_until(lambda: "stuck" in run.states(), "the verdict")
        measure("`unstall run`, stuck", run.usage, args.seconds)

    # A sum of RSS would count the one binary and C library once for each of four processes.
    met = cpu < min(TARGET_CPU_PERCENT, spy_cpu) and pss < min(TARGET_MEGABYTES, spy_pss)
    target = f"under py-spy, {TARGET_CPU_PERCENT}% of a core and {TARGET_MEGABYTES:.0f} MB of PSS"
    print(f"The target for a healthy job, {target}, is {'met' if met else 'MISSED'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
