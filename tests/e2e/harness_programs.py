"""Small programs for the tests of the commands, and ways to start them."""

import json
import re
import shlex
import textwrap

from harness import wait_until

# Rank 1 takes a lock twice at step 20, which is proven at once. Each rank also has a worker.
DEADLOCK = """\
import json
import multiprocessing
import os
import threading

import toy

rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
lock = threading.Lock()


def report():
    with lock:  # blame
        print("reported")


def load(queue):
    queue.get()


worker = multiprocessing.Process(target=load, args=(multiprocessing.Queue(),), daemon=True)
worker.start()
timer = threading.Timer(3600, print)
timer.start()
ids = {"rank": os.getpid(), "worker": worker.pid, "thread": timer.native_id}
with open(f"ids{rank}.json", "w") as file:
    json.dump(ids, file)
group = toy.Group(rank, size)
for step in range(100_000):
    group.mean(toy.compute())
    if (rank, step) == (1, 20):
        print("hanging")
        with lock:
            report()
"""
THREE_RANKS = ["each-rank", "3", "env", "RANK={}", "WORLD_SIZE=3", "python", "train.py"]

# The same fault in one process, as the end of a program.
HANG = """
import threading
lock = threading.Lock()
print("hanging")
with lock:
    lock.acquire()  # blame
"""

# Trains until the file `finish` appears.
HEALTHY = """\
import os

import toy

for step in range(100_000):
    toy.compute()
    if step % 20 == 0:
        print(f"step {step}")
    if os.path.exists("finish"):
        break
print("finished")
"""


def write(sandbox, *parts, name="train.py"):
    """Write a program, and return the command that runs it."""
    (sandbox.folder / name).write_text("".join(map(textwrap.dedent, parts)))
    return ["python", name]


def shell_words(*words):
    return shlex.join(map(str, words))


def start_deadlock(sandbox, watched):
    """Start three ranks of DEADLOCK, with or without `unstall run`, and wait for the fault."""
    write(sandbox, DEADLOCK)
    job = sandbox.watch(THREE_RANKS) if watched else sandbox.start(THREE_RANKS)
    job.wait_for_output("hanging")
    if watched:
        job.wait_for_state("stuck")
    return job


def ids_of(sandbox, rank):
    """The ids of a rank of DEADLOCK, of its worker and of its second thread."""
    return json.loads((sandbox.folder / f"ids{rank}.json").read_text())


def blamed_line(sandbox, name="train.py"):
    lines = (sandbox.folder / name).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith("# blame"))


def assert_lock_wait(sandbox, verdict, ranks=(), name="train.py"):
    assert verdict["state"] == "stuck", verdict
    finding = verdict["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("lock-wait", list(ranks))
    assert finding["where"]["file"] == str(sandbox.folder / name)
    assert finding["where"]["line"] == blamed_line(sandbox, name)


def events(run_dir, *names):
    path = run_dir / "events.jsonl"
    text = path.read_text() if path.exists() else ""
    lines = text[: text.rfind("\n") + 1].splitlines()
    return [event for event in map(json.loads, lines) if event["event"] in names]


def started(watched):
    """The `start` event: `pid` is the job's first process, and `watcher` the watcher."""
    return wait_until(lambda: events(watched.run_dir, "start"), "the start event")[0]


def assert_fits_a_terminal(text):
    assert [line for line in text.splitlines() if len(line) > 80] == []


def assert_no_controls(text):
    assert re.findall("[\0-\t\x0b-\x1f\x7f-\x9f\u202a-\u202e]", text) == []
