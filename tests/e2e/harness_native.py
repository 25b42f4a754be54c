"""Builds small C programs, and takes their stacks through tests/tools/native_dump.c."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, TypeVar

from paths import BUILD

SOURCES = Path(__file__).parent / "native"
DUMP = BUILD / "tests" / "native_dump"
# Before a command: it is refused perf events, and so has to seize threads.
WITHOUT_PERF = [BUILD / "tests" / "wrap_old_kernel"]
PATIENCE = 120

T = TypeVar("T")
Json = Dict[str, Any]


def eventually(attempt: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def names(stack: Json) -> list[str]:
    return [frame["function"] for frame in stack["frames"]]


def frame_of(stack: Json, function: str) -> Json:
    frame: Json = stack["frames"][names(stack).index(function)]
    return frame


def in_module(stack: Json, module: Path) -> list[str]:
    return [frame["function"] for frame in stack["frames"] if frame["module"] == str(module)]


def line_of(source: str, mark: str) -> int:
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {mark} */" in line)


def status(pid: int, key: str) -> list[str]:
    """One field of /proc's status, for each thread."""
    texts = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return [text.split(f"\n{key}:")[1].split()[0] for text in texts]


def has_ended(pid: int) -> bool:
    try:
        return set(status(pid, "State")) <= {"Z"}
    except OSError:
        return True


class Process:
    """A program that is spoken to in lines."""

    def __init__(self, *command: object, **env: str) -> None:
        self.popen = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **env},
        )
        self.pid = self.popen.pid

    def tell(self, line: str = "") -> None:
        assert self.popen.stdin
        print(line, file=self.popen.stdin, flush=True)

    def hear(self) -> str:
        assert self.popen.stdout
        line: str = self.popen.stdout.readline()
        return line

    def end(self, number: int = signal.SIGKILL) -> None:
        self.popen.send_signal(number)
        with self.popen:
            pass


class Dumper(Process):
    def capture(self, *pids: int, rounds: int = 1, seconds: float = PATIENCE) -> Json:
        self.tell(" ".join(map(str, (rounds, seconds, *pids))))
        result: Json = json.loads(self.hear())
        return result

    def find(self, pid: int, wanted: str | Callable[[Json], object]) -> Json:
        """Captures until some thread is in the named function, or passes the test."""

        def fits(stack: Json) -> object:
            return wanted in names(stack) if isinstance(wanted, str) else wanted(stack)

        found: list[Json] = eventually(lambda: list(filter(fits, self.capture(pid)["stacks"])))
        return found[0]

    def paused(self, pid: int) -> Json:
        return self.find(pid, lambda stack: "pause" in names(stack) and not stack["running"])


class Lab:
    """Builds and starts programs, and ends them after the test."""

    def __init__(self, folder: Path, cleanup: contextlib.ExitStack) -> None:
        self.folder = folder
        self.cleanup = cleanup

    def build(self, source: str, flags: str = "-O2", compiler: object = "gcc") -> Path:
        output = self.folder / Path(source).stem
        command = [str(compiler), *flags.split(), "-pthread", "-o", str(output), source]
        subprocess.run(command, cwd=SOURCES, check=True)
        return output

    def launch(self, *command: object, **env: str) -> Process:
        process = Process(*command, **env)
        self.cleanup.callback(process.end)
        return process

    def start(self, *command: object, **env: str) -> Process:
        process = self.launch(*command, **env)
        assert process.hear() == "ready\n"
        return process

    def dumper(self, *child: object, perf: bool = True, **env: str) -> Dumper:
        dumper = Dumper(*([] if perf else WITHOUT_PERF), DUMP, *child, **env)
        self.cleanup.callback(dumper.end)
        return dumper


@contextlib.contextmanager
def open_lab() -> Iterator[Lab]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        yield Lab(Path(folder), cleanup)


class Refused(Exception):
    """This machine does not allow what a trial needs."""


def counts(job: Process) -> list[int]:
    """How many EINTRs, changed results and signals calls.c has seen."""
    job.tell()
    return [int(word) for word in job.hear().split()]


def is_perf_allowed() -> bool:
    """Asks the kernel for a clock that counts this thread's time in user mode."""
    software, exclude_kernel = 1, 1 << 5
    event = struct.pack("II32xQ16x", software, 64, exclude_kernel)
    number = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    descriptor = ctypes.CDLL(None).syscall(number, event, 0, -1, -1, ctypes.c_ulong(0))
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0
