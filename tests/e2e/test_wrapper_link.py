"""What the watcher can rely on, tried with a watcher that takes orders."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Any

import pytest
from wrapper_kit import (
    ECHO,
    Lab,
    Run,
    driven,
    gone,
    helper,
    lab_fixture,  # noqa: F401
    logged,
    order,
    python,
    stat,
    until,
)


def start(lab: Lab, *options: str, **streams: Any) -> tuple[Run, int]:
    run = lab.start(driven(python(ECHO), *options), **streams)
    return run, run.ready()


def say(text: str) -> None:
    done = Path("log").read_text().count("did say")
    Path("words").write_text(text)
    order("say words")
    until(lambda: Path("log").read_text().count("did say") > done)


def write(run: Run, fd: int, data: bytes) -> None:
    run.tell(f"os.write({fd}, {data!r}); open('written', 'w').close()")
    until(Path("written").exists)
    os.unlink("written")


def test_the_watcher_reads_each_stream_to_its_end(lab: Lab) -> None:
    run = lab.start(driven(["sh", "-c", "seq 200000; printf oops >&2; exit 3"]))
    out = run.out.rest()
    assert run.wait() == 3
    logged(f"gap 0\nended {3 << 8} 0")
    copy = Path("stream0").read_bytes()
    assert len(copy) > 100_000 and out.endswith(copy)
    assert Path("stream1").read_bytes() == b"oops"


def test_a_flood_arrives_whole_and_the_watcher_gets_its_end(lab: Lab) -> None:
    job = "seq 20000000"
    script = f"{shlex.join(driven(job.split()))} | cksum; {job} | cksum"
    through, direct = lab.start(["sh", "-c", script]).out.rest().splitlines()
    assert through == direct
    copy = Path("stream0").read_bytes()
    assert len(copy) > 130_000
    assert subprocess.check_output(["seq", "19900000", "20000000"]).endswith(copy)


def test_the_copy_is_whole_although_the_reader_has_stalled(lab: Lab) -> None:
    lab.start(driven(["head", "-c", "120000", "/dev/zero"]))
    logged("ended 0 0")
    assert Path("stream0").read_bytes() == bytes(120_000)


def test_last_words_reach_the_watcher_although_the_reader_stalled_after_a_flood(lab: Lab) -> None:
    flood = 200_000_000
    # The job then fills every buffer, but for the room that its last words take.
    job = python(
        f"""import fcntl, os, select, struct, sys, termios
for _ in range({flood} // 8000): os.write(1, bytes(8000))
sys.stdin.readline()
size = fcntl.fcntl(1, 1032)  # F_GETPIPE_SZ
def unread(): return struct.unpack("i", fcntl.ioctl(1, termios.FIONREAD, bytes(4)))[0]
while unread() < size - 16384 or select.select([], [], [], 0.3) and unread() < size - 16384:
    os.write(1, bytes(4096))
os.write(1, b"last words")"""
    )
    run = lab.start(driven(job))
    while flood:
        flood -= len(os.read(run.out.fd, flood if flood < 65536 else 65536))
    run.tell("")
    logged("ended 0 0")
    assert Path("stream0").read_bytes().endswith(b"last words")


@pytest.mark.parametrize("target", ["pipe", "file", "append"])
def test_words_start_on_a_line_of_their_own(lab: Lab, target: str) -> None:
    Path("last").write_text("last\n")
    with open("err", "ab" if target == "append" else "wb") as file:
        run, _ = start(lab, stderr=subprocess.PIPE if target == "pipe" else file)

    def shown(text: bytes) -> None:
        if target == "pipe":
            until(lambda: run.err.unread == text or not run.err.more())
        else:
            until(lambda: Path("err").read_bytes() == text)

    say("one\n")
    shown(b"one\n")
    write(run, 2, b"whole\n")
    say("two\n")
    shown(b"one\nwhole\ntwo\n")
    write(run, 2, b"\r 40%")
    say("three\n")
    say("four\n")
    shown(b"one\nwhole\ntwo\n\r 40%\nthree\nfour\n")
    run.tell("os.write(2, b'end'); sys.exit()")
    assert run.wait() == 0
    shown(b"one\nwhole\ntwo\n\r 40%\nthree\nfour\nend\nlast\n")
    if target == "pipe":
        assert Path("stream1").read_bytes() == b"whole\n\r 40%end"


def test_words_never_split_a_line_of_a_flood(lab: Lab) -> None:
    run, _ = start(lab)
    run.tell("os.write(2, (b'x' * 999 + b'\\n') * 5000); sys.exit()")
    for _ in range(10):
        run.err.more()
        say("words\n")
    lines = run.err.rest().splitlines()
    assert lines.count(b"words") == 10 and lines.count(b"x" * 999) == 5000 == len(lines) - 10


def test_words_on_a_terminal(lab: Lab) -> None:
    Path("last").write_text("last\n")
    terminal = lab.terminal(driven(["printf", r"\033[1mbold\n\033[0m"]))
    assert terminal.rest() == b"\033[1mbold\r\n\033[0mlast\r\n"


def test_words_without_capture(lab: Lab) -> None:
    Path("last").write_text("last\n")
    command = driven(["sh", "-c", "printf half >&2"], "--no-capture")
    assert lab.start(command).err.rest() == b"half\nlast\n"
    assert lab.terminal(command).rest() == b"half" + b" " * 80 + b"\rlast\r\n"


def test_long_last_words_follow_all_output(lab: Lab) -> None:
    last = "".join(f"line {n}\n" for n in range(5000))
    Path("last").write_text(last)
    run = lab.start(driven(["seq", "100000"]), stderr=subprocess.STDOUT)
    assert run.out.rest() == subprocess.check_output(["seq", "100000"]) + last.encode()


@pytest.mark.parametrize("options", [(), ("--no-capture",)])
def test_unread_words_block_neither_watcher_nor_keeper(lab: Lab, options: tuple[str, ...]) -> None:
    run, _ = start(lab, *options)
    for _ in range(3):
        say("nobody reads this\n" * 50_000)
    run.tell("sys.exit(2)")
    assert run.wait() == 2


def test_orphans_are_adopted_and_reported(lab: Lab) -> None:
    run = lab.start(driven(["sh", "-c", "(setsid sleep 1000 & echo $!); echo left; read line"]))
    orphan = int(run.out.expect(rb"(\d+)\nleft")[1])
    assert int(stat(orphan)[1]) == helper(run.pid, "unstall-watcher")
    os.kill(orphan, signal.SIGKILL)
    logged(f"reaped {orphan} 9")


def test_reaping_leaves_other_threads_their_stops_and_children(lab: Lab) -> None:
    run, _ = start(lab)
    run.tell("os.system('sleep 1000 & echo orphan $!')")
    orphan = int(run.out.expect(rb"orphan (\d+)\n")[1])
    run.out.expect(b"got %d" % signal.SIGCHLD)
    order("trace")
    logged("seized")
    os.kill(orphan, signal.SIGKILL)
    logged(f"reaped {orphan} 9")
    Path("release").touch()
    logged("traced 1 7")
    run.tell("sys.exit(2)")
    assert run.wait() == 2


@pytest.mark.parametrize("verb", ["crash", "crash-thread"])
def test_a_watcher_that_crashes_stays_the_jobs_parent(lab: Lab, verb: str) -> None:
    run, job = start(lab)
    watcher = helper(run.pid, "unstall-watcher")
    run.tell("import ctypes; ctypes.CDLL(None).prctl(1, 9); print('dies with its parent')")
    run.out.expect(b"dies with its parent")
    crashes = ["overflow", "abort", int(signal.SIGBUS), int(signal.SIGFPE), int(signal.SIGILL)]
    for count, how in enumerate(crashes, 1):
        order(f"{verb} {how}")
        logged(f"watching {count} {watcher}")
    assert int(stat(job)[1]) == watcher
    say("back\n")
    assert run.err.line() == b"back"
    run.tell("sys.exit(2)")
    assert run.wait() == 2
    logged(f"ended {2 << 8} 0")


@pytest.mark.parametrize("signo", [signal.SIGSEGV, signal.SIGKILL])
def test_restarts_are_bounded(lab: Lab, signo: int) -> None:
    run, _ = start(lab)
    for count in range(8):
        os.kill(int(logged(rf"watching {count} (\d+)")[1]), signo)
    run.err.expect(b"the job goes on unwatched\n")
    run.tell("sys.exit(2)")
    assert run.wait() == 2
    assert "watching 8" not in Path("log").read_text()


def test_a_replacement_learns_how_the_job_ended(lab: Lab) -> None:
    run, _ = start(lab)
    os.kill(int(logged(r"watching 0 (\d+)")[1]), signal.SIGKILL)
    logged(r"watching 1 \d+")
    run.tell("sys.exit(2)")
    logged(f"ended {2 << 8} 0")


def test_a_hung_watcher_is_killed_at_the_end(lab: Lab) -> None:
    run, _ = start(lab)
    watcher = helper(run.pid, "unstall-watcher")
    order("hang")
    logged("did hang")
    run.tell("sys.exit(2)")
    assert run.wait() == 2 and gone(watcher)


@pytest.mark.parametrize(("target", "interrupted"), [("group", 1), ("keeper", 1), ("job", 0)])
def test_the_watcher_knows_of_an_interruption(lab: Lab, target: str, interrupted: int) -> None:
    run = lab.start(driven(["sh", "-c", "echo ready $$; exec sleep 1000"]))
    job = run.ready()
    os.kill({"group": -run.pid, "keeper": run.pid, "job": job}[target], signal.SIGTERM)
    logged(f"ended {int(signal.SIGTERM)} {interrupted}")
