"""What the jobs in tests/jobs cannot show by their first verdict alone."""

import json
import subprocess

import pytest
from harness import Watched, run_unstall, unpacked, verdict_of
from harness_jobs import JOBS
from paths import ROOT, UNSTALL
from test_jobs import prepare


def test_a_proxy_is_recorded_without_its_password(sandbox):
    job = JOBS["unreachable_through_proxy"]
    sandbox.environment["http_proxy"] = "http://me:hunter2@127.0.0.1:3128"
    prepare(job, sandbox, pause=0)
    process = sandbox.start(["python", job.path.name, "0"])
    process.wait_for_output(job.cue)
    answer = sandbox.unstall("why", "--json", "--stall-timeout", 5, "--save", "seen", process.pid)
    assert verdict_of(answer)["findings"][0]["cause"] == "unreachable"
    unpack = ["zstd", "-dc", sandbox.folder / "seen"]
    recording = subprocess.run(unpack, capture_output=True, text=True, check=True).stdout
    assert "127.0.0.1:3128" in recording
    assert "hunter2" not in recording


def test_a_loop_of_refused_attempts_names_its_server(sandbox):
    watched = sandbox.watch(prepare(JOBS["remote_refused_retries"], sandbox, pause=0))
    assert "127.0.0.1:8081" in watched.wait_for_state("stuck")["summary"]


def test_a_variable_that_such_a_loop_only_seems_to_name_is_not_its_server(sandbox):
    (sandbox.folder / "job.py").write_text(
        """import socket, time
def main(server=("127.0.0.1", 8082), label_server=("127.0.0.1", 8081)):
    while True:
        try:
            return socket.create_connection(label_server)
        except OSError:
            time.sleep(0.5)
main()
"""
    )
    watched = sandbox.watch(["python", "job.py"])
    assert "127.0.0.1:8081" in watched.wait_for_state("stuck")["summary"]


def test_an_alarm_is_withdrawn_when_the_missing_rank_comes(sandbox):
    job = JOBS["missing_jax_process"]
    watched = sandbox.watch(prepare(job, sandbox, pause=0))
    assert not job.errors_in(watched.wait_for_state("stuck"))
    assert sandbox.start(["python", job.path.name, "2"]).wait() == 0
    assert watched.wait() == 0
    assert watched.verdicts()[-1]["state"] == "healthy"


def test_releases_that_differ_are_mentioned(sandbox):
    program = (
        "import jax; jax.version.__version__ = '0.9.7{}';"
        "jax.distributed.initialize('localhost:847{}', 2, {})"
    )
    watched = sandbox.watch(["each-rank", "2", "python", "-c", program])
    evidence = " ".join(watched.wait_for_state("stuck")["findings"][0]["evidence"])
    assert "rank 0 has 0.9.70" in evidence
    assert "rank 1 has 0.9.71" in evidence


@pytest.mark.full
def test_the_time_out_that_was_announced_is_laid_to_the_slow_rank(sandbox):
    job = JOBS["straggler_outlasts_barrier_time_out"]
    prepare(job, sandbox, pause=0)
    launch = ["torchrun", "--master-addr", "localhost", "--nproc-per-node", "2", job.path.name]
    finding = sandbox.watch(launch).wait_for_state("failed")["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("straggler", [0])


@pytest.mark.full
def test_the_launcher_above_a_watched_rank_is_no_stranger(sandbox):
    sandbox.use_env("frameworks")
    (sandbox.folder / "train.py").write_text(
        "import os, time, torch.distributed as dist\n"
        "time.sleep(600 if os.environ['RANK'] == '0' else 0)\n"
        "dist.init_process_group('gloo')\n"
    )
    # In a pod, rank 0 would be seen to sleep.
    rank = f"exec {UNSTALL} run --no-pod --stall-timeout 5 --run-dir run$RANK -- python train.py"
    torchrun = ["torchrun", "--master-addr", "localhost", "--nproc-per-node", "2", "--no-python"]
    job = sandbox.start([*torchrun, "bash", "-c", rank])
    verdict = Watched(job, sandbox.folder / "run1").wait_for_state("unknown", "stuck")
    assert verdict["state"] == "unknown"


def replay(name):
    recording = ROOT / f"tests/recordings/{name}.unstall"
    return verdict_of(run_unstall("why", "--json", "--from", recording))


def test_nobody_waits_for_a_fault_that_is_no_process():
    finding = replay("port_shared_with_grpc_server")["findings"][0]
    assert not finding["ranks"]
    assert "only waiting" not in " ".join(finding["evidence"])


def test_a_rank_that_left_is_not_shown_at_a_line_that_it_never_reached():
    recording = ROOT / "tests/recordings/missing_rank_left_before_joining.unstall"
    rows = run_unstall("why", "--from", recording).stdout.splitlines()
    shown = {row.split()[1]: ".py:" in row for row in rows if row.startswith("  rank ")}
    assert shown == {"0": True, "1": False}


@pytest.mark.parametrize(
    "backend, timeout, seconds, warning",
    [
        ("nccl", 0, 570, "unless you have raised it"),
        ("nccl", 0, 400, None),
        ("cpu:gloo,cuda:nccl", 200, 180, "while it waits for rank 0"),
        ("gloo", 0, 570, None),
    ],
)
def test_the_warning_before_nccl_times_out(backend, timeout, seconds, warning, tmp_path):
    """A sleep beside a wait is drawn out, and its ranks are given torch's beliefs and barrier."""
    recording = ROOT / "tests/recordings/healthy_sleeps_once_in_a_while_loop.unstall"
    text = unpacked(recording)
    *lines, last, end = map(json.loads, text.splitlines())
    snapshot = last["snapshot"]
    c10d = "/envs/site-packages/torch/distributed/distributed_c10d.py"
    beliefs = {"part": "rank", "framework": "torch", "joining": bool(timeout), "joined": True}
    for process in snapshot["processes"]:
        for thread in process.get("threads", []) if process.get("python") else []:
            process["beliefs"] = {**beliefs, "backend": backend, "timeout": timeout}
            if thread["call"]["kind"] == "sleep":
                thread["call"]["left"] = 3600
            else:
                thread["call"] = {"kind": "futex", "name": "futex"}
                thread["python"][:-1] = [{"function": "barrier", "file": c10d}]
    for passed in range(0, seconds, 5):
        lines.append({"snapshot": {**snapshot, "steady": snapshot["steady"] + passed}})
        snapshot = json.loads(json.dumps(snapshot).replace('"joining": true', '"joining": false'))
    longer = tmp_path / "longer"
    longer.write_text("".join(json.dumps(line) + "\n" for line in [*lines, end]))
    summary = verdict_of(run_unstall("why", "--json", "--from", longer))["summary"]
    assert ("a time-out will end the job" in summary) == bool(warning), summary
    assert summary.endswith(warning or "for rank 0")
