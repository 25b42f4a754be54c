"""Native stacks of real processes, taken through tests/tools/native_dump.c."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import json
import os
import random
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import Iterator

import pytest
from harness_native import (
    PATIENCE,
    SOURCES,
    Dumper,
    Lab,
    counts,
    eventually,
    frame_of,
    has_ended,
    in_module,
    is_perf_allowed,
    line_of,
    names,
    status,
)
from paths import ENVS


@pytest.fixture
def lab(tmp_path: Path) -> Iterator[Lab]:
    with contextlib.ExitStack() as cleanup:
        yield Lab(tmp_path, cleanup)


@pytest.fixture
def dumper(lab: Lab) -> Dumper:
    return lab.dumper()


@pytest.fixture
def seizer(lab: Lab) -> Dumper:
    return lab.dumper(perf=False)


@pytest.fixture(params=["perf", "ptrace"])
def either(lab: Lab, request: pytest.FixtureRequest) -> Dumper:
    return lab.dumper(perf=request.param == "perf")


# Frames, names and lines


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2",
        "-O2 -fno-omit-frame-pointer",
        "-O2 -no-pie -gdwarf-4",
        "-O2 -gz",
        "-O2 -static",
    ],
)
def test_lines_and_inlined_functions(lab: Lab, dumper: Dumper, flags: str) -> None:
    stack = dumper.paused(lab.start(lab.build("shapes.c", f"-g {flags}"), "nested").pid)
    assert stack["whole"]
    assert names(stack)[:5] == ["pause", "wait_inline", "middle", "outer", "main"]
    assert [(f["file"], f["line"], f["inlined"]) for f in stack["frames"][1:4]] == [
        (str(SOURCES / "shapes.c"), line_of("shapes.c", f"{mark} line"), mark == "inner")
        for mark in ("inner", "middle", "outer")
    ]


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_cxx_names_and_the_users_line(lab: Lab, dumper: Dumper, flags: str) -> None:
    job = lab.start(lab.build("names.cc", f"-g {flags}", "g++"))
    finalize = "trainer::(anonymous namespace)::finalize"
    stack = dumper.find(job.pid, lambda s: finalize in names(s) and not s["running"])
    assert names(stack)[names(stack).index(finalize) :][1:4] == [
        "main::{lambda#1}::operator()",
        "trainer::Reducer::operator()",
        "main",
    ]
    assert frame_of(stack, finalize)["line"] == line_of("names.cc", "lock line")


def test_stripped_code_gets_no_neighbours_name(lab: Lab, dumper: Dumper) -> None:
    library = lab.build("library.c", "-O2 -shared -fPIC -s -fno-toplevel-reorder")
    program = lab.build("shapes.c", "-O2 -s")
    job = lab.start(program, "library", library)
    assert dumper.capture(job.pid)["captured"] <= 1  # The library is mapped only after this.
    job.tell()
    stack = dumper.paused(job.pid)
    assert stack["whole"]
    assert in_module(stack, library) == ["", "library_wait"]
    assert in_module(stack, program) == ["", ""]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_separate_debug_file_must_match(lab: Lab, build_id: str) -> None:
    program, debug = (
        lab.build("shapes.c", f"-g -O2 -Wl,--build-id={build_id}"),
        lab.folder / "debug",
    )
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "-S", f"--add-gnu-debuglink={debug}", program], check=True)
    job = lab.start(program, "nested")
    assert frame_of(lab.dumper().paused(job.pid), "outer")["line"] > 0
    lab.build("calls.c", "-g -O0").replace(debug)
    assert set(in_module(lab.dumper().paused(job.pid), program)) == {""}


def test_rebuilt_program_is_read_anew(lab: Lab, dumper: Dumper) -> None:
    program = lab.folder / "job"
    for flags in ("-O2", "-O0"):
        shutil.copy(lab.build("shapes.c", flags), program)  # The same inode each time.
        job = lab.start(program, "nested")
        assert names(dumper.paused(job.pid))[:4] == ["pause", "middle", "outer", "main"]
        job.end()


def test_files_of_another_mount_namespace(lab: Lab, dumper: Dumper) -> None:
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("mount namespaces are not allowed here")
    inside = lab.folder / "inside"
    inside.mkdir()
    script = 'mount -t tmpfs none "$1" && cp "$2" "$1/job" && exec "$1/job" nested'
    job = lab.start("unshare", "-rm", "sh", "-c", script, "sh", inside, lab.build("shapes.c"))
    assert in_module(dumper.paused(job.pid), inside / "job")[:3] == ["middle", "outer", "main"]


# Unwinding


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fno-omit-frame-pointer -fstack-clash-protection"])
def test_large_frame_with_a_frame_pointer(lab: Lab, dumper: Dumper, flags: str) -> None:
    stack = dumper.paused(lab.start(lab.build("shapes.c", flags), "large").pid)
    assert names(stack)[:3] == ["pause", "with_large_frame", "main"]
    assert stack["whole"]


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_alloca_invents_no_frames(lab: Lab, dumper: Dumper, flags: str) -> None:
    program = lab.build("shapes.c", flags)
    for size in range(16, 200, 16):
        stack = dumper.paused(lab.start(program, "alloca", size).pid)
        rest = ["main", "_start"] if stack["whole"] else []
        assert in_module(stack, program) == ["with_alloca", *rest]


def test_through_a_signal_handler(lab: Lab, dumper: Dumper) -> None:
    program = lab.build("shapes.c")
    stack = dumper.paused(lab.start(program, "handler").pid)
    assert in_module(stack, program) == ["in_handler", "main", "_start"]


def test_deep_stack_is_cut(lab: Lab, dumper: Dumper) -> None:
    stack = dumper.paused(lab.start(lab.build("shapes.c", "-O0"), "deep", 10000).pid)
    assert names(stack) == ["pause"] + ["recurse"] * 127
    assert not stack["whole"]


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fno-omit-frame-pointer"])
def test_running_thread_is_whole_at_any_instruction(lab: Lab, either: Dumper, flags: str) -> None:
    job = lab.start(lab.build("shapes.c", flags), "hurried")
    either.find(job.pid, "litter")  # The stack may have grown since its mapping was read.
    for _ in range(50):
        stack = either.find(job.pid, "litter")
        assert [name for name in names(stack) if name != "litter"][:2] == ["hurry", "main"]
        assert stack["whole"]


def test_out_of_the_vdso(lab: Lab, either: Dumper) -> None:
    job = lab.start(lab.build("calls.c"))
    for _ in range(20):
        stack = either.find(job.pid, lambda stack: in_module(stack, Path("[vdso]")))
        assert "in_spin" in names(stack)
        assert stack["whole"]


def test_many_threads_after_the_main_one_ended(lab: Lab, dumper: Dumper) -> None:
    job = lab.start(lab.build("shapes.c"), "threads", 2000)
    eventually(lambda: sorted(status(job.pid, "State")) == ["S"] * 2000 + ["Z"])
    main, *others = dumper.capture(job.pid)["stacks"]
    assert main["error"] == errno.ESRCH
    assert sum(stack["whole"] and "outlive_main" in names(stack) for stack in others) == 2000


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_state_follows_the_loop_counter(lab: Lab, either: Dumper, flags: str) -> None:
    job = lab.start(lab.build("shapes.c", flags), "steps")

    def state() -> int:
        stack = either.find(job.pid, lambda s: s["running"] and "spin_for_input" in names(s))
        return int(frame_of(stack, "count_steps")["state"])

    seen = {0}
    for _ in range(4):
        states = {state() for _ in range(10)}
        assert len(states) == 1
        assert not states & seen
        seen |= states
        job.tell()
        job.hear()


# No harm


def await_seizure(pid: int) -> None:
    eventually(lambda: set(status(pid, "TracerPid")) != {"0"})


def test_blocked_threads_are_never_woken(lab: Lab, either: Dumper) -> None:
    job = lab.start(lab.build("calls.c"))
    for call in ("epoll", "futex", "recv", "write", "nanosleep"):
        assert either.find(job.pid, f"in_{call}")["whole"]
    eventually(lambda: status(job.pid, "State").count("S") == 6)
    before = status(job.pid, "voluntary_ctxt_switches")
    result = either.capture(job.pid, rounds=100)
    assert result["captured"] >= 600
    after = status(job.pid, "voluntary_ctxt_switches")
    assert sum(old != new for old, new in zip(before, after)) == (result["paused"] > 0)
    assert counts(job) == [0, 0, 0]


def test_a_running_thread_is_not_paused_where_perf_is_allowed(lab: Lab, dumper: Dumper) -> None:
    if not is_perf_allowed():
        pytest.skip("perf events are refused here")
    result = dumper.capture(lab.start(lab.build("calls.c")).pid, rounds=50)
    assert result["running"] > 0
    assert result["paused"] == 0


def test_pauses_can_be_forbidden(lab: Lab, seizer: Dumper) -> None:
    job = lab.start(lab.build("calls.c"))
    assert seizer.find(job.pid, "in_spin")["paused"]
    result = lab.dumper(perf=False, UNSTALL_NEVER_PAUSE="1").capture(job.pid, rounds=5)
    assert result["paused"] == 0
    assert errno.EAGAIN in [stack["error"] for stack in result["stacks"]]


def test_a_thread_that_moves_bytes_is_not_paused(lab: Lab, seizer: Dumper) -> None:
    job = lab.start(lab.build("shapes.c"), "zeros")
    assert seizer.capture(job.pid, rounds=5)["paused"] == 0


def test_a_thread_that_computes_and_writes_by_turns_is_soon_left_alone(
    lab: Lab, seizer: Dumper
) -> None:
    job = lab.start(lab.build("calls.c"), "bursts")

    def pauses_during(writes: int) -> int:
        def written() -> int:
            return int(Path(f"/proc/{job.pid}/io").read_text().split()[3]) >> 20

        goal, pauses = written() + writes, 0
        while written() < goal:
            pauses += seizer.capture(job.pid)["paused"]
        return pauses

    eventually(lambda: pauses_during(3) == 0)


def test_each_signal_arrives_once(lab: Lab, seizer: Dumper) -> None:
    job = lab.start(lab.build("calls.c"))
    seizer.find(job.pid, "in_spin")
    seizer.tell(f"1000000 {PATIENCE} {job.pid}")
    for _ in range(400):
        for _ in range(25):
            os.kill(job.pid, signal.SIGRTMIN)
        time.sleep(0.001)
    eventually(lambda: counts(job)[2] >= 10000)
    assert counts(job) == [0, 0, 10000]


def test_stop_and_continue_keep_their_effect(lab: Lab, seizer: Dumper) -> None:
    job = lab.start(lab.build("calls.c"))
    seizer.tell(f"1000000 {PATIENCE} {job.pid}")
    for _ in range(8):
        await_seizure(job.pid)
        os.kill(job.pid, signal.SIGSTOP)
        eventually(lambda: set(status(job.pid, "State")) == {"T"})
        os.kill(job.pid, signal.SIGCONT)
        eventually(lambda: not set(status(job.pid, "State")) & {"T", "t"})


def test_stopped_process_is_read_and_stays_stopped(lab: Lab, dumper: Dumper) -> None:
    job = lab.start(lab.build("shapes.c"), "nested")
    dumper.paused(job.pid)
    os.kill(job.pid, signal.SIGSTOP)
    eventually(lambda: status(job.pid, "State") == ["T"])
    assert "outer" in names(dumper.capture(job.pid)["stacks"][0])
    assert status(job.pid, "State") == ["T"]


def test_killing_the_capturer_leaves_nothing_behind(lab: Lab) -> None:
    job = lab.start(lab.build("calls.c"))
    for _ in range(5):
        seizer = lab.dumper(perf=False)
        child = seizer.capture(job.pid)["child"]
        seizer.tell(f"1000000 {PATIENCE} {job.pid}")
        await_seizure(job.pid)
        seizer.end()
        assert set(status(job.pid, "TracerPid")) == {"0"}
        assert not set(status(job.pid, "State")) & {"T", "t"}
        eventually(lambda: has_ended(child))  # noqa: B023
    assert counts(job) == [0, 0, 0]


def test_thread_that_is_slow_to_stop_is_let_go(lab: Lab, seizer: Dumper) -> None:
    job = lab.start(lab.build("shapes.c"), "kernel")
    seizer.find(job.pid, lambda stack: stack["error"] == errno.EBUSY)
    eventually(lambda: status(job.pid, "TracerPid") == ["0"])
    job.tell()
    assert job.popen.wait(PATIENCE) == 7


def test_own_child_that_exits_meanwhile_keeps_its_status(lab: Lab) -> None:
    program = lab.build("shapes.c")
    for _ in range(8):
        dumper = lab.dumper(program, "brief", random.randrange(600, 800), perf=False)
        assert dumper.hear() == "ready\n"
        while (error := dumper.capture(0)["stacks"][0]["error"]) != errno.ESRCH:
            assert error in (0, errno.EAGAIN, errno.EBUSY)
        assert json.loads(dumper.popen.communicate()[0]) == {"status": 7 << 8}


# Bad files and the child


def test_child_holds_nothing_of_ours_or_the_jobs(lab: Lab, dumper: Dumper) -> None:
    job = lab.start(lab.build("shapes.c", "-g"), "nested")
    dumper.paused(job.pid)
    child = dumper.capture(job.pid)["child"]
    assert os.getsid(child) == child
    eventually(lambda: sorted(os.listdir(f"/proc/{child}/fd")) == ["0", "1", "2"])
    assert os.readlink(f"/proc/{child}/fd/2") == "/dev/null"
    held = [os.readlink(fd) for fd in Path(f"/proc/{dumper.pid}/fd").iterdir()]
    assert str(lab.folder / "shapes") not in held


def test_repeat_and_second_process_need_no_child(lab: Lab, dumper: Dumper) -> None:
    program = lab.build("shapes.c", "-g")
    first, second = lab.start(program, "nested"), lab.start(program, "nested")
    lab.dumper().paused(second.pid)
    expected = names(dumper.paused(first.pid))
    os.kill(child := dumper.capture(first.pid)["child"], signal.SIGSTOP)
    result = dumper.capture(first.pid, second.pid)
    assert [names(stack) for stack in result["stacks"]] == [expected, expected]
    assert result["child"] == child


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_dead_or_hung_child_is_replaced(lab: Lab, dumper: Dumper, fate: int) -> None:
    program = lab.build("shapes.c")
    first, second = lab.start(program, "nested"), lab.start(program, "large")
    lab.dumper().paused(second.pid)
    os.kill(child := dumper.capture(first.pid)["child"], fate)
    if fate == signal.SIGSTOP:
        assert dumper.capture(second.pid, seconds=0.05)["stacks"][0]["error"] == errno.ETIMEDOUT
    result = dumper.capture(second.pid)
    assert "with_large_frame" in names(result["stacks"][0])
    assert result["child"] != child
    assert has_ended(child)


def test_child_that_dies_just_as_it_is_asked_is_replaced(lab: Lab, dumper: Dumper) -> None:
    program = lab.build("shapes.c")
    first, second = lab.start(program, "nested"), lab.start(program, "large")
    lab.dumper().paused(second.pid)
    dumper.paused(first.pid)
    os.kill(child := dumper.capture(first.pid)["child"], signal.SIGSTOP)
    # For a moment a dying process's socket refuses what is sent, and does not yet show as closed.
    pidfd_open, pidfd_getfd = 434, 438
    syscall = ctypes.CDLL(None).syscall
    with contextlib.ExitStack() as cleanup:
        if (pidfd := syscall(pidfd_open, child, 0)) >= 0:
            cleanup.callback(os.close, pidfd)
        if (its_end := syscall(pidfd_getfd, pidfd, 0, 0)) < 0:
            pytest.skip("the child's socket cannot be had here")
        cleanup.enter_context(socket.socket(fileno=its_end)).shutdown(socket.SHUT_RD)
    result = dumper.capture(second.pid)
    assert "with_large_frame" in names(result["stacks"][0])
    assert result["child"] != child


def test_file_that_keeps_killing_the_child_is_given_up(lab: Lab, dumper: Dumper) -> None:
    program = lab.build("shapes.c")
    job = lab.start(program, "nested")
    lab.dumper().paused(job.pid)
    for attempt in range(2):
        other = lab.start(shutil.copy(program, lab.folder / f"other{attempt}"), "nested")
        dumper.paused(other.pid)  # A file that it has not seen makes it start a child.
        os.kill(child := dumper.capture(other.pid)["child"], signal.SIGSTOP)
        assert dumper.capture(job.pid, seconds=1)["stacks"][0]["error"] == errno.ETIMEDOUT
        os.kill(child, signal.SIGKILL)
    stack = dumper.paused(job.pid)
    assert names(stack) == ["pause", "middle"]
    assert not stack["whole"]


def test_short_deadlines_add_up(lab: Lab, dumper: Dumper) -> None:
    job = lab.start(lab.build("shapes.c", "-g -O0"), "nested")
    assert dumper.capture(job.pid, seconds=0)["stacks"][0]["error"] == errno.ETIMEDOUT
    eventually(lambda: "wait_inline" in names(dumper.capture(job.pid, seconds=0.002)["stacks"][0]))


def test_deleted_library(lab: Lab, dumper: Dumper) -> None:
    library = lab.build("library.c", "-O2 -shared -fPIC")
    job = lab.start(lab.build("shapes.c"), "library", library)
    job.tell()
    lab.dumper().paused(job.pid)
    lab.build("calls.c").replace(library)
    # Only a privileged reader can still open it; the file that took its place is never used.
    assert in_module(dumper.paused(job.pid), library) in (["hidden_wait", "library_wait"], [""])


def test_damaged_library(lab: Lab, dumper: Dumper) -> None:
    library = lab.build("library.c", "-g -O0 -shared -fPIC")
    program, sound, chance = lab.build("shapes.c"), library.read_bytes(), random.Random(1)
    (table,), (count,) = struct.unpack_from("Q", sound, 40), struct.unpack_from("H", sound, 60)
    sections = [struct.unpack_from("QQ", sound, table + 64 * i + 24) for i in range(1, count)]
    for number, (start, size) in enumerate(
        [(0, 64), (64, 400), (table, 64 * count), *sections] * 2
    ):
        copy = lab.folder / f"copy{number}"
        copy.write_bytes(sound)
        job = lab.start(program, "library", copy)
        job.tell()
        eventually(lambda: str(copy) in Path(f"/proc/{job.pid}/maps").read_text())  # noqa: B023
        eventually(lambda: status(job.pid, "State") == ["S"])  # noqa: B023
        with copy.open("r+b") as file:
            for _ in range(size // 8 + 1):
                file.seek(start + chance.randrange(size))
                file.write(bytes([chance.randrange(256)]))
        assert dumper.paused(job.pid)["frames"][1]["module"] == str(copy)
        job.end()


# Frameworks


@pytest.mark.full
@pytest.mark.parametrize("env", ["frameworks", "mpich"])
@pytest.mark.parametrize("mode", ["recv", "allreduce", "loop"])
def test_mpi(lab: Lab, dumper: Dumper, env: str, mode: str) -> None:
    prefix = ENVS / env
    flags = f"-g -O2 -I{prefix}/include -L{prefix}/lib -Wl,-rpath,{prefix}/lib,--no-as-needed -lmpi"
    launcher = lab.launch(
        *(prefix / "bin" / "mpirun", "-n", 2, lab.build("mpi_wait.c", flags), mode),
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
        OMPI_MCA_pml="ob1",
        OMPI_MCA_btl="self,sm",
        UCX_TLS="self,sm",
    )
    lab.cleanup.callback(launcher.end, signal.SIGTERM)
    pids = dict(launcher.hear().split() for _ in range(2))

    def state() -> int:
        stack = dumper.find(int(pids["0"]), "PMPI_Recv" if mode == "recv" else "PMPI_Allreduce")
        assert stack["whole"]
        assert frame_of(stack, "main")["file"] == str(SOURCES / "mpi_wait.c")
        return int(frame_of(stack, "main")["state"])

    first = eventually(state)
    if mode == "loop":
        eventually(lambda: state() not in (0, first))
    else:
        assert {state() for _ in range(30)} <= {0, first}


@pytest.mark.full
def test_hung_gloo_rank(lab: Lab, dumper: Dumper) -> None:
    python, script = ENVS / "frameworks" / "bin" / "python", SOURCES / "gloo_hang.py"
    ranks = [
        lab.launch(python, script, rank, lab.folder / "store", GLOO_SOCKET_IFNAME="lo")
        for rank in range(2)
    ]
    assert "ready\n" in iter(ranks[0].hear, "")
    for function in ("c10d::Reducer::finalize_backward", "gloo::transport::tcp::Loop::run"):
        assert dumper.find(ranks[0].pid, function)["whole"]


def test_hung_jax(lab: Lab, dumper: Dumper) -> None:
    python = ENVS / "venv" / "bin" / "python"
    job = lab.start(python, SOURCES / "jax_hang.py", JAX_PLATFORMS="cpu", TPU_SKIP_MDS_QUERY="1")
    stack = dumper.find(job.pid, lambda s: any("jax::BlockUntilReady" in n for n in names(s)))
    assert stack["whole"]
