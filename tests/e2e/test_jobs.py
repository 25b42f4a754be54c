"""Holds unstall's verdicts against the jobs in tests/jobs, live and from recordings.

UNSTALL_WHY=all             ask `why` about every job, and not only those with `Attach: always`
UNSTALL_PATIENCE=default    give no job a shortened --stall-timeout
UNSTALL_RECORD=FOLDER       save a recording there of each job that was judged right

Recordings hold line numbers, so record a job again after an edit that moves its lines.
"""

import copy
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    STALL_TIMEOUT,
    Watched,
    run_unstall,
    stall_option,
    unpacked,
    verdict_of,
    wait_until,
)
from harness_cgroup import memory_cgroup, memory_cgroup_parent
from harness_job_pods import JobPod
from harness_jobs import HEAVY_ENVS, JOBS, essence
from harness_programs import events, shell_words, write
from paths import BUILD, ENVS, ROOT, UNSTALL

DEFAULT_PATIENCE = 45
ALARMS = ("stuck", "failed")
WHY_STATUS = {"healthy": 0, "idle": 0, "slow": 1, "stuck": 1, "failed": 1, "unknown": 2}
RECORDINGS = sorted((ROOT / "tests/recordings").glob("*.unstall"))


def with_jobs(jobs):
    # The longest go first, so that none is left to run alone at the end.
    jobs = sorted(jobs, key=lambda job: (job.patience != "default", not job.faultless))
    marks = {"venv": [], **dict.fromkeys(HEAVY_ENVS, pytest.mark.heavy)}
    cases = [
        pytest.param(job, id=job.name, marks=marks.get(job.env, pytest.mark.full)) for job in jobs
    ]
    return pytest.mark.parametrize("job", cases)


def jobs_for_why():
    if os.environ.get("UNSTALL_WHY") == "all":
        return [job for job in JOBS.values() if job.attach != "no" and not job.hosts]
    return [job for job in JOBS.values() if job.attach == "always"]


def stall_timeout(job):
    return None if job.patience == "default" else STALL_TIMEOUT


def patience(job):
    return stall_timeout(job) or DEFAULT_PATIENCE


@pytest.fixture
def needs(job, sandbox):
    """Provides what the job's `Needs` field asks for, or skips the test."""
    if job.needs == "fuse" and not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("/dev/fuse cannot be opened")
    if job.needs != "cgroup":
        yield
        return
    parent = memory_cgroup_parent()
    if not parent:
        pytest.skip("this user may not make a memory cgroup")
    with memory_cgroup(parent, 200 << 20) as cgroup:
        sandbox.environment["CGROUP"] = str(cgroup)
        yield
        sandbox.end_processes()


def prepare(job, sandbox, pause):
    """Set the job up, and return the command that starts it."""
    shutil.copy(job.path, sandbox.folder)
    sandbox.use_env(job.env)
    sandbox.environment.update(JOB=job.path.name, PAUSE_SECONDS=str(pause))
    if not job.hosts:
        sandbox.shell(job.setup)
    return ["bash", "-c", job.launch]


def assert_right(job, verdict):
    errors = job.errors_in(verdict)
    assert not errors, f"{'; '.join(errors)}\n{verdict}"


def assert_replay_agrees(watched):
    def replay_between_changes():
        before = watched.verdicts()
        answer = run_unstall("why", "--json", "--from", watched.run_dir)
        return watched.verdicts() == before and (before[-1], verdict_of(answer))

    live, replayed = wait_until(replay_between_changes, "the verdict to stay the same")
    assert essence(replayed) == essence(live)


def record(watched, file):
    answer = run_unstall("why", "--from", watched.run_dir, "--save", file)
    assert file.exists(), answer.stderr


def make_portable(recording, sandbox, copy):
    """Copy a recording, without the paths of the machine that made it."""
    text = unpacked(recording)
    cgroup = Path(sandbox.environment.get("CGROUP", "/sys/fs/cgroup/job"))
    names = {sandbox.folder: "/job", ENVS: "/envs", ROOT: "/unstall", cgroup: "/sys/fs/cgroup/job"}
    for path, neutral in names.items():
        text = text.replace(bytes(path), neutral.encode())
    subprocess.run(["zstd", "-qf19", "-o", copy], input=text, check=True)
    copy.chmod(0o644)


def follow_faulty(job, watched, recording):
    alarms = {*ALARMS, *job.states}
    wait_until(
        lambda: watched.ended() or watched.first_verdict(*alarms) or job.cue in watched.output(),
        "the fault",
    )
    assert job.cue in watched.output(), "an alarm or the job's end came before its fault"
    assert_right(job, watched.wait_for_state(*alarms, limit=60 + 4 * patience(job)))
    record(watched, recording)


def follow_faultless(job, sandbox, watched, recording):
    def false_alarm():
        return watched.first_verdict(*ALARMS, "slow", "unknown")

    watched.wait_for_output(job.cue)
    # Record deep in the phase that looks like a fault, when the patience has run out.
    deep = time.monotonic() + 2 * patience(job)
    wait_until(lambda: time.monotonic() > deep or watched.ended() or false_alarm(), "the pause")
    sandbox.unstall("why", "--save", recording, watched.pid)
    if not recording.exists():  # It has ended already.
        record(watched, recording)
    wait_until(lambda: watched.ended() or false_alarm(), "the job to end")
    assert not false_alarm()
    assert watched.wait() == 0
    assert watched.first_verdict(*job.states), f"the job was never called {job.state}"
    if job.step:
        assert_right(job, verdict_of(run_unstall("why", "--json", "--from", recording)))


def keep(recording, sandbox):
    if folder := os.environ.get("UNSTALL_RECORD"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        make_portable(recording, sandbox, Path(folder) / recording.name)


@with_jobs(job for job in JOBS.values() if not job.hosts)
@pytest.mark.usefixtures("needs")
def test_run(job, sandbox):
    command = prepare(job, sandbox, pause=patience(job) * 5 // 2)
    options = [*job.run_options, *job.options.split()]
    watched = sandbox.watch(command, *options, stall_timeout=stall_timeout(job))
    recording = sandbox.folder / f"{job.name}.unstall"
    if job.faultless:
        follow_faultless(job, sandbox, watched, recording)
    else:
        follow_faulty(job, watched, recording)
    assert events(watched.run_dir, "attempt-ended") == []
    assert_replay_agrees(watched)
    keep(recording, sandbox)


def follow_faulty_pod(job, pod, recording):
    alarms = {*ALARMS, *job.states}
    wait_until(lambda: pod.printed(job.cue) or pod.first_verdict(*alarms), "the fault")
    assert pod.printed(job.cue), "an alarm came before the fault"
    pod.inflict()
    agents = pod.connected()
    limit = 60 + 4 * patience(job)
    # A host whose own part ends well does not stay for what becomes of the rest.
    told = [name for name in agents if (job.cause, job.guilty) != ("rank-exited", name)]
    verdicts = [agents[name].wait_for_state(*alarms, limit=limit) for name in told]
    record(agents[pod.wait_for_hub(told)], recording)
    for verdict in verdicts:
        assert_right(job, verdict)
    if job.fault.startswith("cut-off") and len(agents) > 1:
        (name,) = pod.lost
        assert_right(job, pod.agents[name].wait_for_state(*alarms, limit=limit))

    def headlines():
        headline = f"^unstall: {verdicts[0]['state'].upper()}"
        return [name for name, agent in agents.items() if re.search(headline, agent.output(), re.M)]

    assert len(wait_until(headlines, "the verdict to be printed")) == 1


def follow_faultless_pod(job, pod, recording):
    def false_alarm():
        return pod.first_verdict(*{*ALARMS, "slow", "unknown"} - {*job.states})

    def ended():
        return all(agent.ended() for agent in pod.agents.values())

    wait_until(lambda: pod.printed(job.cue) or ended(), "the cue")
    pod.inflict()
    deep = time.monotonic() + (5 if job.late else 2 * patience(job))
    wait_until(lambda: time.monotonic() > deep or ended() or false_alarm(), "the pause")
    if job.late:
        pod.start(job.late)
    # Where each agent is on its own, it is one that only waits that might cry wolf.
    name = "host1" if job.fault == "block-agents" else "host0"
    pod.host(name).unstall("why", "--save", recording, pod.agents[name].pid)
    if not recording.exists():  # It has ended already.
        record(pod.agents[name], recording)
    wait_until(lambda: ended() or false_alarm(), "the job to end")
    assert not false_alarm()
    assert {agent.wait() for agent in pod.agents.values()} == {0}


@with_jobs(job for job in JOBS.values() if job.hosts)
def test_run_on_hosts(job, sandbox):
    command = prepare(job, sandbox, pause=patience(job) * 5 // 2)
    pod = JobPod(job, sandbox, command, stall_timeout(job))
    pod.start_all()
    recording = sandbox.folder / f"{job.name}.unstall"
    (follow_faultless_pod if job.faultless else follow_faulty_pod)(job, pod, recording)
    assert not any(events(agent.run_dir, "attempt-ended") for agent in pod.agents.values())
    keep(recording, sandbox)


def let_it_settle(job, sandbox):
    """Wait until the job's memory stops growing: nobody asks about one that is still starting.

    A cue may come before the imports, or from the quickest rank, and on a busy machine the rest
    takes any time.
    """

    def kilobytes():
        return sum(map(int, sandbox.run(["ps", "-e", "-o", "rss="]).stdout.split()))

    def has_settled():
        before = kilobytes()
        time.sleep(3)
        return kilobytes() < before + 1024

    if job.faultless or "compile" in job.cause:  # These may grow for as long as they run.
        time.sleep(3)
    else:
        wait_until(has_settled, "the job to finish starting")


@with_jobs(jobs_for_why())
@pytest.mark.usefixtures("needs")
def test_why(job, sandbox):
    process = sandbox.start(prepare(job, sandbox, pause=600))
    process.wait_for_output(job.cue)
    let_it_settle(job, sandbox)
    answer = sandbox.unstall("why", "--json", *stall_option(stall_timeout(job)), process.pid)
    verdict = verdict_of(answer)
    assert_right(job, verdict)
    assert answer.returncode == WHY_STATUS[verdict["state"]]
    assert not process.ended()


def watch_without_pidfds(sandbox, command):
    run = [UNSTALL, "run", "--run-dir", "run", "--", *command]
    process = sandbox.start([BUILD / "tests/wrap_old_kernel", *run])
    return Watched(process, sandbox.folder / "run")


def verdict_without_pidfds(job, sandbox):
    return watch_without_pidfds(sandbox, prepare(job, sandbox, pause=0)).wait_for_state(*ALARMS)


def test_an_early_exit_is_named_without_pidfds(sandbox):
    job = JOBS["exited_early_stopping"]
    assert_right(job, verdict_without_pidfds(job, sandbox))


@with_jobs([JOBS["oom_rank_killed"]])
@pytest.mark.usefixtures("needs")
def test_a_kill_for_memory_without_pidfds_admits_a_guessed_rank(job, sandbox):
    finding = verdict_without_pidfds(job, sandbox)["findings"][0]
    assert finding["cause"] == "out-of-memory"
    assert finding["ranks"] == [1] or finding["confidence"] == "low"


# With no counter, nothing shows that a rank went on stepping after its traceback.
HANDLES_ERRORS = """
    import time, traceback

    def skip_bad_sample():
        try:
            int("x")
        except ValueError:
            traceback.print_exc()
"""


def run_two_without_pidfds(sandbox, ending):
    """The shell reaps each rank at once, and keeps its status to itself."""
    rank = shell_words(*write(sandbox, HANDLES_ERRORS, ending))
    launch = f"export WORLD_SIZE=2; RANK=0 {rank} & RANK=1 {rank} & wait"
    watched = watch_without_pidfds(sandbox, ["sh", "-c", launch])
    assert watched.wait() == 0
    assert "ValueError" in watched.output()
    return watched.first_verdict(*ALARMS)


@pytest.mark.parametrize(
    "ending",
    ["skip_bad_sample(); time.sleep(15)", "skip_bad_sample(); time.sleep(2)\n" * 8],
    ids=["once", "up_to_the_end"],
)
def test_a_handled_error_is_no_crash_where_the_status_is_unknown(sandbox, ending):
    assert not run_two_without_pidfds(sandbox, ending)


def test_a_crash_is_known_by_its_traceback_where_the_status_is_unknown(sandbox):
    verdict = run_two_without_pidfds(sandbox, "time.sleep(8); int('x')")
    assert (verdict["state"], verdict["findings"][0]["cause"]) == ("failed", "rank-crashed")


def test_a_handled_error_hides_no_later_crash_where_the_status_is_unknown(sandbox):
    ending = """
        import os
        if os.environ["RANK"] == "0":
            skip_bad_sample()
            time.sleep(10)
        else:
            time.sleep(14)
            {}["label"]
    """
    finding = run_two_without_pidfds(sandbox, ending)["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("rank-crashed", [1])
    assert "KeyError" in finding["summary"]


def test_a_crash_is_named_without_pidfds(sandbox):
    job = JOBS["crashed_among_echoes"]
    assert_right(job, verdict_without_pidfds(job, sandbox))


def replay_for_longer(name, folder, seconds, change=lambda snapshot, elapsed: None):
    """The verdict if a job's last snapshot comes again at each of `seconds`, after `change`."""
    recording = ROOT / f"tests/recordings/{name}.unstall"
    text = unpacked(recording)
    *lines, last, end = map(json.loads, text.splitlines())
    for elapsed in seconds:
        snapshot = copy.deepcopy(last["snapshot"])
        snapshot["steady"] += elapsed
        change(snapshot, elapsed)
        lines.append({"snapshot": snapshot})
    longer = folder / "longer"
    longer.write_text("".join(json.dumps(line) + "\n" for line in [*lines, end]))
    return verdict_of(run_unstall("why", "--json", "--from", longer))


def test_replay_of_a_rank_in_finalize_whose_stack_is_not_caught_again(tmp_path):
    def poll(snapshot, elapsed):
        _, leaver, waiter = (process["threads"][0] for process in snapshot["processes"])
        leaver.pop("native", None)
        leaver.update(state=ord("R"), call={"kind": "none"})
        leaver["cpu"] += 0.12 * elapsed
        leaver["sleeps"] += 3000 * elapsed
        waiter["cpu"] += 0.5 * elapsed

    name = "exited_mpi4py_waits_in_finalize"
    assert_right(JOBS[name], replay_for_longer(name, tmp_path, range(60), poll))


@pytest.mark.parametrize("minutes, state", [(4, "healthy"), (6, "slow")])
def test_replay_of_a_sleep_that_goes_on_is_slow_and_never_stuck(minutes, state, tmp_path):
    name = "healthy_sleeps_once_in_a_while_loop"
    verdict = replay_for_longer(name, tmp_path, range(0, 60 * minutes, 5))
    assert verdict["state"] == state
    found = [(finding["cause"], finding["ranks"]) for finding in verdict["findings"]]
    assert found == ([("straggler", [0])] if state == "slow" else [])


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)
def test_replay(recording):
    answer = run_unstall("why", "--json", "--from", recording)
    verdict = verdict_of(answer)
    assert_right(JOBS[recording.stem], verdict)
    assert answer.returncode == WHY_STATUS[verdict["state"]]


def test_every_job_has_a_recording():
    assert sorted(JOBS.keys() - {recording.stem for recording in RECORDINGS}) == []
