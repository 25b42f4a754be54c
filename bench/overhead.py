"""Measure what a job loses to `unstall run`: in step time, and in the speed of its output.

Run it with a Python that has PyTorch. It exits 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import contextlib
import json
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

TARGET_PERCENT = 0.5
WARM_UP, TURN = 45, 2.5  # Seconds.
OUTPUT_BYTES = 1 << 30


def mean_and_margin(values: list[float]) -> tuple[float, float]:
    """With the half-width of a 95% interval."""
    return statistics.mean(values), 2 * statistics.stdev(values) / math.sqrt(len(values))


def step_time(steps: Path) -> float:
    """The mean, over one turn."""
    began = time.monotonic()
    time.sleep(TURN)
    ends = [end for end in map(float, steps.read_text().split("\n")[:-1]) if end >= began]
    return (ends[-1] - ends[0]) / (len(ends) - 1)


def slowdown(unstall: Path, pairs: int) -> bool:
    """Two runs of a job differ by more than the target. So there is one, and its watcher is stopped
    for one turn of each pair. A watcher does not make up for the samples that it has missed, but it
    takes one as soon as it goes on, which counts against it."""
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
        time.sleep(WARM_UP)
        watcher = json.loads((folder / "run/events.jsonl").read_text().split("\n")[0])["watcher"]
        stack.callback(os.kill, watcher, signal.SIGCONT)
        percents = []
        for _ in range(pairs):
            times = {}
            for turn in random.sample([signal.SIGCONT, signal.SIGSTOP], 2):
                os.kill(watcher, turn)
                times[turn] = step_time(folder / "steps")
            percents.append(100 * (times[signal.SIGCONT] / times[signal.SIGSTOP] - 1))
    mean, margin = mean_and_margin(percents)
    verdict = "MISSED" if mean - margin > TARGET_PERCENT else "met"
    if mean - margin <= TARGET_PERCENT < mean + margin:
        verdict = "within the noise"
    step = f"{1000 * times[signal.SIGSTOP]:.0f} ms"
    change = f"{mean:+.2f}% ± {margin:.2f}"
    print(f"| Steps of {step} | {change} | no watcher | {TARGET_PERCENT}%, {verdict} |", flush=True)
    return verdict != "MISSED"


def seconds_of(script: str) -> float:
    start = time.perf_counter()
    count = subprocess.run(["sh", "-c", f"{script} | wc -c"], capture_output=True, check=True)
    if int(count.stdout) != OUTPUT_BYTES:
        sys.exit(f"bench: {script} gave {int(count.stdout)} bytes")
    return time.perf_counter() - start


def output_speed(unstall: Path, runs: int) -> bool:
    line = "epoch 3 step 1200 loss 0.0312 lr 3.0e-04 grad_norm 1.27 tokens/s 51200"
    writer = f"yes {line} | head -c {OUTPUT_BYTES}"
    with tempfile.TemporaryDirectory() as folder:
        watched = f"{unstall} run --run-dir {folder} -- sh -c '{writer}'"
        rounds = [(seconds_of(watched), seconds_of(f"{writer} | cat")) for _ in range(runs)]
    ours, cats = (OUTPUT_BYTES / 1e6 / statistics.median(times) for times in zip(*rounds))
    verdict = "met" if ours >= cats else "MISSED"
    print(f"| 1 GiB of output | {ours:,.0f} MB/s | `cat`, {cats:,.0f} MB/s | as fast, {verdict} |")
    return bool(ours >= cats)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("unstall", type=Path, help="the binary to measure")
    parser.add_argument("--pairs", type=int, default=60, help=f"of {TURN} s turns")
    args = parser.parse_args()
    print("| Work | `unstall run` | Against | Target |\n|---|---|---|---|")
    met = [output_speed(args.unstall.resolve(), 7), slowdown(args.unstall.resolve(), args.pairs)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
