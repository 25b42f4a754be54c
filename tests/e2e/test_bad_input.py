"""Processes, output and disks that are not as they should be. Recordings have their own file."""

import hashlib
import json
import os
from signal import SIGTERM

import pytest
from harness import verdict_of
from harness_programs import (
    DEADLOCK,
    HANG,
    HEALTHY,
    THREE_RANKS,
    assert_fits_a_terminal,
    assert_lock_wait,
    assert_no_controls,
    events,
    shell_words,
    started,
    write,
)
from paths import UNSTALL


def assert_one_watcher_served(run_dir):
    assert len(events(run_dir, "start", "watcher-restarted")) == 1


@pytest.mark.parametrize("command", ["why", "stacks"])
def test_a_pid_that_does_not_exist(sandbox, command):
    answer = sandbox.unstall(command, 4_000_000)
    assert (answer.returncode, answer.stdout) == (2, "")
    assert answer.stderr == "unstall: there is no process 4000000\n"


def test_a_job_in_a_container_is_read_from_outside(sandbox):
    """Its pids, its sockets and its source file all exist only inside."""
    write(sandbox, DEADLOCK)
    (sandbox.folder / "app").mkdir()
    inside = "ip link set lo up; mount -t tmpfs app app; mv train.py app; cd app; "
    namespaces = ["--pid", "--net", "--mount", "--uts", "--ipc", "--fork", "--mount-proc"]
    job = sandbox.start(["unshare", *namespaces, "sh", "-ec", inside + shell_words(*THREE_RANKS)])
    job.wait_for_output("hanging")
    assert not list((sandbox.folder / "app").iterdir())
    (sandbox.folder / "app/train.py").write_text(DEADLOCK.replace("with lock:  #", "decoy()  #"))
    verdict = verdict_of(sandbox.unstall("why", "--json", job.pid))
    assert_lock_wait(sandbox, verdict, [1], name="app/train.py")
    assert (verdict["findings"][0]["confidence"], verdict["notes"]) == ("high", [])
    assert " report    with lock:\n" in sandbox.unstall("stacks", job.pid).stdout


def test_processes_and_threads_that_exit_while_they_are_read(sandbox):
    program = """
        import os, threading, time
        for step in range(10**9):
            thread = threading.Thread(target=time.sleep, args=(0.002,))
            thread.start()
            for child in range(4):
                if os.fork() == 0:
                    time.sleep(child / 500)
                    os.execvp("true", ["true"]) if child % 2 else os._exit(0)
            assert [os.wait()[1] for _ in range(4)] == [0] * 4
            thread.join()
            if step == 10:
                print("storming")
            if os.path.exists("finish"):
                break
    """
    command = ["nice", *write(sandbox, program)]
    watched, plain = sandbox.watch(command), sandbox.start(command)
    for job in (watched, plain):
        job.wait_for_output("storming")
    for job in (watched, plain):
        for _ in range(8):
            answer = sandbox.unstall("stacks", "--native", "--json", job.pid)
            assert (answer.returncode, answer.stderr) == (0, "")
            assert json.loads(answer.stdout)["stacks"]
        assert verdict_of(sandbox.unstall("why", "--json", job.pid))["state"] == "healthy"
    (sandbox.folder / "finish").touch()
    assert (watched.wait(), plain.wait()) == (0, 0)
    assert watched.output() == "storming\n"
    assert_one_watcher_served(watched.run_dir)


def test_a_job_that_ends_while_it_is_asked_about(sandbox):
    program = """
        import socket
        link, other_end = socket.socketpair()
        link.settimeout(5)
        print("waiting")
        try:
            link.recv(1)
        except OSError:
            pass
    """
    job = sandbox.start(write(sandbox, program))
    job.wait_for_output("waiting")
    answer = sandbox.unstall("why", job.pid)
    assert answer.returncode == 0
    assert answer.stdout.endswith("the job has ended\n")


FLOODS = {
    "long-line": "b'x' * 100_000_000",
    "binary": "__import__('hashlib').shake_128(b'seed').digest(3_000_000)",
}


@pytest.mark.parametrize("destination", [">out", "| cat >out"], ids=["file", "pipe"])
@pytest.mark.parametrize("flood", FLOODS)
def test_odd_output_passes_and_hides_no_traceback(sandbox, flood, destination):
    program = f"""
        import hashlib, sys, time
        time.sleep(1)
        flood = {FLOODS[flood]}
        with open("sum", "w") as file:
            print(len(flood), hashlib.md5(flood).hexdigest(), file=file)
        with open(1, "wb", closefd=False) as out:
            out.write(flood + b"\\n")
        raise ValueError("after the flood")
    """
    run = shell_words(UNSTALL, "run", "--run-dir", "run", *write(sandbox, program))
    status = sandbox.run(["bash", "-o", "pipefail", "-c", f"({run} 2>&1) {destination}"]).returncode
    assert status == 1
    size, digest = (sandbox.folder / "sum").read_text().split()
    with open(sandbox.folder / "out", "rb") as out:
        assert hashlib.md5(out.read(int(size))).hexdigest() == digest
        assert b"\nunstall: FAILED" in out.read()
    run_dir = sandbox.folder / "run"
    assert "after the flood" in json.dumps(events(run_dir, "verdict")[-1])
    kept = (run_dir / "output.txt").read_bytes().decode()
    assert "\nValueError: after the flood\n" in kept
    assert_no_controls(kept)
    assert sum(file.stat().st_size for file in run_dir.iterdir()) < 1 << 20
    assert_one_watcher_served(run_dir)


def test_escape_sequences_in_names_are_shown_not_obeyed(sandbox):
    program = """
        import ctypes, threading
        PR_SET_NAME = 15
        ctypes.CDLL(None).prctl(PR_SET_NAME, b") Z \\033[1m\\n(")
        lock = threading.Lock()
        def wait():
            with lock:
                lock.acquire(bool("\033[31m"))
        wait.__code__ = wait.__code__.replace(co_name="f\\033]0;title\\a\\u202e\\x9b")
        wait()
    """
    job = sandbox.watch(write(sandbox, program, name='a\033[2J\n"\\\udcff.py'))
    where = job.wait_for_state("stuck")["findings"][0]["where"]
    assert where["file"].startswith(f'{sandbox.folder}/a\\x1b[2J\\x0a"\\\\x')
    assert where["function"].startswith("f\\x1b]0;title\\x07\\xe2\\x80\\xae")
    job.wait_for_output("unstall explain")
    assert_no_controls(job.output())
    for command in ("why", "why --json", "stacks --all --native", "stacks --json"):
        text = sandbox.unstall(*command.split()).stdout
        assert "x1b[2J" in text
        assert_no_controls(text)
        if "--json" in command:
            assert json.loads(text)["schema"] == 1


def test_long_names_stay_within_80_columns(sandbox):
    name = "fine_tune_the_language_model_on_the_second_mixture.py"
    program = """
        import threading
        lock = threading.Lock()
        def write_the_summaries_of_the_last_evaluation():
            with lock:
                lock.acquire(blocking=True if "this line is a long one" else "and goes on and on")
        write_the_summaries_of_the_last_evaluation()
    """
    job = sandbox.watch(write(sandbox, program, name=name))
    job.wait_for_output("unstall explain")
    assert_fits_a_terminal(job.output())
    assert "mixture.py:6" in job.output().split("\n\n")[1]


@pytest.mark.parametrize("lacking", ["size=16k", "nr_inodes=2"])
def test_a_full_disk_harms_neither_job_nor_verdict(sandbox, lacking):
    sandbox.shell(f"mkdir disk; mount -t tmpfs -o {lacking} disk disk")
    sandbox.shell("head -c 16384 /dev/zero >disk/filler")
    job = sandbox.start([UNSTALL, "run", "--run-dir", "disk/run", *write(sandbox, HEALTHY, HANG)])
    job.wait_for_output("step 20")
    (sandbox.folder / "finish").touch()
    job.wait_for_output("unstall: STUCK")
    assert_lock_wait(sandbox, verdict_of(sandbox.unstall("why", "--json", job.pid)))
    assert job.output().count("No space left on device") == 1
    assert sandbox.run(["find", "disk", "-name", "*.tmp"]).stdout == ""
    sandbox.shell(f"kill -TERM {job.pid}")
    assert job.wait() == -SIGTERM


@pytest.mark.skipif(not os.access("/dev/fuse", os.R_OK | os.W_OK), reason="no /dev/fuse")
def test_a_read_that_never_returns(sandbox):
    """The job's source seems to lie on a mount whose daemon does not answer."""
    sandbox.shell(
        "mkdir frozen; exec 9<>/dev/fuse;"
        " mount -i -n -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 frozen frozen;"
        " sleep infinity &"
    )
    program = f"exec(compile({HANG!r}, {str(sandbox.folder / 'frozen/train.py')!r}, 'exec'))"
    job = sandbox.watch(write(sandbox, program), stall_timeout=3)
    verdict = job.wait_for_state("stuck", "unknown")
    assert "has not returned" in verdict["notes"][0]
    assert "has not returned" in verdict_of(sandbox.unstall("why", "--json", job.pid))["notes"][0]
    sandbox.shell(f"kill -TERM {started(job)['pid']}")
    assert job.wait() == -SIGTERM
    assert_one_watcher_served(job.run_dir)
