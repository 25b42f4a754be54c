"""`stacks`: what is merged, what comes first, and what is folded."""

import re

import pytest
from harness import run_unstall, wait_until
from harness_programs import ids_of, write
from harness_schema import checked

# Rank 2 waits beneath several frames of the standard library, and the others in their own code.
PROGRAM = """\
import concurrent.futures
import json
import os
import threading
import time


def validate():
    pool = concurrent.futures.ThreadPoolExecutor()
    next(pool.map(time.sleep, [3600]))


def train():
    time.sleep(3600)


def main(rank):
    with open(f"ids{rank}.json", "w") as file:
        json.dump({"rank": os.getpid()}, file)
    (validate if rank == 2 else train)()


threading.Timer(1, os.write, [1, f"ready {os.environ['RANK']}\\n".encode()]).start()
main(int(os.environ["RANK"]))
"""


def start(sandbox, launch):
    job = launch(["each-rank", "4", "env", "RANK={}", "WORLD_SIZE=4", *write(sandbox, PROGRAM)])
    for rank in range(4):
        job.wait_for_output(f"ready {rank}")
    return job


def stacks(sandbox, *arguments):
    answer = sandbox.unstall("stacks", *arguments)
    assert (answer.returncode, answer.stderr) == (0, "")
    return answer.stdout


@pytest.fixture(params=["plain", "run"])
def job(request, sandbox):
    return start(sandbox, sandbox.watch if request.param == "run" else sandbox.start)


def test_equal_stacks_are_merged_and_the_odd_one_is_first(sandbox, job):
    odd, common, *_, hidden = stacks(sandbox, job.pid).split("\n\n")
    assert odd.startswith(f"rank 2 (pid {ids_of(sandbox, 2)['rank']}): in futex\n")
    title, *frames = common.splitlines()
    assert re.match(r"ranks 0-1,3 \(pid \d+ and 2 more\): in \w*sleep", title)
    assert frames == [
        "  > train.py:14  train    time.sleep(3600)",
        "  > train.py:20  main    (validate if rank == 2 else train)()",
        '  > train.py:24  <module>    main(int(os.environ["RANK"]))',
    ]
    assert "not shown; --all shows them" in hidden


def test_library_frames_are_folded_unless_all_are_asked_for(sandbox, job):
    folded = stacks(sandbox, job.pid)
    assert re.search(
        r"\n    threading.py:\d+  wait\n    \.\.\. 2 library frames\n"
        r"    concurrent/futures/_base.py:\d+  result_iterator\n  > train.py:10  validate ",
        folded,
    )
    assert "_worker" not in folded
    whole = stacks(sandbox, "--all", job.pid)
    assert re.search(r"_base.py:\d+  result\n", whole)
    assert re.search(r"\n1 thread of rank 2 \(tid .*\n.*\n.*thread.py:\d+  _worker\n", whole)
    assert "library frames" not in whole
    assert "not shown" not in whole


def test_native_frames_come_on_request(sandbox, job):
    assert "native:" not in stacks(sandbox, job.pid)
    odd, common, *_ = stacks(sandbox, "--native", job.pid).split("\n\n")
    assert odd.startswith("rank 2 ")
    assert re.search(r"  native:\n(.*\n)*.*PyThread_acquire_lock_timed", odd)
    assert common.startswith("ranks 0-1,3 ")
    assert re.search(r"  native:\n.*nanosleep", common)


def test_json(sandbox, job):
    report = checked(stacks(sandbox, "--json", "--native"))
    assert (report["schema"], report["event"], report["notes"]) == (1, "stacks", [])
    odd, common, *rest = report["stacks"]
    assert (odd["role"], odd["ranks"], odd["threads"]) == ("main", [2], 1)
    assert (common["role"], common["ranks"], common["threads"]) == ("main", [0, 1, 3], 3)
    assert common["pids"] == sorted(ids_of(sandbox, rank)["rank"] for rank in (0, 1, 3))
    file = str(sandbox.folder / "train.py")
    assert common["python"][0] == {"function": "train", "file": file, "line": 14, "user": True}
    assert [frame["user"] for frame in odd["python"]] == [False] * 4 + [True] * 3
    assert "libc" in common["native"][0]["module"]
    assert {stack["role"] for stack in rest} == {"thread", "other"}


def test_a_recording_shows_the_same_stacks(sandbox, job):
    sandbox.unstall("why", "--save", "seen.unstall", job.pid)
    live = stacks(sandbox, job.pid)
    sandbox.end_processes()
    replayed = run_unstall("stacks", "--from", sandbox.folder / "seen.unstall")
    assert replayed.returncode == 0
    assert replayed.stdout.split("\n\n")[:2] == live.split("\n\n")[:2]


def test_a_program_without_python_gets_native_frames(sandbox):
    job = sandbox.start(["sh", "-c", "echo ready; exec sleep infinity"])
    job.wait_for_output("ready")
    assert "__libc_start_main" in stacks(sandbox, "--all", job.pid)


def test_a_run_that_has_ended_has_no_stacks(sandbox):
    sandbox.unstall("run", "--run-dir", "ended", "true")
    answer = sandbox.unstall("stacks", "--from", "ended")
    assert (answer.returncode, answer.stdout) == (2, "")
    assert "holds no stacks" in answer.stderr


def test_a_program_that_is_edited_and_started_again_shows_its_new_text(sandbox):
    script = sandbox.folder / "train.py"
    script.write_text("first = input()\n")
    watched = sandbox.watch(["sh", "-c", "python train.py; python train.py"])

    def shows(text):
        return text in sandbox.unstall("stacks", watched.pid).stdout

    wait_until(lambda: shows("first = input()"), "the first program")
    script.write_text("second = input()\n")
    watched.popen.stdin.write(b"\n")
    watched.popen.stdin.flush()
    wait_until(lambda: shows("second = input()"), "the second program")
