"""Each signal reaches the job once, and no helper's death or stop harms it."""

from __future__ import annotations

import os
import signal
import subprocess
import time

import pytest
from paths import BUILD
from wrapper_kit import (
    ECHO,
    Lab,
    Run,
    descendants,
    gone,
    helper,
    helpers,
    lab_fixture,  # noqa: F401
    proc,
    python,
    send,
    state,
    until,
    wrapped,
)

NAMES = "HUP INT QUIT TERM USR1 USR2 ALRM PIPE CHLD CONT TSTP TTOU WINCH XCPU RTMIN".split()
MARKER = signal.SIGRTMAX


def signals_so_far(run: Run) -> list[int]:
    """The keeper forwards in order, so a marker sent through it comes after any duplicate."""
    os.kill(run.pid, MARKER)
    before = run.out.expect(b"(.*?)got %d\n" % MARKER)[1]
    return [int(word) for word in before.split()[1::2]]


def finishes_normally(run: Run) -> bool:
    run.tell("print('still here'); sys.exit(9)")
    return run.out.rest().endswith(b"still here\n") and run.wait() == 9


@pytest.mark.parametrize("route", ["keeper", "group", "everyone", "everyone, keeper last"])
def test_each_signal_arrives_once(lab: Lab, route: str) -> None:
    run = lab.start(wrapped(python(ECHO)))
    job = run.ready()
    witness, watcher = helper(run.pid, "job-witness"), helper(run.pid, "unstall-watcher")
    everyone = [run.pid, witness, job, watcher, *helpers(run.pid, "unstall-relay")]
    targets = {"keeper": [run.pid], "group": [-run.pid], "everyone": everyone}
    for name in NAMES:
        signo = signal.Signals["SIG" + name]
        send(targets.get(route, everyone[::-1]), signo)
        assert signals_so_far(run) == [signo]
    assert not any(gone(pid) for pid in everyone)
    assert finishes_normally(run)


def test_a_signal_to_the_group_does_not_hide_the_next_to_the_keeper(lab: Lab) -> None:
    run = lab.start(wrapped(python(ECHO)))
    run.ready()
    for target in (-run.pid, run.pid, -run.pid, run.pid):
        os.kill(target, signal.SIGUSR1)
        assert signals_so_far(run) == [signal.SIGUSR1]


def test_real_time_signals_are_counted(lab: Lab) -> None:
    run = lab.start(wrapped(python(ECHO)))
    run.ready()
    send([run.pid] * 300 + [-run.pid] * 300, signal.SIGRTMIN)
    assert signals_so_far(run) == [signal.SIGRTMIN] * 600


def test_signals_by_name(lab: Lab) -> None:
    """Picks processes as `pkill unstall` and `pkill -f sigwaitinfo` would, within this job."""
    run = lab.start(wrapped(python(ECHO)))
    job = run.ready()
    witness = helper(run.pid, "job-witness")
    until(
        lambda: proc(witness, "cmdline").rstrip("\0") == "job-witness\0" + "\0".join(python(ECHO))
    )
    everyone = [run.pid, *descendants(run.pid)]
    send([pid for pid in everyone if "unstall" in proc(pid, "comm")], signal.SIGTERM)
    assert signals_so_far(run) == [signal.SIGTERM]
    matching = [pid for pid in everyone if "sigwaitinfo" in proc(pid, "cmdline")]
    assert job in matching
    send(matching, signal.SIGTERM)
    assert signals_so_far(run) == [signal.SIGTERM]


def test_nohup(lab: Lab) -> None:
    run = lab.start(["nohup", *wrapped(["sh", "-c", "echo ready $$; read line; echo $line"])])
    run.ready()
    send([run.pid, -run.pid], signal.SIGHUP)
    time.sleep(0.3)
    run.tell("alive")
    assert run.out.rest() == b"alive\n" and run.wait() == 0


def test_a_signal_at_any_moment_of_the_start_ends_the_job(lab: Lab) -> None:
    for attempt in range(30):
        run = lab.start(wrapped(["sleep", "1000"]))
        time.sleep(attempt / 5000)
        os.kill(-run.pid if attempt % 2 else run.pid, signal.SIGTERM)
        assert run.wait() == -signal.SIGTERM
        assert run.out.rest() == b""


@pytest.mark.parametrize("without", ["", "unstall-watcher"])
@pytest.mark.parametrize("release", [signal.SIGCONT, signal.SIGKILL])
def test_an_outsider_stops_the_job_alone(lab: Lab, release: int, without: str) -> None:
    run = lab.start(wrapped(python(ECHO)))
    job = run.ready()
    os.kill(job, signal.SIGSTOP)
    until(lambda: state(run.pid) == "T")
    assert state(helper(run.pid, "unstall-watcher")) != "T"
    send(helpers(run.pid, without), signal.SIGKILL)
    os.kill(job, release)
    if release == signal.SIGKILL:
        assert run.wait() == -signal.SIGKILL
    else:
        until(lambda: state(run.pid) != "T")
        assert signals_so_far(run) == [signal.SIGCONT]
        assert finishes_normally(run)


def test_continuing_the_keeper_continues_the_job(lab: Lab) -> None:
    run = lab.start(wrapped(python(ECHO)))
    run.ready()
    for _ in range(3):
        run.tell("os.kill(os.getpid(), signal.SIGSTOP)")
        until(lambda: state(run.pid) == "T")
        os.kill(run.pid, signal.SIGCONT)
        assert signals_so_far(run) == [signal.SIGCONT]
    assert finishes_normally(run)


def test_the_group_is_stopped_and_only_the_job_continued(lab: Lab) -> None:
    run = lab.start(wrapped(python(ECHO)))
    job = run.ready()
    os.killpg(run.pid, signal.SIGSTOP)
    until(lambda: state(run.pid) == state(job) == "T")
    os.kill(job, signal.SIGCONT)
    assert signals_so_far(run) == [signal.SIGCONT]
    assert finishes_normally(run)


@pytest.mark.parametrize("name", ["unstall-watcher", "unstall-relay", "job-witness"])
def test_a_killed_helper_is_replaced(lab: Lab, name: str) -> None:
    run = lab.start(wrapped(python(ECHO)), stderr=subprocess.STDOUT)
    run.ready()
    for _ in range(3):
        victim = helper(run.pid, name)
        os.kill(victim, signal.SIGKILL)
        until(lambda: set(helpers(run.pid, name)) - {victim})  # noqa: B023
        os.killpg(run.pid, signal.SIGTERM)
        assert signals_so_far(run) == [signal.SIGTERM]
    assert finishes_normally(run)


def test_a_watcher_killed_at_any_moment_costs_no_byte(lab: Lab) -> None:
    expected = subprocess.check_output(["seq", "100000"])
    for attempt in range(40):
        run = lab.start(wrapped(["sh", "-c", "seq 100000; exit 5"]))
        time.sleep(attempt / 4000)
        children = map(int, proc(run.pid, f"task/{run.pid}/children").split())
        send([pid for pid in children if "watcher" in proc(pid, "comm")], signal.SIGKILL)
        assert run.out.rest() == expected
        assert run.wait() == 5


@pytest.mark.parametrize("name", ["unstall-watcher", "unstall-relay", "job-witness"])
def test_a_stopped_helper_does_not_hold_up_the_end(lab: Lab, name: str) -> None:
    run = lab.start(wrapped(python(ECHO)))
    run.ready()
    stopped = helpers(run.pid, name)
    send(stopped, signal.SIGSTOP)
    assert finishes_normally(run)
    assert all(gone(pid) for pid in stopped)


def test_the_job_outlives_a_killed_keeper(lab: Lab) -> None:
    run = lab.start(wrapped(python(ECHO)))
    run.ready()
    everyone = descendants(run.pid)
    run.process.kill()
    assert run.wait() == -signal.SIGKILL
    run.tell("print('x' * 1000000); sys.exit()")
    assert run.out.rest() == b"x" * 1_000_000 + b"\n"
    until(lambda: all(gone(pid) for pid in everyone))


def test_killing_the_group_leaves_no_helper(lab: Lab) -> None:
    run = lab.start(wrapped(python(ECHO)))
    run.ready()
    everyone = descendants(run.pid)
    os.killpg(run.pid, signal.SIGKILL)
    until(lambda: all(gone(pid) for pid in everyone))


@pytest.mark.parametrize("watcher_signal", [0, signal.SIGSTOP, signal.SIGKILL])
def test_on_a_kernel_as_old_as_4_18(lab: Lab, watcher_signal: int) -> None:
    extra, writing = lab.pipe()
    command = [str(BUILD / "tests" / "wrap_old_kernel"), *wrapped(python(ECHO))]
    run = lab.start(command, pass_fds=[writing])
    os.close(writing)
    run.ready()
    run.tell(f"os.close({writing}); print('x' * 1000000)")
    assert extra.rest() == b""
    os.kill(helper(run.pid, "unstall-watcher"), watcher_signal)
    assert finishes_normally(run)
