"""Real interpreters to read, and the reader as a program that answers questions."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest
from paths import BUILD, ENVS

HERE = Path(__file__).parent
TARGETS = HERE / "python_reader"
SYSTEM = Path("/usr/bin/python3")
PYENV = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")) / "versions"
VERSIONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"]
PATIENCE = 120


def interpreters() -> Iterator[Any]:
    yield pytest.param(SYSTEM, id="system")
    for version in VERSIONS:
        python = ENVS / f"python{version}" / "bin" / "python"
        yield pytest.param(python, id=f"conda-{version}", marks=pytest.mark.full)
    for home in sorted(PYENV.glob("3.*")):
        if ".".join(home.name.split(".")[:2]) in VERSIONS:
            python = home / "bin" / "python"
            yield pytest.param(python, id=f"pyenv-{home.name}", marks=pytest.mark.full)


every_python = pytest.mark.parametrize("python", list(interpreters()))


class Program:
    """A process that speaks lines of JSON."""

    def __init__(self, *command: object) -> None:
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=True,
        )
        self.pid = self.process.pid

    def hear(self) -> Any:
        assert self.process.stdout
        while (line := self.process.stdout.readline()).startswith("[Gloo]"):
            pass
        return json.loads(line)

    def ask(self, line: str = "") -> Any:
        assert self.process.stdin
        print(line, file=self.process.stdin, flush=True)
        return self.hear()

    def end(self) -> None:
        if self.process.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.process.communicate()


Start = Callable[..., Program]


@pytest.fixture(name="start")
def start_fixture() -> Iterator[Start]:
    with contextlib.ExitStack() as stack:

        def start_program(*command: object) -> Program:
            program = Program(*command)
            stack.callback(program.end)
            return program

        yield start_program


def attempt(start: Start, pid: int) -> tuple[Program, Any]:
    reader = start(BUILD / "tests" / "python_dump", pid)
    return reader, reader.hear()


def read(start: Start, pid: int) -> Program:
    reader, identity = attempt(start, pid)
    assert (identity["errno"], identity["present"], identity["supported"]) == (0, 1, 1)
    return reader


def script(start: Start, python: Path, source: str, *prefix: object) -> Program:
    """Runs source in which ready() says so and waits for a line."""
    ready = "import os, sys\ndef ready(): print(0, flush=True); sys.stdin.readline()\n"
    target = start(*prefix, python, "-c", ready + source)
    target.hear()
    return target


def until(reader: Program, condition: Callable[[Any], object]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not condition(state := reader.ask("begin")):
        assert time.monotonic() < deadline, state
        time.sleep(0.01)
    return state


def enter(reader: Program, function: str) -> None:
    assert "threads" in reader.ask("begin")
    assert reader.ask(f"frame {function}") == {}


def variables(reader: Program, depth: int = 2, limit: int = 200) -> dict[str, Any]:
    found = reader.ask(f"variables {depth} {limit}")
    by_name = {each["name"]: {**each["value"], "shared": each["shared"]} for each in found}
    assert len(by_name) == len(found) <= limit
    return by_name


def stack(frames: list[Any]) -> list[Any]:
    return [[frame["file"], frame["function"], frame["line"]] for frame in frames]


def functions(state: Any) -> set[str]:
    return {frame["function"] for thread in state["threads"] for frame in thread["frames"]}


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def child_of(pid: int) -> int:
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{pid}\n" in status.read_text(errors="replace"):
                return int(status.parent.name)
    raise LookupError(pid)
