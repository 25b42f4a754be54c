"""Measure what a job loses to `unstall run`: step time to its samples, and speed to its relay.

Run it with a Python that has PyTorch. It exits 1 unless both targets are met.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import math
import os
import random
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TARGET_PERCENT = 0.5
WARM_UP = 45  # Seconds.
PART = 30  # Seconds, so that each has one thorough sample.
NEIGHBOURS = 10  # On each side.
OUTPUT_BYTES = 2 << 30
# Blocks of 8 KiB, as Python's own standard output makes them.
WRITER = f"""
import os
line = b"epoch 3 step 1200 loss 0.0312 lr 3.0e-04 grad_norm 1.27 tokens/s 51200\\n"
block = (line * 200)[:8191] + b"\\n"
for _ in range({OUTPUT_BYTES} // 8192):
    os.write(1, block)
"""


class Step(NamedTuple):
    end: float
    seconds: float
    watcher_seconds: float  # Of CPU time, meanwhile.


def mean_and_margin(values: list[float]) -> tuple[float, float]:
    """With the half-width of a 95% interval, or a little more, for 8 values or more."""
    return statistics.mean(values), 2.37 * statistics.stdev(values) / math.sqrt(len(values))


def watched_steps(unstall: Path, seconds: float) -> list[Step]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rank = shlex.join([sys.executable, str(Path(__file__).resolve().with_name("step_job.py"))])
        script = f"{rank} 0 {folder} & {rank} 1 {folder}"
        run = subprocess.Popen(
            [unstall, "run", "--run-dir", folder / "run", "--", "sh", "-c", script],
            env={**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        stack.callback(run.wait)
        stack.callback(os.killpg, run.pid, signal.SIGTERM)
        warm = time.monotonic() + WARM_UP
        time.sleep(WARM_UP + seconds)
        lines = (folder / "steps").read_text().split("\n")[:-1]
    marks = [(float(end), float(cpu)) for end, cpu in map(str.split, lines)]
    if marks[-1][0] < warm + seconds - 1:
        sys.exit("bench: the job has stopped")
    pairs = zip(marks, marks[1:])
    return [Step(b[0], b[0] - a[0], b[1] - a[1]) for a, b in pairs if a[0] >= warm]


def percent_lost(steps: list[Step]) -> float:
    """How much longer the steps that the watcher touched were than the untouched ones around them.

    A step next to one in which it ran counts as touched: caches are cold after it, and its CPU time
    is booked late. Long steps are more often touched by chance, which counts against it.
    """
    touched = [
        any(step.watcher_seconds for step in steps[max(i - 1, 0) : i + 2])
        for i in range(len(steps))
    ]
    untouched = [step.seconds for step, hit in zip(steps, touched) if not hit]
    if sum(touched) < PART or len(untouched) < len(steps) / 2:
        sys.exit(f"bench: the watcher touched {sum(touched)} of {len(steps)} steps")
    lost = 0.0
    for step, hit, before in zip(steps, touched, itertools.accumulate(not t for t in touched)):
        if hit:
            around = untouched[max(before - NEIGHBOURS, 0) : before + NEIGHBOURS]
            lost += step.seconds - statistics.mean(around)
    return 100 * lost / (sum(step.seconds for step in steps) - lost)


def slowdown(unstall: Path, parts: int) -> bool:
    """Two runs of a job, or two minutes of one, differ by more than the target. Neighbours less."""
    steps = watched_steps(unstall, parts * PART)
    size = len(steps) // parts
    mean, margin = mean_and_margin(
        [percent_lost(steps[part * size : (part + 1) * size]) for part in range(parts)]
    )
    met = mean + margin <= TARGET_PERCENT
    verdict = "met" if met else "MISSED" if mean - margin > TARGET_PERCENT else "NOT SHOWN"
    print(
        f"| Steps of {1000 * statistics.median(step.seconds for step in steps):.0f} ms "
        f"| {mean:+.2f}% ± {margin:.2f} | untouched steps | {TARGET_PERCENT}%, {verdict} |"
    )
    return met


def speed_of(script: str) -> float:
    start = time.perf_counter()
    count = subprocess.run(["sh", "-c", f"{script} | wc -c"], capture_output=True, check=True)
    if int(count.stdout) != OUTPUT_BYTES:
        sys.exit(f"bench: {script} gave {int(count.stdout)} bytes")
    return OUTPUT_BYTES / 1e6 / (time.perf_counter() - start)


def output_speed(unstall: Path, runs: int) -> bool:
    writer = shlex.join([sys.executable, "-S", "-c", WRITER])
    with tempfile.TemporaryDirectory() as folder:
        watched, piped = f"{unstall} run --run-dir {folder} -- {writer}", f"{writer} | cat"
        speeds: dict[str, list[float]] = {watched: [], piped: []}
        for _ in range(runs):
            for script in random.sample(list(speeds), 2):
                speeds[script].append(speed_of(script))
    (ours, our_margin), (cats, cats_margin) = map(mean_and_margin, speeds.values())
    met = ours >= cats
    noise = math.hypot(our_margin, cats_margin)
    verdict = "met" if met else "MISSED" if ours < cats - noise else "NOT SHOWN"
    print(
        f"| 2 GiB of output | {ours:,.0f} ± {our_margin:.0f} MB/s "
        f"| `cat`, {cats:,.0f} ± {cats_margin:.0f} MB/s | as fast, {verdict} |",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unstall", type=Path, help="the binary to measure")
    parser.add_argument("--parts", type=int, default=8, help=f"of {PART} s of steps; 8 or more")
    args = parser.parse_args()
    print("| Work | `unstall run` | Against | Target |\n|---|---|---|---|")
    met = [output_speed(args.unstall.resolve(), 12), slowdown(args.unstall.resolve(), args.parts)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
