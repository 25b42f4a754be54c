"""Kills the watcher of `unstall run`, at random and within native captures, and checks the job."""

import collections
import contextlib
import os
import random
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import LIMIT, wait_until
from harness_native import WITHOUT_PERF, open_lab, status
from paths import UNSTALL

# A watcher is replaced after a pause that doubles each time, so a new job is quicker.
KILLS_PER_JOB = 5
SIDE_BY_SIDE = 6
MOMENTS = {"perf": ["sampling"], "ptrace": ["attached", "asked", "stopped", "copied"]}
ENVIRONMENT = {"PATH": os.defpath, "TPU_SKIP_MDS_QUERY": "1"}


def descendant(pid, name):
    """The first process of that name below `pid`, or None."""
    with contextlib.suppress(OSError):
        # The youngest first: a dead watcher's child has its name too, until its exec.
        for child in map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[::-1]):
            if Path(f"/proc/{child}/comm").read_text() == f"{name}\n":
                return child
            if found := descendant(child, name):
                return found
    return None


class Chatter:
    """native/chatter.c under some wrapper, with its output in a pipe."""

    def __init__(self, command, **variables):
        self.popen = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**ENVIRONMENT, **variables},
            start_new_session=True,
        )
        self.lines = 0
        self.last_line = b""
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        for line in self.popen.stdout:
            self.last_line = line
            self.lines += line == b"%999d\n" % self.lines

    def find(self, name):
        """None if all has ended."""
        found = wait_until(lambda: descendant(self.popen.pid, name) or self.has_ended(), name)
        return None if found is True else found

    def has_ended(self):
        return self.popen.poll() is not None

    def is_held(self):
        with contextlib.suppress(OSError):
            job = self.find("chatter")
            return job and (
                set(status(job, "State")) & set("Tt") or set(status(job, "TracerPid")) - {"0"}
            )

    def finish(self, patience=LIMIT):
        """Has the job end, and returns the harm that it has come to."""
        harm = []
        self.popen.stdin.close()
        try:
            if self.popen.wait(patience) != 7:
                harm.append("died")
        except subprocess.TimeoutExpired:
            harm.append("stayed stopped" if self.is_held() else "hung")
            os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()
        self.reader.join()
        self.popen.stdout.close()
        return harm if self.last_line == b"%d\n" % self.lines else [*harm, "lost bytes"]


def kill(pid):
    """Returns once it is dead, and says whether there was anything to kill."""
    if not pid:
        return False
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{pid}"), "the watcher's end")
    return True


@contextlib.contextmanager
def asking_for_stacks(job):
    command = [UNSTALL, "stacks", "--native", str(job.popen.pid)]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=nowhere, stderr=nowhere, env=ENVIRONMENT) as asker:
        try:
            yield asker
        finally:
            asker.kill()


def kill_at_random(job, chance):
    job.find("unstall-watcher")
    with asking_for_stacks(job) if chance.random() < 0.3 else contextlib.nullcontext():
        # Many within the first milliseconds, in which a watcher does the most.
        time.sleep(1.2 * chance.random() ** 3)
        return "at random" if kill(job.find("unstall-watcher")) else "missed"


def kill_in_capture(job, chance, trap, way):
    """Returns what the watcher held when it died, by native/trap.c's own look at /proc."""
    sprung = Path(f"{trap}.sprung")
    watcher = job.find("unstall-watcher")
    trap.write_text(f"{chance.choice(MOMENTS[way])} {chance.randrange(300)}")

    def provoke():
        with asking_for_stacks(job) as asker:
            wait_until(lambda: sprung.exists() or asker.poll() is not None, "stacks")
        return sprung.exists() or job.has_ended()

    wait_until(provoke, "a native capture")
    if not sprung.exists():
        return "missed"
    wait_until(lambda: not os.path.exists(f"/proc/{watcher}"), "the watcher's end")
    held = sprung.read_text()
    sprung.unlink()
    if "perf_event" in held:
        return "with a perf event open"
    if re.search(r"^TracerPid:\s+[1-9]", held, re.M):
        return "with a thread stopped" if "(tracing stop)" in held else "with a thread attached"
    return "missed"


def kill_watchers(kills, way, seed=1):
    """`way` is "random", or the kind of capture within which to kill: "perf" or "ptrace"."""
    with open_lab() as lab:
        program, library = lab.build("chatter.c"), lab.build("trap.c", "-O2 -shared -fPIC")

        def one_job(number):
            chance = random.Random(f"{seed} {way} {number}")
            trap = lab.folder / f"trap{number}"
            run = [UNSTALL, "run", "--run-dir", lab.folder / f"run{number}", "--", program]
            if way == "random":
                job = Chatter(run)
                moments = [kill_at_random(job, chance) for _ in range(KILLS_PER_JOB)]
            else:
                command = [*(WITHOUT_PERF if way == "ptrace" else []), *run, "spin"]
                job = Chatter(command, LD_PRELOAD=str(library), TRAP=str(trap))
                moments = [kill_in_capture(job, chance, trap, way) for _ in range(KILLS_PER_JOB)]
            return moments, job.finish(), job.lines

        with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
            moments, harms, lines = zip(*pool.map(one_job, range(kills // KILLS_PER_JOB)))
    counts = collections.Counter(sum(moments, []))
    harm = collections.Counter(sum(harms, []))
    assert harm or not counts["missed"], counts
    return {
        "harm": [f"{count} {what}" for what, count in harm.items()],
        **dict(sorted(counts.items())),
        "MB checked": sum(lines) // 1000,
    }


def kill_a_plain_copier():
    """The control for deaths and bytes: a wrapper that copies the output itself."""
    with open_lab() as lab:
        script = f"exec 2>/dev/null; {lab.build('chatter.c')} | cat"
        job = Chatter(["bash", "-o", "pipefail", "-c", script])
        wait_until(lambda: job.lines, "output")
        kill(job.find("cat"))
        return {"harm": job.finish()}


def kill_a_plain_stopper():
    """The control for stops: a tool that sends SIGSTOP, and dies before its SIGCONT."""
    with open_lab() as lab:
        job = Chatter(["bash", "-c", f"{lab.build('chatter.c')}; exit"])
        os.kill(job.find("chatter"), signal.SIGSTOP)
        wait_until(job.is_held, "the stop")
        return {"harm": job.finish(patience=1)}
