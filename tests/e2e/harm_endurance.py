"""Whether a watcher's memory, descriptors and run directory stay flat, however long it watches."""

import json
import os
import subprocess
from pathlib import Path

from harness import Sandbox, only_child
from harness_native import SOURCES, status
from paths import BUILD

# By how much the peak of the second half may exceed that of the first.
SLACK = {"heap": 256 << 10, "resident": 1 << 20, "descriptors": 4, "threads": 1, "files": 128 << 10}
# It grows with each change of verdict, until it is renamed at 4 MiB. One old one is kept.
EVENTS_LIMIT = 9 << 20


def measure(pid, run_dir):
    sizes = {path.name: path.stat().st_size for path in run_dir.iterdir()}
    events = sum(size for name, size in sizes.items() if name.startswith("events"))
    return {
        "resident": int(status(pid, "RssAnon")[0]) << 10,
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
        "threads": len(status(pid, "State")),
        "files": sum(sizes.values()) - events,
        "events": events,
    }


def readings(samples, leak):
    """What tests/tools/job_endurance.c holds after each hundredth of its samples."""
    with Sandbox() as sandbox, (sandbox.folder / "output").open("w") as output:
        run_dir = sandbox.folder / "run"
        run_dir.mkdir()
        tool = [BUILD / "tests/job_endurance", run_dir, samples, leak]
        with subprocess.Popen(
            sandbox.inside([*tool, "python", SOURCES / "puppet.py"]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            env=sandbox.environment,
            bufsize=0,
        ) as watcher:
            for line in watcher.stdout:
                yield {**json.loads(line), **measure(only_child(watcher.pid), run_dir)}
                watcher.stdin.write(b"\n")
        assert watcher.returncode == 0, Path(output.name).read_text()[-2000:]


def endure(samples, leak=0):
    series = list(readings(samples, leak))
    last = series[-1]
    assert last["samples"] == samples
    assert min(last["healthy"], last["stuck"], last["native"]) > 0, last
    peaks = {
        name: [max(reading[name] for reading in half) for half in (series[:50], series[50:])]
        for name in SLACK
    }
    harm = [name for name, (first, second) in peaks.items() if second > first + SLACK[name]]
    if last["events"] > EVENTS_LIMIT:
        harm.append("events")
    return {
        "harm": [f"{name} grew" for name in harm],
        **{name: last[name] for name in ("samples", "healthy", "stuck", "native", "events")},
        "days": round(last["skipped"] / 86400, 1),
        **{name: f"{first} then {second}" for name, (first, second) in peaks.items()},
    }
