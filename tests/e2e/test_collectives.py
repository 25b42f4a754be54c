"""Asking NCCL's RAS port and the Flight Recorder: when, whom, and what if the answer is no good."""

import json
import time

import pytest
from harness import wait_until
from harness_programs import write
from harness_users import AS_NOBODY, needs_root
from paths import UNSTALL

SIZES = ("TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE")
PIPE, DUMP = "TORCH_NCCL_DEBUG_INFO_PIPE_FILE", "TORCH_NCCL_DEBUG_INFO_TEMP_FILE"


@pytest.fixture(autouse=True)
def gpu_driver(sandbox):
    sandbox.shell("stand-in-host amd 0")


def job_settings(sandbox, *options, **own):
    sandbox.environment.update(own)
    lines = sandbox.run([UNSTALL, "run", *options, "--", "env"]).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines if line.startswith("TORCH_"))


def test_run_switches_the_recorder_on(sandbox):
    settings = job_settings(sandbox, "--run-dir", "run")
    assert settings.pop(PIPE).startswith("/dev/shm/unstall-")
    assert settings.pop(DUMP) == f"{sandbox.folder}/run/nccl_trace_rank_"
    assert settings == dict.fromkeys(SIZES, "2000")


def test_a_host_without_a_gpu_gets_no_pipe_and_no_deprecated_name(sandbox):
    sandbox.shell("rm /dev/kfd")
    assert job_settings(sandbox).keys() == {SIZES[0], DUMP}


def test_the_recorder_can_be_left_off(sandbox):
    assert job_settings(sandbox, "--no-flight-recorder") == {}


@pytest.mark.parametrize("name", SIZES)
def test_a_size_of_zero_leaves_it_off(sandbox, name):
    assert job_settings(sandbox, **{name: "0"}) == {name: "0"}


def test_the_users_settings_stay(sandbox):
    own = {SIZES[1]: "50", PIPE: "/x/pipe", "TORCH_FR_DUMP_TEMP_FILE": "/x/dump"}
    assert job_settings(sandbox, **own) == own


def test_no_pipe_is_named_where_none_can_be_made(sandbox):
    sandbox.shell("mount -o remount,ro /dev/shm")
    assert job_settings(sandbox).keys() == {*SIZES, DUMP}


def test_without_a_run_directory_pytorch_places_the_dumps(sandbox):
    assert job_settings(sandbox, XDG_STATE_HOME="/proc/none").keys() == {*SIZES, PIPE}


@pytest.mark.parametrize("command", [["./srun", "env"], ["sh", "-c", "cd .;./srun env"]])
def test_pytorch_places_the_dumps_of_ranks_that_may_be_elsewhere(sandbox, command):
    sandbox.shell("ln -s /usr/bin/nice srun")
    output = sandbox.run([UNSTALL, "run", "--run-dir", "run", "--", *command]).stdout
    assert PIPE in output and DUMP not in output


MAKE_PIPE = f'mkfifo "${PIPE}"0.pipe'


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "-c", MAKE_PIPE],
        ["sh", "-c", f"rm -r run; {MAKE_PIPE}"],
        ["unshare", "--mount", "sh", "-c", f"mount -t tmpfs other /dev/shm && {MAKE_PIPE}"],
        pytest.param([*AS_NOBODY, "sh", "-c", MAKE_PIPE], marks=needs_root),
    ],
    ids=["here", "run-directory-removed", "container-or-other-host", "other-user"],
)
def test_the_pipe_can_be_made_anywhere_and_is_removed(sandbox, command):
    assert sandbox.run([UNSTALL, "run", "--run-dir", "run", "--", *command]).returncode == 0
    assert sandbox.run(["ls", "/dev/shm"]).stdout == ""


# One rank that waits for its GPU for good. It blocks, so as to cost nothing.
BEGINNING = """
    import os, pickle, socket, threading, time
    import collective_gpu as gpu
    import flight_monitor, ras_server, toy
    from ras_server import Rank

    def report(in_json):
        print("asked")
        return ras_server.as_json([[Rank(os.getpid(), {"AllReduce": 1})]])
"""
HANG = """
    print("hanging")
    gpu._cuda.cuEventSynchronize(gpu.ctypes.byref(gpu.ctypes.c_long()), gpu.ctypes.c_long(9999))
"""


def start(sandbox, middle, ranks=1, world=None, stall_timeout=10):
    sandbox.shell("gcc -shared -fPIC support/collective_gpu.c -o libcuda.so.1")
    program = write(sandbox, BEGINNING, middle, HANG)
    command = ["each-rank", ranks, "env", "RANK={}", f"WORLD_SIZE={world or ranks}", *program]
    job = sandbox.watch(command, stall_timeout=stall_timeout)
    job.wait_for_output("hanging")
    return job


def wait_for_words(sandbox, job, words):
    """Wait for an alarm that has them, in its notes or its evidence."""

    def alarm():
        text = sandbox.unstall("why", "--json", job.pid).stdout
        verdict = json.loads(text or "{}")
        return verdict.get("state") in ("stuck", "unknown") and words in text and verdict

    job.wait_for_state("stuck", "unknown")
    verdict = wait_until(lambda: alarm() or time.sleep(1), f"an alarm with {words!r}")
    assert not job.ended()
    return verdict


@pytest.mark.parametrize(
    "server, note",
    [
        ("listener = socket.create_server(('127.0.0.1', 28028))", "does not answer"),
        ("ras_server.start(lambda _: threading.Event().wait())", "does not answer"),
        ("ras_server.start(lambda _: report(True)[:-9])", "gave an answer that is cut short"),
        ("ras_server.start(lambda _: 'x' * (9 << 20))", "gave a report that is too large"),
        (
            "ras_server.start(ras_server.reporter(lambda: [[Rank(4242, {})]]))",
            "is answered by another job",
        ),
    ],
    ids=["never-accepts", "never-answers", "cut", "huge", "other-pids"],
)
def test_a_bad_ras_port_is_reported(sandbox, server, note):
    wait_for_words(sandbox, start(sandbox, server), f"NCCL's RAS port 28028 {note}")


OTHER_JOB = """
import ras_server, threading
for _ in range(3):
    ras_server.start(lambda _: print("asked") or "")
print("serving")
threading.Event().wait()
"""
LEVEL = "every rank has launched the same collectives"


def test_another_job_on_the_port_is_never_asked(sandbox):
    other = sandbox.start(["python", "-c", OTHER_JOB])
    other.wait_for_output("serving")
    stranger = start(sandbox, "", stall_timeout=8)
    wait_for_words(sandbox, start(sandbox, "ras_server.start(report)"), LEVEL)
    stranger.wait_for_state("stuck", "unknown")
    assert "asked" not in other.output()


def test_a_port_that_the_script_moves_is_found(sandbox):
    job = start(sandbox, "os.environ['NCCL_RAS_ADDR'] = '[::1]:28111'; ras_server.start(report)")
    wait_for_words(sandbox, job, LEVEL)


def test_a_job_that_advances_is_not_asked(sandbox):
    training = """
        ras_server.start(report)
        flight_monitor.start(0, lambda: print("dumped") or gpu.dump())
        for step in range(200):
            toy.compute()
    """
    job = start(sandbox, training)
    job.wait_for_output("asked")
    job.wait_for_output("dumped")
    assert job.output().startswith("hanging\n")


def load_nccl(sandbox, version, function="ncclGetVersion"):
    """Build a library that says which NCCL it is, and give a statement that loads it."""
    (sandbox.folder / "nccl.c").write_text(
        f'#include <unistd.h>\nconst char banner[] = "NCCL version {version}+cuda12.9";\n'
        f"int {function}(void) {{ for (;;) pause(); }}\n"
    )
    sandbox.shell("gcc -shared -fPIC nccl.c -o libnccl.so.2")
    return "nccl = gpu.ctypes.CDLL('./libnccl.so.2')\n"


LOST_PEER = """
def communicators():
    print("asked")
    return [[Rank(os.getpid(), {"AllReduce": 9}), Rank(77, {}, "10.0.0.2", dead=True)]]
ras_server.start(ras_server.reporter(communicators))
"""


def test_a_dead_rank_on_another_host_is_named(sandbox):
    job = start(sandbox, load_nccl(sandbox, "2.29.2") + LOST_PEER, world=2)
    wait_for_words(sandbox, job, "NCCL has given up process 77 on 10.0.0.2 as dead")


def test_a_release_that_a_lost_rank_would_crash_is_not_asked(sandbox):
    job = start(sandbox, load_nccl(sandbox, "2.28.9") + LOST_PEER, world=2)
    wait_for_words(sandbox, job, "RAS port is not asked: before NCCL 2.29.2")
    assert "asked\n" not in job.output()


def test_nobody_asks_while_a_communicator_is_set_up(sandbox):
    setting_up = "threading.Thread(target=nccl.ncclCommInitRank).start(); ras_server.start(report)"
    job = start(sandbox, load_nccl(sandbox, "2.29.2", "ncclCommInitRank") + setting_up)
    job.wait_for_state("stuck", "unknown")
    assert "asked" not in job.output()


def test_nobody_asks_while_a_thread_runs_whose_stack_cannot_be_taken(sandbox):
    restless = """
        import hashlib
        def churn(data=bytes(8 << 20)):
            while True:
                hashlib.sha256(data)
                time.sleep(1e-6)
        for _ in range(3):
            threading.Thread(target=lambda: (os.nice(19), churn())).start()
        ras_server.start(report)
    """
    job = start(
        sandbox, restless + "    print('hanging'); threading.Event().wait(9); os._exit(0)\n"
    )
    assert job.wait() == 0
    assert "asked" not in job.output()


PAUSES = """
print("hanging")
gpu.slow_queue(12)()
print("paused")
"""


def test_with_ranks_out_of_sight_ras_is_asked_only_after_the_patience(sandbox):
    middle = load_nccl(sandbox, "2.29.2") + LOST_PEER + PAUSES
    job = start(sandbox, middle, world=2, stall_timeout=18)
    job.wait_for_output("asked")
    assert job.output().startswith("hanging\npaused\n")


@pytest.mark.full
@pytest.mark.parametrize("first, early", [("torch", False), ("torch._inductor", True)])
def test_a_dump_that_would_import_is_asked_for_only_after_the_patience(sandbox, first, early):
    sandbox.use_env("frameworks")
    middle = f"import {first}\nflight_monitor.start(0, lambda: print('dumped') or gpu.dump())\n"
    job = start(sandbox, middle + PAUSES, stall_timeout=18)
    job.wait_for_output("dumped")
    assert ("paused" not in job.output().partition("dumped")[0]) == early


def test_a_rank_that_is_behind_is_named(sandbox):
    job = start(
        sandbox,
        "gpu.serve_ras(True)\nfor _ in range(8 + (gpu.RANK != 1)): gpu.launch('all_reduce')",
        ranks=3,
    )
    finding = wait_for_words(sandbox, job, "launched all-reduce 9 of communicator")["findings"][0]
    assert finding["ranks"] == [1]


@pytest.mark.parametrize(
    "dump, note",
    [
        ("gpu.dump()[:-5]", "dump of rank 0 is cut short"),
        ("pickle.dumps(Rank)", "dump of rank 0 names code to run"),
        ("threading.Event().wait()", "the Flight Recorder of rank 0 wrote no dump when asked"),
    ],
    ids=["cut", "code", "none"],
)
def test_a_bad_dump_is_reported(sandbox, dump, note):
    wait_for_words(sandbox, start(sandbox, f"flight_monitor.start(0, lambda: {dump})"), note)


def test_a_rank_that_is_importing_is_not_asked_for_a_dump(sandbox):
    write(sandbox, "import threading; threading.Event().wait()", name="slow_module.py")
    importing = """
        flight_monitor.start(0, lambda: print("dumped") or gpu.dump())
        threading.Thread(target=__import__, args=["slow_module"]).start()
    """
    job = start(sandbox, importing)
    job.wait_for_state("stuck", "unknown")
    assert "dumped" not in job.output()


def test_a_collective_that_all_have_launched_is_no_mismatch(sandbox):
    middle = "gpu.record_flights(); gpu.launch('all_reduce'); gpu.slow_queue(1)"
    verdict = wait_for_words(sandbox, start(sandbox, middle, ranks=2), "so did the whole group")
    assert verdict["findings"][0]["cause"] != "collective-mismatch"


# No request is answered: the dumps are written as a time-out has them written.
TIMES_OUT = """
    flight_monitor.start(gpu.RANK, threading.Event().wait)
    gpu.launch("broadcast" if gpu.RANK == 2 else "all_reduce")
    dump = pickle.loads(gpu.dump())
    dump["entries"][0]["timeout_ms"] = 1
    dump["entries"][0]["time_created_ns"] -= {age} * 10**9
    time.sleep(0.1)
    with open(flight_monitor.dump_path(gpu.RANK), "wb") as file:
        pickle.dump(dump, file)
"""


def test_the_dumps_of_a_time_out_are_read(sandbox):
    job = start(sandbox, TIMES_OUT.format(age=0), ranks=3)
    finding = wait_for_words(sandbox, job, "rank 2 launched broadcast")["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("collective-mismatch", [2])


def test_the_dumps_of_an_earlier_run_are_not(sandbox):
    job = start(sandbox, TIMES_OUT.format(age=300), ranks=3)
    verdict = wait_for_words(sandbox, job, "wrote no dump")
    assert "launched" not in json.dumps(verdict)
