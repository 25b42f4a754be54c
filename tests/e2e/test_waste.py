"""How a `slow` verdict comes and goes. Which waste is named is tested by the jobs."""

import json

from harness import run_unstall, unpacked, verdict_of, wait_until
from paths import ROOT

SLOW_UNTIL_TOLD = """
import os, time, toy

def load_batch():
    time.sleep(0 if os.path.exists("cached") else 0.5)

def train_step(batch):
    toy.compute()

for step in range(1_000_000):
    batch = load_batch()
    train_step(batch)
    if os.path.exists("hang"):
        open("pipe").read()
    if os.path.exists("done"):
        break
time.sleep(3600)
"""

ENDLESS_TRACE = """
import jax, toy

@jax.jit
def model(x):
    for _ in range(1_000_000):
        toy.compute()
    return x

model(1.0)
"""


def start(sandbox, program):
    (sandbox.folder / "train.py").write_text(program)
    watched = sandbox.watch(["python", "train.py"])
    watched.wait_for_state("slow")
    return watched


def states_of(watched):
    return [verdict["state"] for verdict in watched.verdicts()]


def test_waste_is_said_once_and_withdrawn_when_it_is_over(sandbox):
    watched = start(sandbox, SLOW_UNTIL_TOLD)
    (sandbox.folder / "cached").touch()
    watched.wait_for_output("that slowness is over")
    wait_until(lambda: states_of(watched)[-1] == "healthy", "the event")
    assert states_of(watched) == ["healthy", "slow", "healthy"]
    assert watched.output().count("SLOW") == 1


def test_waste_is_withdrawn_once_its_loop_is_over(sandbox):
    watched = start(sandbox, SLOW_UNTIL_TOLD)
    (sandbox.folder / "done").touch()
    watched.wait_for_output("that slowness is over")


def test_a_slow_job_that_hangs_is_stuck(sandbox):
    sandbox.shell("mkfifo pipe")
    watched = start(sandbox, SLOW_UNTIL_TOLD)
    (sandbox.folder / "hang").touch()
    assert watched.wait_for_state("stuck")["findings"][0]["cause"] == "storage-stall"
    assert states_of(watched) == ["healthy", "slow", "stuck"]


def test_a_long_compilation_is_said_again_and_is_never_stuck(sandbox):
    watched = start(sandbox, ENDLESS_TRACE)
    wait_until(lambda: len(watched.verdicts()) > 2, "a reminder")
    assert states_of(watched) == ["healthy", "slow", "slow"]
    first, again = watched.verdicts()[1:3]
    assert again["findings"][0]["cause"] == "slow-compile"
    assert again["summary"] != first["summary"], "the time so far is not brought up to date"


def test_replay_with_one_sample_that_shows_no_batch_still_finds_duplicate_data(tmp_path):
    recording = ROOT / "tests/recordings/duplicate_process_local_data.unstall"
    text = unpacked(recording)
    lines = text.splitlines()
    for torn in range(2, len(lines) - 1):
        line = json.loads(lines[torn])
        for process in line.get("snapshot", {}).get("processes", []):
            process.get("workload", {}).pop("feeds", None)
        # The last sample comes again, to make up for the one that is lost.
        *before, end = [*lines[:torn], json.dumps(line).encode(), *lines[torn + 1 :]]
        last = json.loads(lines[-2])
        last["snapshot"]["steady"] += 0.3
        (tmp_path / "torn").write_bytes(b"\n".join([*before, json.dumps(last).encode(), end]))
        verdict = verdict_of(run_unstall("why", "--json", "--from", tmp_path / "torn"))
        assert [finding["cause"] for finding in verdict["findings"]] == ["duplicate-data"], torn
