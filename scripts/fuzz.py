"""Run the fuzz targets for one slice of time, until each has had its share of CPU time.

A target's corpus, findings and tally stay in its folder, so the next slice goes on from there.
It prints a Markdown table, and exits 1 while any finding still fails.
"""

from __future__ import annotations

import argparse
import fcntl
import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The longest input, in bytes. A short one runs faster.
USUAL_LENGTH = 4096
LENGTHS = {"interpreter": 131072, "logs": 20000, "snapshots": 65536, "system": 8192, "wire": 32768}
# The time-out is in seconds on the wall, of which a busy machine gives a fuzzer few.
LIMITS = ["-timeout=300", "-report_slow_units=300", "-rss_limit_mb=2048", "-malloc_limit_mb=1024"]
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "ASAN_OPTIONS": "malloc_context_size=4:quarantine_size_mb=32",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}


@dataclass
class Tally:
    cpu_seconds: float = 0
    executions: int = 0


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def last_number(pattern: str, text: str) -> int:
    return int((re.findall(pattern, text, re.MULTILINE) or [0])[-1])


class Target:
    def __init__(self, build: Path, name: str) -> None:
        self.name = name
        self.program = build / "tests" / f"fuzz_{name}"
        self.folder = build / "fuzz" / name
        for part in ("corpus", "findings", "seeds"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)

    def tally(self) -> Tally:
        path = self.folder / "tally.json"
        return Tally(**json.loads(path.read_text())) if path.exists() else Tally()

    def findings(self) -> list[Path]:
        return sorted((self.folder / "findings").iterdir())

    def retry_findings(self) -> None:
        """One that has been mended joins the corpus."""
        for finding in self.findings():
            command = [str(self.program), *LIMITS, str(finding)]
            if subprocess.run(command, env=ENVIRONMENT, capture_output=True).returncode == 0:
                finding.rename(self.folder / "corpus" / finding.name)

    def sow(self, seeds: Path) -> None:
        """Once for each build of the target."""
        stamp = self.folder / "sown"
        if stamp.exists() and stamp.stat().st_mtime > self.program.stat().st_mtime:
            return
        for seed in seeds.iterdir():
            seed.unlink()
        sowing = {**os.environ, **ENVIRONMENT, "FUZZ_SOW": str(seeds)}
        subprocess.run([self.program], env=sowing, cwd=ROOT, check=True)
        stamp.touch()

    def fuzz(self, seconds: float, deadline: float) -> None:
        seeds, log = self.folder / "seeds", self.folder / "log"
        self.sow(seeds)
        command = [
            str(self.program),
            *LIMITS,
            f"-max_len={LENGTHS.get(self.name, USUAL_LENGTH)}",
            f"-artifact_prefix={self.folder}/findings/",
            "-entropic_scale_per_exec_time=1",
            "-print_final_stats=1",
            str(self.folder / "corpus"),
            str(seeds),
            *map(str, (ROOT / "tests/fuzz/found").glob(self.name)),
        ]
        with log.open("w") as output:
            fuzzer = subprocess.Popen(command, env=ENVIRONMENT, cwd=self.folder, stderr=output)
        before = self.tally()
        # It is not reaped until its time has been read.
        for tick in itertools.count():
            ended = os.waitid(os.P_PID, fuzzer.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            spent = cpu_seconds(fuzzer.pid)
            if ended or tick % 60 == 0:  # So that little is lost to Ctrl-C.
                self.count(before, spent, log.read_text(errors="replace"))
            if ended:
                break
            if spent >= seconds or time.monotonic() >= deadline:
                os.kill(fuzzer.pid, signal.SIGUSR1)
            time.sleep(1)
        # One that has hardly begun dies of the signal.
        if fuzzer.wait() not in (0, -signal.SIGUSR1) and not self.findings():
            raise SystemExit(f"{self.name} ended with status {fuzzer.returncode}; see {log}")

    def count(self, before: Tally, seconds: float, log: str) -> None:
        executions = last_number(r"^(?:#(?=\d+\t)|stat::number_of_executed_units: )(\d+)", log)
        tally = Tally(before.cpu_seconds + seconds, before.executions + executions)
        draft = self.folder / "tally.new"
        draft.write_text(json.dumps(asdict(tally)))
        draft.rename(self.folder / "tally.json")

    def coverage(self) -> dict[str, tuple[int, int]]:
        """For each source file, the edges that the corpus reaches and all that were linked in."""
        folders = [self.folder / "corpus", self.folder / "seeds"]
        command = [str(self.program), *LIMITS, "-runs=0", "-print_coverage=1", *map(str, folders)]
        said = subprocess.run(command, env=ENVIRONMENT, capture_output=True, check=True).stderr
        files: dict[str, tuple[int, int]] = {}
        function = r"^(?:UN)?COVERED_FUNC: .* edges: (\d+)/(\d+) .*/(src/\S+\.c):\d+$"
        for reached, total, name in re.findall(function, said.decode(errors="replace"), re.M):
            before = files.get(name, (0, 0))
            files[name] = (before[0] + int(reached), before[1] + int(total))
        return files

    def take_turn(self, share: float, deadline: float) -> None:
        with (self.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return  # Another run has it.
            self.retry_findings()
            left = share - self.tally().cpu_seconds
            if left > 0 and time.monotonic() < deadline and not self.findings():
                self.fuzz(left, deadline)


def print_table(targets: list[Target], share: float) -> None:
    print("| Target | CPU minutes | Executions | Open findings |")
    print("|---|---|---|---|")
    for target in targets:
        tally = target.tally()
        print(
            f"| `{target.name}` | {tally.cpu_seconds / 60:.1f} | {tally.executions:,} "
            f"| {len(target.findings())} |"
        )
    left = sum(max(share - target.tally().cpu_seconds, 0) for target in targets)
    if left:
        print(f"\n{left / 60:.1f} CPU minutes are left. Run it again to go on.")
    for target in targets:
        for finding in target.findings():
            print(f"\nThis fails: {target.program} {finding}")


def print_coverage(targets: list[Target]) -> None:
    print("| Target | File | Edges reached | Of |")
    print("|---|---|---|---|")
    for target in targets:
        for name, (reached, total) in sorted(target.coverage().items()):
            if reached:
                print(f"| `{target.name}` | `{name}` | {reached} | {total} |")


def main() -> int:
    names = sorted(path.stem[len("fuzz_") :] for path in (ROOT / "tests/fuzz").glob("fuzz_*.c"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder that was built with UNSTALL_FUZZ")
    parser.add_argument("targets", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--jobs", type=int, default=1, help="fuzzers at a time")
    parser.add_argument("--share", type=float, default=20, help="CPU minutes for each target")
    parser.add_argument("--slice", type=float, default=20, help="minutes that this run may take")
    parser.add_argument("--coverage", action="store_true", help="only show how far each gets")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(names):
        parser.error(f"there is no target named {', '.join(sorted(unknown))}")

    targets = [Target(options.build.resolve(), name) for name in options.targets]
    if options.coverage:
        print_coverage(targets)
        return 0
    share, deadline = options.share * 60, time.monotonic() + options.slice * 60
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda target: target.take_turn(share, deadline), targets))
    print_table(targets, share)
    return int(any(target.findings() for target in targets))


if __name__ == "__main__":
    sys.exit(main())
