"""Jobs that strain a watcher. Each must end well, and its one watcher must still answer."""

import contextlib
import json
import re
import time

from harness import LIMIT, Sandbox, Watched, verdict_of, wait_until
from harness_native import WITHOUT_PERF, Refused, open_lab
from harness_programs import blamed_line, events, started, write
from paths import UNSTALL

REFUSED = 77
DEEP_PYTHON = """\
import signal, sys, threading

lock = threading.Lock()

def descend(depth):
    if depth:
        return depth + descend(depth - 1)
    print("ready")
    try:
        with lock:
            lock.acquire()  # blame
    except KeyboardInterrupt:
        return 0

signal.signal(signal.SIGUSR1, signal.default_int_handler)
sys.setrecursionlimit(20_000)
sys.exit(7 if descend(10_000) == sum(range(10_001)) else 1)
"""


class Strained:
    """A job under `unstall run`. `result` gathers the harm and the figures."""

    def __init__(self, sandbox, command, perf=True):
        self.sandbox = sandbox
        run = [*([] if perf else WITHOUT_PERF), UNSTALL, "run", "--run-dir", "run", "--", *command]
        self.job = Watched(sandbox.start(run), sandbox.folder / "run")
        self.result = {"harm": []}
        self.watcher = started(self.job)["watcher"]
        with contextlib.suppress(AssertionError):
            self.job.wait_for_output("ready")
        if self.job.ended() and self.job.wait() == REFUSED:
            raise Refused("userfaultfd is refused here")

    def expect(self, condition, harm):
        if not condition:
            self.result["harm"].append(harm)

    def stacks(self):
        began = time.monotonic()
        answer = self.sandbox.unstall("stacks", "--native", "--json", self.job.pid)
        self.result["stacks took"] = f"{time.monotonic() - began:.1f} s"
        return json.loads(answer.stdout)["stacks"]

    def finish(self, patience=LIMIT):
        peak = self.sandbox.run(["grep", "VmHWM", f"/proc/{self.watcher}/status"]).stdout
        self.result["watcher's peak"] = f"{int(peak.split()[1]) >> 10} MB" if peak else "unknown"
        (self.sandbox.folder / "finish").touch()
        return self.await_end(patience)

    def await_end(self, patience=LIMIT):
        try:
            self.expect(self.job.wait(patience) == 7, "the job was disturbed")
        except AssertionError:
            self.expect(False, "the job hung")
        self.expect(not events(self.job.run_dir, "watcher-restarted"), "the watcher crashed")
        return self.result


@contextlib.contextmanager
def strained(strain, perf=True):
    with open_lab() as lab, Sandbox() as sandbox:
        yield Strained(sandbox, [lab.build("extremes.c"), strain], perf)


def functions(stack):
    return [frame["function"] for frame in stack["native"]]


def many_threads():
    with strained("threads") as trial:
        seen = sum(stack["threads"] for stack in trial.stacks() if "block" in functions(stack))
        trial.result["threads with stacks"] = seen
        trial.expect(seen == 2000, "threads were missed")
        return trial.finish()


def deep_native(perf):
    with strained("deep", perf) as trial:

        def bottoms():
            deep = [functions(s) for s in trial.stacks() if functions(s).count("descend") > 100]
            return {name for names in deep for name in names} >= {"block", "spin"}

        trial.expect(any(bottoms() for _ in range(20)), "a stack was missed")
        return trial.finish()


def deep_python():
    with Sandbox() as sandbox:
        trial = Strained(sandbox, write(sandbox, DEEP_PYTHON))
        finding = trial.job.wait_for_state("stuck")["findings"][0]
        blamed = (finding["cause"], finding["where"]["line"])
        trial.expect(blamed == ("lock-wait", blamed_line(sandbox)), "the verdict is wrong")
        trial.result["frames shown"] = len(trial.stacks()[0]["python"])
        sandbox.shell(f"kill -USR1 {started(trial.job)['pid']}")
        return trial.await_end()


def many_forks(seconds):
    with strained("forks") as trial:
        held = f"ls /proc/{trial.watcher}/fd | wc -l; cat /proc/{trial.watcher}/task/*/children"
        descriptors = children = 0
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            trial.stacks()
            count, *pids = trial.sandbox.run(["sh", "-c", held]).stdout.split()
            descriptors, children = max(descriptors, int(count)), max(children, len(pids))
        trial.result.update({"most descriptors": descriptors, "most children": children})
        trial.expect(descriptors < 64, "descriptors piled up")
        trial.expect(children < 200, "orphans piled up")
        trial.expect(not trial.job.first_verdict("stuck", "failed"), "a false alarm")
        trial.finish()
        return {**trial.result, "forks a second": re.findall(r"(\d+) forks", trial.job.output())[0]}


def endless_read(perf):
    with strained("bottomless", perf) as trial:

        def is_read_held():
            trial.stacks()
            return "holding a read" in trial.job.output()

        wait_until(is_read_held, "a read of the stack")
        states = f"grep -h ^State /proc/{started(trial.job)['pid']}/task/*/status"
        trial.expect("stop" not in trial.sandbox.run(["sh", "-c", states]).stdout, "stayed stopped")
        notes = verdict_of(trial.sandbox.unstall("why", "--json", trial.job.pid))["notes"]
        trial.expect(any("has not returned" in note for note in notes), "the verdict hides it")
        return trial.finish()


def stop_many_threads():
    """The control: SIGSTOP and SIGCONT, after which `epoll_wait` fails."""
    with strained("threads") as trial:
        job = started(trial.job)["pid"]
        stopped = f"grep -q stopped /proc/{job}/status"
        trial.sandbox.shell(f"kill -STOP {job}; until {stopped}; do :; done; kill -CONT {job}")
        return trial.finish()
