"""A real job that checkpoints, on three hosts, seen from outside: its log and its processes.

training = Training(sandbox, "ddp")
training.start_watched("--restart", 3)
training.wait_for_steps(20)
training.rank_on(training.hosts[1]).signal(signal.SIGSTOP)
"""

from __future__ import annotations

import contextlib
import os
import random
import re
import shutil
import signal
import struct
from pathlib import Path

from harness import LIMIT, wait_until
from harness_hosts import Hosts
from harness_programs import events
from paths import ROOT

FRAMEWORKS = ("ddp", "jax")
STEP_SECONDS = 0.1

_ENDLESS = 10**9
_TOKEN = "the secret of a job that is tormented"
_TORCHRUN = ["torchrun", "--nnodes=3", "--rdzv-backend=c10d", "--rdzv-endpoint=host0:29400"]
_LOG_LINE = re.compile(r"starting from \d+|step (\d+) at ([\d.]+):")
_ESTABLISHED = "01"


class Resident:
    """A process of a host. `folder` is its entry in that host's /proc."""

    def __init__(self, host, folder):
        self.host = host
        self.folder = folder
        self.pid = int(folder.name)
        self.name = (folder / "comm").read_text().strip()
        entries = (folder / "environ").read_text(errors="replace").split("\0")
        self.environment = dict(entry.split("=", 1) for entry in entries if "=" in entry)

    def __repr__(self):
        return f"{self.name} ({self.pid}) on {self.host}"

    @property
    def attempt(self):
        """None unless it belongs to the job."""
        number = self.environment.get("UNSTALL_ATTEMPT")
        return int(number) if number and not self.name.startswith("unstall") else None

    def signal(self, number):
        """Return whether it was still there."""
        try:
            descriptor = os.open(self.folder, os.O_RDONLY)
            try:
                signal.pidfd_send_signal(descriptor, number)
            finally:
                os.close(descriptor)
        except (FileNotFoundError, ProcessLookupError):
            return False
        return True

    def connections(self):
        """How many TCP connections it has."""
        try:
            own = {os.readlink(link) for link in (self.folder / "fd").iterdir()}
            tables = [path.read_text() for path in self.folder.glob("net/tcp*")]
        except OSError:
            return 0
        rows = [line.split() for table in tables for line in table.splitlines()[1:]]
        return sum(row[3] == _ESTABLISHED and f"socket:[{row[9]}]" in own for row in rows)


def residents(host):
    """All processes of a host but its first, the oldest first."""
    found = []
    for folder in host.proc.glob("[0-9]*"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            found.append(Resident(host, folder))
    return sorted((one for one in found if one.pid != 1), key=lambda one: one.pid)


class Training:
    """`runs` has the Process or Watched of each host. `check` is called throughout every wait."""

    def __init__(self, sandbox, framework):
        sandbox.use_env("frameworks")
        self.framework = framework
        self.sandbox = sandbox
        self.hosts = Hosts(sandbox, 3)
        self.runs = []
        self.folder = None
        self.check = lambda: None
        self.script = f"train_{framework}.py"
        shutil.copy(ROOT / "tests/e2e/resumable" / self.script, sandbox.folder)
        for host in self.hosts:
            rng = random.Random(host.name)
            numbers = [rng.gauss(0, 1) for _ in range(17 * 256)]
            self.shard_of(host).write_bytes(struct.pack(f"{len(numbers)}f", *numbers))
            host.environment["UNSTALL_TOKEN"] = _TOKEN

    def shard_of(self, host):
        return host.tmp / "shard"

    def _commands(self, torchrun_options=(), steps=_ENDLESS, pause=STEP_SECONDS):
        self.folder = self.sandbox.folder / f"training{len(self.sandbox.processes)}"
        self.folder.mkdir()
        job = [self.script, "/tmp/shard", self.folder, steps, pause]
        for rank, host in enumerate(self.hosts):
            if self.framework == "ddp":
                yield host, [*_TORCHRUN, *torchrun_options, *job]
            else:
                yield host, ["env", f"RANK={rank}", "WORLD_SIZE=3", "python", *job]

    def start_bare(self, **settings):
        """Start the job from its beginning, without `unstall`."""
        self.runs = [host.start(command) for host, command in self._commands(**settings)]

    def start_watched(self, *options, **settings):
        self.runs = [
            host.watch(command, "--hosts", self.hosts.list, *options, stall_timeout=None)
            for host, command in self._commands(**settings)
        ]

    def wait(self, condition, what, limit=LIMIT):
        """As wait_until, but it fails at once if the job is over on some host."""

        def met():
            self.check()
            over = [host for host, run in zip(self.hosts, self.runs) if run.ended()]
            assert not over, f"the job ended on {over} during the wait for {what}"
            return condition()

        return wait_until(met, what, limit)

    def lives(self):
        """For each host, for each start of its rank, the number and the time of each step."""
        hosts = []
        for run in self.runs:
            hosts.append(lives := [])
            for step, time in _LOG_LINE.findall(run.output()):
                if step:
                    lives[-1].append((int(step), float(time)))
                else:
                    lives.append([])
        return hosts

    def step(self):
        """The step that the slowest host has made since its rank last started; -1 for none."""
        return min(lives[-1][-1][0] if lives and lives[-1] else -1 for lives in self.lives())

    def wait_for_steps(self, count):
        goal = self.step() + count
        self.wait(lambda: self.step() >= goal, f"step {goal}")

    def first_step_after(self, moment, life=0):
        """When the last host made its first step after a time, from that life of its rank on."""
        firsts = [
            next((time for steps in lives[life:] for _, time in steps if time > moment), None)
            for lives in self.lives()
        ]
        return all(firsts) and max(firsts)

    def events(self, *names, runs=()):
        """Those of some runs or of all, in the order of their times."""
        found = [event for run in runs or self.runs for event in events(run.run_dir, *names)]
        return sorted(found, key=lambda event: event["time"])

    def rank_on(self, host):
        return next(one for one in residents(host) if "RANK" in one.environment)

    def helper_on(self, host, name):
        return next((one for one in residents(host) if one.name == name), None)

    def hub(self, name):
        """The watcher or steward that both others are connected to, or None."""
        helpers = filter(None, (self.helper_on(host, name) for host in self.hosts))
        return next((helper for helper in helpers if helper.connections() >= 2), None)

    def finish(self):
        """Have the job end by itself, and return its weights."""
        (self.folder / "stop").touch()
        for run in self.runs:
            # `unstall run` stops with a first process that is frozen, and so does its nsenter.
            run.popen.send_signal(signal.SIGCONT)
        return self.weights()

    def weights(self):
        """Wait for the job's end, which must be a good one, and return each rank's weights."""

        def over():
            self.check()
            return all(run.ended() for run in self.runs)

        wait_until(over, "the job to end")
        assert [run.wait() for run in self.runs] == [0, 0, 0]
        return [Path(self.folder, f"weights{rank}").read_bytes() for rank in range(3)]
