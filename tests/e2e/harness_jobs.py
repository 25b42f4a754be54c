"""The jobs in tests/jobs, and the verdict that each one expects.

A job's first comment tells its story and then, after an empty line, has these fields. An indented
line continues the field above it, and `a | b` allows either.

    Launch      Shell command that starts the job; $JOB is its file. Required.
    Cue         Text that the job prints as the fault, or what looks like one, begins. Required.
    State       The verdict's state. Required.
    Cause, Confidence, Ranks
                Of the first finding. Ranks are separated by spaces. The cause `none` asks
                for no finding.
    Says        Text that the first finding must contain; `a | b` asks for both.
    Step        The least step that the verdict must show.
    Env         The test environment to run in. Any but `venv` makes the test a `full` one, and
                those in HEAVY_ENVS a `heavy` one.
    Setup       Shell commands to run first. What they leave running is outside the job.
    Needs       `cgroup` ($CGROUP is then one with a 200 MB limit) or `fuse`.
    Attach      `no` if the job is gone before `unstall why` could look at it; `always` to
                ask `why` about it in every test run.
    Patience    `default` to run without --stall-timeout.
    Options     More options for `unstall run`, on one host.

A job for several hosts has more. Setup and Launch run on each, with its number in $HOST and their
count in $HOSTS.

    Hosts       How many: host0, host1, ...
    Guilty      The hosts of the first finding, separated by spaces.
    Absent      The hosts on which nothing is started.
    Late        A host that is started a few seconds after the cue.
    Fault       What the test does at the cue, to a host: `kill host1` (all its processes),
                `power-off`, `cut-off`, `kill-agent` or `stop-agent`. Or `block-agents`, which
                closes their port from the start.

A comment `blame` at the end of a line marks it as one that `where` may name.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

from paths import ROOT

HEAVY_ENVS = ("tensorflow", "trainers", "xla")


@dataclass(frozen=True)
class Job:
    path: Path
    blamed_lines: list[int]
    launch: str
    cue: str
    state: str
    cause: str = ""
    confidence: str = ""
    ranks: str = ""
    says: str = ""
    step: str = ""
    env: str = "venv"
    setup: str = ""
    needs: str = ""
    attach: str = "yes"
    patience: str = "short"
    options: str = ""
    hosts: str = ""
    guilty: str = ""
    absent: str = ""
    late: str = ""
    fault: str = ""

    @property
    def name(self):
        return self.path.stem

    @property
    def states(self):
        return _choices(self.state)

    @property
    def faultless(self):
        return self.states[0] in ("healthy", "idle")

    @property
    def run_options(self):
        """A job that works is run on a hair trigger, and must never be restarted."""
        works = set(self.states) <= {"healthy", "idle", "slow"}
        return ["--restart", 1, "--grace", 0, "--host-wait", 1] if works else []

    def errors_in(self, verdict):
        """How the verdict differs from the expected one: an empty list if it is right."""
        got = essence(verdict)
        # A healthy job may well be between two pieces of work.
        allowed = {"state": ["healthy", "idle"] if self.state == "healthy" else self.states}
        if self.cause:
            allowed["cause"] = [None] if self.cause == "none" else _choices(self.cause)
        if self.confidence:
            got["confidence"] = _first_finding(verdict).get("confidence")
            allowed["confidence"] = _choices(self.confidence)
        if self.ranks:
            allowed["ranks"] = [[int(rank) for rank in self.ranks.split()]]
        if self.guilty:
            got["hosts"] = sorted(_first_finding(verdict).get("hosts", []))
            allowed["hosts"] = [sorted(choice.split()) for choice in _choices(self.guilty)]
        if self.blamed_lines:
            where = got["where"] or {"file": "", "line": None}
            got["where"] = f"{Path(where['file']).name}:{where['line']}"
            allowed["where"] = [f"{self.path.name}:{line}" for line in self.blamed_lines]
        said = json.dumps(_first_finding(verdict), ensure_ascii=False)
        unsaid = [f"it does not say {text}" for text in _choices(self.says) if text not in said]
        if self.step and (verdict["step"] or 0) < int(self.step):
            unsaid.append(f"the step is {verdict['step']}, not {self.step} or more")
        return unsaid + [
            f"{key} is {got[key]}, not {' or '.join(map(str, values))}"
            for key, values in allowed.items()
            if got[key] not in values
        ]


def _choices(field):
    return [choice.strip() for choice in field.split("|")]


def _first_finding(verdict):
    return verdict["findings"][0] if verdict["findings"] else {}


def essence(verdict):
    """The parts of a verdict that must survive recording and replay."""
    finding = _first_finding(verdict)
    return {
        "state": verdict["state"],
        "cause": finding.get("cause"),
        "ranks": finding.get("ranks"),
        "where": finding.get("where"),
    }


def load_job(path):
    source = path.read_text()
    comment = re.match(r'(?:"""|/\*)(.*?)(?:"""|\*/)', source, re.DOTALL)[1]
    _story, header = re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).split("\n\n")
    fields = (line.split(": ", 1) for line in re.sub(r"\n +", " ", header.strip()).splitlines())
    lines = enumerate(source.splitlines(), 1)
    blamed = [number for number, line in lines if line.endswith(("# blame", "// blame"))]
    return Job(path, blamed, **{key.lower(): value for key, value in fields})


JOBS = {
    path.stem: load_job(path)
    for path in sorted((ROOT / "tests/jobs").iterdir())
    if path.suffix in (".py", ".c")
}
