"""Runs programs and `unstall` in private namespaces, and waits for what they do.

    with Sandbox() as box:
        watched = box.watch(["python", "train.py"])
        verdict = watched.wait_for_state("stuck")
        answer = box.unstall("why", "--json", watched.pid)

Tests get a Sandbox from the `sandbox` fixture, which keeps its folder if the test fails.
"""

from __future__ import annotations

import functools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness_schema import checked
from paths import ENVS, ROOT, UNSTALL

# Shortens the 45 s patience, unless UNSTALL_PATIENCE=default asks for the real one.
_PATIENCE = os.environ.get("UNSTALL_PATIENCE", "10")
STALL_TIMEOUT = None if _PATIENCE == "default" else int(_PATIENCE)

# Generous: a wait ends at its event, and only a failing test meets the limit.
LIMIT = 180

_AS_ROOT = os.geteuid() == 0
_NAMESPACES = ["--net", "--pid", "--mount", "--uts"]
_UNSHARE = ["unshare", *_NAMESPACES, "--fork", "--mount-proc", "--kill-child"]
_NSENTER = ["nsenter", *_NAMESPACES]
if not _AS_ROOT:
    _UNSHARE += ["--user", "--map-root-user"]
    _NSENTER += ["--user", "--preserve-credentials"]
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

# Process 1 reaps orphans until its stdin closes, so a sandbox cannot outlive the test process.
_INIT = """
set -e
ip link set lo up
hostname localhost
mount -t tmpfs shm /dev/shm
echo ready
read -r
"""


def wait_until(condition, what, limit=LIMIT):
    """Return the first true value of `condition()`, or fail and say `what` was awaited."""
    deadline = time.monotonic() + limit
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {limit} s in vain for {what}"
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return value


def stall_option(stall_timeout):
    return [] if stall_timeout is None else ["--stall-timeout", str(stall_timeout)]


def run_unstall(*arguments):
    """Run `unstall` outside any sandbox, for commands that look at no live process."""
    command = [UNSTALL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=LIMIT)


def unpacked(file):
    """The bytes of a recording, or of another file that zstd has packed."""
    return subprocess.run(["zstd", "-dc", file], capture_output=True, check=True).stdout


def verdict_of(answer):
    """The verdict that a finished `unstall why --json` printed."""
    assert answer.stdout.startswith("{"), f"status {answer.returncode}: {answer.stderr}"
    return checked(answer.stdout)


@functools.cache
def why_no_sandbox():
    """The reason that this machine gives no private namespaces, or an empty string."""
    trial = subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True)
    return trial.stderr.strip() if trial.returncode else ""


def only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


class Process:
    """A program in a sandbox. Its stdin is a pipe that stays open, and `pid` is its id inside."""

    def __init__(self, popen, pid, output_file):
        self.popen = popen
        self.pid = pid
        self.output_file = output_file

    def output(self):
        """All that it has written so far, to stdout and stderr."""
        return self.output_file.read_text(errors="replace")

    def ended(self):
        return self.popen.poll() is not None

    def wait(self, limit=LIMIT):
        """Return its status: minus the signal's number if one killed it."""
        wait_until(self.ended, "the program to end", limit)
        return self.popen.returncode

    def wait_for_output(self, text, limit=LIMIT):
        wait_until(lambda: self.ended() or text in self.output(), f"the output {text!r}", limit)
        assert text in self.output(), f"the program ended without printing {text!r}"


class Watched(Process):
    """`unstall run` with its job."""

    def __init__(self, process, run_dir):
        super().__init__(process.popen, process.pid, process.output_file)
        self.run_dir = run_dir

    def events(self):
        path = self.run_dir / "events.jsonl"
        text = path.read_text() if path.exists() else ""
        return [json.loads(line) for line in text[: text.rfind("\n") + 1].splitlines()]

    def verdicts(self):
        return [event for event in self.events() if event["event"] == "verdict"]

    def first_verdict(self, *states):
        return next((verdict for verdict in self.verdicts() if verdict["state"] in states), None)

    def wait_for_state(self, *states, limit=LIMIT):
        """Return the first verdict that has one of these states."""
        what = f"a verdict of {' or '.join(states)}"
        wait_until(lambda: self.ended() or self.first_verdict(*states), what, limit)
        verdict = self.first_verdict(*states)
        assert verdict, f"the job ended without {what}"
        return verdict


class Sandbox:
    """A folder with a network, process ids, mounts and a /dev/shm of its own.

    Commands start in `folder`, with `environment` and nothing of the caller's. `python` is the one
    from the venv, until use_env() picks another. Closing the sandbox ends all that is in it.
    """

    def __init__(self):
        # Not pytest's tmp_path: that is too long for the Unix sockets that are made under it.
        self.folder = Path(tempfile.mkdtemp(prefix="unstall-"))
        self.keep_folder = False
        self.processes = []
        shutil.copytree(ROOT / "tests/jobs/support", self.folder / "support")
        (self.folder / "tmp").mkdir()
        self.environment = {
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder / "tmp"),
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(self.folder / "support"),
            "PYTHONUNBUFFERED": "1",
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "JAX_PLATFORMS": "cpu",
            "TPU_SKIP_MDS_QUERY": "1",
        }
        self.use_env("venv")
        self._init = subprocess.Popen(
            [*_UNSHARE, "bash", "-c", _INIT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.environment,
            start_new_session=True,
        )
        assert self._init.stdout.readline() == b"ready\n", "the sandbox did not start"
        self._init_pid = only_child(self._init.pid)

    def use_env(self, name):
        """Put one of the test environments first on the path."""
        assert (ENVS / name).is_dir(), (
            f"{ENVS / name} is missing: see `make test-all test-frameworks`"
        )
        self.environment["PATH"] = f"{ENVS / name / 'bin'}:{self.folder}/support:{_SYSTEM_PATH}"

    def inside(self, command, pid_file=os.devnull):
        """The command line that runs `command` in the sandbox, for a caller's own Popen."""
        enter = ["sh", "-c", 'cd "$1" && echo $$ >"$2" && shift 2 && exec "$@"', "sh"]
        words = [*_NSENTER, "--target", self._init_pid, *enter, self.folder, pid_file, *command]
        return [str(word) for word in words]

    def start(self, command):
        """Start a command in a session of its own."""
        stem = self.folder / f"process{len(self.processes)}"
        pid_file, output_file = stem.with_suffix(".pid"), stem.with_suffix(".out")
        pid_file.touch()
        with output_file.open("ab") as output:
            popen = subprocess.Popen(
                self.inside(["setsid", *command], pid_file),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=self.environment,
                start_new_session=True,
            )
        process = Process(popen, None, output_file)
        self.processes.append(process)
        process.pid = int(wait_until(pid_file.read_text, "the program to start"))
        return process

    def watch(self, command, *options, stall_timeout=STALL_TIMEOUT):
        """Start a command under `unstall run`."""
        run_dir = self.folder / f"run{len(self.processes)}"
        options = ["--run-dir", run_dir, *stall_option(stall_timeout), *options]
        watched = Watched(self.start([UNSTALL, "run", *options, "--", *command]), run_dir)
        self.processes[-1] = watched
        return watched

    def shell(self, script):
        """Run a script to its end, which must be a success. What it leaves running goes on."""
        process = self.start(["bash", "-e", "-c", script])
        assert process.wait() == 0, f"{script} failed:\n{process.output()}"

    def run(self, command, limit=LIMIT):
        """Run a command to its end, and return its status, stdout and stderr."""
        return subprocess.run(
            self.inside(["setsid", *command]),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=self.environment,
            timeout=limit,
        )

    def unstall(self, *arguments):
        """Run `unstall` as from a second terminal."""
        return self.run([UNSTALL, *arguments])

    def check_events(self):
        """Hold every watched job's events to the schema."""
        for process in self.processes:
            for event in process.events() if isinstance(process, Watched) else []:
                checked(event)

    def report(self):
        """What a person needs to understand a failed test."""
        lines = [f"kept: {self.folder}"]
        for process in self.processes:
            lines += [f"--- the end of {process.output_file.name}", process.output()[-4000:]]
            if isinstance(process, Watched):
                lines += [f"--- the verdicts in {process.run_dir.name}"]
                lines += map(json.dumps, process.verdicts())
        return "\n".join(lines)

    def end_processes(self):
        """When process 1 exits, the kernel kills the rest of its namespace."""
        self._init.stdin.close()
        for process in self.processes:
            # nsenter stops when its child does, and would then never reap it.
            process.popen.send_signal(signal.SIGCONT)
            process.wait()
            process.popen.stdin.close()
        self._init.wait(LIMIT)
        self._init.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.end_processes()
        if not self.keep_folder:
            shutil.rmtree(self.folder)
