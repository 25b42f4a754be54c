"""How `why` finds a job, whom it asks, and how it answers."""

import json
import re

import pytest
from harness import run_unstall, verdict_of, wait_until
from harness_jobs import essence
from harness_programs import (
    DEADLOCK,
    HANG,
    HEALTHY,
    assert_fits_a_terminal,
    assert_lock_wait,
    assert_no_controls,
    blamed_line,
    ids_of,
    start_deadlock,
    started,
    write,
)
from paths import ROOT, UNSTALL

with_and_without_run = pytest.mark.parametrize("watched", [False, True], ids=["plain", "run"])


def test_no_job_is_found(sandbox):
    sandbox.start(["sleep", "infinity"])
    for command in ("why", "stacks"):
        answer = sandbox.unstall(command)
        assert (answer.returncode, answer.stdout) == (2, "")
        assert "found no job of yours" in answer.stderr


@with_and_without_run
def test_one_job_is_found(sandbox, watched):
    sandbox.start(["sleep", "infinity"])
    job = start_deadlock(sandbox, watched)
    answer = sandbox.unstall("why", "--json")
    assert_lock_wait(sandbox, verdict_of(answer), [1])
    assert answer.returncode == 1
    assert sandbox.unstall("why").stdout.startswith(f"Job {job.pid}: ")


def test_two_jobs_are_judged_apart(sandbox):
    healthy = sandbox.start(write(sandbox, HEALTHY, name="healthy.py"))
    stuck = sandbox.start(write(sandbox, HANG))
    healthy.wait_for_output("step 20")
    stuck.wait_for_output("hanging")

    answer = sandbox.unstall("why", "--json")
    first, second = map(json.loads, answer.stdout.splitlines())
    assert first["state"] == "healthy"
    assert_lock_wait(sandbox, second)
    assert answer.returncode == 1
    titles = re.findall(r"^Job .*", sandbox.unstall("why").stdout, re.MULTILINE)
    assert titles == [f"Job {healthy.pid}: python healthy.py", f"Job {stuck.pid}: python train.py"]
    assert sandbox.unstall("why", healthy.pid).returncode == 0

    refusal = sandbox.unstall("why", "--save", "both.unstall")
    assert refusal.returncode == 2
    assert "--save records one job" in refusal.stderr


def test_a_watched_job_hides_no_other(sandbox):
    healthy = sandbox.watch(write(sandbox, HEALTHY, name="healthy.py"))
    healthy.wait_for_output("step 20")  # Jobs are told of in the order of their process ids.
    stuck = sandbox.start(["env", "RANK=0", *write(sandbox, HANG)])
    stuck.wait_for_output("hanging")
    lines = sandbox.unstall("why", "--json").stdout.splitlines()
    assert [json.loads(line)["state"] for line in lines] == ["healthy", "stuck"]


@with_and_without_run
def test_any_process_stands_for_its_job(sandbox, watched):
    job = start_deadlock(sandbox, watched)
    members = [job.pid, *ids_of(sandbox, 2).values()]
    if watched:
        members += [started(job)["watcher"], started(job)["pid"]]
    for pids in [*([pid] for pid in members), members]:
        verdict = verdict_of(sandbox.unstall("why", "--json", *pids))
        assert_lock_wait(sandbox, verdict, [1])
        assert verdict["findings"][0]["pids"] == [ids_of(sandbox, 1)["rank"]]


@pytest.mark.parametrize("numbered_by", ["environment", "argument"])
def test_ranks_started_one_by_one_are_one_job(sandbox, numbered_by):
    if numbered_by == "environment":
        command = write(sandbox, DEADLOCK)
        commands = [["env", f"RANK={rank}", "WORLD_SIZE=3", *command] for rank in range(3)]
    else:
        numbering = 'int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])'
        command = write(sandbox, DEADLOCK.replace(numbering, "int(os.sys.argv[2]), 3"))
        commands = [[*command, "--rank", str(rank)] for rank in range(3)]
    ranks = [sandbox.start(command) for command in commands]
    ranks[1].wait_for_output("hanging")
    for pids in ([], [ranks[0].pid]):
        assert_lock_wait(sandbox, verdict_of(sandbox.unstall("why", "--json", *pids)), [1])


def test_the_watcher_is_asked_first_and_done_without_when_stopped(sandbox):
    """Only the watcher has snapshots from before the question was asked."""

    def first_snapshot_time():
        answer = sandbox.unstall("why", "--json", "--save", "seen.unstall", job.pid)
        assert_lock_wait(sandbox, verdict_of(answer), [1])
        lines = map(json.loads, sandbox.run(["zstdcat", "seen.unstall"]).stdout.splitlines())
        return next(line["snapshot"]["time"] for line in lines if "snapshot" in line)

    job = start_deadlock(sandbox, watched=True)
    alarm = job.wait_for_state("stuck")
    assert first_snapshot_time() < alarm["time"]
    sandbox.shell(f"kill -STOP {started(job)['watcher']}")
    assert first_snapshot_time() > alarm["time"]


@with_and_without_run
def test_a_saved_verdict_is_reached_again(sandbox, watched):
    job = start_deadlock(sandbox, watched)
    live = sandbox.unstall("why", "--json", "--save", "seen.unstall", job.pid)
    assert_lock_wait(sandbox, verdict_of(live), [1])
    sandbox.end_processes()
    (sandbox.folder / "train.py").unlink()
    recording = sandbox.folder / "seen.unstall"
    replayed = run_unstall("why", "--json", "--from", recording)
    assert (replayed.returncode, replayed.stdout) == (1, live.stdout)
    assert recording.stat().st_mode & 0o777 == 0o600


def test_saving_follows_a_link_as_dev_stdout_is_one(tmp_path):
    recording = ROOT / "tests/recordings/lock_opposite_order.unstall"
    link, target = tmp_path / "link", tmp_path / "target"
    target.touch()
    link.symlink_to(target)
    assert run_unstall("why", "--from", recording, "--save", link).returncode == 1
    assert link.is_symlink()
    assert target.read_bytes() == recording.read_bytes()


def test_a_verdict_that_cannot_be_saved_is_still_given(sandbox):
    job = sandbox.start(write(sandbox, HANG))
    job.wait_for_output("hanging")
    answer = sandbox.unstall("why", "--json", "--save", "nowhere/seen.unstall", job.pid)
    assert_lock_wait(sandbox, verdict_of(answer))
    assert answer.returncode == 2
    assert "cannot save to nowhere/seen.unstall: No such file" in answer.stderr


def test_last_is_the_newest_run(sandbox):
    nothing = sandbox.unstall("why", "--last")
    assert nothing.returncode == 2
    assert f"no run is kept in {sandbox.folder}/.local/state/unstall/runs" in nothing.stderr

    assert sandbox.unstall("run", *write(sandbox, "rate = 1 / 0\n")).returncode == 1
    answer = sandbox.unstall("why", "--last", "--json")
    crash = essence(verdict_of(answer))
    assert (answer.returncode, crash["state"], crash["cause"]) == (1, "failed", "rank-crashed")
    assert "ZeroDivisionError" in sandbox.unstall("why", "--last").stdout

    assert sandbox.unstall("run", "true").returncode == 0
    answer = sandbox.unstall("why", "--last")
    assert answer.returncode == 0
    assert answer.stdout.startswith("unstall: ended: the job exited with status 0")


def test_last_keeps_the_hang_of_a_job_that_was_then_ended(sandbox):
    job = sandbox.start([UNSTALL, "run", *write(sandbox, HANG)])
    job.wait_for_output("STUCK")
    sandbox.shell(f"kill -TERM {job.pid}")
    wait_until(job.ended, "the job to end")
    assert_lock_wait(sandbox, verdict_of(sandbox.unstall("why", "--last", "--json")))


def test_the_text_says_it_all_within_80_columns(sandbox):
    job = start_deadlock(sandbox, watched=False)
    answer = sandbox.unstall("why", job.pid)
    assert (answer.returncode, answer.stderr) == (1, "")
    assert re.match(
        r"unstall: STUCK: rank 1 .* holds itself\n  for \d+ s at step 20\n", answer.stdout
    )
    row = rf"^  rank 1 +train.py:{blamed_line(sandbox)} report +with lock:$"
    assert re.search(row, answer.stdout, re.MULTILINE)
    assert answer.stdout.index("\n  rank 1 ") < answer.stdout.index("\n  rank 0 ")
    assert "\n  Fix: " in answer.stdout
    assert answer.stdout.endswith("More: unstall explain lock-wait\n")
    assert_fits_a_terminal(answer.stdout)
    assert_no_controls(answer.stdout)


def test_the_heir_of_a_file_lock_is_named_as_its_holder(sandbox):
    sandbox.shell("exec 9>cache.lock; flock 9; sleep infinity & echo $! >heir")
    job = "import fcntl; print('locking'); fcntl.flock(open('cache.lock'), fcntl.LOCK_EX)"
    process = sandbox.start(["python", "-c", job])
    process.wait_for_output("locking")
    answer = sandbox.unstall("why", "--json", "--stall-timeout", "3", process.pid)
    finding = verdict_of(answer)["findings"][0]
    heir = (sandbox.folder / "heir").read_text().strip()
    assert finding["cause"] == "lock-wait"
    assert f"process {heir} (sleep infinity)" in " ".join(finding["evidence"])


def test_a_crash_that_was_over_before_the_first_look_has_its_line(tmp_path):
    where = {"function": "<module>", "file": "/job/train.py", "line": 1}
    error = {"time": 100, "rank": -1, "message": "ZeroDivisionError: no", "frames": [where]}
    zombie = {"pid": 10, "parent": 9, "age": 0.03, "name": "python", "state": 90, "status": 256}
    exits = [{"pid": 10, "status": 256, "time": 100}]
    first = {"time": 1, "steady": 100, "depth": "waits", "processes": [zombie], "exits": exits}
    lines = [
        {"format": "unstall-recording", "version": 1},
        {"history": {}},
        {"snapshot": {**first, "incidents": [error]}},
        {
            "snapshot": {
                "time": 2,
                "steady": 100.01,
                "ended": True,
                "status": 256,
                "processes": [zombie],
            }
        },
        {"end": True},
    ]
    (tmp_path / "short").write_text("".join(json.dumps(line) + "\n" for line in lines))
    crash = essence(verdict_of(run_unstall("why", "--json", "--from", tmp_path / "short")))
    assert (crash["cause"], crash["where"]) == ("rank-crashed", where)
