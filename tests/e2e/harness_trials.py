"""Jobs under `unstall run` with nothing but its defaults, for the long measurements."""

from __future__ import annotations

import shutil
import time

from harness_job_pods import JobPod
from harness_jobs import load_job

ALARMS = ("stuck", "failed", "slow", "unknown")


class Watching:
    """`agents` has the Watched of each host that can still hear the rest."""

    agents: list

    def ended(self):
        return all(agent.ended() for agent in self.agents)

    def alarms(self):
        verdicts = [verdict for agent in self.agents for verdict in agent.verdicts()]
        alarms = [verdict for verdict in verdicts if verdict["state"] in ALARMS]
        return sorted(alarms, key=lambda verdict: verdict["time"])

    def wait(self, condition, limit):
        """Until that holds, there is an alarm, the job has ended or the time is up."""
        deadline = time.monotonic() + limit
        while not (condition() or self.alarms() or self.ended() or time.monotonic() > deadline):
            time.sleep(0.5)


class Trial(Watching):
    """Of a job's source, in the form of those in tests/jobs."""

    def __init__(self, sandbox, source):
        path = sandbox.folder / "train.py"
        path.write_text(source)
        self.job = job = load_job(path)
        self._cue_file = sandbox.folder / job.cue
        sandbox.use_env(job.env)
        sandbox.environment["JOB"] = path.name
        command = ["bash", "-c", job.launch]
        if job.hosts:
            self._pod = JobPod(job, sandbox, command, None, options=[])
            self._pod.start_all()
            self.agents = list(self._pod.agents.values())
        else:
            sandbox.shell(job.setup)
            self.agents = [sandbox.watch(command, stall_timeout=None)]

    def inflict(self):
        self._pod.inflict()
        self.agents = list(self._pod.connected().values())

    def cue_time(self):
        """When the job made the file that is named as its cue, or None."""
        return self._cue_file.stat().st_mtime if self._cue_file.exists() else None


def keep_files(sandbox, folder):
    """Copy the job, its output and its run directories."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in [*sandbox.folder.glob("train*.py"), *sandbox.folder.glob("process*.out")]:
        shutil.copy(path, folder)
    for path in sandbox.folder.glob("run[0-9]*"):
        shutil.copytree(path, folder / path.name)
